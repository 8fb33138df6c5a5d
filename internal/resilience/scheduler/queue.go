package scheduler

import (
	"container/list"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// queue is the calls of one worker that wait at one gate. Other workers see only a summary for each client.
type queue struct {
	holder   lease.Holder
	clients  map[uint64]*clientQueue // only those with calls that wait
	inFlight int64                   // published with the client whose ID is zero
	update   func(now clock.Instant, change func(*limiter.Queues))
}

// clientQueue is one client's part of a queue, oldest first.
type clientQueue struct {
	limiter.Client
	lines [limiter.Priorities]list.List // of *waiter
	loads [limiter.Priorities]limiter.Load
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

func newQueue[S any](holder lease.Holder, entry *store.Entry[*store.Plain[S, limiter.WorkerQueue]]) queue {
	return queue{holder: holder, update: func(now clock.Instant, change func(*limiter.Queues)) {
		entry.Update(now, func(r *store.Plain[S, limiter.WorkerQueue]) bool {
			change(&r.Leases)
			return true
		})
	}}
}

func (q *queue) join(now clock.Instant, w *waiter) {
	id, priority := w.claim.Client.ID, w.claim.Priority
	if q.clients == nil {
		q.clients = map[uint64]*clientQueue{}
	}
	if q.clients[id] == nil {
		q.clients[id] = &clientQueue{}
	}
	c := q.clients[id]
	line := &c.lines[priority]
	before := line.Back()
	for before != nil && waiterIn(before).claim.Since > w.claim.Since {
		before = before.Prev()
	}
	if before == nil {
		w.element = line.PushFront(w)
	} else {
		w.element = line.InsertAfter(w, before)
	}
	w.queue, c.Client = q, w.claim.Client
	w.state.waiting++
	c.loads[priority] = c.loads[priority].Plus(w.claim.Load, 1)
	q.publish(now, id)
}

func (w *waiter) leave(now clock.Instant) {
	q, id, priority, wasHead := w.queue, w.claim.Client.ID, w.claim.Priority, w.isHead()
	c := q.clients[id]
	c.lines[priority].Remove(w.element)
	w.state.waiting--
	c.loads[priority] = c.loads[priority].Plus(w.claim.Load, -1)
	if c.lines[priority].Len() == 0 {
		c.loads[priority] = limiter.Load{} // or the rounding that a huge claim caused would stay for good
	}
	if c.lines[limiter.Normal].Len()+c.lines[limiter.Low].Len() == 0 {
		delete(q.clients, id)
	}
	q.publish(now, id)
	if next := c.lines[priority].Front(); wasHead && next != nil {
		waiterIn(next).wake()
	}
}

func (w *waiter) isHead() bool { return w.element.Prev() == nil }

// stretch lengthens an interval at which heads poll where there are many, so that they cost no more than a few would.
func (q *queue) stretch(interval time.Duration) time.Duration {
	const few = 4
	return min(slowPoll, interval*time.Duration(max(few, len(q.clients)))/few)
}

func (q *queue) summary(client uint64) limiter.WorkerQueue {
	p := limiter.WorkerQueue{Client: limiter.Client{ID: client}}
	if client == 0 {
		p.InFlight = q.inFlight
	}
	c := q.clients[client]
	for priority := 0; c != nil && priority < limiter.Priorities; priority++ {
		if front := c.lines[priority].Front(); front != nil {
			head := waiterIn(front).claim
			p.Client, p.ByPriority[priority] = c.Client, limiter.QueueSummary{HeadSince: head.Since, Head: head.Load, All: c.loads[priority]}
		}
	}
	return p
}

// put writes a client's summary into a gate's record.
func (q *queue) put(now clock.Instant, queues *limiter.Queues, client uint64) {
	limiter.Publish(queues, q.holder, q.summary(client), now)
}

// publish tells the other workers of a client's calls.
func (q *queue) publish(now clock.Instant, client uint64) {
	q.update(now, func(queues *limiter.Queues) { q.put(now, queues, client) })
}

// renew keeps the worker's leases from expiring while it has calls at the gate.
func (q *queue) renew(now clock.Instant) {
	if q.inFlight == 0 && len(q.clients) == 0 {
		return
	}
	q.update(now, func(queues *limiter.Queues) {
		q.put(now, queues, 0)
		for client := range q.clients {
			q.put(now, queues, client)
		}
	})
}

func waiterIn(e *list.Element) *waiter {
	w, _ := e.Value.(*waiter)
	return w
}
