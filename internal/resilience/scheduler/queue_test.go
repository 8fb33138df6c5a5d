package scheduler

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
)

var (
	unlimited  = plan.Limits{}
	oneASecond = plan.Limits{RPM: 60, Burst: 1}
)

// after is a moment just after so many seconds, by which whoever was due then has gone.
func after(seconds int) time.Duration {
	return time.Duration(seconds)*time.Second + 30*time.Millisecond
}

func TestCallsAreServedInOrderAcrossWorkers(t *testing.T) {
	r := newRig(t, oneASecond)
	r.call(0, ask{name: "a"}).sends(0)
	for i, worker := range []int{1, 0, 0, 1, 0} {
		r.call(worker, ask{name: string(rune('b' + i))}).waitsUntil(time.Duration(i+1) * time.Second)
	}
	r.runTo(after(2))
	r.expectServed("a b c")
	r.runTo(after(5))
	r.expectServed("a b c d e f")
}

func TestLowPriorityYieldsToLaterCalls(t *testing.T) {
	r := newRig(t, oneASecond)
	r.call(0, ask{name: "low1", priority: limiter.Low}).sends(0)
	r.call(0, ask{name: "low2", priority: limiter.Low})
	r.call(1, ask{name: "a"}).waitsUntil(time.Second)
	r.call(0, ask{name: "b"})
	r.runTo(after(3))
	r.expectServed("low1 a b low2")
}

func TestACancelledCallGivesBackItsPlace(t *testing.T) {
	for worker := range 2 {
		r := newRig(t, oneASecond)
		r.call(0, ask{name: "a"})
		head := r.call(0, ask{name: "b"})
		r.call(worker, ask{name: "c"}).waitsUntil(2 * time.Second)
		r.runTo(900 * time.Millisecond)
		head.hangsUp()
		r.call(1, ask{name: "d"}).waitsUntil(2 * time.Second)
		r.runTo(after(1))
		r.expectServed("a c")
	}
}

func TestARetryKeepsItsPlace(t *testing.T) {
	r := newRig(t, oneASecond)
	first := r.call(0, ask{name: "a"})
	r.call(0, ask{name: "b"})
	r.call(1, ask{name: "c"})
	first.ends(Outcome{Class: class.Overloaded})
	first.Fail(r.tick(), 0, policy.Failure{Class: class.Overloaded})
	first.next()
	r.waiting = append(r.waiting, first)
	r.runTo(after(3))
	r.expectServed("a a b c")
}

func TestSmallCallsDoNotStarveALargeOne(t *testing.T) {
	r := newRig(t, plan.Limits{TPM: 600})
	r.call(0, ask{tokens: 600})
	r.call(0, ask{name: "large", tokens: 100}).waitsUntil(10 * time.Second)
	for second := range 9 {
		r.runTo(after(second))
		r.call(second%2, ask{name: "small", tokens: 10})
	}
	r.runTo(after(11))
	r.expectServed("large small")
}

func TestARefundServesTheNextCallEarly(t *testing.T) {
	r := newRig(t, plan.Limits{TPM: 600})
	first := r.call(0, ask{tokens: 600})
	r.call(1, ask{name: "next", tokens: 500}).waitsUntil(50 * time.Second)
	r.runTo(time.Second)
	first.ends(Outcome{Use: limiter.Usage{Input: 40, Output: 10}})
	r.runTo(after(1))
	r.expectServed("next")
}

func TestAHugeClaimLeavesNoRoundingBehind(t *testing.T) {
	var q queue
	q.update = func(clock.Instant, func(*limiter.Queues)) {}
	small := &waiter{state: &targetState{}, claim: limiter.Claim{Load: limiter.Load{Calls: 1, Tokens: 100}}}
	huge := &waiter{state: &targetState{}, claim: limiter.Claim{Load: limiter.Load{Calls: 1, Tokens: 1e19}}}
	q.join(start, small)
	q.join(start, huge)
	huge.leave(start)
	small.leave(start)
	if q.join(start, small); q.summary(0).ByPriority[limiter.Normal].All != small.claim.Load {
		t.Errorf("a line of one call of 100 tokens is %+v", q.summary(0).ByPriority[limiter.Normal].All)
	}
}

func TestAPausedModelDoesNotHoldUpItsProvider(t *testing.T) {
	r := newRig(t, oneASecond)
	r.call(0, ask{model: "m"}).ends(Outcome{Class: class.RateLimited, Wait: 20 * time.Second})
	r.call(0, ask{name: "paused", model: "m"}).waitsUntil(20 * time.Second)
	r.call(0, ask{name: "other", model: "n"}).waitsUntil(time.Second)
	r.runTo(after(20))
	r.expectServed("other paused")
}

func TestALongLineSendsNewcomersToTheFallback(t *testing.T) {
	r := newRig(t, plan.Limits{RPM: 80, Burst: 1}, unlimited)
	r.call(0, ask{}).sends(0)
	r.call(1, ask{}).waitsUntil(750 * time.Millisecond)
	r.call(0, ask{}).waitsUntil(1500 * time.Millisecond)
	r.call(1, ask{}).sends(1)
}

func TestASlotIsHeldUntilTheAttemptEnds(t *testing.T) {
	r := newRig(t, plan.Limits{MaxConcurrent: 1})
	first := r.call(0, ask{name: "a"})
	r.call(1, ask{name: "b"})
	r.call(0, ask{name: "c"})
	first.permit.Alive(r.tick())
	r.runTo(20 * time.Second)
	r.expectServed("a")
	first.ends(Outcome{})
	r.runTo(after(20))
	r.expectServed("a b")
}

func TestADeadWorkerLosesItsSlotsAndPlaces(t *testing.T) {
	r := newRig(t, plan.Limits{MaxConcurrent: 1})
	r.call(0, ask{name: "a"})
	r.call(0, ask{name: "lost"})
	r.waiting, r.workers[0] = nil, r.workers[1]
	r.call(1, ask{name: "b"})
	r.runTo(lease.Term - time.Second)
	r.expectServed("a")
	r.runTo(lease.Term + after(0))
	r.expectServed("a b")
}
