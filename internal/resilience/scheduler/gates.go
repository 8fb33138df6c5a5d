package scheduler

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

type (
	laneRecord  = store.Plain[limiter.Lane, limiter.Presence]
	quotaRecord = store.Plain[limiter.Quota, limiter.Presence]
)

// lane is a worker's handle on a limiter.Lane, with the calls that wait there.
type lane struct {
	queue
	worker     *Worker
	id         store.Fingerprint
	configured bool
	entry      *store.Entry[*laneRecord]
}

func (w *Worker) lane(id store.Fingerprint, configured bool) *lane {
	l := w.lanes[id]
	if l == nil {
		l = &lane{worker: w, id: id, configured: configured, entry: w.openLane(id, configured)}
		l.announce = announcer(w.id, &l.queue, l.entry)
		w.lanes[id] = l
	}
	return l
}

func (l *lane) readyAt(now clock.Instant, claim limiter.Claim) clock.Instant {
	r := l.entry.Read(now)
	return r.State.ReadyAt(now, r.Seats, claim)
}

func (l *lane) take(now clock.Instant, claim limiter.Claim, urgent bool, receipt *limiter.Receipt) bool {
	return l.entry.Update(now, func(r *laneRecord) bool {
		if urgent {
			r.State.Pause.Hasten(now)
		}
		if r.State.ReadyAt(now, r.Seats, claim) > now {
			return false
		}
		*receipt = r.State.Take(now, claim)
		return true
	})
}

func (l *lane) change(now clock.Instant, change func(*limiter.Lane)) {
	var was limiter.Pause
	l.entry.Update(now, func(r *laneRecord) bool {
		was = r.State.Pause
		change(&r.State)
		return true
	})
	l.tellPause(now, was, l.entry.Value.State.Pause)
}

// quota is a worker's handle on a limiter.Quota, with the calls that wait there.
type quota struct {
	queue
	worker *Worker
	id     store.Fingerprint
	limits plan.Limits
	entry  *store.Entry[*quotaRecord]
}

func (w *Worker) quota(id store.Fingerprint, limits plan.Limits) *quota {
	q := w.quotas[id]
	if q == nil {
		keep := func(*limiter.Quota, clock.Instant) time.Duration { return keepInformed }
		q = &quota{worker: w, id: id, entry: store.Open(w.shared, store.Own("quota", id), &quotaRecord{Keep: keep})}
		q.announce = announcer(w.id, &q.queue, q.entry)
		w.quotas[id] = q
	}
	q.limits = limits
	return q
}

func (q *quota) read(now clock.Instant) *quotaRecord {
	r := q.entry.Read(now)
	if q.worker.outbox == nil {
		r.State.Share = limiter.Share{}
	}
	if q.inFlight > 0 {
		r.Seats.Put(q.worker.id, q.presence(), now) // its seat lapses if the worker stalls
	}
	r.State.State(now, q.limits)
	return r
}

func (q *quota) change(now clock.Instant, change func(*quotaRecord)) {
	q.entry.Update(now, func(*quotaRecord) bool {
		change(q.read(now))
		return true
	})
}

func (q *quota) readyAt(now clock.Instant, claim limiter.Claim) clock.Instant {
	r := q.read(now)
	return r.State.ReadyAt(now, r.Seats, claim)
}

// hold is an attempt's permit at one quota.
type hold struct {
	quota *quota
	slot  bool // it counts as in flight
}

func (q *quota) take(now clock.Instant, claim limiter.Claim) (hold, bool) {
	h := hold{q, q.limits.MaxConcurrent > 0}
	taken := q.entry.Update(now, func(r *quotaRecord) bool {
		if q.readyAt(now, claim) > now {
			return false
		}
		r.State.Take(now, claim.Load)
		if h.slot {
			mine := q.presence()
			mine.InFlight++
			r.Seats.Put(q.worker.id, mine, now)
		}
		return true
	})
	if taken {
		h.count(1)
	}
	return h, taken
}

// release ends the hold, and settles its permit with change.
func (h hold) release(now clock.Instant, change func(*limiter.Quota)) {
	h.count(-1)
	h.quota.change(now, func(r *quotaRecord) {
		change(&r.State)
		r.Seats.Put(h.quota.worker.id, h.quota.presence(), now)
	})
}

func (h hold) count(change int64) {
	if h.slot {
		h.quota.inFlight += change
	}
}

// announcer returns the function that tells the other workers what this one has at a gate.
func announcer[S any](worker lease.Holder, q *queue, entry *store.Entry[*store.Plain[S, limiter.Presence]]) func(clock.Instant) {
	return func(now clock.Instant) {
		entry.Update(now, func(r *store.Plain[S, limiter.Presence]) bool {
			r.Seats.Put(worker, q.presence(), now)
			return true
		})
	}
}
