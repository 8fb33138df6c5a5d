package scheduler

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

func (r *rig) trip(a ask) {
	r.t.Helper()
	first := r.call(0, a).sends(0).ends(Outcome{Class: class.Overloaded})
	if second := r.call(1, a).sends(0).ends(Outcome{Class: class.Overloaded}); first != Steady || second != Opened {
		r.t.Fatalf("two failures shifted the breaker by %v and %v", first, second)
	}
}

func TestTwoWorkersCannotTakeOnePermit(t *testing.T) {
	r := newRig(t, oneASecond)
	r.race(1, func() { r.call(1, ask{}).sends(0) })
	if c := r.call(0, ask{}).waitsUntil(time.Second); c.Attempts() != 0 {
		t.Errorf("the loser counts %d attempts", c.Attempts())
	}
}

func TestACallThatLosesRaceUponRaceStepsBack(t *testing.T) {
	r := newRig(t, oneASecond, oneASecond, oneASecond, unlimited)
	r.route.Policy.Retry.Patience = 0
	var rival func()
	rival = func() {
		r.shared.BeforeSet = nil
		r.call(1, ask{})
		r.shared.BeforeSet = rival
	}
	r.shared.BeforeSet = rival
	loser := r.call(0, ask{}).waitsUntil(0)
	r.shared.BeforeSet = nil
	if r.runTo(after(0)); loser.sends(3).Attempts() != 1 {
		t.Errorf("it counts %d attempts", loser.Attempts())
	}
}

func TestALostRaceAtALaterGateGivesBackTheEarlierOnes(t *testing.T) {
	r := newRig(t, plan.Limits{RPM: 1, Burst: 3, TPM: 30, MaxConcurrent: 3})
	r.setRoute([]plan.Target{{Weight: 1, Limits: oneASecond}})
	r.race(2, func() { r.call(1, ask{tokens: 10}).sends(0) })
	r.call(0, ask{tokens: 10}).waitsUntil(time.Second)

	r.setRoute([]plan.Target{{Weight: 1}})
	r.call(1, ask{tokens: 10}).sends(0)
	r.call(1, ask{tokens: 10}).sends(0)
	r.call(1, ask{}).waitsUntil(time.Minute)
}

func TestALostRaceGivesBackTheProbe(t *testing.T) {
	r := newRig(t, plan.Limits{MaxConcurrent: 1}, unlimited)
	r.trip(ask{model: "m"})
	r.runTo(after(30))
	var rival *caller
	r.race(2, func() { rival = r.call(1, ask{model: "other"}).sends(0) })
	loser := r.call(0, ask{model: "m"})
	rival.succeeds()
	r.runTo(after(31))
	loser.sends(0)
}

func TestTwoWorkersCannotBothProbe(t *testing.T) {
	r := newRig(t, unlimited, unlimited)
	r.trip(ask{})
	r.runTo(after(30))
	r.race(1, func() { r.call(1, ask{}).sends(0) })
	r.call(0, ask{}).sends(1)
}

func TestOnlyOutagesCountAgainstTheBreaker(t *testing.T) {
	for _, between := range []Outcome{
		{Class: class.RateLimited}, {Class: class.BadRequest}, {Class: class.Auth}, {Class: class.ContextLength},
		{Blameless: true}, {Class: class.Timeout, Blameless: true},
	} {
		r := newRig(t, unlimited)
		r.call(0, ask{}).ends(Outcome{Class: class.ServerError})
		if shift := r.call(0, ask{}).ends(between); shift != Steady {
			t.Errorf("%v, blameless %t, counts as a failure", between.Class, between.Blameless)
		}
		if shift := r.call(1, ask{}).ends(Outcome{Class: class.Connection}); shift != Opened {
			t.Errorf("%v, blameless %t, counts as a success", between.Class, between.Blameless)
		}
	}
}

func TestAStreamThatBreaksAfterItsCommitIsOneFailure(t *testing.T) {
	r := newRig(t, unlimited)
	for _, want := range []Shift{Steady, Opened} {
		c := r.call(0, ask{})
		if c.permit.Alive(r.tick()) != Steady || c.ends(Outcome{Class: class.ServerError}) != want {
			t.Fatalf("want the shift %v, and only at the end", want)
		}
	}
}

func TestAProbeClosesTheBreakerAtItsCommitOrWhenProven(t *testing.T) {
	for name, prove := range map[string]func(*Permit, clock.Instant) Shift{"commit": (*Permit).Alive, "prove": (*Permit).Prove} {
		r := newRig(t, unlimited, unlimited)
		r.trip(ask{})
		r.call(0, ask{}).sends(1)
		r.runTo(after(30))
		r.call(0, ask{}).sends(0).ends(Outcome{Blameless: true})
		probe := r.call(1, ask{}).sends(0)
		r.call(0, ask{}).sends(1)
		if probe.permit.ProvenAt() == clock.Never || prove(probe.permit, r.tick()) != Closed || probe.permit.ProvenAt() != clock.Never {
			t.Errorf("%s did not close it once and for all", name)
		}
		r.call(0, ask{}).sends(0)
	}
}

