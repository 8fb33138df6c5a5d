package store

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
)

// Plain is a record of plain data, with a lease for each worker that holds something of it.
type Plain[S any, T comparable] struct {
	State  S
	Leases lease.Set[T]
	// Keep says how long the state is worth keeping. If it is nil, the record lasts as long as a lease.
	Keep func(state *S, now clock.Instant) time.Duration
}

// Decode implements Record.
func (p *Plain[S, T]) Decode(data []byte, now clock.Instant) {
	TakeAll(Take(data, &p.State), &p.Leases)
	p.Leases.Expire(now)
}

// Encode implements Record.
func (p *Plain[S, T]) Encode(dst []byte) []byte { return AppendAll(Append(dst, &p.State), p.Leases) }

// KeepUntil implements Record.
func (p *Plain[S, T]) KeepUntil(now clock.Instant) clock.Instant {
	if p.Keep == nil {
		return now.Add(lease.Term)
	}
	return now.Add(p.Keep(&p.State, now))
}

// Blob is a record of bytes that expire.
type Blob struct {
	Expires clock.Instant
	Bytes   []byte
}

// Decode implements Record.
func (b *Blob) Decode(data []byte, _ clock.Instant) {
	b.Bytes = append(b.Bytes[:0], Take(data, &b.Expires)...)
}

// Encode implements Record.
func (b *Blob) Encode(dst []byte) []byte { return append(Append(dst, &b.Expires), b.Bytes...) }

// KeepUntil implements Record.
func (b *Blob) KeepUntil(clock.Instant) clock.Instant { return b.Expires }
