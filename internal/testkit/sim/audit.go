package sim

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

const (
	// lateness is what a call's waits together may run over: timers ring late, and a lost race costs a moment.
	lateness = 50 * time.Millisecond
	// starved is in how many different seconds later calls may pass the first in line, when there is room for both.
	starved = 10
	// blip is the start of an outage, during which calls wait for a probe.
	blip = 5 * time.Second
)

// audit checks a decision against the books, and then enters it.
func (c *call) audit(now clock.Instant, d policy.Decision) {
	w := c.world
	w.require(c.waited <= c.route.Policy.Retry.MaxWait+lateness, MaxWait, "a call waited longer than max_wait")
	if w.raced() {
		c.doubtLeases()
	}
	if d.Action == policy.GiveUp {
		c.auditGiveUp(now, d)
		return
	}
	w.require(now < c.deadline, MaxWait, "a call went on past its deadline")
	w.require(c.Eligible(d.Target), Safe, "a call chose a target that cannot take it")
	w.require(!c.creates || !c.mayHaveRun, Safe, "a call that may have run was repeated")
	w.require(!c.visits[d.Target].refused, Classes, "a call went back to a target that had refused it")
	if stage := c.route.Targets[d.Target].Stage; stage != c.stage {
		c.auditMove(stage)
		c.stage, c.arrivedAt = stage, now
	}
	if d.Action == policy.Wait {
		c.auditWait(now, d)
	} else {
		c.auditSend(now, d.Target)
	}
}

// doubtLeases allows for a probe that the call took and gave back when it lost a race.
func (c *call) doubtLeases() {
	for _, s := range c.route.sites {
		if b := &s.circuit; b.probe != nil && c.world.now.Sub(b.probedAt) > time.Second-blur {
			b.muddled = true
		}
	}
}

func (c *call) auditMove(stage int) {
	w, allowed := c.world, c.route.Policy.FallbackOn
	switch {
	case stage == c.primary:
	case c.cause != class.OK:
		w.require(allowed.Has(c.cause), Whitelist, "a call moved on a failure that is not listed")
	case !c.leftOnce && !w.raced():
		w.require(allowed&c.hindrances() != 0, Whitelist, "a call passed over its primary for no listed reason")
	}
	c.leftOnce = true
}

func (c *call) auditWait(now clock.Instant, d policy.Decision) {
	w, s, rules := c.world, c.route.sites[d.Target], &c.route.Policy.Retry
	c.waitingSince = now.Add(-w.stalled)
	w.require(d.Review > now && d.Review != clock.Never, Ends, "a waiting call would spin, or sleep for good")
	if d.At == now { // it lost race upon race, and stays where it was
		return
	}
	w.require(d.At < c.deadline && c.waited+d.At.Sub(now) <= rules.MaxWait+lateness, MaxWait, "a wait was begun that cannot fit")
	if d.Backoff || c.surelyOpen(d.Target) {
		w.require(d.At <= c.visits[d.Target].latest && d.Review <= d.At, Prompt, "a call waits longer than its backoff for a target that is free")
	}
	if d.At.Sub(c.arrivedAt) > rules.Patience {
		w.require(c.freshStages(c.stage+1) == 0, Prompt, "a call waits past its patience although a fallback is ready")
	}
	if b := &s.circuit; b.open && !b.muddled && !w.raced() && !b.probeDue(w, blur) {
		w.require(w.now.Sub(b.openedAt) < blip+blur && !c.hasResort, Prompt, "a call waits for a breaker that should turn it away")
	}
	if d.Backoff || d.Urgent {
		s = nil
	}
	c.waitAt(s)
}

func (c *call) auditSend(now clock.Instant, target int) {
	w, s, v := c.world, c.route.sites[target], &c.visits[target]
	spare, fallbacks := c.route.Policy.Retry.MaxAttempts-c.attempts-1, c.freshStages(c.stage+1)
	w.require(spare >= 0, Bill, "a call made more than max_attempts attempts")
	w.require(v.attempts == 0 || spare >= fallbacks, KeepBack, "a retry took the attempt of a fallback that could serve")
	w.require(now >= v.earliest, NamedWaits, "a retry came before the wait that the provider named")

	c.waitAt(nil)
	k := c.key(s)
	k.admit(w, v.heldUntil)
	if first := k.line.before(c); first != nil && w.now.Sub(first.overtakenAt) > time.Second {
		first.overtaken, first.overtakenAt = first.overtaken+1, w.now
		w.require(first.overtaken <= starved, Order, "the first in line is starved by later calls")
	}
	for _, g := range s.gates {
		g.admit(w, c)
	}
	c.era = v.era
	s.circuit.admit(w, c, fallbacks > 0)

	c.attempts, v.attempts = c.attempts+1, v.attempts+1
	if c.lead == none && c.stage == c.primary {
		c.lead = target
	}
	w.tally[Attempts]++
}

func (c *call) auditGiveUp(now clock.Instant, d policy.Decision) {
	w := c.world
	w.require(d.Replay == (c.cause != class.OK) && (!d.Replay || d.Why == c.cause), LastError, "a call ended with another error than its last")
	w.require(d.Why != class.OK, LastError, "a call gave up for no reason")
	if c.primary == none || now >= c.deadline || (c.creates && c.mayHaveRun) {
		return
	}
	if c.attempts < c.route.Policy.Retry.MaxAttempts {
		w.require(c.freshStages(c.primary) == 0, Prompt, "a call gave up although a target was ready")
	}
	if k := c.key(c.route.sites[0]); !d.Replay && !w.raced() && c.primary == 0 && len(c.route.Stages[0]) == 1 && k.surelyPaused(w.now) {
		w.require(d.Target != policy.NoTarget, LastError, "a call that a pause turned away does not say so")
		w.require(d.Target != 0 || d.At == 0 || d.At.Add(blur) >= k.heldUntil, LastError, "Retry-After is shorter than the pause")
	}
}
