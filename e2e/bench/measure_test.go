//go:build bench

package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	warmUp = 500 * time.Millisecond
	// turn is long enough to hold the module's collections, and short enough that neighbours meet the same noise.
	turn = 400 * time.Millisecond
)

// cost is that of one call: the mean of Envoy's CPU time, and the median of the client's wait, for an
// answer or for a stream's next event.
type cost struct{ cpu, latency time.Duration }

// result is a column's rounds. In each, every subject has had one turn.
type result struct {
	column
	rounds [][subjects]cost
}

func (s *stage) measure(c column) result {
	var present []int
	for i, subject := range s.subjects {
		if subject.client != nil {
			present = append(present, i)
			s.round(subject, c, warmUp)
		}
	}
	r := result{c, make([][subjects]cost, max(1, int(*span/turn)/len(present)))}
	for n := range r.rounds {
		for place := range present {
			i := present[(n+place)%len(present)] // no subject always goes first
			r.rounds[n][i] = s.round(s.subjects[i], c, turn)
		}
	}
	return r
}

// round makes calls, one at a time, for as long as given.
func (s *stage) round(subject subject, c column, length time.Duration) cost {
	request := harness.NewConversation(harness.Chat, c.size).Ask(subject.model, "What next?", c.stream)
	var latencies []time.Duration
	before := subject.envoy.CPU()
	for began := time.Now(); len(latencies) == 0 || time.Since(began) < length; {
		reply := subject.client.Do(context.Background(), request, func() { s.received <- struct{}{} })
		harness.Check(s.t, subject.check(reply))
		if c.stream {
			reply.Took /= events
		}
		latencies = append(latencies, reply.Took)
	}
	after := subject.envoy.CPU()
	return cost{(after - before) / time.Duration(len(latencies)), harness.Median(latencies)}
}

func (s subject) check(reply harness.Reply) error {
	switch target, attempts := reply.Header.Get(header.Target), reply.Header.Get(header.Attempts); {
	case reply.Err != nil:
		return reply.Err
	case reply.Text != answer:
		return fmt.Errorf("the answer was %q", reply.Text)
	case target != s.target || target != "" && attempts != "1":
		return fmt.Errorf("%q served after %s attempts; want %q at the first", target, attempts, s.target)
	}
	return nil
}

// median returns the middle value of a figure over the rounds.
func (r result) median(figure func([subjects]cost) float64) float64 {
	values := make([]float64, len(r.rounds))
	for i, round := range r.rounds {
		values[i] = figure(round)
	}
	return harness.Median(values)
}
