//go:build soak

package soak

import (
	"context"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestOpenStreams(t *testing.T) {
	tenfold(t, 5000, func(t *testing.T, streams int) cost {
		gate := make(chan struct{})
		s := newScene(t, 2, only(newProvider(t, fake.Answer{Gate: gate})))
		request := small.Ask("gpt-5", "Go on.", true)
		var tokens atomic.Int64
		calls := s.atOnce(streams, func(ctx context.Context) harness.Reply {
			return s.Client.Do(ctx, request, func() { tokens.Add(1) })
		})
		s.await("streams have their first token", streams, func() int { return int(tokens.Load()) })
		open := s.cost()
		close(gate)
		calls.expectServed(streams)
		return cost{s.cost().cpu, open.memory}
	})
}

// All are in one worker, whose stack is what they could overflow.
func TestTimeoutsInOneInstant(t *testing.T) {
	tenfold(t, 2000, func(t *testing.T, n int) cost {
		// Calls take turns, so that none spends part of its timeout on the way to the filter.
		turn := make(chan struct{}, 1)
		provider := newProvider(t, fake.Func(func(x *fake.Exchange) {
			<-turn
			fake.Hang.Play(x)
		}))
		s := newScene(t, 1, only(provider))
		instant := time.Now().Add(2*time.Second + time.Duration(n)*10*time.Millisecond)
		calls := s.atOnce(n, func(ctx context.Context) harness.Reply {
			select {
			case turn <- struct{}{}:
			case <-ctx.Done():
			}
			request := small.Ask("gpt-5", "Still there?", false)
			request.Header.Set(header.Timeout, time.Until(instant).Round(time.Millisecond).String())
			reply := s.Client.Do(ctx, request, nil)
			reply.Took = time.Since(instant)
			return reply
		})
		s.await("calls hang", n, provider.Open)
		hanging := s.cost()
		median, longest := calls.Expect(n, http.StatusGatewayTimeout, "deadline")
		t.Logf("their 504s came %s after the instant at the median, and %s at most", median, longest)
		if median < 0 || longest > quick {
			t.Errorf("want them within %s after it", quick)
		}
		return cost{s.cost().cpu, hanging.memory}
	})
}

func TestWaitingCalls(t *testing.T) {
	const places, surplus = 50, 100
	tenfold(t, filter.MaxWaiting, func(t *testing.T, waiting int) cost {
		gate := make(chan struct{})
		s := newScene(t, 1, harness.Map{
			"providers": harness.Map{"only": harness.Entry(newProvider(t, fake.Gated(gate, fake.OK)), harness.Map{"max_concurrent": places})},
			"retry":     harness.Map{"max_wait": "10m"},
		})
		request := small.Ask("gpt-5", "My turn?", false)
		calls := s.send(places+waiting, request)
		s.await("calls wait", waiting, func() int {
			time.Sleep(500 * time.Millisecond) // a scrape costs Envoy as much as many calls
			scrape, err := s.Metrics()
			harness.Check(t, err)
			return int(scrape.Sum(metrics.QueueDepth))
		})
		queued := s.cost()
		if waiting == filter.MaxWaiting {
			s.send(surplus, request).expectRefused(surplus, http.StatusTooManyRequests, "calls are waiting")
		}
		close(gate)
		calls.expectServed(places + waiting)
		return cost{s.cost().cpu, queued.memory}
	})
}
