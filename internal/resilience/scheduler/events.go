package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// This file is what package fleet needs to share an Envoy's state with others.

// MaxEvents bounds the news that waits for the next exchange, and that one exchange brings.
const MaxEvents = 256

// EventKind is the kind of a piece of News.
type EventKind uint8

// The happenings. The first three are of a lane, the others of a breaker.
const (
	Paused EventKind = iota
	Parked
	Resumed
	BreakerOpened
	BreakerReclosed

	// EventKinds is their number.
	EventKinds = iota
)

// Event is something that one Envoy has learned and the others should know.
type Event struct {
	Kind       EventKind
	ID         store.Fingerprint
	Configured bool
	Cause      class.Class   // of Tripped
	Until      clock.Instant // when it is no longer worth telling
}

type outbox struct{ news []Event }

func (o *outbox) Decode(data []byte, _ clock.Instant)       { store.TakeAll(data, &o.news) }
func (o *outbox) Encode(dst []byte) []byte                  { return store.AppendAll(dst, o.news) }
func (o *outbox) KeepUntil(now clock.Instant) clock.Instant { return now.Add(keepIdle) }

// JoinFleet says whether this Envoy is part of a fleet. If it is not, the stated limits are all its own.
func (w *Worker) JoinFleet(joined bool) {
	w.outbox = nil
	if joined {
		w.outbox = store.Open(w.shared, store.Own("news", 1), &outbox{})
	}
}

// Publish leaves news for the next exchange.
func (w *Worker) Publish(now clock.Instant, news ...Event) {
	if w.outbox == nil || len(news) == 0 {
		return
	}
	w.outbox.Update(now, func(o *outbox) bool {
		for _, n := range news {
			o.news = append(slices.DeleteFunc(o.news, func(old Event) bool { return old.ID == n.ID && old.Kind == n.Kind }), n)
		}
		o.news = o.news[max(0, len(o.news)-MaxEvents):]
		return true
	})
}

// TakeEvents empties the outbox.
func (w *Worker) TakeEvents(now clock.Instant) (news []Event) {
	w.outbox.Update(now, func(o *outbox) bool {
		news, o.news = o.news, nil
		return len(news) > 0
	})
	return news
}

// ApplyEvent applies another Envoy's news.
func (w *Worker) ApplyEvent(now clock.Instant, n Event) {
	if n.Kind >= BreakerOpened {
		w.openBreaker(n.ID, n.Configured).Update(now, func(r *breakerRecord) bool {
			b := &r.State.Breaker
			if b.Open == (n.Kind == BreakerOpened) {
				return false
			}
			if b.Close(); n.Kind == BreakerOpened {
				b.Trip(now, n.Until, n.Cause)
			}
			return true
		})
		return
	}
	w.openLearned(n.ID, n.Configured).Update(now, func(r *learnedRecord) bool {
		switch pause := &r.State.Pause; n.Kind {
		case Paused:
			r.State.PauseUntil(now, n.Until)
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

// publishPause passes on a change of the lane's pause.
func (l *learnedGate) publishPause(now clock.Instant, was, is limiter.Pause) {
	news := Event{ID: l.id, Configured: l.configured}
	switch {
	case is == was, is.Parked && is.Cause != class.QuotaExhausted: // a provider may refuse one Envoy's address alone
		return
	case is.Parked:
		news.Kind, news.Until = Parked, is.TestAt
	case is.Holds(now):
		news.Kind, news.Until = Paused, is.Until
	case was.Holds(now):
		news.Kind, news.Until = Resumed, now.Add(keepKnown) // as long as the news that it undoes may be told
	default:
		return
	}
	l.worker.Publish(now, news)
}

// publishShift passes on that a station's breaker has just opened or closed.
func (w *Worker) publishShift(now clock.Instant, s *targetState) {
	news := Event{Kind: BreakerReclosed, ID: s.breakerID, Configured: s.configured, Until: now.Add(keepKnown)}
	if b := &s.breaker.Value.State.Breaker; b.Open {
		news.Kind, news.Cause, news.Until = BreakerOpened, b.Cause, b.ResetAt
	}
	w.Publish(now, news)
}
