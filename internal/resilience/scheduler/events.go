package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// MaxEvents bounds the events that wait for the next sync with Redis, and those that one sync returns.
const MaxEvents = 256

// EventKind says what an Event reports. Its numbers are stored in Redis, so new kinds go at the end.
type EventKind uint8

// The kinds. The first three concern a pause, the others a breaker.
const (
	Paused EventKind = iota
	Parked
	Resumed
	BreakerOpened
	BreakerReclosed

	// EventKinds is their number.
	EventKinds = iota
)

// Event is a change of state that one Envoy passes on to the rest of its fleet.
type Event struct {
	Kind       EventKind
	ID         store.Fingerprint
	Configured bool
	Cause      class.Class   // of BreakerOpened
	Until      clock.Instant // when it expires
}

type outbox struct{ events []Event }

func (o *outbox) Decode(data []byte, _ clock.Instant)       { store.TakeAll(data, &o.events) }
func (o *outbox) Encode(dst []byte) []byte                  { return store.AppendAll(dst, o.events) }
func (o *outbox) KeepUntil(now clock.Instant) clock.Instant { return now.Add(keepIdle) }

// JoinFleet says whether this Envoy is part of a fleet. If it is not, it has the whole of each configured limit.
func (w *Worker) JoinFleet(joined bool) {
	w.outbox = nil
	if joined {
		w.outbox = store.Open(w.shared, store.Own("events", 1), &outbox{})
	}
}

// QueueEvents puts events in the outbox, for the next sync to publish.
func (w *Worker) QueueEvents(now clock.Instant, events ...Event) {
	if w.outbox == nil || len(events) == 0 {
		return
	}
	w.outbox.Update(now, func(o *outbox) bool {
		for _, event := range events {
			o.events = append(slices.DeleteFunc(o.events, func(old Event) bool { return old.ID == event.ID && old.Kind == event.Kind }), event)
		}
		o.events = o.events[max(0, len(o.events)-MaxEvents):]
		return true
	})
}

// TakeEvents empties the outbox.
func (w *Worker) TakeEvents(now clock.Instant) (events []Event) {
	w.outbox.Update(now, func(o *outbox) bool {
		events, o.events = o.events, nil
		return len(events) > 0
	})
	return events
}

// ApplyEvent applies another Envoy's event.
func (w *Worker) ApplyEvent(now clock.Instant, event Event) {
	if event.Kind >= BreakerOpened {
		w.openBreaker(event.ID, event.Configured).Update(now, func(r *breakerRecord) bool {
			b := &r.State.Breaker
			if b.Open == (event.Kind == BreakerOpened) {
				return false
			}
			if b.Close(); event.Kind == BreakerOpened {
				b.Trip(now, event.Until, event.Cause)
			}
			return true
		})
		return
	}
	w.openLearned(event.ID, event.Configured).Update(now, func(r *learnedRecord) bool {
		switch pause := &r.State.Pause; event.Kind {
		case Paused:
			r.State.PauseUntil(now, event.Until)
		case Parked:
			pause.Park(now, class.QuotaExhausted)
		default:
			if !pause.Holds(now) {
				return false
			}
			*pause = limiter.Pause{}
		}
		return true
	})
}

// publishPause passes on a change of the pause.
func (l *learnedGate) publishPause(now clock.Instant, was, is limiter.Pause) {
	event := Event{ID: l.id, Configured: l.configured}
	switch {
	case is == was, is.Parked && is.Cause != class.QuotaExhausted: // a provider may refuse one Envoy's address alone
		return
	case is.Parked:
		event.Kind, event.Until = Parked, is.TestAt
	case is.Holds(now):
		event.Kind, event.Until = Paused, is.Until
	case was.Holds(now):
		event.Kind, event.Until = Resumed, now.Add(keepKnown) // it must outlive the event that it undoes
	default:
		return
	}
	l.worker.QueueEvents(now, event)
}

// publishShift passes on that a target's breaker has just opened or closed.
func (w *Worker) publishShift(now clock.Instant, s *targetState) {
	event := Event{Kind: BreakerReclosed, ID: s.breakerID, Configured: s.configured, Until: now.Add(keepKnown)}
	if b := &s.breaker.Value.State.Breaker; b.Open {
		event.Kind, event.Cause, event.Until = BreakerOpened, b.Cause, b.ResetAt
	}
	w.QueueEvents(now, event)
}
