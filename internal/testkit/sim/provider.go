package sim

import (
	"cmp"
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// roundTrip is how long a refusal takes.
const roundTrip = 50 * time.Millisecond

// provider is a Provider in play.
type provider struct {
	Provider
	ledger
	index     int
	allowance bucket // its own, for RPM
	resets    int    // dead connections that have been used
}

// reply is what a provider does with one attempt.
type reply struct {
	Fault
	// When each part comes, or Never. An error comes at endAt, and a whole answer has all four at once.
	headersAt, lifeAt, tokenAt, endAt clock.Instant
	readings                          limiter.Readings
}

// answer decides what becomes of an attempt that is sent now, perhaps on one of the gateway's pooled connections.
func (p *provider) answer(now clock.Instant, c *client, pooled bool) reply {
	if pooled && p.hasDeadConnection(now) {
		p.resets++
		return refusal(now, Fault{Class: class.Connection, Stale: 1})
	}
	c.Attempts[p.index]++
	luck := c.luck(p.index, c.Attempts[p.index])
	took := time.Duration(float64(p.Fastest) * math.Pow(float64(p.Slowest)/float64(p.Fastest), luck.Float64()))
	fault := p.fault(now, c, luck.Float64())
	readings, allowed := p.meter(now)
	var r reply
	switch {
	case !allowed:
		r = refusal(now, Fault{Class: class.RateLimited, Wait: max(time.Second, time.Minute/time.Duration(p.RPM))})
	case fault.Class != class.OK && !fault.Midway:
		r = refusal(now, fault)
	default:
		r = p.generate(now, cmp.Or(fault.Delay, took), c.streams)
		if r.Fault = fault; fault.Midway && !c.streams {
			r = refusal(r.endAt, fault)
		}
	}
	r.readings = readings
	return r
}

func refusal(now clock.Instant, f Fault) reply {
	return reply{Fault: f, headersAt: clock.Never, lifeAt: clock.Never, tokenAt: clock.Never, endAt: now.Add(f.Delay + roundTrip)}
}

func (p *provider) generate(now clock.Instant, took time.Duration, streams bool) reply {
	end := now.Add(took)
	r := reply{headersAt: end, lifeAt: end, tokenAt: end, endAt: end}
	if !streams || p.Opening == Silence {
		return r
	}
	r.headersAt = now.Add(roundTrip)
	switch {
	case took == Hang:
	case p.Opening == Tokens:
		r.tokenAt = r.headersAt.Add(took / 10)
		r.lifeAt = r.tokenAt
	case p.Opening == Thinking:
		r.lifeAt = r.headersAt
	}
	r.endAt = max(r.endAt, r.tokenAt)
	return r
}

func (p *provider) fault(now clock.Instant, c *client, luck float64) Fault {
	if c.caller.Fault != nil && p.index == 0 {
		return *c.caller.Fault
	}
	for _, f := range p.Faults {
		if f.Stale == 0 && f.holds(now) && luck < cmp.Or(f.Share, 1) {
			return f
		}
	}
	return Fault{}
}

func (f *Fault) holds(now clock.Instant) bool {
	return now >= start.Add(f.From) && (f.Until == 0 || now < start.Add(f.Until))
}

func (p *provider) hasDeadConnection(now clock.Instant) bool {
	dead := 0
	for _, f := range p.Faults {
		if f.holds(now) {
			dead += f.Stale
		}
	}
	return p.resets < dead
}

// meter charges a request to the provider's own limit.
func (p *provider) meter(now clock.Instant) (readings limiter.Readings, allowed bool) {
	if p.RPM == 0 {
		return readings, true
	}
	limit := float64(p.RPM)
	if allowed = p.allowance.spend(now, limit, 0)+1 <= limit; allowed {
		p.allowance.spent++
	}
	spent := p.allowance.spent
	readings[limiter.Requests] = limiter.Reading{Limit: limit, Remaining: math.Floor(limit - spent), Reset: clock.Seconds(60 * spent / limit)}
	return readings, allowed
}

// bucket counts what has been spent and not yet earned back.
type bucket struct {
	spent float64
	at    clock.Instant
}

func (b *bucket) spend(now clock.Instant, perMinute, cost float64) (spent float64) {
	b.spent, b.at = max(0, b.spent-perMinute*max(0, now.Sub(b.at).Minutes()))+cost, max(b.at, now)
	return b.spent
}
