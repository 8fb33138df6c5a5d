package sim

import (
	"cmp"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/filter/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

type phase uint8

const (
	waiting phase = iota
	sent
	committed
	ended
)

// call drives one scheduler.Call as the filter does. Its times are its worker's.
type call struct {
	*scheduler.Call
	*scheduler.Permit
	request
	history
	world  *world
	worker *worker
	route  *route
	index  int // in its worker's calls
	timer  timer.Timer
	phase  phase

	since, deadline, hangUpAt clock.Instant

	// The attempt under way.
	target  int
	reply   reply
	sentAt  clock.Instant
	replyAt clock.Instant // of its first token or its error; after the commit, of its end
	tokenBy clock.Instant
	era     int
	mayTest bool
}

func (w *world) begin(k *worker, via *route, r request) {
	c := &call{
		request: r, history: newHistory(via, &r, k.now), world: w, worker: k, route: via, index: len(k.calls),
		since: k.now, deadline: k.now.Add(cmp.Or(r.timeout, via.Policy.Timeouts.Total)), hangUpAt: clock.Never,
	}
	if r.hangUpAfter > 0 {
		c.hangUpAt = k.now.Add(r.hangUpAfter)
	}
	c.timer.Ringer = c
	c.Call = k.Begin(k.now, via.Route, c, scheduler.Terms{Terms: policy.Terms{Deadline: c.deadline}, Priority: r.priority})
	k.calls = append(k.calls, c)
	w.open++
	w.tally[Calls]++
	c.decide(k.now)
}

// Ring is the call's one timer. It may ring early.
func (c *call) Ring(now clock.Instant) {
	switch {
	case now >= c.hangUpAt:
		c.hangUp(now)
	case c.phase == waiting:
		c.decide(now)
	case c.phase == sent:
		c.await(now)
	case now >= c.replyAt:
		c.settle(now, c.reply.class, false)
		c.end(Served)
	default:
		c.ringBy(c.replyAt)
	}
}

// HasRoom implements scheduler.Request.
func (*call) HasRoom(int) bool { return true }

// hurry has the call's next event come now.
func (c *call) hurry() {
	if c.reply.after < time.Second {
		c.replyAt = c.worker.now
	}
	c.worker.timers.Stop(&c.timer)
	c.Ring(c.worker.now)
}

func (c *call) ringBy(at clock.Instant) { c.worker.timers.RingBy(&c.timer, min(at, c.hangUpAt)) }

func (c *call) decide(now clock.Instant) {
	c.look(now)
	var d policy.Decision
	d, c.Permit = c.Next(now)
	c.audit(now, d)
	switch d.Action {
	case policy.Wait:
		c.ringBy(d.Review)
	case policy.GiveUp:
		c.end(GaveUp)
	case policy.Send:
		s := c.route.sites[d.Target]
		c.phase, c.target, c.reply, c.sentAt = sent, d.Target, c.world.answer(s, c.key(s)), now
		c.replyAt, c.tokenBy, c.mayTest = now.Add(c.reply.after), clock.Never, c.key(s).mayBeLong(c.world.now.Add(-blur))
		if c.streams {
			c.tokenBy = now.Add(c.route.Policy.Timeouts.FirstToken)
		}
		c.await(now)
	}
}

// await follows an attempt up to its commit.
func (c *call) await(now clock.Instant) {
	if now >= c.ProvenAt() {
		c.proved(c.Prove(now))
	}
	timeoutAt := c.sentAt.Add(c.route.Policy.Timeouts.Attempt)
	switch {
	case now >= c.replyAt && (c.reply.class == class.OK || c.reply.breaks):
		c.commit(now)
	case now >= c.replyAt:
		c.fail(now, policy.Failure{Class: c.reply.class, Wait: c.reply.wait, HasWait: c.reply.wait > 0}, false)
	case now >= min(timeoutAt, c.deadline):
		c.fail(now, policy.Failure{Class: class.Timeout}, now < timeoutAt)
	default:
		if now >= c.tokenBy {
			c.tokenBy = now.Add(c.route.Policy.Timeouts.FirstToken)
		}
		c.ringBy(min(c.replyAt, timeoutAt, c.deadline, c.tokenBy, c.ProvenAt()))
	}
}

func (c *call) commit(now clock.Instant) {
	s := c.route.sites[c.target]
	if tell := func() { c.proved(c.Alive(now)) }; c.mayTest {
		c.key(s).free(c.sentAt, tell)
	} else {
		tell()
	}
	c.ObserveHeaders(now, &c.reply.readings)
	c.phase, c.reply.readings, c.replyAt = committed, limiter.Readings{}, now.Add(between(c.world.dice, 0, s.latency))
	if c.route.Targets[c.target].Stage > 0 {
		c.world.tally[FellBack]++
	}
	c.ringBy(c.replyAt)
}

// proved books a sign of health, which counts at once only if the attempt is a probe.
func (c *call) proved(shift scheduler.Shift) {
	b := &c.route.sites[c.target].circuit
	if shift != scheduler.Steady || (b.open && c.era == b.era) {
		b.record(c.world, c, class.OK, false, shift)
	}
}

func (c *call) fail(now clock.Instant, f policy.Failure, blameless bool) {
	f.MayHaveRun = outage(f.Class) && !c.reply.unsent
	c.settle(now, f.Class, blameless)
	disposition := c.Fail(now, c.target, f)
	c.auditFate(now, f, disposition)
	if c.phase = waiting; disposition == policy.Final {
		c.end(GaveUp)
	} else {
		c.ringBy(now) // Envoy brings the next attempt in a callback of its own
	}
}

// settle ends the attempt.
func (c *call) settle(now clock.Instant, result class.Class, blameless bool) {
	w, s := c.world, c.route.sites[c.target]
	o := scheduler.Outcome{Class: result, Blameless: blameless}
	if now >= c.replyAt {
		o.Wait, o.Readings = c.reply.wait, c.reply.readings
	}
	if c.phase == committed {
		o.Use = limiter.Usage{Input: c.tokens / 2, Output: c.tokens * 0.7 * w.dice.Float64(), Reported: true}
	}
	extra := o.Use.Input + o.Use.Output - c.tokens
	for _, g := range s.gates {
		g.inFlight--
		g.tokens.spend(w, min(0, extra))
	}
	tell := func() { s.circuit.record(w, c, result, blameless, c.End(now, &o)) }
	if result == class.RateLimited || result == class.QuotaExhausted {
		c.key(s).refuse(w, &c.reply, tell)
	} else {
		tell()
	}
	w.overrun += max(0, extra)
	for _, g := range s.gates {
		g.tokens.spend(w, max(0, extra))
	}
}

func (c *call) hangUp(now clock.Instant) {
	if c.phase != waiting {
		c.settle(now, class.OK, true)
	}
	c.Leave(now)
	c.end(Cancelled)
}

// vanish ends a call whose worker has died. The product is told nothing.
func (c *call) vanish() {
	if c.phase != waiting {
		for _, g := range c.route.sites[c.target].gates {
			g.inFlight--
		}
	}
	c.end(Cancelled)
}

func (c *call) end(how Event) {
	w, k := c.world, c.worker
	w.require(c.phase != ended, Ends, "a call ended twice")
	c.phase = ended
	c.waitAt(nil)
	k.timers.Stop(&c.timer)
	last := k.calls[len(k.calls)-1]
	k.calls[c.index], last.index = last, c.index
	k.calls = k.calls[:len(k.calls)-1]
	w.open--
	w.tally[how]++
}
