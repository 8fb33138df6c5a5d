// Package lease lets workers add up what each of them holds, although any of them may crash.
package lease

import (
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Term is how long a lease lasts. Each worker renews its leases every second, so a crashed VM leaks nothing.
const Term = 5 * time.Second

// Holder identifies one worker's VM.
type Holder uint64

// Lease is one worker's statement of what it holds. It is always a total and never a difference, so a
// lost or repeated write does no lasting harm.
type Lease[T comparable] struct {
	Holder  Holder
	Expires clock.Instant
	Value   T
}

// Set holds at most one lease for each worker.
type Set[T comparable] []Lease[T]

// Put replaces the holder's lease. A zero value gives it up.
func (s *Set[T]) Put(holder Holder, value T, now clock.Instant) {
	*s = slices.DeleteFunc(*s, func(lease Lease[T]) bool { return lease.Holder == holder })
	var nothing T
	if value != nothing {
		*s = append(*s, Lease[T]{holder, now.Add(Term), value})
	}
}

// Expire drops the leases that were not renewed.
func (s *Set[T]) Expire(now clock.Instant) {
	if len(*s) > 0 {
		*s = slices.DeleteFunc(*s, func(lease Lease[T]) bool { return lease.Expires <= now })
	}
}
