package worker

import (
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/budget"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// maxKept bounds the bytes that a worker keeps in the VM between callbacks. The VM dies at 1 GiB.
const maxKept = 128 << 20

// Memory accounts for the bytes that calls hold, in Envoy's buffers and in the VM.
type Memory struct {
	Buffered *budget.Budget // requests and replies, against max_buffered
	Draining *budget.Budget // refused requests that are still coming in
	Kept     int            // bytes in the VM

	shared  store.Shared
	worker  lease.Holder
	targets map[string]*budget.Budget
}

func newMemory(shared store.Shared, worker lease.Holder) *Memory {
	return &Memory{
		Buffered: budget.New(shared, "buffered", worker), Draining: budget.New(shared, "draining", worker),
		shared: shared, worker: worker, targets: map[string]*budget.Budget{},
	}
}

// Target returns the budget of the requests that wait for the target with this label.
func (m *Memory) Target(label string) *budget.Budget {
	if m.targets[label] == nil {
		m.targets[label] = budget.New(m.shared, "target "+label, m.worker)
	}
	return m.targets[label]
}

// Keep changes the count of one owner's bytes in the VM to size, and reports whether the worker can afford them.
func (m *Memory) Keep(count *int, size int) bool {
	m.Kept += size - *count
	*count = size
	return size == 0 || m.Kept <= maxKept
}

func (m *Memory) renew(now clock.Instant) {
	m.Buffered.Renew(now)
	m.Draining.Renew(now)
	for _, target := range m.targets {
		target.Renew(now)
	}
}

// Reservation is one body's share of max_buffered.
type Reservation struct {
	worker *Worker
	limit  int64 // max_buffered
	size   int64
	target *budget.Budget // nil unless it also counts against a target
}

// Reserve returns an empty reservation under the given max_buffered.
func (w *Worker) Reserve(limit int64) Reservation { return Reservation{worker: w, limit: limit} }

// Grow makes the reservation cover size bytes, and reports whether they fit.
func (r *Reservation) Grow(size int64) bool {
	if size > r.size && !r.worker.Memory.Buffered.Take(r.worker.Now, size-r.size, r.limit) {
		return false
	}
	r.size = max(r.size, size)
	return true
}

// targetLimit is what the calls of one target may hold, so that a target that hangs leaves room for the others.
func (r *Reservation) targetLimit() int64 { return r.limit / 4 * 3 }

// Fits reports whether the reservation may move to a target's budget.
func (r *Reservation) Fits(target *budget.Budget) bool {
	return target == r.target || target.Fits(r.worker.Now, r.size, r.targetLimit())
}

// MoveTo counts the reservation, which has stopped growing, against a target's budget, or with nil against none.
func (r *Reservation) MoveTo(target *budget.Budget) {
	if target == r.target {
		return
	}
	if r.target != nil {
		r.target.Release(r.worker.Now, r.size)
	}
	if r.target = target; target != nil {
		target.Add(r.worker.Now, r.size, r.targetLimit())
	}
}

// Release gives everything back. It may be called again.
func (r *Reservation) Release() {
	if r.MoveTo(nil); r.size > 0 {
		r.worker.Memory.Buffered.Release(r.worker.Now, r.size)
		r.size = 0
	}
}

// Cache is room for bytes in the VM that only save work. They count against max_buffered and the VM's own bound, and
// get room only in the first half of each, so that the rest is left for what calls cannot do without.
type Cache struct {
	reservation Reservation
	kept        int
}

// ReserveCache returns an empty Cache under the given max_buffered.
func (w *Worker) ReserveCache(limit int64) Cache { return Cache{reservation: w.Reserve(limit / 2)} }

// Grow makes the room cover size bytes, and reports whether they fit. They count against the same target as the call's
// body, or a target that hangs could take the others' room with them.
func (c *Cache) Grow(size int, body *Reservation) bool {
	if memory := c.reservation.worker.Memory; size > c.kept {
		c.reservation.MoveTo(nil)
		if memory.Kept+size-c.kept > maxKept/2 || !c.reservation.Grow(int64(size)) || !memory.Keep(&c.kept, size) {
			return false
		}
	}
	c.reservation.MoveTo(body.target)
	return true
}

// Release gives everything back. It may be called again.
func (c *Cache) Release() {
	c.reservation.Release()
	c.reservation.worker.Memory.Keep(&c.kept, 0)
}
