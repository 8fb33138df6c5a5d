package breaker_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
)

const alice, bob breaker.Caller = 1, 2

func at(seconds float64) clock.Instant { return clock.Instant(time.Hour).Add(clock.Seconds(seconds)) }

// subject is a breaker with its rules. Times are in seconds.
type subject struct {
	breaker.Breaker
	t     *testing.T
	rules plan.Breaker
}

func newSubject(t *testing.T) *subject {
	return &subject{t: t, rules: plan.Breaker{Threshold: 5, Reset: 30 * time.Second}}
}

// play sends a caller's attempts: x fails at once, a dot succeeds at once, - ends with no verdict, and ? goes on running.
func (b *subject) play(now float64, caller breaker.Caller, results string) (running []breaker.Permit) {
	b.t.Helper()
	for _, result := range results {
		permit, admitted := b.Admit(at(now), b.rules, caller, breaker.Ordinary)
		if !admitted {
			b.t.Fatalf("at %v s it opened within %s", now, results)
		}
		switch result {
		case 'x':
			b.Fail(permit, at(now), class.Overloaded, b.rules)
		case '.':
			b.Succeed(permit, at(now))
		case '-':
			b.Release(permit)
		default:
			running = append(running, permit)
		}
	}
	return running
}

func (b *subject) fail(now float64, cause class.Class, permits ...breaker.Permit) {
	for _, permit := range permits {
		b.Fail(permit, at(now), cause, b.rules)
	}
}

func (b *subject) wantOpen(open bool) {
	b.t.Helper()
	if b.Open != open {
		b.t.Fatalf("open is %t: %+v", b.Open, b.Breaker)
	}
}

// opened returns a breaker that Alice's failures opened at time 0.
func opened(t *testing.T) *subject {
	b := newSubject(t)
	b.play(0, alice, "xxxxx")
	return b
}

func (b *subject) probe(now float64, need breaker.Need) breaker.Permit {
	b.t.Helper()
	permit, admitted := b.Admit(at(now), b.rules, alice, need)
	if !admitted || !permit.Probe() {
		b.t.Fatalf("at %v s: admitted %t and probe %t, want a probe", now, admitted, permit.Probe())
	}
	return permit
}

func (b *subject) refuses(now float64, need breaker.Need) {
	b.t.Helper()
	before := b.Breaker
	if _, admitted := b.Admit(at(now), b.rules, alice, need); admitted || b.Breaker != before || !b.Blocks(at(now)) {
		b.t.Fatalf("at %v s: admitted %t, want a refusal that changes nothing", now, admitted)
	}
}

func TestTheRunThatOpensIt(t *testing.T) {
	for _, c := range []struct {
		name, before   string
		threshold, run int
	}{
		{"at first", "", 5, 5},
		{"a success ends a run", "xxxx.xxxx.", 5, 5},
		{"an attempt with no verdict does not", "x--x-", 5, 3},
		{"healthy", strings.Repeat(".", 100), 5, 5},
		{"a threshold of one", "...", 1, 1},
		{"19 results are too few for a share", strings.Repeat("x.", 9) + ".", 5, 5},
		{"5% failed", "x" + strings.Repeat(".", 19), 5, 5},
		{"20% failed", strings.Repeat("x....", 4), 5, 9},
		{"25% failed", strings.Repeat("x...", 30), 5, 10},
		{"half failed", strings.Repeat("x.", 10), 5, 20},
		{"80% failed, and 20 always do", strings.Repeat("xxxx.", 4), 5, 20},
		{"a brownout long past", strings.Repeat("x.", 20) + strings.Repeat(".", 64), 5, 5},
		{"a threshold above 20", strings.Repeat("x.", 10), 30, 30},
		{"a run longer than the window", strings.Repeat("x", 99) + ".", 100, 100},
		{"an attempt that never ends only delays it", "x?", 5, 19},
	} {
		t.Run(c.name, func(t *testing.T) {
			b := newSubject(t)
			b.rules.Threshold = c.threshold
			b.play(0, alice, c.before)
			b.play(10, alice, strings.Repeat("x", c.run))
			if b.wantOpen(true); b.Cause != class.Overloaded {
				t.Errorf("the cause is %v", b.Cause)
			}
		})
	}
}

