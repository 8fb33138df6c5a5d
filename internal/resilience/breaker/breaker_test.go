package breaker_test

import (
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
)

const (
	ordinary = false
	urgent   = true
)

var rules = plan.Breaker{Threshold: 5, Reset: 30 * time.Second}

func at(seconds float64) clock.Instant { return clock.Instant(time.Hour).Add(clock.Seconds(seconds)) }

// play gives the breaker results at time 0: x for a failure, and a dot for a success.
func play(b *breaker.Breaker, rules plan.Breaker, results string) {
	for _, result := range results {
		if pass, _ := b.Admit(at(0), rules, ordinary); result == 'x' {
			b.Fail(pass, at(0), class.Overloaded, rules)
		} else {
			b.Succeed(pass)
		}
	}
}

// opened returns a breaker that opened at time 0.
func opened(cause class.Class) *breaker.Breaker {
	var b breaker.Breaker
	for range rules.Threshold {
		pass, _ := b.Admit(at(0), rules, ordinary)
		b.Fail(pass, at(0), cause, rules)
	}
	return &b
}

func probe(t *testing.T, b *breaker.Breaker, seconds float64, urgent bool) breaker.Pass {
	t.Helper()
	pass, admitted := b.Admit(at(seconds), rules, urgent)
	if !admitted || !pass.Probe() {
		t.Fatalf("at %v s: admitted %t and probe %t, want a probe", seconds, admitted, pass.Probe())
	}
	return pass
}

func refused(t *testing.T, b *breaker.Breaker, seconds float64, urgent bool) {
	t.Helper()
	before := *b
	if _, admitted := b.Admit(at(seconds), rules, urgent); admitted || *b != before || !b.Blocks(at(seconds)) {
		t.Fatalf("at %v s: admitted %t, want a refusal that changes nothing", seconds, admitted)
	}
}

func TestTheRunThatOpensIt(t *testing.T) {
	for _, c := range []struct {
		name, before   string
		threshold, run int
	}{
		{"at first", "", 5, 5},
		{"a success ends a run", "xxxx.xxxx.", 5, 5},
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
	} {
		t.Run(c.name, func(t *testing.T) {
			var b breaker.Breaker
			rules := plan.Breaker{Threshold: c.threshold, Reset: time.Second}
			if play(&b, rules, c.before+strings.Repeat("x", c.run-1)); b.Open {
				t.Fatalf("it opened before a run of %d", c.run)
			}
			if play(&b, rules, "x"); !b.Open || b.Cause != class.Overloaded {
				t.Fatalf("after a run of %d: %+v", c.run, b)
			}
		})
	}
}

func TestItIsBrownedWhileMostAttemptsFail(t *testing.T) {
	for results, want := range map[string]bool{
		strings.Repeat("xx.", 6):                            false,
		strings.Repeat("xx.", 7):                            true,
		strings.Repeat("x.", 20):                            false,
		strings.Repeat("xx.", 30) + strings.Repeat(".", 32): false,
	} {
		var b breaker.Breaker
		if play(&b, rules, results); b.Browned() != want {
			t.Errorf("after %s: browned is %t", results, !want)
		}
	}
}

func TestClosingForgetsTheBrownout(t *testing.T) {
	var b breaker.Breaker
	play(&b, rules, strings.Repeat("xx.", 7)+strings.Repeat("x", 20))
	b.Succeed(probe(t, &b, 30, ordinary))
	if play(&b, rules, "xxxxx"); !b.Open {
		t.Error("five failures did not open it again")
	}
}

func TestAHealthyBreakerNeedsNoWrites(t *testing.T) {
	var b breaker.Breaker
	play(&b, rules, "x"+strings.Repeat(".", 64))
	before := b
	if pass, admitted := b.Admit(at(1), rules, ordinary); !admitted || pass.Probe() || b.Succeed(pass) || b.Release(pass) || b != before {
		t.Errorf("a success changed %+v to %+v", before, b)
	}
}

