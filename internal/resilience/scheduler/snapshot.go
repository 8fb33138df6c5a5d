package scheduler

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// Status is how a target stands. The zero value is a healthy target with no known limit.
type Status struct {
	Breaker  BreakerState
	Parked   int64 // 1 if its quota is spent
	Refused  int64 // 1 if it refuses the gateway or its key
	Pause    int64 // seconds left
	Spent    int64 // percent of its scarcest limit
	Queue    int64
	RPM, TPM float64
}

// BreakerState is a breaker's state, from good to bad.
type BreakerState uint8

// The states.
const (
	BreakerClosed BreakerState = iota
	BreakerProbing
	BreakerOpen
)

// Merge returns the worse of each figure, and the queues together.
func (s Status) Merge(o Status) Status {
	return Status{
		Breaker: max(s.Breaker, o.Breaker), Parked: max(s.Parked, o.Parked), Refused: max(s.Refused, o.Refused),
		Pause: max(s.Pause, o.Pause), Spent: max(s.Spent, o.Spent), Queue: s.Queue + o.Queue,
		RPM: limiter.Tighter(s.RPM, o.RPM), TPM: limiter.Tighter(s.TPM, o.TPM),
	}
}

// Maintain renews the worker's leases and drops the handles that it has not used lately. It is due every second.
func (w *Worker) Maintain(now clock.Instant) {
	w.forget(func(s *targetState) bool { return now.Sub(s.usedAt) > keepIdle })
	for _, l := range w.learned {
		l.renew(now)
	}
	for _, q := range w.limits {
		q.renew(now)
	}
}

// Snapshot returns the status of the routes' targets by label: the worst over the models and keys that this worker
// has lately used on each.
func (w *Worker) Snapshot(now clock.Instant, routes []*Route) map[string]Status {
	w.named = 0
	for _, route := range routes {
		w.named += len(route.Targets)
	}
	for _, route := range routes {
		for i := range route.Targets {
			w.stateOf(now, &route.Targets[i], Demand{Model: route.Targets[i].Model})
		}
	}
	statuses := map[string]Status{}
	for _, s := range w.targets {
		status := s.status(now)
		s.unhealthy = status.Breaker != BreakerClosed || status.Parked+status.Refused > 0 || status.Pause > 0
		statuses[s.label] = statuses[s.label].Merge(status)
	}
	return statuses
}

func (s *targetState) status(now clock.Instant) Status {
	learned := &s.learned.entry.Read(now).State
	status := Status{
		Pause: int64((max(0, learned.Pause.Until.Sub(now)) + time.Second - 1) / time.Second),
		Spent: int64(math.Round(100 * (1 - s.headroom(now)))),
		Queue: int64(s.waiting),
	}
	if learned.Pause.Parked && learned.Pause.Cause == class.QuotaExhausted {
		status.Parked = 1
	} else if learned.Pause.Parked {
		status.Refused = 1
	}
	status.RPM, status.TPM = learned.PerMinute(now)
	for _, q := range s.limits {
		limits := &q.read(now).State
		status = status.Merge(Status{RPM: 60 * limits.Requests.Rate, TPM: 60 * limits.Tokens.Rate})
	}
	if b := &s.breaker.Read(now).State.Breaker; b.Probing(now) {
		status.Breaker = BreakerProbing
	} else if b.Open {
		status.Breaker = BreakerOpen
	}
	return status
}
