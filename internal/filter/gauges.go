package filter

import (
	"math"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// gauges publishes what all workers hold together. Each states its own part in shared data and sets the gauge to
// the whole, so a VM that dies leaves no false count behind.
type gauges struct {
	host    Host
	worker  lease.Holder
	targets map[string]*targetSeries
	totals  board[totals]

	open, calls, buffered metrics.Series
}

type totals struct{ open, calls, buffered int64 }

func (t totals) Merge(o totals) totals {
	return totals{t.open + o.open, t.calls + o.calls, t.buffered + o.buffered}
}

// targetSeries are the series of one target label.
type targetSeries struct {
	attempts                                   [class.Count]metrics.Series
	cancelled, retries, races                  metrics.Series
	input, output                              metrics.Series
	firstToken, queueWait                      metrics.Series
	queue, breaker, pause, parked, unavailable metrics.Series
	headroom, requestCap, tokenCap             metrics.Series
	status                                     board[scheduler.Status]
}

func newGauges(host Host, worker lease.Holder) *gauges {
	metrics.Panics.Series(host) // served from the start, so that an alert can watch it
	return &gauges{
		host: host, worker: worker, targets: map[string]*targetSeries{}, totals: newBoard[totals](host, "totals", ""),
		open: metrics.OpenAttempts.Series(host), calls: metrics.CallStates.Series(host),
		buffered: metrics.Buffered.Series(host),
	}
}

func (g *gauges) target(label string) *targetSeries {
	if known := g.targets[label]; known != nil {
		return known
	}
	of := func(m metrics.Metric, more ...string) metrics.Series {
		return m.Series(g.host, append([]string{label}, more...)...)
	}
	s := &targetSeries{
		cancelled: of(metrics.Attempts, "cancelled"), retries: of(metrics.Retries), races: of(metrics.Races),
		input: of(metrics.Tokens, "input"), output: of(metrics.Tokens, "output"),
		firstToken: of(metrics.FirstToken), queueWait: of(metrics.QueueWait),
		queue: of(metrics.QueueDepth), breaker: of(metrics.BreakerState), pause: of(metrics.Pause), parked: of(metrics.Parked),
		unavailable: of(metrics.Unavailable), headroom: of(metrics.Headroom), requestCap: of(metrics.Limit, "rpm"), tokenCap: of(metrics.Limit, "tpm"),
		status: newBoard[scheduler.Status](g.host, "status", label),
	}
	for c := range s.attempts {
		s.attempts[c] = of(metrics.Attempts, class.Class(c).String())
	}
	g.targets[label] = s
	return s
}

func (g *gauges) publish(now clock.Instant, statuses map[string]scheduler.Status, mine totals) {
	if all, changed := g.totals.post(now, g.worker, mine); changed {
		g.open.Record(all.open)
		g.calls.Record(all.calls)
		g.buffered.Record(all.buffered)
	}
	for label, s := range g.targets {
		if all, changed := s.status.post(now, g.worker, statuses[label]); changed {
			s.show(all)
		}
	}
}

func (s *targetSeries) show(status scheduler.Status) {
	s.queue.Record(status.Queue)
	s.breaker.Record(int64(status.Breaker))
	s.pause.Record(status.Pause)
	s.parked.Record(status.Parked)
	s.unavailable.Record(status.Refused)
	s.headroom.Record(100 - status.Spent)
	s.requestCap.Record(int64(math.Round(status.RPM)))
	s.tokenCap.Record(int64(math.Round(status.TPM)))
}

type part[T any] interface {
	comparable
	Merge(T) T
}

// board is where the workers state their parts of one whole.
type board[T part[T]] struct {
	entry       *store.Entry[*store.Plain[struct{}, T]]
	mine, whole T
	posted      bool
}

func newBoard[T part[T]](shared store.Shared, kind, name string) board[T] {
	return board[T]{entry: store.Open(shared, store.Own(kind, store.FingerprintOf(name)), &store.Plain[struct{}, T]{})}
}

// post states this worker's part. It returns the whole, and whether the gauges may be showing something else.
func (b *board[T]) post(now clock.Instant, worker lease.Holder, mine T) (whole T, changed bool) {
	var nothing T
	b.entry.Update(now, func(r *store.Plain[struct{}, T]) bool {
		r.Leases.Put(worker, mine, now)
		whole = nothing
		for _, seat := range r.Leases {
			whole = whole.Merge(seat.Value)
		}
		return mine != nothing || b.mine != nothing
	})
	changed = !b.posted || whole != b.whole || whole != nothing
	b.mine, b.whole, b.posted = mine, whole, true
	return whole, changed
}
