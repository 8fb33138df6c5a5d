package scheduler

import (
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

func TestClientsTakeTurnsAcrossWorkers(t *testing.T) {
	r := newRig(t, oneASecond)
	for i := range 5 {
		r.call(i%2, ask{name: "greedy", from: 1})
	}
	r.call(1, ask{name: "quiet", from: 2}).waitsUntil(after(2) - after(0))
	r.call(0, ask{name: "quiet", from: 2})
	r.runTo(after(6))
	r.expectServed("greedy greedy quiet greedy quiet greedy greedy")
}

func TestACallThatLeavesUnsentCostsItsClientNothing(t *testing.T) {
	r := newRig(t, oneASecond)
	for range 4 {
		r.call(0, ask{name: "a", from: 1})
		r.call(1, ask{from: 2}).hangsUp()
	}
	r.call(1, ask{name: "b", from: 2})
	r.runTo(after(3))
	r.expectServed("a a b a")
}

func TestAClientsLimitHoldsOverAllTargets(t *testing.T) {
	r, capped := newRig(t, unlimited, unlimited), &plan.Client{Name: "capped", Limits: plan.Limits{RPM: 6, Burst: 1, TPM: 100}}
	r.call(0, ask{client: capped}).sends(0)
	second := r.call(1, ask{client: capped}).waitsUntil(after(10) - after(0))
	r.call(1, ask{}).sends(0)
	if !second.HeldByClient(0) || r.workers[1].Waiting("capped") != 1 {
		t.Error("the call is not known to wait for its client's limit")
	}
	r.call(0, ask{client: capped, tokens: 101}).givesUp(class.TooLargeForLimit)
	r.runTo(after(10))
	second.sends(0)

	r.plan.Clients = []plan.Client{*capped, {Name: "free"}}
	r.setRoute(r.route.Stages...)
	if requests := r.workers[0].RequestShares(r.tick(), []*Route{r.route}); len(requests) != 1 || requests[0].ID != ClientID("capped") {
		t.Errorf("the fleet is asked for %+v", requests)
	}
}

func TestAClientPastItsLimitIsNotToldOfAnOutage(t *testing.T) {
	r, capped := newRig(t, unlimited, unlimited), &plan.Client{Name: "capped", Limits: plan.Limits{RPM: 1, Burst: 2}}
	r.route.Policy.Retry.MaxWait = 0
	for range 2 {
		r.call(0, ask{client: capped}).sends(0).ends(Outcome{Class: class.Overloaded})
	}
	r.call(0, ask{}).sends(1)
	r.call(0, ask{client: capped}).givesUp(class.RateLimited)
}

func TestUnnamedKeysLeaveMemoryFlat(t *testing.T) {
	r := newRig(t, plan.Limits{MaxConcurrent: 1})
	r.call(0, ask{})
	w, most := r.workers[0], 0
	gate := w.limits[r.route.Targets[0].provider]
	for key := range 100_000 {
		if c := r.call(0, ask{from: breaker.Caller(key + 1)}); c.Action != policy.Wait {
			t.Fatalf("got %+v", c.Decision)
		}
		if most = max(most, len(gate.entry.Value.Leases), len(w.waiting)); len(r.waiting) == 40 {
			for _, c := range r.waiting {
				c.hangsUp()
			}
			r.waiting = nil
		}
	}
	if left := len(w.waiting) + len(gate.clients); most > maxUnnamed+1 || left > 0 || len(gate.entry.Read(r.tick()).Leases) != 1 {
		t.Errorf("up to %d clients were kept, and %d are left", most, left)
	}
}
