package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// With these a call makes one attempt on the primary, and three failures open its breaker.
const (
	staysOpen  = "retry: {max_attempts: 2}, breaker: {threshold: 3, reset: 10m}"
	probesSoon = "retry: {max_attempts: 2}, breaker: {threshold: 3, reset: 3s}"
	reset      = 3 * time.Second
)

// trip opens the primary's breaker with three calls that the backup serves.
func (s *scene) trip() {
	s.t.Helper()
	s.inTurn(3, ask{}).from(s.b)
	s.logged(1, journal.BreakerOpened)
}

// byTwoCallers makes n calls, one after the other. On a target that shows life, one caller's failures prove nothing.
func (s *scene) byTwoCallers(n int) (all replies) {
	for i := range n {
		all = append(all, s.call(ask{key: []string{clientKey, otherClientKey}[i%2]}))
	}
	return all
}

func TestTheBreakerOpensForEveryWorker(t *testing.T) {
	tests := table{t: t}
	for _, c := range []class.Class{class.Overloaded, class.ServerError, class.Timeout, class.Connection} {
		tests.add(c.String(), setup{a: fake.Fail(c), b: fake.OK, route: staysOpen}, func(_ *testing.T, s *scene) {
			s.trip()
			for _, r := range s.together(12, ask{}) {
				r.from(s.b).carries(header.Attempts, "1")
			}
			s.wantHits(3, 15)
		})
	}
	tests.run()
}

func TestStreamsThatBreakAfterTheCommitOpenTheBreaker(t *testing.T) {
	s := start(t, setup{a: fake.Answer{Fault: fake.EarlyEnd, After: 1}, b: fake.OK, route: staysOpen})
	for _, r := range s.inTurn(3, streamed) {
		r.breaks("hello ")
	}
	s.logged(1, journal.BreakerOpened)
	s.call(streamed).from(s.b)
	s.wantHits(3, 1)
}

func TestWhatLeavesTheBreakerClosed(t *testing.T) {
	tests := table{t: t}
	for name, test := range map[string]struct {
		a fake.Step
		q ask
	}{
		"bad_requests":      {a: fake.Fail(class.BadRequest)},
		"rate_limits":       {a: fake.Throttle(fake.Milliseconds, time.Millisecond)},
		"broken_runs":       {a: fake.Cycle(down, down, fake.OK)},
		"callers_deadlines": {a: fake.Hang, q: ask{headers: map[string]string{header.Timeout: "300ms"}}},
	} {
		tests.add(name, setup{a: test.a, b: fake.OK, route: staysOpen}, func(t *testing.T, s *scene) {
			s.inTurn(5, test.q)
			s.a.Play(fake.OK)
			s.call(ask{}).from(s.a)
			equal(t, "the times that the breaker opened", len(s.journal(journal.BreakerOpened)), 0)
		})
	}
	tests.add("cancels", setup{a: fake.Times(5, fake.Hang, fake.OK), b: fake.OK, route: staysOpen}, func(_ *testing.T, s *scene) {
		s.abandon(5, ask{})
		s.call(ask{}).from(s.a)
	})
	tests.run()
}

func TestStreamsThatNeverGetTheirFirstTokenOpenTheBreaker(t *testing.T) {
	s := start(t, setup{a: fake.Answer{Fault: fake.Pings}, b: fake.OK, route: staysOpen + ", timeouts: {first_token: 2s}"})
	s.inTurn(3, streamed).from(s.b)
	s.logged(1, journal.BreakerOpened)
}

func TestDeadlinesCountAgainstAProviderThatSendsNoHeadersFor20Seconds(t *testing.T) {
	s := start(t, setup{a: fake.Hang, b: fake.OK, route: staysOpen})
	s.together(3, ask{headers: map[string]string{header.Timeout: "23"}})
	s.logged(1, journal.BreakerOpened)
	s.call(ask{}).from(s.b)
}

