package scheduler

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// permit is everything that one attempt took, and must give back or settle.
type permit struct {
	target  int
	station *station
	pass    breaker.Pass
	holds   [2]hold // the provider's quota and the target's
	receipt limiter.Receipt
	apart   bool // the lane meters input and output apart

	cacheReads *store.Entry[*cacheRead] // nil where they do not matter
	discount   float64                  // tokens left out of the reservation as cached
}

// Outcome is how an attempt ended.
type Outcome struct {
	Class     class.Class
	Blameless bool             // it says nothing of the provider's health, as with a cancel
	Wait      time.Duration    // that the provider named
	Readings  limiter.Readings // from the reply's headers, unless Hear had them
	Use       limiter.Use
}

// Shift is a change of a breaker's state that an attempt brought about.
type Shift uint8

// The shifts.
const (
	Steady Shift = iota
	Opened
	Closed
)

// take passes the breaker and every gate, or none of them.
func (c *Call) take(d policy.Decision) bool {
	s, demand, claim := c.approach(d.Target)
	c.permit = permit{target: d.Target, station: s}
	p := &c.permit

	admitted := false
	stored := s.breaker.Update(c.now, func(r *breakerRecord) bool {
		p.pass, admitted = r.State.Admit(c.now, c.Route.Policy.Breaker, d.Urgent)
		return p.pass.Probe()
	})
	admitted = admitted && stored == p.pass.Probe()
	for i := 0; admitted && i < len(s.quotas); i++ {
		var h hold
		if h, admitted = s.quotas[i].take(c.now, claim); admitted {
			p.holds[i] = h
		}
	}
	if admitted && s.lane.take(c.now, claim, &p.receipt) {
		p.apart = s.lane.entry.Value.State.MetersApart()
		p.cacheReads, p.discount = c.cacheReads(s, demand), demand.Load.Tokens-claim.Tokens
		return true
	}

	c.tellBreaker(c.now, func(b *breaker.Breaker) bool { return b.Release(p.pass) })
	for _, h := range p.holds {
		if h.quota != nil {
			h.release(c.now, func(q *limiter.Quota) { q.Return(c.now, claim.Load) })
		}
	}
	return false
}

// Hear passes on what a reply's headers say of the provider's limits, without waiting for the reply's end.
func (c *Call) Hear(now clock.Instant, readings *limiter.Readings) {
	if p := &c.permit; *readings != (limiter.Readings{}) {
		p.station.lane.change(now, func(l *limiter.Lane) { l.Hear(now, &p.receipt, readings) })
		p.apart = p.station.lane.entry.Value.State.MetersApart()
	}
}

// Reserved returns the load that the attempt's permit was taken for.
func (c *Call) Reserved() limiter.Load { return c.permit.receipt.Load }

// ProvenAt returns when the attempt, if it is a probe and has not failed by then, should Prove its target.
func (c *Call) ProvenAt() clock.Instant { return c.permit.pass.ProvenAt }

// Prove records that the target serves again, if the attempt is a probe. Other attempts are judged at their end.
func (c *Call) Prove(now clock.Instant) Shift {
	pass := &c.permit.pass
	pass.ProvenAt = clock.Never
	if !pass.Probe() {
		return Steady
	}
	return c.tellBreaker(now, func(b *breaker.Breaker) bool { return b.Succeed(*pass) })
}

// Commit records that the attempt's answer is good enough to go to the client.
func (c *Call) Commit(now clock.Instant) Shift {
	if p := &c.permit; p.receipt.Test {
		p.receipt.Test = false
		p.station.lane.change(now, func(l *limiter.Lane) { l.Free(&p.receipt) })
	}
	return c.Prove(now)
}

// End settles the attempt's permit, and gives the breaker its one result.
func (c *Call) End(now clock.Instant, o *Outcome) Shift {
	p := &c.permit
	p.settleCaching(now, &o.Use)
	for _, h := range p.holds {
		if h.slot || (h.quota != nil && h.quota.limits.TPM > 0) {
			h.release(now, func(q *limiter.Quota) { q.Settle(now, p.receipt.At, p.receipt.Load.Tokens, o.Use.Input+o.Use.Output) })
		}
	}
	if o.Class == class.RateLimited {
		c.throttledOn = p.station.lane.id
	}
	c.tellLane(now, o)
	return c.tellBreaker(now, func(b *breaker.Breaker) bool {
		switch {
		case o.Class == class.OK && !o.Blameless:
			return b.Succeed(p.pass)
		case o.Class.Outage() && !o.Blameless:
			return b.Fail(p.pass, now, o.Class, c.Route.Policy.Breaker)
		}
		return b.Release(p.pass)
	})
}

func (c *Call) tellLane(now clock.Instant, o *Outcome) {
	p := &c.permit
	if !p.apart && o.Readings == (limiter.Readings{}) && o.Class != class.RateLimited && o.Class != class.QuotaExhausted {
		return
	}
	p.station.lane.change(now, func(l *limiter.Lane) {
		l.Settle(now, &p.receipt, o.Use)
		l.Hear(now, &p.receipt, &o.Readings)
		if o.Class == class.RateLimited {
			l.Throttled(now, &p.receipt, &o.Readings, o.Wait)
		}
		if o.Class == class.QuotaExhausted {
			l.Pause.Park(now)
		}
	})
}

func (c *Call) tellBreaker(now clock.Instant, change func(*breaker.Breaker) bool) Shift {
	var was, is bool
	stored := c.permit.station.breaker.Update(now, func(r *breakerRecord) bool {
		was = r.State.Open
		changed := change(&r.State)
		is = r.State.Open
		return changed
	})
	if !stored || was == is {
		return Steady
	}
	c.worker.tellShift(now, c.permit.station)
	if is {
		return Opened
	}
	return Closed
}
