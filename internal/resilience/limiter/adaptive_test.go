package limiter

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

func TestASecondOfNothingBut429sDoesNotStrandTheCallsBehindIt(t *testing.T) {
	var limits LearnedLimits
	now, one := clock.Instant(time.Hour), Claim{Load: Load{Calls: 1}}
	receipts := make([]Receipt, 100)
	for i := range receipts {
		receipts[i] = limits.Take(now, one)
	}
	now = now.Add(10 * time.Millisecond)
	for i := range receipts {
		limits.Throttled(now, &receipts[i], time.Second)
	}
	refusedAt := now
	for range receipts {
		for at := now - 1; at != now; {
			at, now = now, min(now.Add(Soon), limits.ReadyAt(now, nil, one))
		}
		limits.Take(now, one)
	}
	if took := now.Sub(refusedAt); took < 2*time.Second || took > time.Second+slowStartTime {
		t.Errorf("the 100 calls went out again over %v, want them slowed, and all out within %v of the pause", took, slowStartTime)
	}
}

func TestALengthenedPauseStillEndsInASlowStart(t *testing.T) {
	start, one := clock.Instant(time.Hour), Claim{Load: Load{Calls: 1}}
	for name, lengthen := range map[string]func(*LearnedLimits){
		"by an attempt in flight": func(l *LearnedLimits) {
			first, second := l.Take(start, one), l.Take(start, one)
			l.Throttled(start, &first, time.Second)
			l.Throttled(start, &second, 30*time.Second)
		},
		"by its test": func(l *LearnedLimits) {
			first := l.Take(start, one)
			l.Throttled(start, &first, 2*TestEvery)
			test := l.Take(start.Add(TestEvery), one)
			l.Throttled(test.At, &test, TestEvery+30*time.Second)
		},
	} {
		var limits LearnedLimits
		lengthen(&limits)
		end, sent := limits.Pause.Until, 0
		for ; sent < 100 && limits.ReadyAt(end, nil, one) == end; sent++ {
			limits.Take(end, one)
		}
		if sent != 1 {
			t.Errorf("%s: %d calls left at once, want 1", name, sent)
		}
	}
}

func TestANamedWaitIsNotStretchedByRepeating(t *testing.T) {
	const wait = 200 * time.Millisecond
	var limits LearnedLimits
	now, one := clock.Instant(time.Hour), Claim{Load: Load{Calls: 1}}
	for n := range 4 {
		receipt := limits.Take(now, one)
		now = now.Add(time.Millisecond)
		limits.Throttled(now, &receipt, wait)
		next := limits.ReadyAt(now, nil, one)
		if gap := next.Sub(now); gap < wait || gap > wait+wait/10+250*time.Millisecond {
			t.Errorf("429 number %d held calls for %v", n+1, gap)
		}
		now = next
	}
}

func TestAReadingMayHaveOvertakenAttemptsStillInFlight(t *testing.T) {
	var limits LearnedLimits
	now, one := clock.Instant(time.Hour), Claim{Load: Load{Calls: 1}}
	var last Receipt
	for range 12 {
		last = limits.Take(now, one)
	}
	// The provider had 20 left, and the last attempt got there first.
	limits.ObserveHeaders(now, &last, &Readings{Requests: {Limit: 600, Remaining: 19, Reset: 58100 * time.Millisecond}})
	more := 0
	for ; limits.ReadyAt(now, nil, one) == now; more++ {
		limits.Take(now, one)
	}
	if more < 6 || more > 8 {
		t.Errorf("%d more attempts went at once, and the provider has room for 8", more)
	}
}
