package scheduler

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

func TestOneClientCannotPauseOrParkAnother(t *testing.T) {
	for _, refusal := range []Outcome{{Class: class.QuotaExhausted}, {Class: class.RateLimited, Wait: 30 * time.Second}} {
		r := newRig(t, unlimited, unlimited)
		r.call(0, ask{model: "m", key: 1}).ends(refusal)
		r.call(1, ask{model: "m", key: 1}).sends(1)
		r.call(1, ask{model: "m", key: 2}).sends(0)
		r.call(1, ask{model: "n", key: 1}).sends(0)
	}
}

func TestABreakerIsForOneModelAndEveryKey(t *testing.T) {
	r := newRig(t, unlimited, unlimited)
	r.trip(ask{model: "m", key: 1})
	r.call(0, ask{model: "m", key: 2}).sends(1)
	r.call(0, ask{model: "n", key: 1}).sends(0)
}

func TestAReloadKeepsStateButANewKeyIsNotParked(t *testing.T) {
	r := newRig(t, unlimited, unlimited)
	r.trip(ask{model: "down"})
	r.call(0, ask{model: "broke"}).ends(Outcome{Class: class.QuotaExhausted})
	r.setRoute(r.route.Stages...)
	r.call(0, ask{model: "broke"}).sends(1)

	r.plan.Providers[0].Key = "NEW_KEY"
	r.setRoute(r.route.Stages...)
	r.call(0, ask{model: "broke"}).sends(0)
	r.call(0, ask{model: "down"}).sends(1)
}

func TestStateIsBoundedWhateverNamesClientsSend(t *testing.T) {
	r := newRig(t, unlimited, unlimited)
	r.trip(ask{model: "down"})
	r.call(0, ask{model: "broke"}).ends(Outcome{Class: class.QuotaExhausted})
	r.call(0, ask{model: "paused"}).ends(Outcome{Class: class.RateLimited, Wait: time.Second})
	r.call(0, ask{name: "patient", model: "paused"}).waitsUntil(time.Second)

	w := r.workers[0]
	for i := range 100_000 {
		r.call(0, ask{model: strconv.Itoa(i), key: store.Fingerprint(i)}).sends(0).succeeds()
		if len(w.targets) > maxTargets || len(w.learned) > maxTargets {
			t.Fatalf("after %d names a worker has %d stations and %d lanes", i, len(w.targets), len(w.learned))
		}
	}
	if r.shared.Keys() > 2*slots {
		t.Errorf("%d keys are in shared data", r.shared.Keys())
	}
	r.call(0, ask{model: "down"}).sends(1)
	r.call(0, ask{model: "broke"}).sends(1)
	r.runTo(after(1))
	r.expectServed("patient")

	if w.Maintain(r.now.Add(keepIdle + 1)); len(w.targets)+len(w.learned) > 0 {
		t.Errorf("an idle worker keeps %d stations and %d lanes", len(w.targets), len(w.learned))
	}
}

func TestAHealthyCallCostsLittle(t *testing.T) {
	for _, c := range []struct {
		limits     plan.Limits
		gets, sets int
	}{
		{unlimited, 3, 3},
		{plan.Limits{RPM: 1e6, Burst: 1e6}, 4, 4},
		{plan.Limits{RPM: 1e6, Burst: 1e6, TPM: 1e6}, 5, 5},
	} {
		r := newRig(t, c.limits, unlimited)
		for range 100 {
			r.shared.gets, r.shared.sets = 0, 0
			r.call(0, ask{tokens: 1}).ends(Outcome{})
		}
		if r.shared.gets > c.gets || r.shared.sets > c.sets {
			t.Errorf("with %+v: %d reads and %d writes, want at most %d and %d", c.limits, r.shared.gets, r.shared.sets, c.gets, c.sets)
		}
	}
}

// newEquals returns a rig whose route is one list of equals with these weights.
func newEquals(t *testing.T, first plan.Limits, weights ...int) *rig {
	limits := make([]plan.Limits, len(weights))
	limits[0] = first
	r := newRig(t, limits...)
	var equals []plan.Target
	for provider, weight := range weights {
		equals = append(equals, plan.Target{Provider: provider, Weight: weight})
	}
	r.setRoute(equals)
	return r
}

// homes returns where each of 3,000 conversations goes, and each member's share of them.
func (r *rig) homes(worker int) (homes []int, shares []float64) {
	const conversations = 3000
	shares = make([]float64, len(r.route.Targets))
	for i := range conversations {
		target := r.call(worker, ask{conversation: store.Fingerprint(i)}).Target
		homes = append(homes, target)
		shares[target] += 1.0 / conversations
	}
	return homes, shares
}

func TestEqualsShareByWeight(t *testing.T) {
	_, shares := newEquals(t, unlimited, 1, 3, 6).homes(0)
	for member, want := range []float64{0.1, 0.3, 0.6} {
		if math.Abs(shares[member]-want) > 0.03 {
			t.Errorf("weights of 1, 3 and 6 give the shares %.2f", shares)
		}
	}
}

func TestAConversationMovesOnlyWhileItsMemberIsUnwell(t *testing.T) {
	r := newEquals(t, unlimited, 1, 1, 1)
	before, _ := r.homes(0)
	refused := r.call(0, ask{})
	refused.ends(Outcome{Class: class.RateLimited, Wait: time.Second})
	during, _ := r.homes(1)
	r.runTo(after(8)) // the pause, and the slow start after it
	later, _ := r.homes(1)
	for i, home := range before {
		if (during[i] == home) == (home == refused.Target) || later[i] != home {
			t.Fatalf("with member %d paused, a conversation went from %d to %d and then to %d", refused.Target, home, during[i], later[i])
		}
	}
}

func TestAMemberThatRunsShortShedsConversations(t *testing.T) {
	for spent, want := range map[float64]float64{0.7: 0.5, 0.9: 0.29, 0.99: 0.05} {
		r := newEquals(t, plan.Limits{TPM: 1000}, 1, 1)
		both := r.route
		r.setRoute(both.Stages[0][:1])
		r.call(0, ask{tokens: 1000 * spent})
		r.route = both
		if _, shares := r.homes(1); math.Abs(shares[0]-want) > 0.03 {
			t.Errorf("a member that has spent %v gets %.2f of the calls, want %v", spent, shares[0], want)
		}
	}
}

func TestOneModelHasOneBreakerHoweverRoutesNameIt(t *testing.T) {
	r := newRig(t, unlimited, unlimited)
	named := [][]plan.Target{{{Model: "m", Weight: 1}}, {{Provider: 1, Weight: 1}}}
	r.plan.Routes = []plan.Route{{Stages: named}}
	r.setRoute([]plan.Target{{Weight: 1}}, named[1])
	r.trip(ask{model: "m"})
	r.setRoute(named...)
	r.call(1, ask{model: "m"}).sends(1)
}

func TestAStalledWorkerStillCountsItsOwnAttempts(t *testing.T) {
	r := newRig(t, plan.Limits{MaxConcurrent: 1})
	r.call(0, ask{name: "first"})
	r.now = r.now.Add(lease.Term + time.Second)
	r.call(0, ask{name: "second"})
	r.expectServed("first")
}

func TestWhatTimeHasRefilledIsNotRefundedAgain(t *testing.T) {
	r := newRig(t, plan.Limits{TPM: 600})
	long := r.call(0, ask{tokens: 600})
	r.runTo(after(60))
	r.call(0, ask{name: "second", tokens: 600})
	long.ends(Outcome{Use: limiter.Usage{Input: 1}})
	r.call(0, ask{name: "third", tokens: 590})
	r.expectServed("second")
}
