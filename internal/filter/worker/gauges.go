package worker

import (
	"math"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Gauges publishes what all workers hold together. Each worker writes its own part to shared data under a lease, and
// sets the gauge to the sum of all parts, so a VM that crashes leaves no false count behind.
type Gauges struct {
	host    Host
	worker  lease.Holder
	targets map[string]*TargetSeries
	clients map[string]*clientGauge
	totals  sum[totals]

	streams, calls, buffered metrics.Series
}

type totals struct{ streams, calls, buffered int64 }

func (t totals) Merge(o totals) totals {
	return totals{t.streams + o.streams, t.calls + o.calls, t.buffered + o.buffered}
}

// TargetSeries are the metrics of one target label.
type TargetSeries struct {
	Attempts                  [class.Count]metrics.Series
	Cancelled, Retries, Races metrics.Series
	FirstToken, QueueWait     metrics.Series

	gauges [len(statusGauges)]metrics.Series
	status sum[scheduler.Status]
}

// statusGauges says which gauge shows each figure of a target's status.
var statusGauges = [...]struct {
	metric metrics.Metric
	labels []string // after the target's
	value  func(scheduler.Status) int64
}{
	{metrics.QueueDepth, nil, func(s scheduler.Status) int64 { return s.Queue }},
	{metrics.BreakerState, nil, func(s scheduler.Status) int64 { return int64(s.Breaker) }},
	{metrics.Pause, nil, func(s scheduler.Status) int64 { return s.Pause }},
	{metrics.Parked, nil, func(s scheduler.Status) int64 { return s.Parked }},
	{metrics.Unavailable, nil, func(s scheduler.Status) int64 { return s.Refused }},
	{metrics.Headroom, nil, func(s scheduler.Status) int64 { return 100 - s.Spent }},
	{metrics.Limit, []string{"rpm"}, func(s scheduler.Status) int64 { return int64(math.Round(s.RPM)) }},
	{metrics.Limit, []string{"tpm"}, func(s scheduler.Status) int64 { return int64(math.Round(s.TPM)) }},
}

func newGauges(host Host, worker lease.Holder) *Gauges {
	metrics.Panics.Series(host) // served from the start, so that an alert can watch it
	return &Gauges{
		host: host, worker: worker, targets: map[string]*TargetSeries{}, clients: map[string]*clientGauge{},
		totals:  newSum[totals](host, "totals", ""),
		streams: metrics.OpenAttempts.Series(host), calls: metrics.CallStates.Series(host), buffered: metrics.Buffered.Series(host),
	}
}

// Target returns the metrics of a target label, and defines them if they are new.
func (g *Gauges) Target(label string) *TargetSeries {
	if known := g.targets[label]; known != nil {
		return known
	}
	of := func(m metrics.Metric, more ...string) metrics.Series {
		return m.Series(g.host, append([]string{label}, more...)...)
	}
	s := &TargetSeries{
		Cancelled: of(metrics.Attempts, "cancelled"), Retries: of(metrics.Retries), Races: of(metrics.Races),
		FirstToken: of(metrics.FirstToken), QueueWait: of(metrics.QueueWait),
		status: newSum[scheduler.Status](g.host, "status", label),
	}
	for c := range s.Attempts {
		s.Attempts[c] = of(metrics.Attempts, class.Class(c).String())
	}
	for i, gauge := range statusGauges {
		s.gauges[i] = of(gauge.metric, gauge.labels...)
	}
	g.targets[label] = s
	return s
}

func (g *Gauges) publish(now clock.Instant, statuses map[string]scheduler.Status, mine totals) {
	if all, changed := g.totals.update(now, g.worker, mine); changed {
		g.streams.Record(all.streams)
		g.calls.Record(all.calls)
		g.buffered.Record(all.buffered)
	}
	for label, s := range g.targets {
		if all, changed := s.status.update(now, g.worker, statuses[label]); changed {
			for i, gauge := range statusGauges {
				s.gauges[i].Record(gauge.value(all))
			}
		}
	}
}

type summable[T any] interface {
	comparable
	Merge(T) T
}

// sum is a value that is made of one part for each worker.
type sum[T summable[T]] struct {
	entry       *store.Entry[*store.Plain[struct{}, T]]
	mine, total T
	published   bool
}

func newSum[T summable[T]](shared store.Shared, kind, name string) sum[T] {
	return sum[T]{entry: store.Open(shared, store.Own(kind, store.FingerprintOf(name)), &store.Plain[struct{}, T]{})}
}

// update writes this worker's part. It returns the total, and whether the gauges may be showing something else.
func (s *sum[T]) update(now clock.Instant, worker lease.Holder, mine T) (total T, changed bool) {
	var zero T
	s.entry.Update(now, func(r *store.Plain[struct{}, T]) bool {
		r.Leases.Put(worker, mine, now)
		total = zero
		for _, part := range r.Leases {
			total = total.Merge(part.Value)
		}
		return mine != zero || s.mine != zero
	})
	changed = !s.published || total != s.total || total != zero
	s.mine, s.total, s.published = mine, total, true
	return total, changed
}
