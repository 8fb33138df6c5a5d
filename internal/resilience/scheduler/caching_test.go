package scheduler

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

func turnOf(tokens float64) ask { return ask{tokens: tokens, conversation: 1, cacheReadsFree: true} }

func used(fresh, cached float64) Outcome {
	return Outcome{Use: limiter.Usage{Input: fresh, FreeInput: cached, Reported: true}}
}

// newCachingRig has just read 20,000 tokens of a conversation from the cache, and has 29,000 of 30,000 left.
func newCachingRig(t *testing.T) *rig {
	r := newRig(t, plan.Limits{TPM: 30_000})
	r.call(0, turnOf(21_000)).sends(0).ends(used(1000, 20_000))
	return r
}

func (c *caller) reserves(want float64) *caller {
	c.rig.t.Helper()
	if got := c.sends(0).permit.Reserved().Tokens; got != want {
		c.rig.t.Fatalf("it reserved %v tokens, want %v", got, want)
	}
	return c
}

func (r *rig) expectServedAt(second int, a ask) {
	r.t.Helper()
	c := r.call(0, a)
	if r.runTo(time.Duration(second)*time.Second - headPoll); c.Action != policy.Wait {
		r.t.Fatalf("got %+v before %d s", c.Decision, second)
	}
	r.runTo(after(second))
	c.sends(0)
}

func TestATurnReservesWhatTheLastDidNotReadFromTheCache(t *testing.T) {
	r := newCachingRig(t)
	r.call(1, turnOf(31_000)).reserves(11_000).ends(used(10_000, 21_000))
	r.call(0, turnOf(32_000)).reserves(11_000)
	r.call(0, turnOf(500)).reserves(500)
	r.call(0, ask{tokens: 31_000, conversation: 2, cacheReadsFree: true}).givesUp(class.TooLargeForLimit)
}

func TestACacheMissIsChargedInFullAndNotCountedOnAgain(t *testing.T) {
	r := newCachingRig(t)
	r.call(0, turnOf(31_000)).ends(used(31_000, 0))
	r.expectServedAt(6, ask{tokens: 1000})
	r.runTo(after(66))
	r.call(0, turnOf(32_000)).reserves(30_000)
}

func TestAConversationThatHasRestedReservesTheWholeLimit(t *testing.T) {
	r := newCachingRig(t)
	r.now = r.now.Add(shortestCacheLife)
	r.call(0, turnOf(31_000)).reserves(30_000)
	r.now = r.now.Add(longestCacheLife)
	r.call(0, turnOf(31_000)).givesUp(class.TooLargeForLimit)
}

func TestARequestThatReusesACacheIsTriedOnlyWhereReadsAreFree(t *testing.T) {
	r := newRig(t, plan.Limits{TPM: 30_000})
	r.call(0, ask{tokens: 90_000, reusesCache: true}).givesUp(class.TooLargeForLimit)
	r.call(0, ask{tokens: 90_000, reusesCache: true, cacheReadsFree: true}).reserves(30_000)
}

func TestACancelledTurnIsChargedOnlyItsReservation(t *testing.T) {
	r := newCachingRig(t)
	r.call(0, turnOf(31_000)).ends(Outcome{Blameless: true, Use: limiter.Usage{Input: 31_000}})
	r.expectServedAt(2, ask{tokens: 19_000})
}