func TestABrownoutNeedsALongerRunOfFailures(t *testing.T) {
	s := start(t, setup{a: fake.Cycle(down, fake.OK, fake.OK), b: fake.OK, route: staysOpen})
	s.inTurn(30, ask{}).ok()
	s.a.Play(fake.Times(6, down, fake.OK))
	s.byTwoCallers(6).from(s.b)
	s.call(ask{}).from(s.a)

	s.a.Play(down)
	s.byTwoCallers(25).from(s.b)
	if run := s.a.Count() - 37; run > 20 {
		t.Errorf("the breaker took %d failures in a row, want at most 20", run)
	}
}

func TestWhileMostAttemptsFailCallsSwitchAfterOne(t *testing.T) {
	s := start(t, setup{a: fake.Cycle(down, down, fake.OK), b: fake.OK})
	s.inTurn(30, ask{}).ok()
	s.until("a call is served by the primary", func() bool { return s.call(ask{}).text == fake.Greeting(s.a.Name()) })
	s.call(ask{}).from(s.b).carries(header.Attempts, "2")
}

func TestOneProbeGoesThroughAndClosesTheBreaker(t *testing.T) {
	gate, open := newGate()
	s := start(t, setup{a: fake.Times(3, down, fake.Gated(gate, fake.OK)), b: fake.OK, route: probesSoon})
	s.trip()
	time.Sleep(reset)
	calls := s.begin(8, ask{})
	s.untilHits(s.b, 3+7)
	open()
	calls().ok()
	s.wantHits(4, 10)
	s.logged(1, journal.BreakerClosed)
	s.together(4, ask{}).from(s.a)
}

func TestAFailedProbeOpensTheBreakerAgain(t *testing.T) {
	s := start(t, setup{a: down, b: fake.OK, route: probesSoon})
	s.trip()
	s.until("two probes have gone out", func() bool {
		s.call(ask{}).from(s.b)
		time.Sleep(pace)
		return s.a.Count() == 5
	})
	for n := 3; n < 5; n++ {
		if gap := s.hit(s.a, n).At.Sub(s.hit(s.a, n-1).At); gap < reset {
			t.Errorf("a probe came %v after the last failure, want at least %v", gap, reset)
		}
	}
}

func TestAProbeThatHasNotFailedForFiveSecondsClosesTheBreaker(t *testing.T) {
	hangUp, end := newGate()
	s := start(t, setup{
		a: fake.Sequence(down, down, down, fake.Hang, fake.OK), b: fake.OK,
		route: "retry: {max_attempts: 2}, breaker: {threshold: 3, reset: 12s}",
	})
	s.trip()
	time.Sleep(12 * time.Second)
	probe := s.begin(1, ask{hangUp: hangUp})
	s.untilHits(s.a, 4)
	time.Sleep(5*time.Second + watch)
	s.together(4, ask{}).from(s.a)
	end()
	probe()
}

func TestACancelledProbeGivesItsLeaseBack(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(down, down, down, fake.Hang, fake.OK), b: fake.OK, route: probesSoon})
	s.trip()
	time.Sleep(reset)
	s.abandon(1, ask{})
	s.call(ask{}).from(s.a)
}

func TestWithNoOtherProviderCallsOutwaitABlip(t *testing.T) {
	s := start(t, setup{a: down, route: "breaker: {threshold: 3, reset: 10m}"})
	first := s.begin(1, ask{})
	s.logged(1, journal.BreakerOpened)
	s.a.Play(fake.OK)
	s.together(10, ask{}).from(s.a)
	first()
}

