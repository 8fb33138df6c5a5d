// Package chaos makes calls of every kind through a real Envoy while all but the fallback goes wrong: the primary
// fails in every way or takes its time, clients hang up or try again, one of them misbehaves, the configuration is
// reloaded and Redis restarts. It judges every reply.
package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	clients = 64
	// calm is the time between two reloads, and for which Redis is up or down.
	calm = 2 * time.Second
)

// Storm is a gateway with two workers, its providers and its Redis.
type Storm struct {
	Gateway *harness.Gateway

	seed            uint64
	slowest         time.Duration
	primary, backup *fake.Provider
	redis           *harness.Redis
	conversations   map[topic]conversation
	calls           sync.Map // of those under way, by number
}

type topic struct {
	api  *harness.API
	size int
}

type conversation struct {
	harness.Conversation
	checksum uint32
}

// Start runs them for the length of the test. The seed decides what befalls each call.
// Slow answers take from a second to slowest.
func Start(t testing.TB, seed uint64, slowest time.Duration) *Storm {
	t.Helper()
	s := &Storm{seed: seed, slowest: slowest, conversations: map[topic]conversation{}}
	for api := range vendors {
		for _, size := range sizes {
			c := harness.NewConversation(api, size)
			s.conversations[topic{api, size}] = conversation{c, api.Checksum(c.Ask("", "", false).Body)}
		}
	}
	s.primary, s.backup, s.redis = s.startProvider(t, primary), s.startProvider(t, backup), harness.StartRedis(t)
	s.Gateway = harness.Start(t, harness.Options{Config: s.config(0)})
	return s
}

func (s *Storm) startProvider(t testing.TB, name string) *fake.Provider {
	return harness.Fake(t, fake.Options{Name: name, Forget: true, Step: fake.Func(func(x *fake.Exchange) {
		_, rest, _ := bytes.Cut(x.Body, []byte(ticket))
		digits, _, _ := bytes.Cut(rest, []byte(`"`))
		number, err := strconv.Atoi(string(digits))
		if c, underWay := s.calls.Load(number); err != nil {
			fake.Status(http.StatusBadRequest, "the request has lost its last question").Play(x)
		} else if underWay {
			c.(*call).step(name, x.Body).Play(x)
		} else {
			fake.Hang.Play(x) // its client has left, so the gateway must too
		}
	})})
}

// Run makes that many calls, or fewer if the context ends first, and waits for the gateway to come to rest.
// The error holds every broken promise.
func (s *Storm) Run(ctx context.Context, calls int) (*Tally, error) {
	tally, began := newTally(), time.Now()
	raging, stop := context.WithCancel(ctx)
	var upheavals errgroup.Group
	upheavals.Go(func() error {
		return repeat(raging, &tally.reloads, func() error { return s.Gateway.Reload(s.config(tally.reloads + 1)) })
	})
	upheavals.Go(func() error { return repeat(raging, &tally.restarts, s.crashRedis) })
	var lingering sync.WaitGroup
	harness.Loop(ctx, clients, calls, func(number int) {
		if c := newCall(s.seed, number, s.slowest); c.lingers() {
			lingering.Go(func() { s.play(c, tally) })
		} else {
			s.play(c, tally)
		}
	})
	lingering.Wait()
	tally.took = time.Since(began)
	stop()
	err := errors.Join(upheavals.Wait(), s.Gateway.Settle())
	for _, line := range s.Gateway.Journal() {
		if line.Event == journal.RedisBack {
			tally.rejoined++
		}
	}
	if scrape, err := s.Gateway.Metrics(metrics.Races); err == nil {
		tally.races = int(scrape.Sum(metrics.Races))
	}
	if open := s.primary.Open() + s.backup.Open(); open > 0 {
		err = errors.Join(err, fmt.Errorf("the providers are still answering %d attempts", open))
	}
	return tally, errors.Join(tally.verdict(), err)
}

func (s *Storm) play(c *call, tally *Tally) {
	s.calls.Store(c.number, c)
	defer s.calls.Delete(c.number)
	conversation := s.conversations[topic{c.lane.client, c.size}]
	reply := c.make(s.Gateway.Client, conversation.Conversation)
	tally.add(c, reply, c.judge(reply, conversation.checksum))
}

func (s *Storm) crashRedis() error {
	s.redis.Kill()
	time.Sleep(calm)
	return s.redis.Restart()
}

// repeat brings about an upheaval again and again, and counts them.
func repeat(ctx context.Context, count *int, upheaval func() error) error {
	for ; ; *count++ {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(calm):
		}
		if err := upheaval(); err != nil {
			return err
		}
	}
}
