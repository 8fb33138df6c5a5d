package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	model = "m"
	// tokens is what a call usually reserves. It uses half.
	tokens = 1000
	// standbyEvery is how often Envoy brings a new copy of an unanswered call, which decides afresh.
	standbyEvery = 5 * time.Second
)

// call drives one scheduler.Call as package filter does.
type call struct {
	*scheduler.Call
	history
	world  *world
	client *client
	timer  timer.Timer
	index  int // in its worker's calls

	began     clock.Instant
	decideAt  clock.Instant // Never once it has committed
	running   []*attempt    // oldest first
	retryAt   clock.Instant // the end of the wait that its latest error named
	metStale  bool
	committed bool
}

func newCall(now clock.Instant, from *client) *call {
	k, caller := from.worker, from.caller
	c := &call{world: k.world, client: from, index: len(k.calls), began: now}
	terms := scheduler.Terms{Caller: breaker.Caller(caller.Key), Client: caller.Named, Streams: from.streams, Shadow: from.shadow != nil}
	if terms.Deadline = c.firmDeadline(); caller.Announces {
		terms.Deadline = min(terms.Deadline, now.Add(caller.Timeout-min(caller.Timeout/20, time.Second/4)))
		terms.ClientRetry = from.retries > 0
	}
	if caller.LowPriority {
		terms.Priority = limiter.Low
	}
	c.Call, c.timer.Handler, k.calls = k.Begin(now, k.world.route, c, terms), c, append(k.calls, c)
	return c
}

func (c *call) firmDeadline() clock.Instant {
	if s := c.client.shadow; s != nil {
		return c.began.Add(s.timeout)
	}
	return c.began.Add(c.world.Policy.Timeouts.Total)
}

func (c *call) tokens() float64 { return tokens * cmp.Or(c.client.caller.Size, 1) }

func (c *call) ended() bool { return c.client.call != c }

// OnTimer is the call's one timer. It may fire early.
func (c *call) OnTimer(now clock.Instant) {
	for _, a := range slices.Clone(c.running) {
		if !c.ended() && slices.Contains(c.running, a) {
			a.advance(now)
		}
	}
	if !c.ended() && now >= c.decideAt {
		c.decide(now)
	}
	if c.ended() {
		return
	}
	next := c.decideAt
	for _, a := range c.running {
		next = min(next, a.nextEvent(now))
	}
	c.client.worker.timers.Schedule(&c.timer, next)
}

func (c *call) decide(now clock.Instant) {
	d, permit := c.Next(now)
	c.audit(now, d)
	switch d.Action {
	case policy.Wait:
		if c.decideAt = d.Review; len(c.running) > 0 {
			c.decideAt = min(d.Review, now.Add(standbyEvery))
		}
	case policy.Send:
		c.send(now, permit)
	case policy.GiveUp:
		if d.At != 0 || !d.Replay {
			c.retryAt = d.At
		}
		if !d.Replay && (d.Why == class.Unavailable || d.Why == class.Auth) {
			d.Why = class.ServerError // the gateway's own 503
		}
		c.giveUp(now, d.Why)
	}
}

func (c *call) send(now clock.Instant, permit *scheduler.Permit) {
	p := c.world.providers[permit.Target]
	for _, a := range c.running {
		c.client.Raced = c.client.Raced || now < start.Add(c.world.Duration)
		a.replaced = now >= a.ExpiresAt() && c.AttemptsOn(permit.Target) == 1
	}
	c.client.SentAt = now.Sub(start)
	reply := p.answer(now, c.client, !c.metStale && c.Repeatable())
	c.running = append(c.running, &attempt{Permit: permit, reply: reply, call: c, provider: p, sentAt: now})
	if c.decideAt = now; c.client.shadow != nil { // Envoy brings the standby for a race at once, but none for a shadow
		c.decideAt = clock.Never
	}
}

// commit makes one attempt's reply the call's, and ends its rivals.
func (c *call) commit(now clock.Instant, winner *attempt) {
	for _, a := range slices.Clone(c.running) {
		switch {
		case a == winner:
		case a.Overdue():
			a.settle(now, scheduler.Outcome{Class: class.Timeout})
		default:
			a.settle(now, scheduler.Outcome{Blameless: true})
		}
	}
	c.committed, c.decideAt = true, clock.Never
}

func (c *call) giveUp(now clock.Instant, why class.Class) {
	wait := max(0, c.retryAt.Sub(now))
	c.respond(now, response{class: why, wait: wait, noRetry: wait > time.Minute || (c.MayHaveRun() && !c.Repeatable())})
}

func (c *call) respond(now clock.Instant, r response) {
	c.cancel(now)
	c.client.receive(now, r)
}

// cancel ends the call and all that it has under way.
func (c *call) cancel(now clock.Instant) {
	for len(c.running) > 0 {
		a := c.running[0]
		c.world.count("cancelled attempts")
		a.settle(now, scheduler.Outcome{Class: class.Timeout, Blameless: !a.Hung(now)})
	}
	c.Leave(now)
	c.forget()
}

func (c *call) forget() {
	k := c.client.worker
	k.timers.Stop(&c.timer)
	last := k.calls[len(k.calls)-1]
	k.calls[c.index], last.index = last, c.index
	k.calls = k.calls[:len(k.calls)-1]
}

// The rest implements scheduler.Request.

func (*call) HasRoom(int) bool                  { return true }
func (*call) Prepare(int) bool                  { return true }
func (*call) HasResort() bool                   { return false }
func (*call) ReusesCache() bool                 { return false }
func (c *call) Repeatable() bool                { return !c.client.caller.Creates }
func (c *call) Identity() breaker.Request       { return breaker.Request(c.client.id) }
func (c *call) Conversation() store.Fingerprint { return store.Fingerprint(c.client.id) }

func (c *call) Eligible(target int) bool {
	return c.client.shadow == nil || c.client.shadow.target == target
}

func (c *call) Shadow(target int, timeout time.Duration) {
	from := c.client
	c.world.count("shadows")
	c.world.require(c.Repeatable(), "a call that may act was shadowed")
	caller := *from.caller
	caller.Client = Client{Timeout: Hang}
	copied := &client{worker: from.worker, caller: &caller, id: ^from.id, streams: from.streams, shadow: &shadow{target, timeout}}
	copied.timer.Handler = copied
	c.world.pending++
	from.worker.timers.Schedule(&copied.timer, from.worker.now)
}

func (c *call) Demand(target int) scheduler.Demand {
	d := scheduler.Demand{Model: model, Load: limiter.Load{Calls: 1, Tokens: c.tokens(), Input: c.tokens() / 2}}
	if c.world.providers[target].ClientKeys {
		d.ClientKey = store.Fingerprint(1 + c.client.caller.Key)
	}
	return d
}

func (c *call) Wake() {
	c.world.require(!c.ended() && len(c.running) == 0, "a call that does not wait still has a place in line")
	k := c.client.worker
	c.decideAt = k.now
	k.timers.Schedule(&c.timer, k.now)
}