func TestFailuresThatComeBackFirstAreNoRun(t *testing.T) {
	b := newSubject(t)
	running := b.play(0, alice, strings.Repeat("x??", 30))
	b.wantOpen(false)
	b.fail(60, class.Timeout, running...)
	b.wantOpen(true)
}

func TestLateFailuresOfAttemptsThatOthersOvertookAreNoRun(t *testing.T) {
	b := newSubject(t)
	b.fail(60, class.Timeout, b.play(0, alice, "??????.")...)
	b.wantOpen(false)
}

func TestASuccessFromBeforeTheRunDoesNotEndIt(t *testing.T) {
	b := newSubject(t)
	b.Succeed(b.play(0, alice, "?xxxx")[0], at(1))
	b.play(4, alice, "x")
	b.wantOpen(true)
}

func TestAttemptsThatHaveEndedDoNotHoldARunBack(t *testing.T) {
	b := newSubject(t)
	b.fail(20, class.Timeout, b.play(0, alice, "?----------")...)
	b.play(21, alice, "xxxx")
	b.wantOpen(true)
}

func TestAttemptsThatNeverEndDoNotHoldALaterRunBack(t *testing.T) {
	b := newSubject(t)
	b.play(0, alice, strings.Repeat("?", 100))
	b.play(10, alice, "xxxx")
	b.play(13, alice, "x") // past a burst
	b.wantOpen(true)
}

func TestASlowSuccessEndsOnlyTheFailuresSentBeforeIt(t *testing.T) {
	b := newSubject(t)
	b.Succeed(b.play(0, alice, "x?"+strings.Repeat("x", 14))[0], at(1))
	b.play(5, alice, "x")
	b.wantOpen(true)
	b.refuses(5, breaker.Urgent) // as in an outage, and not a brownout
}

func TestASlowSuccessClearsItsCallerOfAnEarlierFailure(t *testing.T) {
	b := newSubject(t)
	slow := b.play(0, bob, "x?")[0]
	b.play(0, alice, strings.Repeat("x", 14))
	b.Succeed(slow, at(1))
	b.play(5, alice, strings.Repeat("x", 30))
	b.wantOpen(false)
}

func TestOneCallersFailuresOpenNothingWhileOthersAreServed(t *testing.T) {
	b := newSubject(t)
	b.play(0, bob, ".")
	b.play(5, alice, strings.Repeat("x", 50))
	b.play(20, alice, "xx")
	b.wantOpen(false)

	another, alone := *b, *b
	another.play(21, bob, "x")
	another.wantOpen(true)
	alone.play(30, alice, "x")
	alone.wantOpen(true)
}

func TestABurstOpensNothingOnATargetThatMayBeServing(t *testing.T) {
	for _, other := range []string{"?", "."} {
		b := newSubject(t)
		b.play(0, alice, other+strings.Repeat("x", 30))
		b.wantOpen(false)
		b.play(3, alice, "x")
		b.wantOpen(true)
	}
}

func TestAnotherCallerMayProbeWhatOneCallerOpened(t *testing.T) {
	b := opened(t)
	permit, admitted := b.Admit(at(0.1), b.rules, bob, breaker.Urgent)
	if !admitted {
		t.Fatal("Bob was refused for Alice's failures")
	}
	if b.fail(0.2, class.Overloaded, permit); b.ProbeAt(bob, breaker.Urgent) != at(1.1) {
		t.Error("once Bob has failed too, he must wait his turn")
	}
}

