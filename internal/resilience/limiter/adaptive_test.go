package limiter

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

func TestASecondOfNothingBut429sDoesNotStrandTheCallsBehindIt(t *testing.T) {
	var lane LearnedLimits
	now, one := clock.Instant(time.Hour), Claim{Load: Load{Calls: 1}}
	receipts := make([]Receipt, 100)
	for i := range receipts {
		receipts[i] = lane.Take(now, one)
	}
	now = now.Add(10 * time.Millisecond)
	for i := range receipts {
		lane.Throttled(now, &receipts[i], time.Second)
	}
	refusedAt := now
	for range receipts {
		for at := now - 1; at != now; {
			at, now = now, min(now.Add(Soon), lane.ReadyAt(now, nil, one))
		}
		lane.Take(now, one)
	}
	if took := now.Sub(refusedAt); took < 2*time.Second || took > time.Second+slowStartTime {
		t.Errorf("the 100 calls went out again over %v, want them slowed, and all out within %v of the pause", took, slowStartTime)
	}
}

func TestANamedWaitIsNotStretchedByRepeating(t *testing.T) {
	const wait = 200 * time.Millisecond
	var lane LearnedLimits
	now, one := clock.Instant(time.Hour), Claim{Load: Load{Calls: 1}}
	for n := range 4 {
		receipt := lane.Take(now, one)
		now = now.Add(time.Millisecond)
		lane.Throttled(now, &receipt, wait)
		next := lane.ReadyAt(now, nil, one)
		if gap := next.Sub(now); gap < wait || gap > wait+wait/10+250*time.Millisecond {
			t.Errorf("429 number %d held the lane for %v", n+1, gap)
		}
		now = next
	}
}

func TestAReadingMayHaveOvertakenAttemptsStillInFlight(t *testing.T) {
	var lane LearnedLimits
	now, one := clock.Instant(time.Hour), Claim{Load: Load{Calls: 1}}
	var last Receipt
	for range 12 {
		last = lane.Take(now, one)
	}
	// The provider had 20 left, and the last attempt got there first.
	lane.ObserveHeaders(now, &last, &Readings{Requests: {Limit: 600, Remaining: 19, Reset: 58100 * time.Millisecond}})
	more := 0
	for ; lane.ReadyAt(now, nil, one) == now; more++ {
		lane.Take(now, one)
	}
	if more < 6 || more > 8 {
		t.Errorf("%d more attempts went at once, and the provider has room for 8", more)
	}
}
