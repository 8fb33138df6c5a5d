package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// This file is what package fleet needs to share an Envoy's state with others.

// MaxNews bounds the news that waits for the next exchange, and that one exchange brings.
const MaxNews = 256

// Happening is the kind of a piece of News.
type Happening uint8

// The happenings. The first three are of a lane, the others of a breaker.
const (
	Paused Happening = iota
	Parked
	Freed
	Tripped
	Healed

	// Happenings is their number.
	Happenings = iota
)

// News is something that one Envoy has learned and the others should know.
type News struct {
	What       Happening
	ID         store.Fingerprint
	Configured bool
	Cause      class.Class   // of Tripped
	Until      clock.Instant // when it is no longer worth telling
}

type outbox struct{ news []News }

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

// Tell leaves news for the next exchange.
func (w *Worker) Tell(now clock.Instant, news ...News) {
	if w.outbox == nil || len(news) == 0 {
		return
	}
	w.outbox.Update(now, func(o *outbox) bool {
		for _, n := range news {
			o.news = append(slices.DeleteFunc(o.news, func(old News) bool { return old.ID == n.ID && old.What == n.What }), n)
		}
		o.news = o.news[max(0, len(o.news)-MaxNews):]
		return true
	})
}

// TakeNews empties the outbox.
func (w *Worker) TakeNews(now clock.Instant) (news []News) {
	w.outbox.Update(now, func(o *outbox) bool {
		news, o.news = o.news, nil
		return len(news) > 0
	})
	return news
}

// Learn applies another Envoy's news.
func (w *Worker) Learn(now clock.Instant, n News) {
	if n.What >= Tripped {
		w.openBreaker(n.ID, n.Configured).Update(now, func(r *breakerRecord) bool {
			b := &r.State.Breaker
			if b.Open == (n.What == Tripped) {
				return false
			}
			if b.Close(); n.What == Tripped {
				b.Trip(now, n.Until, n.Cause)
			}
			return true
		})
		return
	}
	w.openLane(n.ID, n.Configured).Update(now, func(r *laneRecord) bool {
		switch pause := &r.State.Pause; n.What {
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

// tellPause passes on a change of the lane's pause.
func (l *lane) tellPause(now clock.Instant, was, is limiter.Pause) {
	news := News{ID: l.id, Configured: l.configured}
	switch {
	case is == was, is.Parked && is.Cause != class.QuotaExhausted: // a provider may refuse one Envoy's address alone
		return
	case is.Parked:
		news.What, news.Until = Parked, is.TestAt
	case is.Holds(now):
		news.What, news.Until = Paused, is.Until
	case was.Holds(now):
		news.What, news.Until = Freed, now.Add(keepInformed) // as long as the news that it undoes may be told
	default:
		return
	}
	l.worker.Tell(now, news)
}

// tellShift passes on that a station's breaker has just opened or closed.
func (w *Worker) tellShift(now clock.Instant, s *station) {
	news := News{What: Healed, ID: s.breakerID, Configured: s.configured, Until: now.Add(keepInformed)}
	if b := &s.breaker.Value.State.Breaker; b.Open {
		news.What, news.Cause, news.Until = Tripped, b.Cause, b.ResetAt
	}
	w.Tell(now, news)
}
