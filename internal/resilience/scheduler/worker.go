// Package scheduler runs the policy against the breakers and limits that all workers share: it answers the
// policy's questions, takes and settles permits, and keeps waiting calls in line.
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
	// slots bounds the breakers, and the lanes, of models and keys that clients choose.
	slots = 8192
	// maxStations bounds a worker's handles on them. Dropping one loses nothing, since the state is shared.
	maxStations = 1024
)

// Worker is one thread's side of the shared state.
type Worker struct {
	shared store.Shared
	id     lease.Holder
	dice   *rand.Rand

	stations map[store.Fingerprint]*station
	lanes    map[store.Fingerprint]*lane
	quotas   map[store.Fingerprint]*quota
	outbox   *store.Entry[*outbox] // nil outside a fleet
	sweepAt  int
	surveyed int // stations that the configuration itself names
}

// NewWorker returns a worker that draws its identity and its jitter from dice.
func NewWorker(shared store.Shared, dice *rand.Rand) *Worker {
	return &Worker{
		shared: shared, id: lease.Holder(dice.Uint64()), dice: dice,
		stations: map[store.Fingerprint]*station{},
		lanes:    map[store.Fingerprint]*lane{},
		quotas:   map[store.Fingerprint]*quota{},
	}
}

// ID returns the name under which the worker holds its seats.
func (w *Worker) ID() lease.Holder { return w.id }

// station is all that stands between a call and one target, for one model and key.
type station struct {
	label      string
	breaker    *store.Entry[*breakerRecord]
	breakerID  store.Fingerprint
	configured bool // the configuration names its model
	lane       *lane
	quotas     []*quota // the provider's and the target's, where they state limits
	usedAt     clock.Instant
	waiting    int
	notable    bool // the latest survey found it open, paused or parked
}

// health is what all workers know of one provider and model.
type health struct {
	Breaker breaker.Breaker
	Hedge   hedge.Tracker
}

type breakerRecord = store.Plain[health, struct{}]

func (w *Worker) station(now clock.Instant, t *Target, d Demand) *station {
	model, fixed := t.provider.With(d.Model), t.configures(d.Model)
	if fixed {
		model++ // it lives elsewhere, so a reload that names it must not find the old handles
	}
	account := t.account.Mix(d.ClientKey)
	id := model.Mix(account).Mix(t.self)
	s := w.stations[id]
	if s == nil {
		w.makeRoom(now)
		s = &station{
			label:   t.Label,
			breaker: w.openBreaker(model, fixed), breakerID: model, configured: fixed,
			lane: w.lane(model.Mix(account), fixed && d.ClientKey == 0),
		}
		w.stations[id] = s
	}
	s.usedAt = now
	s.quotas = w.quotasOf(t, s.quotas[:0])
	return s
}

// quotasOf appends a target's quotas. They get their limits anew each time, since a reload may have changed them.
func (w *Worker) quotasOf(t *Target, quotas []*quota) []*quota {
	if t.Server.Limits != (plan.Limits{}) {
		quotas = append(quotas, w.quota(t.provider, t.Server.Limits))
	}
	if t.Limits != (plan.Limits{}) {
		quotas = append(quotas, w.quota(t.self, t.Limits))
	}
	return quotas
}

func (w *Worker) openBreaker(id store.Fingerprint, configured bool) *store.Entry[*breakerRecord] {
	return store.Open(w.shared, place("breaker", id, configured), &breakerRecord{Keep: keepBreaker})
}

func (w *Worker) openLane(id store.Fingerprint, configured bool) *store.Entry[*laneRecord] {
	return store.Open(w.shared, place("lane", id, configured), &laneRecord{Keep: keepLane})
}

// makeRoom bounds the stations. Those that the gauges should go on showing are the last to go.
func (w *Worker) makeRoom(now clock.Instant) {
	if len(w.stations) < max(w.surveyed+maxStations, w.sweepAt) {
		return
	}
	w.forget(func(s *station) bool { return s.usedAt != now && !s.notable })
	if len(w.stations) > w.surveyed+maxStations/2 {
		w.forget(func(s *station) bool { return s.usedAt != now })
	}
	w.sweepAt = len(w.stations) + maxStations/2 // what is left has calls waiting, and sweeping again would not help
}

// forget drops the stations that stale picks and no call waits at.
func (w *Worker) forget(stale func(*station) bool) {
	clear(w.lanes)
	for id, s := range w.stations {
		if s.waiting == 0 && stale(s) {
			delete(w.stations, id)
		} else {
			w.lanes[s.lane.id] = s.lane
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
	keepIdle     = 10 * time.Minute
	keepInformed = 24 * time.Hour
)

func keepBreaker(h *health, now clock.Instant) time.Duration {
	switch {
	case h.Breaker.Open:
		return max(0, h.Breaker.ResetAt.Sub(now)) + 2*keepInformed
	case h.Hedge.AnsweredAt != 0:
		return keepInformed
	}
	return keepIdle
}

func keepLane(l *limiter.Lane, now clock.Instant) time.Duration {
	if l.Informed(now) {
		return keepInformed
	}
	return keepIdle
}
