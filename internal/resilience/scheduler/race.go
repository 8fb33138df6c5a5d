package scheduler

import (
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/hedge"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

// race decides for a call that has attempts under way: once all of them are overdue, another target joins in.
func (c *Call) race() (policy.Decision, *Permit) {
	now, due := c.now, clock.Instant(0)
	for _, p := range c.running {
		due = max(due, p.checkOverdue(now))
	}
	if newest := c.running[len(c.running)-1]; due <= now && newest.affordsRace(now) {
		if target, ready := c.Race(now, situation{c}); ready {
			if !c.request.Prepare(target) {
				return c.unprepared(target)
			}
			if permit := c.take(target, false); permit != nil {
				newest.updateHealth(now, func(h *health) { h.Hedge.Raced() })
				return policy.Decision{Action: policy.Send, Target: target, At: now}, permit
			}
		}
	}
	if due <= now {
		due = now.Add(slowPoll)
	}
	return policy.Decision{Action: policy.Wait, Target: policy.NoTarget, At: due, Review: due}, nil
}

// yieldsProbe reports whether the call leaves a due probe of a hung target to one that risks less by it. It does so
// for one more breaker.reset at most, since no such call may come.
func (c *Call) yieldsProbe(h *health) bool {
	rules := &c.Route.Policy
	return h.Breaker.Hung && !rules.Hedge.Off && h.Breaker.Blocks(c.now.Add(-rules.Breaker.Reset)) &&
		h.Hedge.Yields(hedge.Attempt{SentAt: c.now, Deadline: c.Deadline(), Streams: c.terms.Streams})
}

// checkOverdue returns when the attempt is to be raced, and notes it if that time has come.
func (p *Permit) checkOverdue(now clock.Instant) clock.Instant {
	switch {
	case p.alive:
		return clock.Never
	case p.delay != 0:
		return now
	}
	due := p.ExpiresAt()
	if setting := p.call.Route.Policy.Hedge; !setting.Off {
		due = min(due, p.receipt.At.Add(p.state.breaker.Read(now).State.Hedge.Delay(p.attempt(), setting)))
	}
	if due <= now {
		p.delay = due.Sub(p.receipt.At)
		p.updateHealth(now, func(h *health) { h.Hedge.PassedDelay() })
	}
	return due
}

func (p *Permit) affordsRace(now clock.Instant) bool {
	return now >= p.ExpiresAt() || p.state.breaker.Read(now).State.Hedge.Affords(p.attempt(), now, p.delay)
}

// ExpiresAt returns when timeouts.first_token ends for the attempt, or Never. From then on it is not raced but
// replaced, whatever the budget for races.
func (p *Permit) ExpiresAt() clock.Instant {
	if p.alive || !p.call.terms.Streams {
		return clock.Never
	}
	return p.receipt.At.Add(p.call.Route.Policy.Timeouts.FirstToken)
}

// IsAlive reports whether the attempt has shown life.
func (p *Permit) IsAlive() bool { return p.alive }

// Overdue reports whether the attempt has been silent for so long that it is raced.
func (p *Permit) Overdue() bool { return !p.alive && p.delay != 0 }

// Hung reports whether the target is to blame if the caller gives up on the attempt now.
func (p *Permit) Hung(now clock.Instant) bool {
	return !p.alive && p.state.breaker.Read(now).State.Hedge.Hung(p.attempt(), now)
}

func (p *Permit) attempt() hedge.Attempt {
	return hedge.Attempt{
		SentAt: p.receipt.At, Deadline: p.call.Deadline(), Streams: p.call.terms.Streams,
		Probe: p.breaker.Probe(), LongProbe: p.longProbe,
	}
}
