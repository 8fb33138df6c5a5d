// Package scheduler runs the policy against the breakers and limits that all workers share: it answers the
// policy's questions, takes and settles permits, and queues waiting calls.
//
// It knows nothing of HTTP and is told the time, so the simulation runs exactly this code.
package scheduler

import (
	"math/rand/v2"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/hedge"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	// slots bounds the breakers, and the learned limits, of models and keys that clients choose.
	slots = 8192
	// maxTargets bounds a worker's handles on them. Dropping one loses nothing, since the state is shared.
	maxTargets = 1024
)

// Worker is one thread's side of the shared state.
type Worker struct {
	shared store.Shared
	id     lease.Holder
	rng    *rand.Rand

	targets map[store.Fingerprint]*targetState
	learned map[store.Fingerprint]*learnedGate
	limits  map[store.Fingerprint]*configuredGate
	waiting map[uint64]int        // calls, by client
	outbox  *store.Entry[*outbox] // nil outside a fleet
	sweepAt int
	named   int // targets that the configuration itself names
}

// NewWorker returns a worker that draws its identity and its jitter from rng.
func NewWorker(shared store.Shared, rng *rand.Rand) *Worker {
	return &Worker{
		shared: shared, id: lease.Holder(rng.Uint64()), rng: rng,
		targets: map[store.Fingerprint]*targetState{},
		learned: map[store.Fingerprint]*learnedGate{},
		limits:  map[store.Fingerprint]*configuredGate{},
		waiting: map[uint64]int{},
	}
}

// ID returns the name under which the worker holds its leases.
func (w *Worker) ID() lease.Holder { return w.id }

// targetState is a worker's handles on the breaker and the limits of one target, for one model and key.
type targetState struct {
	label      string
	breaker    *store.Entry[*breakerRecord]
	breakerID  store.Fingerprint
	configured bool // the configuration names its model
	learned    *learnedGate
	limits     []*configuredGate // the provider's and the target's, where they have any
	usedAt     clock.Instant
	waiting    int
	unhealthy  bool // the latest Snapshot found it open, paused or parked
}

// health is what all workers know of one provider and model.
type health struct {
	Breaker breaker.Breaker
	Hedge   hedge.Tracker
	// TestUntil is when the test of a pause that is under way will have ended the pause, unless it is refused.
	TestUntil clock.Instant
}

type breakerRecord = store.Plain[health, struct{}]

func (w *Worker) stateOf(now clock.Instant, t *Target, d Demand) *targetState {
	model, fixed := t.provider.With(d.Model), t.configures(d.Model)
	if fixed {
		model++ // it lives elsewhere, so a reload that names it must not find the old handles
	}
	account := t.account().Mix(d.ClientKey)
	id := model.Mix(account).Mix(t.self)
	s := w.targets[id]
	if s == nil {
		w.makeRoom(now)
		s = &targetState{
			label:   t.Label,
			breaker: w.openBreaker(model, fixed), breakerID: model, configured: fixed,
			learned: w.learnedGate(model.Mix(account), fixed && d.ClientKey == 0),
		}
		w.targets[id] = s
	}
	s.usedAt = now
	s.limits = w.configuredGatesOf(t, s.limits[:0])
	return s
}

// configuredGatesOf appends a target's gates, with their limits set anew: a reload may have changed them.
func (w *Worker) configuredGatesOf(t *Target, limits []*configuredGate) []*configuredGate {
	if t.Server.Limits != (plan.Limits{}) {
		limits = append(limits, w.configuredGate(t.provider, t.Server.Limits))
	}
	if t.Limits != (plan.Limits{}) {
		limits = append(limits, w.configuredGate(t.self, t.Limits))
	}
	return limits
}

func (w *Worker) openBreaker(id store.Fingerprint, configured bool) *store.Entry[*breakerRecord] {
	return store.Open(w.shared, place("breaker", id, configured), &breakerRecord{Keep: keepBreaker})
}

func (w *Worker) openLearned(id store.Fingerprint, configured bool) *store.Entry[*learnedRecord] {
	return store.Open(w.shared, place("learned", id, configured), &learnedRecord{Keep: keepLearned})
}

// makeRoom bounds the number of targetStates. Those that the gauges should go on showing are the last to go.
func (w *Worker) makeRoom(now clock.Instant) {
	if len(w.targets) < max(w.named+maxTargets, w.sweepAt) {
		return
	}
	w.forget(func(s *targetState) bool { return s.usedAt != now && !s.unhealthy })
	if len(w.targets) > w.named+maxTargets/2 {
		w.forget(func(s *targetState) bool { return s.usedAt != now })
	}
	w.sweepAt = len(w.targets) + maxTargets/2 // what is left has calls waiting, and sweeping again would not help
}

// forget drops the targetStates that are stale and have no waiting call.
func (w *Worker) forget(stale func(*targetState) bool) {
	clear(w.learned)
	for id, s := range w.targets {
		if s.waiting == 0 && stale(s) {
			delete(w.targets, id)
		} else {
			w.learned[s.learned.id] = s.learned
		}
	}
}

// place gives what the configuration names a key of its own, where no flood of client-chosen names can evict it.
func place(kind string, id store.Fingerprint, configured bool) store.Place {
	if configured {
		return store.Own(kind, id)
	}
	return store.Slot(kind, slots, id)
}

const (
	keepIdle  = 10 * time.Minute
	keepKnown = 24 * time.Hour
)

func keepBreaker(h *health, now clock.Instant) time.Duration {
	switch {
	case h.Breaker.Open:
		return max(0, h.Breaker.ResetAt.Sub(now)) + 2*keepKnown
	case h.Hedge.AnsweredAt != 0:
		return keepKnown
	}
	return keepIdle
}

func keepLearned(l *limiter.LearnedLimits, now clock.Instant) time.Duration {
	if l.HasKnowledge(now) {
		return keepKnown
	}
	return keepIdle
}