func TestWhichRequestsTheFailuresSayNothingOf(t *testing.T) {
	const ours, other, unread breaker.Request = 1, 2, 0
	type probe struct {
		request breaker.Request
		cause   class.Class
	}
	bad, down := class.ServerError, class.Overloaded
	for name, c := range map[string]struct {
		openedBy class.Class
		probes   []probe
		request  breaker.Request
		want     bool
	}{
		"500s, although nothing has ever been answered":     {bad, nil, ours, true},
		"500s for another request":                          {bad, []probe{{other, bad}}, ours, true},
		"not one that has failed":                           {bad, []probe{{ours, bad}, {other, bad}}, ours, false},
		"not one that failed before another's many repeats": {bad, append([]probe{{ours, bad}}, slices.Repeat([]probe{{other, bad}}, 4)...), ours, false},
		"one that four others have failed since":            {bad, []probe{{ours, bad}, {3, bad}, {4, bad}, {5, bad}, {6, bad}}, ours, true},
		"one that is too large to compare":                  {bad, []probe{{other, bad}, {unread, bad}}, unread, true},
		"no request makes a 503":                            {down, nil, ours, false},
		"a flood that goes on after an outage":              {down, []probe{{other, bad}}, ours, true},
		"not an outage that follows a flood":                {bad, []probe{{other, down}}, ours, false},
	} {
		b := newSubject(t)
		b.fail(0, c.openedBy, append(b.play(0, alice, "????"), b.play(0, bob, "?")...)...)
		for i, p := range c.probes {
			permit := b.probe(float64(i+1), breaker.Urgent)
			permit.Request = p.request
			b.fail(float64(i+1), p.cause, permit)
		}
		if b.wantOpen(true); b.Suspects.Exclude(func() breaker.Request { return c.request }) != c.want {
			t.Errorf("%s: got %t", name, !c.want)
		}
	}
}

func TestASuspectOutlastsTheOpeningButNotASuccess(t *testing.T) {
	for results, suspected := range map[string]bool{"": true, ".": false} {
		b := newSubject(t)
		permit := b.play(0, alice, "?")[0]
		permit.Request = 1
		b.fail(0, class.ServerError, permit)
		b.play(0, alice, results)
		b.fail(9, class.ServerError, append(b.play(9, alice, "????"), b.play(9, bob, "?")...)...)
		if b.wantOpen(true); b.Suspects.Exclude(func() breaker.Request { return 1 }) == suspected {
			t.Errorf("after %q: suspected is %t", results, !suspected)
		}
	}
}

func TestSilentAttemptsDoNotHoldHangsBackButTheirAnswerCloses(t *testing.T) {
	b := newSubject(t)
	sent := b.play(0, alice, strings.Repeat("?", 10))
	for i := 1; i < len(sent); i += 2 {
		b.Hang(sent[i], at(30+float64(i)), b.rules)
	}
	b.Succeed(sent[0], at(70)) // from before the first hang
	b.wantOpen(true)
	b.Succeed(sent[2], at(70))
	b.wantOpen(false)
}

func TestItKnowsWhenMostAttemptsFail(t *testing.T) {
	for results, want := range map[string]bool{
		strings.Repeat("xx.", 6):                            false,
		strings.Repeat("xx.", 7):                            true,
		strings.Repeat("x.", 20):                            false,
		strings.Repeat("xx.", 30) + strings.Repeat(".", 32): false,
	} {
		b := newSubject(t)
		if b.play(0, alice, results); b.History.MostlyFailing() != want {
			t.Errorf("after %s: mostly failing is %t", results, !want)
		}
	}
}

func TestABrownoutIsRememberedThroughAnOutage(t *testing.T) {
	b := newSubject(t)
	b.play(0, alice, strings.Repeat("xx.", 7))
	b.play(10, alice, strings.Repeat("x", 20))
	b.Succeed(b.probe(40, breaker.Ordinary), at(40))
	b.play(50, alice, strings.Repeat("x", 19))
	b.wantOpen(false)
}

func TestATargetThatAnswersAfterLongRunsRefusesNoCallThatHasNoOther(t *testing.T) {
	b := opened(t)
	slow := b.probe(1, breaker.Urgent)
	b.Prove(slow)
	b.Release(slow)
	b.play(10, alice, "xxxxx")
	b.refuses(10, breaker.Ordinary)
	for range 15 {
		b.fail(10, class.Overloaded, b.probe(10, breaker.Urgent))
	}
	b.refuses(10, breaker.Urgent) // four times the run that ended well

	b.Succeed(b.probe(11, breaker.Urgent), at(11))
	b.play(12, alice, strings.Repeat(".", 64))
	b.play(20, alice, "xxxxx")
	b.refuses(20, breaker.Urgent) // successes have outlived the memory
}