func TestACallThatWaitsOutIsServedAfterAnothersProbe(t *testing.T) {
	r := newRig(t, unlimited)
	r.route.Policy.Retry.MaxWait, r.route.Policy.Retry.WaitOut = time.Second, 20*time.Second // both end before the probe's lease
	r.trip(ask{})
	r.call(0, ask{name: "b"})
	probe := r.call(1, ask{name: "a"})
	r.runTo(after(2))
	probe.succeeds()
	r.runTo(after(3))
	r.expectServed("a b")
}

func TestCallsWithNoOtherProviderRideOutABlip(t *testing.T) {
	r := newRig(t, unlimited)
	r.trip(ask{})
	r.call(0, ask{name: "b"}).waitsUntil(time.Second)
	probe := r.call(1, ask{name: "a"}).waitsUntil(time.Second)
	r.runTo(after(1))
	r.expectServed("a")
	probe.succeeds()
	r.runTo(after(1) + probePoll)
	r.expectServed("a b")
}

func TestLaterInAnOutageTheyFailAtOnceButForOneASecond(t *testing.T) {
	r := newRig(t, unlimited)
	r.trip(ask{})
	for _, second := range []int{6, 8} {
		r.runTo(after(second))
		r.call(0, ask{}).sends(0).ends(Outcome{Class: class.Overloaded})
		r.call(1, ask{}).givesUp(class.Overloaded)
	}
}

func TestAPauseHoldsEveryWorkerAndOnlyGrows(t *testing.T) {
	r := newRig(t, unlimited)
	inFlight := []*caller{r.call(0, ask{}), r.call(0, ask{}), r.call(1, ask{}), r.call(1, ask{})}
	inFlight[0].ends(Outcome{Class: class.RateLimited, Wait: 10 * time.Second})
	inFlight[1].ends(Outcome{Class: class.RateLimited, Wait: time.Second})
	inFlight[2].succeeds()
	r.call(1, ask{}).waitsUntil(10 * time.Second).hangsUp()
	inFlight[3].ends(Outcome{Class: class.RateLimited, Wait: 20 * time.Second})
	r.call(0, ask{}).waitsUntil(20 * time.Second)
}

func TestAWaitNamedWithAnOutagePausesNobodyElse(t *testing.T) {
	r := newRig(t, unlimited)
	r.call(0, ask{}).ends(Outcome{Class: class.Overloaded, Wait: 10 * time.Second})
	r.call(0, ask{}).sends(0)
}

func TestACallWithNoOtherTargetTestsAParkedOne(t *testing.T) {
	r := newRig(t, unlimited)
	r.call(0, ask{}).ends(Outcome{Class: class.QuotaExhausted})
	r.call(1, ask{}).givesUp(class.QuotaExhausted)
	r.runTo(after(1))
	r.call(1, ask{}).sends(0).ends(Outcome{Class: class.Unavailable})
	r.call(0, ask{}).sends(0).succeeds()
	if status := r.workers[0].Snapshot(r.tick(), nil)["p0"]; status != (Status{}) {
		t.Errorf("after a success it stands at %+v", status)
	}
}

func TestCallsWaitForATestThatIsNotRefusedAndItEndsThePause(t *testing.T) {
	r := newRig(t, unlimited)
	r.call(0, ask{}).ends(Outcome{Class: class.QuotaExhausted})
	r.runTo(after(1))
	r.call(0, ask{}).sends(0).ends(Outcome{Class: class.QuotaExhausted})
	r.call(1, ask{}).givesUp(class.QuotaExhausted)

	r.runTo(after(3))
	test := r.call(0, ask{}).sends(0).permit
	waiter := r.call(1, ask{})
	if waiter.Action != policy.Wait {
		t.Fatalf("while a test is out, a call got %+v", waiter.Decision)
	}
	waiter.hangsUp()
	r.runTo(test.ProvenAt().Sub(start))
	test.Prove(r.tick())
	for range 3 {
		r.call(1, ask{}).sends(0)
	}
}

func TestAGuessedRateTellsNoClientToStayAway(t *testing.T) {
	for wait, want := range map[time.Duration]time.Duration{20 * time.Second: 30 * time.Second, 50 * time.Second: 50 * time.Second} {
		r := newRig(t, unlimited)
		c := r.call(0, ask{})
		c.ends(Outcome{Class: class.RateLimited, Wait: wait})
		got := c.retryAt(policy.Decision{Why: class.RateLimited, At: start.Add(time.Hour)})
		if got.Sub(start).Round(time.Second) != want {
			t.Errorf("in a pause of %v, an estimate of an hour became %v", wait, got.Sub(start))
		}
	}
}

