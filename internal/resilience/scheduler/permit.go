package scheduler

import (
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Permit is everything that one attempt took, and must give back or settle.
type Permit struct {
	Target int

	call    *Call
	state   *targetState
	breaker breaker.Permit
	holds   [3]hold // at the configured limits of the provider, the target and the client
	receipt limiter.Receipt

	splitsTokens bool // the provider meters input and output separately

	cacheReads *store.Entry[*cacheRead] // nil where they do not matter
	discount   float64                  // tokens left out of the reservation as cached

	alive bool          // it has shown life
	delay time.Duration // the silence after which it was found overdue; zero while it is not
}

// Outcome is how an attempt ended.
type Outcome struct {
	Class       class.Class
	Blameless   bool             // it says nothing of the provider's health, as with a cancel
	RequestOnly bool             // the provider refused this one request, so other calls are not held back
	Wait        time.Duration    // that the provider named
	Readings    limiter.Readings // from the reply's headers, unless ObserveHeaders had them
	Use         limiter.Usage
}

// Shift is a change of a breaker's state that an attempt brought about.
type Shift uint8

// The shifts.
const (
	Steady Shift = iota
	Opened
	Closed
)

// take passes the breaker and every gate, or none of them, in which case it returns nil.
func (c *Call) take(target int, urgent bool) *Permit {
	s, demand, claim := c.approach(target)
	p := &Permit{Target: target, call: c, state: s}
	if !p.passBreaker(c.now, urgent) {
		return nil
	}
	if s.breaker.Value.State.Breaker.Suspects.Possible { // so a healthy call is never read for this
		p.breaker.Request = c.request.Identity()
	}
	admitted, gates := true, c.gates(s)
	for i := 0; admitted && i < len(gates); i++ {
		var h hold
		if h, admitted = gates[i].take(c.now, claim); admitted {
			p.holds[i] = h
		}
	}
	if admitted && s.learned.take(c.now, claim, urgent, &p.receipt) {
		p.splitsTokens = s.learned.entry.Value.State.SplitsTokens()
		p.cacheReads, p.discount = c.cacheReads(s, demand), demand.Load.Tokens-claim.Tokens
		if p.receipt.Test {
			p.updateHealth(c.now, func(h *health) { h.TestUntil = p.testProvenAt() })
		}
		if c.terms.Shadow {
			p.updateHealth(c.now, func(h *health) { h.Hedge.ShadowUntil = c.Deadline() })
		}
		c.running = append(c.running, p)
		c.Sent(target)
		return p
	}

	p.updateHealth(c.now, func(h *health) { h.Breaker.Release(p.breaker) })
	for _, h := range p.holds {
		if h.gate != nil {
			h.release(c.now, func(q *limiter.ConfiguredLimits) { q.Return(c.now, claim.Load) })
		}
	}
	return nil
}

func (p *Permit) passBreaker(now clock.Instant, urgent bool) bool {
	c := p.call
	p.receipt.At = now
	return p.state.breaker.Update(now, func(r *breakerRecord) (admitted bool) {
		h, rules, need := &r.State, &c.Route.Policy, breaker.Ordinary
		if urgent {
			need = c.need(p.Target, &h.Breaker)
		}
		p.breaker, admitted = h.Breaker.Admit(now, rules.Breaker, c.terms.Caller, need)
		if a := p.attempt(h); a.Probe && !rules.Hedge.Off {
			h.Breaker.Lease(&p.breaker, now.Add(max(rules.Breaker.Reset, h.Hedge.Delay(a, rules.Hedge))))
		}
		return admitted
	})
}

// ObserveHeaders passes on what a reply's headers say of the provider's limits, without waiting for the reply's end.
func (p *Permit) ObserveHeaders(now clock.Instant, readings *limiter.Readings) {
	if *readings != (limiter.Readings{}) {
		p.state.learned.change(now, func(l *limiter.LearnedLimits) { l.ObserveHeaders(now, &p.receipt, readings) })
		p.splitsTokens = p.state.learned.entry.Value.State.SplitsTokens()
	}
}

// Reserved returns the load that the permit was taken for.
func (p *Permit) Reserved() limiter.Load { return p.receipt.Load }

// ProvenAt returns when the attempt, if it is a probe or a test and has not failed by then, should Prove its target.
func (p *Permit) ProvenAt() clock.Instant { return min(p.breaker.ProvenAt, p.testProvenAt()) }

// testProvenAt is when a test has run for too long to be refused. Its answer may be minutes away.
func (p *Permit) testProvenAt() clock.Instant {
	if !p.receipt.Test {
		return clock.Never
	}
	return p.receipt.At.Add(breaker.ProvenAfter)
}

// Prove ends the pause that the attempt tests, and closes the breaker that it probes. Other attempts are judged at
// their end.
func (p *Permit) Prove(now clock.Instant) Shift {
	if p.endPause(now); p.breaker.ProvenAt == clock.Never {
		return Steady
	}
	p.breaker.ProvenAt = clock.Never
	return p.updateHealth(now, func(h *health) { h.Breaker.Prove(p.breaker) })
}

// Alive records that the attempt has shown life: a token, open thinking or a whole answer. It is then never raced.
func (p *Permit) Alive(now clock.Instant) Shift {
	if p.alive {
		return Steady
	}
	p.noteLife(now)
	return p.updateHealth(now, func(h *health) {
		h.Hedge.Answered(p.attempt(h), now)
		h.Breaker.Prove(p.breaker)
	})
}

func (p *Permit) noteLife(now clock.Instant) {
	p.alive, p.breaker.ProvenAt = true, clock.Never
	p.noteKeyWorks(now)
	p.endPause(now)
}

func (p *Permit) endPause(now clock.Instant) {
	if p.receipt.Test {
		p.receipt.Test = false
		p.state.learned.change(now, func(l *limiter.LearnedLimits) { l.Resume(&p.receipt) })
	}
}

// End settles the permit, and gives the breaker its one result. A success implies Alive.
func (p *Permit) End(now clock.Instant, o *Outcome) Shift {
	c := p.call
	c.running = slices.DeleteFunc(c.running, func(other *Permit) bool { return other == p })
	p.settleCaching(now, &o.Use)
	for _, h := range p.holds {
		if h.slot || (h.gate != nil && h.gate.limits.TPM > 0) {
			h.release(now, func(q *limiter.ConfiguredLimits) {
				q.Settle(now, p.receipt.At, p.receipt.Load.Tokens, o.Use.Input+o.Use.Output)
			})
		}
	}
	counts := !o.Blameless && !o.RequestOnly
	firstLife := o.Class == class.OK && counts && !p.alive
	if firstLife {
		p.noteLife(now)
	}
	p.updateLearned(now, o)
	return p.updateHealth(now, func(h *health) {
		if firstLife {
			h.Hedge.Answered(p.attempt(h), now)
		}
		if p.receipt.Test {
			h.TestUntil = 0
		}
		if c.terms.Shadow {
			h.Hedge.ShadowUntil = 0
		}
		if o.Class == class.Timeout && !p.alive {
			h.Hedge.Unanswered(now)
		}
		switch {
		case o.Class == class.OK && counts:
			h.Breaker.Succeed(p.breaker, now)
		case o.Class == class.Timeout && counts && p.Overdue() && h.Hedge.Silent(p.attempt(h), now):
			h.Breaker.Hang(p.breaker, now, c.Route.Policy.Breaker)
		case o.Class.Outage() && counts:
			h.Breaker.Fail(p.breaker, now, o.Class, c.Route.Policy.Breaker)
		default:
			h.Breaker.Release(p.breaker)
		}
	})
}

func (p *Permit) updateLearned(now clock.Instant, o *Outcome) {
	throttled := o.Class == class.RateLimited && !o.RequestOnly
	parks := (o.Class == class.QuotaExhausted || o.Class == class.Unavailable || o.Class == class.Auth) && !o.RequestOnly
	if o.Class == class.RateLimited {
		p.call.throttledOn = p.state.learned.id
	}
	if o.RequestOnly {
		o.Readings = limiter.Readings{} // they may be those of its own tier
	}
	if !p.splitsTokens && o.Readings == (limiter.Readings{}) && !throttled && !parks {
		return
	}
	p.state.learned.change(now, func(l *limiter.LearnedLimits) {
		l.Settle(now, &p.receipt, o.Use)
		l.ObserveHeaders(now, &p.receipt, &o.Readings)
		if throttled {
			l.Throttled(now, &p.receipt, o.Wait)
		}
		if parks {
			l.Pause.Park(now, o.Class)
		}
	})
}

func (p *Permit) updateHealth(now clock.Instant, change func(*health)) Shift {
	var was, is bool
	stored := p.state.breaker.Update(now, func(r *breakerRecord) bool {
		was = r.State.Breaker.Open
		change(&r.State)
		is = r.State.Breaker.Open
		return true
	})
	if !stored || was == is {
		return Steady
	}
	p.call.worker.publishShift(now, p.state)
	if is {
		return Opened
	}
	return Closed
}
