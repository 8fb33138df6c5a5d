// Package budget bounds the bytes that all workers of one Envoy hold at once.
package budget

import (
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// A worker leases this fraction of the limit beyond its need, so that small calls never touch shared data.
const spareFraction = 1024

type ledger = store.Plain[struct{}, int64]

// Budget is one worker's part of it.
type Budget struct {
	worker       lease.Holder
	ledger       *store.Entry[*ledger]
	held, leased int64
	spare        int64
}

// New returns a worker's handle on the budget of that name.
func New(shared store.Shared, name string, worker lease.Holder) *Budget {
	return &Budget{worker: worker, ledger: store.Open(shared, store.Own(name, 1), &ledger{})}
}

// Held returns the bytes that this worker holds.
func (b *Budget) Held() int64 { return b.held }

// Take holds more bytes if all workers together then stay within the limit, and reports whether it did.
func (b *Budget) Take(now clock.Instant, bytes, limit int64) bool {
	need := b.held + bytes
	b.spare = limit / spareFraction
	if need > b.leased && !b.lease(now, need, limit) {
		return false
	}
	b.held = need
	return true
}

// Release gives bytes back.
func (b *Budget) Release(now clock.Instant, bytes int64) {
	if b.held -= bytes; b.leased-b.held > 2*b.spare {
		b.shrink(now, b.held+b.spare)
	}
}

// Renew keeps the worker's lease alive, and gives back what it does not use. It is due every second.
func (b *Budget) Renew(now clock.Instant) {
	if b.leased > 0 {
		b.shrink(now, b.held)
	}
}

func (b *Budget) lease(now clock.Instant, need, limit int64) bool {
	var want int64
	granted := b.ledger.Update(now, func(l *ledger) bool {
		free := limit
		for _, seat := range l.Seats {
			if seat.Holder != b.worker {
				free -= seat.Value
			}
		}
		if want = min(need+b.spare, free); want < need {
			return false
		}
		l.Seats.Put(b.worker, want, now)
		return true
	})
	if granted {
		b.leased = want
	}
	return granted
}

func (b *Budget) shrink(now clock.Instant, to int64) {
	b.leased = to
	b.ledger.Update(now, func(l *ledger) bool {
		l.Seats.Put(b.worker, to, now)
		return true
	})
}
