package policy

import (
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Situation answers the policy's questions. It is asked as little as possible: a healthy call looks at one target.
type Situation interface {
	// Eligible reports whether the request may go to the target at all.
	Eligible(target int) bool
	// Repeatable reports whether the request may be sent again although it may have run.
	Repeatable() bool
	// HasResort reports whether an answer that needs no provider is at hand.
	HasResort() bool
	// Outlook says how an eligible target stands now.
	Outlook(target int) Outlook
}

// Outlook is how a target stands for one call.
type Outlook struct {
	ReadyAt clock.Instant // when its pauses and limits would let the call through; Never if they will not
	Why     class.Class   // what holds the call back, if anything does
	Appeal  float64       // among ready equals, the highest wins
	Browned bool          // most of its recent attempts failed
	Stalled bool          // the call is a client's retry, and an attempt has just timed out there

	Down    bool          // it is parked or its breaker is open, and no ordinary probe is due
	ProbeAt clock.Instant // if Down: when a call with nothing else ready may probe
	InBlip  bool          // if Down: it may be back soon enough to wait for that
	RetryAt clock.Instant // if Down: when a refused client should come back; Never if waiting will not help
}

// Action is the kind of a decision.
type Action uint8

// The actions.
const (
	Send Action = iota
	Wait
	GiveUp
)

// Decision is what a call does next.
type Decision struct {
	Action Action
	Target int  // to send to or to wait for; on GiveUp the one that Why speaks of, or NoTarget
	Urgent bool // the target is Down, and nothing else is ready

	// At is when the target should be ready. On GiveUp it is when a new call could be served, or zero if unknown.
	At clock.Instant
	// Backoff is set on a Wait that only the passing of time can end.
	Backoff bool
	// Review is, on Wait, the latest time to ask again.
	Review clock.Instant

	// Why is, on GiveUp, the class of the error that the client gets.
	Why class.Class
	// Replay is set on a GiveUp whose error is the failure that Fail last reported as Kept.
	Replay bool
}

// NoTarget is the Target of a GiveUp that no target is behind.
const NoTarget = -1

// Next decides what the call does now. It is asked first, after each failure that is not final, and after each wait.
func (c *Call) Next(now clock.Instant, s Situation) Decision {
	if c.waitingSince != 0 {
		c.waited += max(0, now.Sub(c.waitingSince))
		c.waitingSince = 0
	}
	v := c.view(now, s)
	d := v.decide()
	if d.Action == GiveUp && c.rules.Retry.WaitOut > 0 {
		return v.waitOut(d)
	}
	return d
}

func (v view) decide() Decision {
	c, now, s := v.Call, v.now, v.Situation
	if c.attempts >= c.rules.Retry.MaxAttempts || (c.mayHaveRun && !s.Repeatable()) {
		return c.giveUp(v.lastReason())
	}
	if !c.settle(now, s) {
		return c.stop(class.BadRequest)
	}
	if now >= c.Deadline() {
		return c.stop(class.Timeout)
	}

	here := v.best(c.stage, calm)
	if here.open() && v.affords(c.stage) && v.content(here) {
		return c.choose(now, here)
	}
	if other := v.nextReady(); other.open() {
		return c.choose(now, other)
	}
	if here.at <= now && v.affords(c.stage) { // better than probing a target that is down
		return c.choose(now, here)
	}
	if soonest := v.soonest(urgent); soonest.open() && c.fits(now, soonest.at) {
		return c.choose(now, soonest)
	}
	if soonest := v.soonest(hopeless); soonest.open() {
		return c.giveUp(soonest)
	}
	return c.giveUp(v.best(c.primary, hopeless))
}

// waitOut keeps a call that passing failures would end, for as long as retry.wait_out allows. Its attempts then
// come on top of max_attempts, and are spaced by its backoff and by the breaker.
func (v view) waitOut(giveUp Decision) Decision {
	if v.waitOutUntil == 0 {
		v.waitOutUntil = min(v.Deadline(), v.now.Add(v.rules.Retry.WaitOut))
	}
	if v.primary == unsettled || (v.mayHaveRun && !v.Repeatable()) || v.HasResort() {
		return giveUp
	}
	soonest := nothing
	for target, t := range v.targets {
		if o := v.option(target, patient); o.at < soonest.at && v.reaches(t.stage) {
			soonest = o
		}
	}
	if soonest.at >= v.waitOutUntil {
		return giveUp
	}
	d := v.choose(v.now, soonest)
	d.Review = v.waitOutUntil
	return d
}

// Race picks a target to race the attempts under way, which are overdue. It reports false if none is ready now.
// Once it has sent one, the caller calls Sent as after Next.
func (c *Call) Race(now clock.Instant, s Situation) (target int, ready bool) {
	if c.attempts >= c.rules.Retry.MaxAttempts || now >= c.Deadline() || !s.Repeatable() {
		return NoTarget, false
	}
	v := c.view(now, s)
	for step := range c.stages {
		stage := c.primary + step
		if stage == c.primary || c.rules.FallbackOn.Has(class.Timeout) {
			if o := v.best(stage, calm); o.at <= now && v.affords(stage) {
				return o.target, true
			}
		}
	}
	return NoTarget, false
}

// settle finds the primary stage, and reports whether there is one.
func (c *Call) settle(now clock.Instant, s Situation) bool {
	for i := 0; c.primary == unsettled && i < len(c.targets); i++ {
		if c.targets[i].notBefore != clock.Never && s.Eligible(i) {
			c.primary = c.targets[i].stage
			c.moveTo(now, c.primary)
		}
	}
	return c.primary != unsettled
}

func (c *Call) moveTo(now clock.Instant, stage int) {
	if stage != c.stage {
		c.stage, c.arrivedAt = stage, now
	}
}

func (c *Call) choose(now clock.Instant, o option) Decision {
	t := c.targets[o.target]
	c.moveTo(now, t.stage)
	if o.at <= now {
		return Decision{Action: Send, Target: o.target, Urgent: o.Down, At: now}
	}
	c.waitingSince, c.justFailed = now, false
	review := min(c.Deadline(), now.Add(c.rules.Retry.MaxWait-c.waited))
	if impatientAt := c.arrivedAt.Add(c.rules.Retry.Patience); impatientAt > now {
		review = min(review, impatientAt)
	}
	return Decision{Action: Wait, Target: o.target, Urgent: o.Down, At: o.at, Backoff: t.notBefore >= o.at, Review: review}
}

// stop gives up for a reason that no target is behind.
func (c *Call) stop(why class.Class) Decision {
	return c.giveUp(option{target: NoTarget, Outlook: Outlook{Why: why}})
}

func (c *Call) giveUp(o option) Decision {
	d := Decision{Action: GiveUp, Target: o.target, Why: o.Why}
	if o.open() {
		d.At = o.at
	}
	if c.cause != class.OK {
		d.Target, d.Why, d.Replay = c.causeFrom, c.cause, true
	}
	return d
}
