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
	// Availability says how an eligible target stands now.
	Availability(target int) Availability
}

// Availability is how a target stands for one call.
type Availability struct {
	ReadyAt       clock.Instant // when its pauses and limits would let the call through; Never if they will not
	Why           class.Class   // what holds the call back, if anything does
	Score         float64       // among ready equals, the highest wins
	MostlyFailing bool          // most of its recent attempts failed
	Stalled       bool          // the call is a client's retry, and an attempt has just timed out there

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
func (c *Call) Next(now clock.Instant, state Situation) Decision {
	if c.waitingSince != 0 {
		c.waited += max(0, now.Sub(c.waitingSince))
		c.waitingSince = 0
	}
	s := c.selector(now, state)
	d := s.decide()
	if d.Action == GiveUp && c.rules.Retry.WaitOut > 0 {
		return s.waitOut(d)
	}
	return d
}

func (s selector) decide() Decision {
	c, now := s.Call, s.now
	if c.attempts >= c.rules.Retry.MaxAttempts || (c.mayHaveRun && !s.Repeatable()) {
		return c.giveUp(s.lastReason())
	}
	if !c.findPrimary(now, s.Situation) {
		return c.stop(class.BadRequest)
	}
	if now >= c.Deadline() {
		return c.stop(class.Timeout)
	}

	here := s.best(c.stage, forTraffic)
	if here.open() && s.affords(c.stage) && s.staysWith(here) {
		return c.choose(now, here)
	}
	if other := s.nextReady(); other.open() {
		return c.choose(now, other)
	}
	if here.at <= now && s.affords(c.stage) { // better than probing a target that is down
		return c.choose(now, here)
	}
	if soonest := s.soonest(forProbe); soonest.open() && c.fits(now, soonest.at) {
		return c.choose(now, soonest)
	}
	if soonest := s.soonest(forRetryAfter); soonest.open() {
		return c.giveUp(soonest)
	}
	return c.giveUp(s.best(c.primary, forRetryAfter))
}

// waitOut keeps a call that passing failures would end, for as long as retry.wait_out allows. Its attempts then
// come on top of max_attempts, and are spaced by its backoff and by the breaker.
func (s selector) waitOut(giveUp Decision) Decision {
	if s.waitOutUntil == 0 {
		s.waitOutUntil = min(s.Deadline(), s.now.Add(s.rules.Retry.WaitOut))
	}
	if s.primary == unsettled || (s.mayHaveRun && !s.Repeatable()) || s.HasResort() {
		return giveUp
	}
	soonest := nothing
	for target, t := range s.targets {
		if o := s.option(target, forWaitOut); o.at < soonest.at && s.mayServeBy(o, s.waitOutUntil) && s.reaches(t.stage) {
			soonest = o
		}
	}
	if !soonest.open() {
		return giveUp
	}
	d := s.choose(s.now, soonest)
	d.Review = s.waitOutUntil
	return d
}

// mayServeBy reports whether the call may get to send before then. In a blip it need not wait for its own turn to
// probe: another call's probe may close the breaker at any moment.
func (s selector) mayServeBy(o option, then clock.Instant) bool {
	return o.at < then || (o.InBlip && max(s.now, s.targets[o.target].notBefore, o.ReadyAt) < then)
}

// Race picks a target to race the attempts under way, which are overdue. It reports false if none is ready now.
// Once it has sent one, the caller calls Sent as after Next.
func (c *Call) Race(now clock.Instant, state Situation) (target int, ready bool) {
	if c.attempts >= c.rules.Retry.MaxAttempts || now >= c.Deadline() || !state.Repeatable() {
		return NoTarget, false
	}
	s := c.selector(now, state)
	for step := range c.stages {
		stage := c.primary + step
		if stage == c.primary || c.rules.FallbackOn.Has(class.Timeout) {
			if o := s.best(stage, forTraffic); o.at <= now && s.affords(stage) {
				return o.target, true
			}
		}
	}
	return NoTarget, false
}

// findPrimary finds the primary stage, and reports whether there is one.
func (c *Call) findPrimary(now clock.Instant, state Situation) bool {
	for i := 0; c.primary == unsettled && i < len(c.targets); i++ {
		if c.targets[i].notBefore != clock.Never && state.Eligible(i) {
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
	return c.giveUp(option{target: NoTarget, Availability: Availability{Why: why}})
}

func (c *Call) giveUp(o option) Decision {
	d := Decision{Action: GiveUp, Target: o.target, Why: o.Why}
	if o.open() {
		d.At = o.at
	}
	if c.kept.class != class.OK {
		d.Target, d.Why, d.Replay = c.kept.target, c.kept.class, true
	}
	return d
}
