// Package timer orders deadlines, so that Envoy's one tick can serve any number of them.
package timer

import (
	"container/heap"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Timer is one deadline. Its zero value is stopped.
type Timer struct {
	Handler Handler
	at      clock.Instant
	place   int // in the heap, from 1
}

// Handler is what a timer wakes.
type Handler interface {
	OnTimer(now clock.Instant)
}

// Queue holds running timers.
type Queue struct{ timers timers }

// Schedule makes sure that the timer fires at the given time or before. Whoever is woken early sets it again,
// which is cheaper than moving a deadline at each event of a stream.
func (q *Queue) Schedule(t *Timer, at clock.Instant) {
	switch {
	case t.place == 0 && at != clock.Never:
		t.at = at
		heap.Push(&q.timers, t)
	case t.place != 0 && at < t.at:
		t.at = at
		heap.Fix(&q.timers, t.place-1)
	}
}

// Stop keeps the timer from firing.
func (q *Queue) Stop(t *Timer) {
	if t.place != 0 {
		heap.Remove(&q.timers, t.place-1)
	}
}

// Next returns the earliest deadline, or Never.
func (q *Queue) Next() clock.Instant {
	if len(q.timers) == 0 {
		return clock.Never
	}
	return q.timers[0].at
}

// Fire fires the earliest timer if it is due, and reports whether it was.
func (q *Queue) Fire(now clock.Instant) bool {
	if q.Next() > now {
		return false
	}
	t := q.timers[0]
	q.Stop(t)
	t.Handler.OnTimer(now)
	return true
}

type timers []*Timer

func (h *timers) Len() int           { return len(*h) }
func (h *timers) Less(i, j int) bool { return (*h)[i].at < (*h)[j].at }

func (h *timers) Swap(i, j int) {
	all := *h
	all[i], all[j] = all[j], all[i]
	all[i].place, all[j].place = i+1, j+1
}

func (h *timers) Push(x any) {
	t, _ := x.(*Timer)
	*h = append(*h, t)
	t.place = len(*h)
}

func (h *timers) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	(*h)[last], *h, t.place = nil, (*h)[:last], 0
	return t
}
