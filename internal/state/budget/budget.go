// Package budget bounds the bytes that all workers of one Envoy hold at once.
package budget

import (
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// A worker leases this fraction of the limit beyond its need, so that small calls never touch shared data.
const spareFraction = 1024

// Under this fraction of the limit, a budget holds little but such spares, and counts as empty.
const emptyFraction = 16

type ledger = store.Plain[struct{}, int64]

// Budget is one worker's part of a limit on bytes.
type Budget struct {
	worker       lease.Holder
	ledger       *store.Entry[*ledger]
	held, leased int64
	spare        int64
}

// New returns a worker's handle on the budget of that name.
func New(shared store.Shared, name string, worker lease.Holder) *Budget {
	return &Budget{worker: worker, ledger: store.Open(shared, store.Own("budget", store.FingerprintOf(name)), &ledger{})}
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

// Fits reports whether Take would succeed. In a budget that is all but empty, any size fits.
func (b *Budget) Fits(now clock.Instant, bytes, limit int64) bool {
	if b.held+bytes <= b.leased {
		return true
	}
	taken := b.held + b.leasedByOthers(b.ledger.Read(now))
	return taken+bytes <= limit || taken <= limit/emptyFraction
}

// Add holds more bytes, whatever the limit.
func (b *Budget) Add(now clock.Instant, bytes, limit int64) {
	b.spare = limit / spareFraction
	if b.held += bytes; b.held > b.leased {
		b.setLease(now, b.held+b.spare)
	}
}

func (b *Budget) leasedByOthers(l *ledger) (bytes int64) {
	for _, part := range l.Leases {
		if part.Holder != b.worker {
			bytes += part.Value
		}
	}
	return bytes
}

// Release gives bytes back.
func (b *Budget) Release(now clock.Instant, bytes int64) {
	if b.held -= bytes; b.leased-b.held > 2*b.spare {
		b.setLease(now, b.held+b.spare)
	}
}

// Renew keeps the worker's lease alive, and gives back what it does not use. It is due every second.
func (b *Budget) Renew(now clock.Instant) {
	if b.leased > 0 {
		b.setLease(now, b.held)
	}
}

func (b *Budget) lease(now clock.Instant, need, limit int64) bool {
	var want int64
	granted := b.ledger.Update(now, func(l *ledger) bool {
		if want = min(need+b.spare, limit-b.leasedByOthers(l)); want < need {
			return false
		}
		l.Leases.Put(b.worker, want, now)
		return true
	})
	if granted {
		b.leased = want
	}
	return granted
}

func (b *Budget) setLease(now clock.Instant, to int64) {
	b.leased = to
	b.ledger.Update(now, func(l *ledger) bool {
		l.Leases.Put(b.worker, to, now)
		return true
	})
}