func TestOneProbeGoesAfterTheResetAndItsSuccessCloses(t *testing.T) {
	b := opened(t)
	b.refuses(29.9, breaker.Ordinary)
	permit := b.probe(30, breaker.Ordinary)
	b.refuses(30, breaker.Ordinary)
	if !b.Probing(at(31)) || !b.WorthWaiting(at(31)) || permit.ProvenAt != at(35) {
		t.Errorf("while the probe %+v is out: %+v", permit, b.Breaker)
	}
	b.Succeed(permit, at(31))
	b.wantOpen(false)
}

func TestAFailedProbeStartsTheResetAgain(t *testing.T) {
	b := opened(t)
	b.fail(32, class.ServerError, b.probe(30, breaker.Ordinary))
	if b.WorthWaiting(at(32)) {
		t.Errorf("it looks like a new outage, or like a probe that is still out: %+v", b.Breaker)
	}
	b.refuses(61.9, breaker.Ordinary)
	b.probe(62, breaker.Ordinary)
}

func TestACancelGivesTheLeaseBack(t *testing.T) {
	b := opened(t)
	b.Release(b.probe(30, breaker.Ordinary))
	b.probe(30.1, breaker.Ordinary)
}

func TestTheLeaseOfALostProbeRunsOut(t *testing.T) {
	b := opened(t)
	lost := b.probe(30, breaker.Ordinary)
	b.refuses(59.9, breaker.Ordinary)
	b.probe(60, breaker.Ordinary)
	b.Release(lost)
	b.refuses(61, breaker.Ordinary)
}

func TestATargetThatHungRefusesNoCallThatHasNoOther(t *testing.T) {
	b := newSubject(t)
	b.fail(20, class.Timeout, b.play(0, alice, "?????")...)
	b.refuses(21, breaker.Ordinary)
	for range 3 {
		if b.probe(21, breaker.Urgent).ProvenAt != clock.Never {
			t.Error("silence would prove the probe, although silence was the fault")
		}
	}
}

func TestResultsFromBeforeAChangeOfStateDoNotChangeItAgain(t *testing.T) {
	b := newSubject(t)
	early := b.play(0, alice, "??????xxxxx")
	b.play(3, alice, "x")
	b.Succeed(early[0], at(4))
	b.wantOpen(true)
	b.Succeed(b.probe(4, breaker.Urgent), at(4))
	b.fail(40, class.Timeout, early[1:]...)
	if b.wantOpen(false); b.History.Running != 0 {
		t.Errorf("%d attempts count as running", b.History.Running)
	}
}

func TestUrgentCallsProbeEverySecond(t *testing.T) {
	b := opened(t)
	b.refuses(0.9, breaker.Urgent)
	b.fail(1.1, class.Overloaded, b.probe(1, breaker.Urgent))
	b.refuses(1.9, breaker.Urgent)
	if !b.WorthWaiting(at(4.9)) || b.WorthWaiting(at(5)) {
		t.Error("the blip is not the first five seconds")
	}
	b.probe(2, breaker.Urgent)
	b.probe(3, breaker.Urgent) // although the last still hangs
	b.refuses(4, breaker.Ordinary)
}

func TestCallsThatWaitOutProbeOneAtATimeAtGrowingGaps(t *testing.T) {
	b := opened(t)
	for _, now := range []float64{1, 2, 3, 4.5, 6.75} {
		b.refuses(now-0.01, breaker.WaitingOut)
		b.fail(now, class.Overloaded, b.probe(now, breaker.WaitingOut))
	}
	b.probe(11, breaker.WaitingOut)
	b.refuses(25, breaker.WaitingOut)
}

func TestRetryAfterGrowsWithTheOutage(t *testing.T) {
	for now, want := range map[float64]float64{0: 1, 6: 12, 25: 50, 600: 630} {
		if got := opened(t).RetryAt(at(now)); got != at(want) {
			t.Errorf("at %v s it is %v", now, got.Sub(at(now)))
		}
	}
}

func TestAResetUnderASecondServesUrgentCallsToo(t *testing.T) {
	b := newSubject(t)
	b.rules = plan.Breaker{Threshold: 1, Reset: 250 * time.Millisecond}
	b.play(0, alice, "x")
	b.probe(0.25, breaker.Urgent)
}