func TestWithNoOtherProviderALongOutageIsAnsweredAtOnce(t *testing.T) {
	const calls = 20
	s := start(t, setup{a: down, route: "retry: {max_attempts: 1}, breaker: {threshold: 3, reset: 10m}"})
	s.inTurn(3, ask{})
	s.logged(1, journal.BreakerOpened)
	time.Sleep(5*time.Second + watch)

	began, refused := time.Now(), 0
	for _, r := range s.together(calls, ask{}) {
		if r.status != http.StatusInternalServerError { // not a probe
			r.fails(http.StatusServiceUnavailable).retryAfter(1, 600).promptly()
			refused++
		}
	}
	if probes := s.a.Count() - 3; probes < 1 || probes > 1+int(time.Since(began).Seconds()) || probes+refused != calls {
		t.Errorf("%d probes and %d refusals in %v, want a probe a second", probes, refused, time.Since(began))
	}
	s.a.Play(fake.OK)
	s.until("a probe finds the provider back", func() bool { return s.call(ask{}).err == nil })
}

func TestAfterTimeoutsOnlyAnAnswerClosesTheBreaker(t *testing.T) {
	hangUp, end := newGate()
	s := start(t, setup{
		a: fake.Times(3, fake.Delay(time.Second, fake.Fail(class.Timeout)), fake.Hang), b: fake.OK,
		route: "retry: {max_attempts: 2}, breaker: {threshold: 3, reset: 15s}, hedge: off",
	})
	s.trip()
	time.Sleep(15 * time.Second)
	probe := s.begin(1, ask{hangUp: hangUp})
	s.untilHits(s.a, 4)
	time.Sleep(5*time.Second + watch)
	s.together(4, ask{}).from(s.b)
	end()
	probe()
}

func TestASuccessFromBeforeTheBreakerOpenedIsIgnored(t *testing.T) {
	gate, open := newGate()
	s := start(t, setup{a: fake.Sequence(fake.Gated(gate, fake.OK), down), b: fake.OK, route: staysOpen})
	early := s.begin(1, ask{})
	s.untilHits(s.a, 1)
	s.byTwoCallers(3).from(s.b)
	s.logged(1, journal.BreakerOpened)
	open()
	early().from(s.a)
	s.together(4, ask{}).from(s.b)
	s.wantHits(4, 7)
}

func TestOneCallersFailuresDivertNobodyElse(t *testing.T) {
	s := start(t, setup{a: fake.When("poison", down, fake.OK), b: fake.OK, route: staysOpen})
	for range 2 {
		s.call(ask{}).from(s.a)
		s.inTurn(8, ask{prompt: "poison", key: otherClientKey}).from(s.b)
	}
	s.call(ask{}).from(s.a)
}

func TestBadRequestsThatOpenTheOnlyProvidersBreakerLoseNoGoodOne(t *testing.T) {
	tests := table{t: t}
	for name, keys := range map[string][]string{"one_key": {clientKey, clientKey}, "two_keys": {clientKey, otherClientKey}} {
		tests.add(name, setup{a: fake.When("poison", down, fake.OK), route: staysOpen}, func(_ *testing.T, s *scene) {
			for i := range 4 {
				s.call(ask{prompt: "poison", key: keys[i%2]})
			}
			s.logged(1, journal.BreakerOpened)
			s.until("the bad request is refused unsent", func() bool { return s.call(ask{prompt: "poison"}).status == http.StatusServiceUnavailable })
			s.call(ask{}).from(s.a).carries(header.Attempts, "1")
		})
	}
	tests.run()
}

func TestFastFailuresBetweenSlowAnswersLeaveTheBreakerClosed(t *testing.T) {
	gate, open := newGate()
	s := start(t, setup{a: fake.Cycle(fake.Gated(gate, fake.OK), down), b: fake.OK, route: staysOpen + ", hedge: off"})
	var calls []func() replies
	for n := range 20 {
		calls = append(calls, s.begin(1, ask{}))
		s.untilHits(s.a, n+1)
	}
	open()
	for _, call := range calls {
		call().ok()
	}
	equal(t, "the times that the breaker opened", len(s.journal(journal.BreakerOpened)), 0)
}
