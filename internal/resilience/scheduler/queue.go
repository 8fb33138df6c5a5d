package scheduler

import (
	"container/list"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// queue is the calls of one worker that wait at one gate, oldest first. Other workers see only its summary.
type queue struct {
	lines    [limiter.Priorities]list.List // of *waiter
	loads    [limiter.Priorities]limiter.Load
	inFlight int64
	publish  func(now clock.Instant)
}

// waiter is a call's place in a queue.
type waiter struct {
	queue   *queue
	element *list.Element
	state   *targetState
	target  int
	claim   limiter.Claim
	wake    func()
}

func (q *queue) join(now clock.Instant, w *waiter) {
	line := &q.lines[w.claim.Priority]
	before := line.Back()
	for before != nil && waiterIn(before).claim.Since > w.claim.Since {
		before = before.Prev()
	}
	if before == nil {
		w.element = line.PushFront(w)
	} else {
		w.element = line.InsertAfter(w, before)
	}
	w.queue = q
	w.state.waiting++
	q.loads[w.claim.Priority] = q.loads[w.claim.Priority].Plus(w.claim.Load, 1)
	q.publish(now)
}

func (w *waiter) leave(now clock.Instant) {
	q, priority, wasHead := w.queue, w.claim.Priority, w.isHead()
	q.lines[priority].Remove(w.element)
	w.state.waiting--
	q.loads[priority] = q.loads[priority].Plus(w.claim.Load, -1)
	if q.lines[priority].Len() == 0 {
		q.loads[priority] = limiter.Load{} // or the rounding that a huge claim caused would stay for good
	}
	q.publish(now)
	if next := q.lines[priority].Front(); wasHead && next != nil {
		waiterIn(next).wake()
	}
}

func (w *waiter) isHead() bool { return w.element.Prev() == nil }

func (q *queue) summary() limiter.WorkerQueue {
	p := limiter.WorkerQueue{InFlight: q.inFlight}
	for priority := range q.lines {
		if front := q.lines[priority].Front(); front != nil {
			head := waiterIn(front).claim
			p.ByPriority[priority] = limiter.QueueSummary{HeadSince: head.Since, Head: head.Load, All: q.loads[priority]}
		}
	}
	return p
}

// renew keeps the worker's lease from expiring while it has calls at the gate.
func (q *queue) renew(now clock.Instant) {
	if q.summary() != (limiter.WorkerQueue{}) {
		q.publish(now)
	}
}

func waiterIn(e *list.Element) *waiter {
	w, _ := e.Value.(*waiter)
	return w
}
