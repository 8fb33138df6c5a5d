package lease_test

import (
	"maps"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
)

func TestSeatsAreReplacedGivenUpAndLost(t *testing.T) {
	const term = clock.Instant(lease.Term)
	var seats lease.Set[int]
	expect := func(now clock.Instant, want map[lease.Holder]int) {
		t.Helper()
		seats.Expire(now)
		got := map[lease.Holder]int{}
		for _, seat := range seats {
			got[seat.Holder] += seat.Value
		}
		if !maps.Equal(got, want) {
			t.Fatalf("at %d: got %v, want %v", now, got, want)
		}
	}
	expect(0, nil)
	seats.Put(1, 10, 0)
	seats.Put(2, 20, 0)
	seats.Put(3, 30, 0)
	seats.Put(1, 11, 100)
	seats.Put(3, 0, 100)
	expect(term-1, map[lease.Holder]int{1: 11, 2: 20})
	expect(term, map[lease.Holder]int{1: 11})
	expect(term+100, nil)
}