func TestARefusalOfOneRequestHoldsNobodyBack(t *testing.T) {
	for _, c := range []class.Class{class.QuotaExhausted, class.RateLimited, class.Overloaded, class.Auth} {
		r := newRig(t, unlimited, unlimited)
		for range 5 {
			r.call(0, ask{}).sends(0).ends(Outcome{Class: c, Wait: time.Hour, RequestOnly: true})
		}
	}
}

func TestAParkedOrLongPausedTargetIsTestedOnceAMinute(t *testing.T) {
	for _, refusal := range []Outcome{{Class: class.QuotaExhausted}, {Class: class.RateLimited, Wait: time.Hour}} {
		r := newRig(t, unlimited, unlimited)
		r.call(0, ask{}).ends(refusal)
		r.runTo(59 * time.Second)
		r.call(1, ask{}).sends(1) // no call waits for the test

		r.runTo(after(60))
		test := r.call(1, ask{}).sends(0)
		r.call(0, ask{}).sends(1)
		test.ends(refusal)
		r.runTo(119 * time.Second)
		r.call(0, ask{}).sends(1)

		r.runTo(after(121))
		r.call(0, ask{}).sends(0).succeeds()
		r.call(1, ask{}).sends(0)
	}
}

func TestASuccessFromBeforeTheParkingFreesNothing(t *testing.T) {
	r := newRig(t, unlimited, unlimited)
	early := r.call(0, ask{})
	r.call(1, ask{}).ends(Outcome{Class: class.QuotaExhausted})
	early.succeeds()
	r.call(0, ask{}).sends(1)
}

func TestACallThatCanNeverFitMovesOnOrIsRefused(t *testing.T) {
	r := newRig(t, plan.Limits{TPM: 100}, plan.Limits{TPM: 200})
	r.call(0, ask{tokens: 201}).givesUp(class.TooLargeForLimit)
	r.call(0, ask{tokens: 101}).sends(1)
	r.call(0, ask{tokens: 100}).sends(0)
}

func TestHeadersPaceCallsBeforeTheirReplyEnds(t *testing.T) {
	r := newRig(t, unlimited, unlimited)
	r.call(0, ask{}).permit.ObserveHeaders(r.tick(), &limiter.Readings{limiter.Requests: {Limit: 3, Reset: time.Minute}})
	r.call(1, ask{}).sends(1)
}

// tokenReadings says that so much is left of 30,000 tokens a minute.
func tokenReadings(d limiter.Dimension, remaining float64) (readings limiter.Readings) {
	readings[d] = limiter.Reading{Limit: 30_000, Remaining: remaining}
	return readings
}

func TestACallBeyondALearnedLimitIsLeftToTheProviderAndHoldsNobodyUp(t *testing.T) {
	for _, d := range []limiter.Dimension{limiter.Tokens, limiter.InputTokens} {
		for _, refusal := range []limiter.Readings{{}, tokenReadings(d, 2001)} {
			r := newRig(t, unlimited)
			r.call(0, ask{}).ends(Outcome{Readings: tokenReadings(d, 2001)})
			large := r.call(0, ask{tokens: 40_000}).sends(0)
			r.call(1, ask{tokens: 100}).sends(0)
			large.ends(Outcome{Class: class.TooLargeForLimit, Readings: refusal})
			r.call(1, ask{tokens: 100}).sends(0)
		}
	}
}

func TestNothingIsSavedUpForItWhileItWaitsOutAPause(t *testing.T) {
	r := newRig(t, unlimited)
	r.call(0, ask{}).ends(Outcome{Class: class.RateLimited, Wait: time.Second, Readings: tokenReadings(limiter.Tokens, 1)})
	r.call(0, ask{name: "large", tokens: 40_000}).waitsUntil(time.Second)
	r.call(1, ask{name: "small", tokens: 100})
	r.runTo(after(2)) // in the slow start, they go a quarter of a second apart
	if len(r.served) != 3 {
		t.Errorf("the calls served are %q", r.served)
	}
}

func TestOnceTheProviderTellsItToWaitItWaitsForAFullBucket(t *testing.T) {
	r := newRig(t, unlimited)
	r.call(0, ask{}).ends(Outcome{Readings: tokenReadings(limiter.Tokens, 20_001)})
	large := r.call(0, ask{tokens: 31_000}).sends(0)
	large.ends(Outcome{Class: class.RateLimited, Readings: tokenReadings(limiter.Tokens, 20_001)})
	large.Fail(r.tick(), 0, policy.Failure{Class: class.RateLimited})
	large.next()
	large.waitsUntil(19_998 * time.Millisecond)
}
