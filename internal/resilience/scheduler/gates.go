package scheduler

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

type (
	learnedRecord    = store.Plain[limiter.LearnedLimits, limiter.WorkerQueue]
	configuredRecord = store.Plain[limiter.ConfiguredLimits, limiter.WorkerQueue]
)

// learnedGate is a worker's handle on a limiter.LearnedLimits, with the calls that wait there.
type learnedGate struct {
	queue
	worker     *Worker
	id         store.Fingerprint
	configured bool
	entry      *store.Entry[*learnedRecord]
}

func (w *Worker) learnedGate(id store.Fingerprint, configured bool) *learnedGate {
	l := w.learned[id]
	if l == nil {
		l = &learnedGate{worker: w, id: id, configured: configured, entry: w.openLearned(id, configured)}
		l.queue = newQueue(w.id, l.entry)
		w.learned[id] = l
	}
	return l
}

func (l *learnedGate) readyAt(now clock.Instant, claim limiter.Claim) clock.Instant {
	r := l.entry.Read(now)
	return r.State.ReadyAt(now, r.Leases, claim)
}

func (l *learnedGate) take(now clock.Instant, claim limiter.Claim, urgent bool, receipt *limiter.Receipt) bool {
	return l.entry.Update(now, func(r *learnedRecord) bool {
		if urgent {
			r.State.Pause.Hasten(now)
		}
		if r.State.ReadyAt(now, r.Leases, claim) > now {
			return false
		}
		r.State.Charge(now, r.Leases, claim)
		*receipt = r.State.Take(now, claim)
		return true
	})
}

func (l *learnedGate) change(now clock.Instant, change func(*limiter.LearnedLimits)) {
	var was limiter.Pause
	l.entry.Update(now, func(r *learnedRecord) bool {
		was = r.State.Pause
		change(&r.State)
		return true
	})
	l.publishPause(now, was, l.entry.Value.State.Pause)
}

// configuredGate is a worker's handle on a limiter.ConfiguredLimits, with the calls that wait there.
type configuredGate struct {
	queue
	worker *Worker
	id     store.Fingerprint
	limits plan.Limits
	entry  *store.Entry[*configuredRecord]
}

func (w *Worker) configuredGate(id store.Fingerprint, limits plan.Limits) *configuredGate {
	q := w.limits[id]
	if q == nil {
		keep := func(*limiter.ConfiguredLimits, clock.Instant) time.Duration { return keepKnown }
		q = &configuredGate{worker: w, id: id, entry: store.Open(w.shared, store.Own("limits", id), &configuredRecord{Keep: keep})}
		q.queue = newQueue(w.id, q.entry)
		w.limits[id] = q
	}
	q.limits = limits
	return q
}

func (q *configuredGate) read(now clock.Instant) *configuredRecord {
	r := q.entry.Read(now)
	if q.worker.outbox == nil {
		r.State.Share = limiter.Share{}
	}
	if q.inFlight > 0 {
		q.put(now, &r.Leases, 0) // its lease expires if the worker stalls
	}
	r.State.Configure(now, q.limits)
	return r
}

func (q *configuredGate) change(now clock.Instant, change func(*configuredRecord)) {
	q.entry.Update(now, func(*configuredRecord) bool {
		change(q.read(now))
		return true
	})
}

func (q *configuredGate) readyAt(now clock.Instant, claim limiter.Claim) clock.Instant {
	r := q.read(now)
	return r.State.ReadyAt(now, r.Leases, claim)
}

// exceededBy reports whether a claim needs more tokens than the gate allows in a minute.
func (q *configuredGate) exceededBy(claim limiter.Claim) bool {
	return q.limits.TPM > 0 && claim.Tokens > float64(q.limits.TPM)
}

// hold is an attempt's permit at one configuredGate.
type hold struct {
	gate *configuredGate
	slot bool // it counts as in flight
}

func (q *configuredGate) take(now clock.Instant, claim limiter.Claim) (hold, bool) {
	h := hold{q, q.limits.MaxConcurrent > 0}
	taken := q.entry.Update(now, func(r *configuredRecord) bool {
		if q.readyAt(now, claim) > now {
			return false
		}
		r.State.Charge(now, r.Leases, claim)
		r.State.Take(now, claim.Load)
		if h.slot {
			mine := q.summary(0)
			mine.InFlight++
			limiter.Publish(&r.Leases, q.holder, mine, now)
		}
		return true
	})
	if taken {
		h.count(1)
	}
	return h, taken
}

// release ends the hold, and settles its permit with change.
func (h hold) release(now clock.Instant, change func(*limiter.ConfiguredLimits)) {
	h.count(-1)
	h.gate.change(now, func(r *configuredRecord) {
		change(&r.State)
		h.gate.put(now, &r.Leases, 0)
	})
}

func (h hold) count(change int64) {
	if h.slot {
		h.gate.inFlight += change
	}
}
