package lease_test

import (
	"maps"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
)

func TestLeasesAreReplacedGivenUpAndLost(t *testing.T) {
	const term = clock.Instant(lease.Term)
	var leases lease.Set[int]
	expect := func(now clock.Instant, want map[lease.Holder]int) {
		t.Helper()
		leases.Expire(now)
		got := map[lease.Holder]int{}
		for _, held := range leases {
			got[held.Holder] += held.Value
		}
		if !maps.Equal(got, want) {
			t.Fatalf("at %d: got %v, want %v", now, got, want)
		}
	}
	expect(0, nil)
	leases.Put(1, 10, 0)
	leases.Put(2, 20, 0)
	leases.Put(3, 30, 0)
	leases.Put(1, 11, 100)
	leases.Put(3, 0, 100)
	expect(term-1, map[lease.Holder]int{1: 11, 2: 20})
	expect(term, map[lease.Holder]int{1: 11})
	expect(term+100, nil)
}