func TestOneProbeGoesAfterTheResetAndItsSuccessCloses(t *testing.T) {
	b := opened(class.Overloaded)
	refused(t, b, 29.9, ordinary)
	pass := probe(t, b, 30, ordinary)
	refused(t, b, 30, ordinary)
	if !b.Probing(at(31)) || !b.Succeed(pass) || b.Open || b.Blocks(at(31)) || b.Probing(at(31)) {
		t.Errorf("after a good probe: %+v", b)
	}
}

func TestAFailedProbeStartsTheResetAgain(t *testing.T) {
	b := opened(class.Overloaded)
	b.Fail(probe(t, b, 30, ordinary), at(32), class.ServerError, rules)
	if b.InBlip(at(32)) || b.Probing(at(32)) {
		t.Errorf("it looks like a new outage, or like a probe that is still out: %+v", b)
	}
	refused(t, b, 61.9, ordinary)
	probe(t, b, 62, ordinary)
}

func TestACancelGivesTheLeaseBack(t *testing.T) {
	b := opened(class.Overloaded)
	b.Release(probe(t, b, 30, ordinary))
	probe(t, b, 30.1, ordinary)
}

func TestTheLeaseOfALostProbeRunsOut(t *testing.T) {
	b := opened(class.Overloaded)
	lost := probe(t, b, 30, ordinary)
	refused(t, b, 59.9, ordinary)
	probe(t, b, 60, ordinary)
	if b.Release(lost) {
		t.Error("the old probe gave back the new one's lease")
	}
	refused(t, b, 61, ordinary)
}

func TestFiveQuietSecondsProveAProbeUnlessTimeoutsOpenedIt(t *testing.T) {
	for cause, want := range map[class.Class]clock.Instant{class.Overloaded: at(35), class.Connection: at(35), class.Timeout: clock.Never} {
		if got := probe(t, opened(cause), 30, ordinary).ProvenAt; got != want {
			t.Errorf("opened by %v: proven at %d, want %d", cause, got, want)
		}
	}
}

func TestResultsFromBeforeAChangeOfStateAreIgnored(t *testing.T) {
	var b breaker.Breaker
	early, _ := b.Admit(at(0), rules, ordinary)
	ignored := func(pass breaker.Pass) {
		t.Helper()
		before := b
		if b.Succeed(pass) || b.Fail(pass, at(40), class.Timeout, rules) || b.Release(pass) || b != before {
			t.Fatalf("an old result changed %+v to %+v", before, b)
		}
	}
	play(&b, rules, "xxxxx")
	ignored(early)
	slow := probe(t, &b, 1, urgent)
	b.Succeed(probe(t, &b, 2, urgent))
	ignored(early)
	ignored(slow)
}

func TestUrgentCallsProbeEverySecond(t *testing.T) {
	b := opened(class.Overloaded)
	refused(t, b, 0.9, urgent)
	first := probe(t, b, 1, urgent)
	b.Fail(first, at(1.1), class.Overloaded, rules)
	refused(t, b, 1.9, urgent)
	probe(t, b, 2, urgent)
	if got := b.UrgentAt(); got != at(3) {
		t.Errorf("the next is due after %v, want 1s", got.Sub(at(2)))
	}
	probe(t, b, 3, urgent) // although the last still hangs
	refused(t, b, 4, ordinary)
	if !b.InBlip(at(4.9)) || b.InBlip(at(5)) {
		t.Error("the blip is not the first five seconds")
	}
}

func TestAResetUnderASecondServesUrgentCallsToo(t *testing.T) {
	var b breaker.Breaker
	if play(&b, plan.Breaker{Threshold: 1, Reset: 250 * time.Millisecond}, "x"); b.UrgentAt() != at(0.25) {
		t.Errorf("an urgent probe is due after %v", b.UrgentAt().Sub(at(0)))
	}
}
