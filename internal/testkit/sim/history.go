package sim

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

const none = -1

// history is the books on one call.
type history struct {
	visits     []visit // for each target
	attempts   int
	primary    int // the first stage that can take the request
	lead       int // the first target of that stage to be tried
	stage      int
	arrivedAt  clock.Instant
	leftOnce   bool        // it has been away from the primary
	cause      class.Class // the failure that the client should get
	mayHaveRun bool

	waited       time.Duration
	waitingSince clock.Instant // on a clock that stands still during steps
	waitsAt      *site         // for a permit
	overtakenAt  clock.Instant
	overtaken    int // in how many different seconds

	sawLapse bool // as it began to decide, a worker's seats may have been missing
}

// visit is what a call knows of one of its targets.
type visit struct {
	attempts         int
	earliest, latest clock.Instant // the bounds of its backoff
	refused          bool

	// As the call began to decide.
	heldUntil clock.Instant
	era       int
}

func newHistory(via *route, r *request, now clock.Instant) history {
	h := history{visits: make([]visit, len(via.sites)), primary: none, lead: none, arrivedAt: now}
	for target, t := range via.Targets {
		if h.primary == none && r.Eligible(target) {
			h.primary, h.stage = t.Stage, t.Stage
		}
	}
	return h
}

// look notes how things stand before the call decides, since a race may change them meanwhile.
func (c *call) look(now clock.Instant) {
	for target, s := range c.route.sites {
		c.visits[target].heldUntil, c.visits[target].era = c.key(s).heldUntil, s.circuit.era
	}
	c.sawLapse = c.world.lapsed()
	if c.waitingSince != 0 {
		c.waited += now.Add(-c.world.stalled).Sub(c.waitingSince)
		c.waitingSince = 0
	}
}

// auditFate books a failure, and checks what the policy made of it.
func (c *call) auditFate(now clock.Instant, f policy.Failure, got policy.Disposition) {
	v, rules, want := &c.visits[c.target], &c.route.Policy, policy.Kept
	c.mayHaveRun = c.mayHaveRun || f.MayHaveRun
	v.refused = f.Class != class.RateLimited && !outage(f.Class)
	switch {
	case f.HasWait:
		v.earliest, v.latest = now.Add(f.Wait), now.Add(f.Wait+f.Wait/10+250*time.Millisecond)
	case !v.refused:
		v.earliest, v.latest = now, now.Add(min(rules.Retry.Max, rules.Retry.Base<<(v.attempts-1)))
	case c.target != c.lead:
		want = policy.PassedOver
	case f.Class == class.QuotaExhausted, f.Class == class.TooLargeForLimit:
	case rules.FallbackOn.Has(f.Class):
		for target, t := range c.route.Targets {
			c.visits[target].refused = c.visits[target].refused || t.Stage == c.primary
		}
	default:
		want = policy.Final
	}
	c.world.require(got == want, Classes, "a failure was kept, passed over or handed on against its class")
	if want == policy.Kept {
		c.cause = f.Class
	}
}

// waitAt moves the call to the lines of a site, or out of all lines.
func (c *call) waitAt(s *site) {
	if s == c.waitsAt {
		return
	}
	if old := c.waitsAt; old != nil {
		c.key(old).line.leave(c)
		for _, g := range old.gates {
			g.line.leave(c)
		}
	}
	if c.waitsAt, c.overtaken = s, 0; s != nil {
		c.world.tally[Queued]++
		c.key(s).line.join(c)
		for _, g := range s.gates {
			g.line.join(c)
		}
	}
}

// surelyOpen reports whether nothing that calls share could keep this one from the target.
func (c *call) surelyOpen(target int) bool {
	w, s := c.world, c.route.sites[target]
	if w.raced() || !c.Eligible(target) || c.visits[target].refused || !c.key(s).plain(w.now) {
		return false
	}
	if b := &s.circuit; b.open && (b.muddled || !b.probeDue(w, -blur)) {
		return false
	}
	for _, g := range s.gates {
		if !g.surelyOpen(w, c) {
			return false
		}
	}
	return true
}

// freshStages counts the stages from the given one on that the call has not tried, may go to, and would surely
// find ready.
func (c *call) freshStages(from int) (count int) {
	mayMove := c.route.Policy.FallbackOn.Has(c.cause)
	for stage := from; stage < len(c.route.Stages); stage++ {
		tried, ready := false, false
		for target := range c.visits {
			if c.route.Targets[target].Stage == stage {
				tried, ready = tried || c.visits[target].attempts > 0, ready || c.surelyOpen(target)
			}
		}
		if ready && !tried && (stage == c.primary || mayMove) {
			count++
		}
	}
	return count
}

// hindrances returns the classes of all that may be keeping the call from its primary.
func (c *call) hindrances() (set class.Set) {
	for target, s := range c.route.sites {
		if c.route.Targets[target].Stage != c.primary || !c.Eligible(target) || c.surelyOpen(target) {
			continue
		}
		k := c.key(s)
		if len(s.gates) > 0 || k.learned {
			set |= class.SetOf(class.RateLimited)
		}
		if k.longUntil == clock.Never {
			set |= class.SetOf(class.QuotaExhausted)
		}
		if s.circuit.open {
			set |= class.SetOf(s.circuit.cause)
		}
		for _, g := range s.gates {
			if g.tooSmallFor(c.tokens) {
				set |= class.SetOf(class.TooLargeForLimit)
			}
		}
	}
	return set
}
