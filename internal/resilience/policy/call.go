// Package policy decides what a call does next: send to this target, wait until then, or give up.
//
// It is pure. Events and the time go in and a decision comes out. It knows nothing of Envoy, of shared data or
// of any provider's JSON, so it runs as well in virtual time.
package policy

import (
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Call is the history of one client request. Targets are numbered through all stages of the route, from 0.
type Call struct {
	rules   *plan.Policy
	targets []target
	stages  int
	terms   Terms

	attempts  int           // that count against max_attempts
	free      int           // those that do not: they only found out who can read the request's history
	primary   int           // the first stage that can take the request, or unsettled
	judge     int           // the one target of that stage whose refusal may end the call: the first tried, or NoTarget
	stage     int           // where the call is
	arrivedAt clock.Instant // when it came there

	waited       time.Duration
	waitingSince clock.Instant // zero while it does not wait

	kept       keptFailure
	justFailed bool // it has neither waited nor sent since the latest failure
	mayHaveRun bool

	waitOutUntil clock.Instant // zero until the call begins to wait out an outage
}

// Terms are what a call begins with.
type Terms struct {
	Deadline    clock.Instant // for its commit
	Spent       int           // attempts that it may have made before its history was lost, as when a new module takes over
	ClientRetry bool          // it is a client's own retry of an earlier call
}

const unsettled = -1

// keptFailure is the failure that the client gets if nothing better comes.
type keptFailure struct {
	class   class.Class // OK before any
	target  int
	byRacer bool // the target is an equal that refused the request while it raced the judge
}

type target struct {
	stage     int
	attempts  int
	running   bool          // an attempt is under way
	noRetries bool          // it has failed a call that is itself a client's retry, which gets one attempt on each target
	notBefore clock.Instant // the end of its backoff or named wait; Never once it has refused this call

	availability Availability // cached for the length of one decision
	asked        bool         // the cache is filled
}

// Failure is how an attempt failed before the commit.
type Failure struct {
	Class      class.Class
	Wait       time.Duration // that the provider named
	HasWait    bool
	MayHaveRun bool // the provider may have acted on the request
	UnknownID  bool // the provider does not know an id that the request refers to
	Repairable bool // the target takes the request once another issuer's reasoning is left out
	NoRetry    bool // the provider forbids another attempt
	Stale      bool // a pooled connection was reset, and a new one may work at once
	GatewayKey bool // the attempt carried the gateway's key, and not the client's
}

// refusesGateway reports whether the provider refused the gateway, and so has not looked at the request.
func (f Failure) refusesGateway() bool {
	return f.Class == class.QuotaExhausted || f.Class == class.Unavailable || (f.Class == class.Auth && f.GatewayKey)
}

// Disposition is what becomes of a failed attempt's answer.
type Disposition uint8

// The dispositions.
const (
	Final      Disposition = iota // it goes to the client now, as it is
	Kept                          // the call goes on, and this is its error if nothing better comes
	PassedOver                    // a fallback's own refusal: the call goes on, and the client never sees it
)

// Begin starts a call on a route.
func Begin(route *plan.Route, now clock.Instant, terms Terms) Call {
	c := Call{
		rules: &route.Policy, stages: len(route.Stages), attempts: terms.Spent, mayHaveRun: terms.Spent > 0,
		terms: terms, primary: unsettled, judge: NoTarget, arrivedAt: now,
	}
	c.targets = make([]target, 0, c.stages)
	for stage, equals := range route.Stages {
		for range equals {
			c.targets = append(c.targets, target{stage: stage})
		}
	}
	c.targets[0].attempts = terms.Spent // they most likely went here, so the fallbacks still count as untried
	return c
}

// Attempts returns how many attempts the call has made.
func (c *Call) Attempts() int { return c.attempts + c.free }

// AttemptsOn returns how many attempts on one target count against max_attempts.
func (c *Call) AttemptsOn(target int) int { return c.targets[target].attempts }

// Deadline returns when the call must have committed.
func (c *Call) Deadline() clock.Instant { return c.terms.Deadline }

// MayHaveRun reports whether a provider may have acted on a failed attempt.
func (c *Call) MayHaveRun() bool { return c.mayHaveRun }

// Sent records that an attempt went to the target.
func (c *Call) Sent(target int) {
	c.attempts++
	c.justFailed = false
	c.targets[target].attempts++
	c.targets[target].running = true
	if c.judge == NoTarget && c.targets[target].stage == c.primary {
		c.judge = target
	}
}

// Fail records the failure of the attempt on a target. Jitter is a random number from 0 up to 1.
func (c *Call) Fail(now clock.Instant, target int, f Failure, jitter float64) Disposition {
	t := &c.targets[target]
	c.justFailed, t.running, t.noRetries = true, false, c.terms.ClientRetry && !f.Stale && !f.Repairable
	c.mayHaveRun = c.mayHaveRun || f.MayHaveRun
	if t.notBefore == clock.Never { // an equal's refusal closed the stage while this attempt ran, and that stands
		return PassedOver
	}
	t.notBefore = clock.Never

	seeking := f.UnknownID && t.stage == c.primary && len(c.targets) > 1  // another account may know the id
	if seeking || f.Repairable || (f.UnknownID && !f.Class.Transient()) { // free, as each target does so only once
		c.attempts, c.free, t.attempts = c.attempts-1, c.free+1, t.attempts-1
	}
	byRacer := false
	switch { // a case that does not return keeps the failure as the call's error
	case f.Repairable:
		t.notBefore, c.justFailed = now, false             // the repaired request may go at once
		if target != c.judge || c.kept.class != class.OK { // a fallback's error is hidden, and an earlier one says more
			return PassedOver
		}
	case seeking:
		if c.judge = c.runningEqual(); c.judge == NoTarget {
			c.primary = unsettled
		}
	case f.Class.Transient():
		if !f.NoRetry {
			t.notBefore = now.Add(c.delay(now, t.attempts, f, jitter))
		}
	case target != c.judge:
		if t.stage != c.primary || f.refusesGateway() || c.judge == NoTarget || !c.targets[c.judge].running {
			return PassedOver
		}
		byRacer = true // it stands in case the judge never looks at the request
	case f.Class == class.TooLargeForLimit, f.Class == class.NotFound && c.rules.FallbackOn.Has(f.Class):
		// Only this target is ruled out: an equal may have a higher limit, or the model.
	case f.refusesGateway(): // it has not looked at the request, so the verdict of an equal counts
		if c.judge = c.runningEqual(); c.kept.byRacer {
			return PassedOver
		}
	case f.Class != class.Auth && c.rules.FallbackOn.Has(f.Class):
		c.closeStage(t.stage) // the request is at fault, and equals would say the same
	default:
		return Final
	}
	c.kept = keptFailure{f.Class, target, byRacer}
	return Kept
}

// delay returns the wait before a target's nth retry.
func (c *Call) delay(now clock.Instant, n int, f Failure, jitter float64) time.Duration {
	if f.Stale {
		return 0
	}
	if f.HasWait {
		// Jitter spreads the callers that were told the same time, but must not be why a wait does not fit.
		// It adds up to a twelfth of the wait and 100 ms, and leaves half of the remaining time for the answer.
		room := min(c.rules.Retry.MaxWait-c.waited-f.Wait, (c.Deadline().Sub(now)-f.Wait)/2)
		spread := min(f.Wait/12+100*time.Millisecond, max(0, room))
		return f.Wait + time.Duration(jitter*float64(spread))
	}
	ceiling := min(float64(c.rules.Retry.Max), float64(c.rules.Retry.Base)*float64(uint64(1)<<min(n-1, 62)))
	if c.waitOutUntil != 0 { // max_attempts no longer bounds the attempts, so time must
		return max(time.Second, time.Duration(ceiling*(1+jitter)/2))
	}
	return time.Duration(jitter * ceiling)
}

// runningEqual returns a target of the primary stage that has an attempt under way, or NoTarget.
func (c *Call) runningEqual() int {
	return slices.IndexFunc(c.targets, func(t target) bool { return t.running && t.stage == c.primary })
}

func (c *Call) closeStage(stage int) {
	for i := range c.targets {
		if c.targets[i].stage == stage {
			c.targets[i].notBefore = clock.Never
		}
	}
}

func (c *Call) tried(stage int) bool {
	for _, t := range c.targets {
		if t.stage == stage && t.attempts > 0 {
			return true
		}
	}
	return false
}

// fits reports whether the call can afford to wait until then.
func (c *Call) fits(now, until clock.Instant) bool {
	return until <= now || (until < c.Deadline() && until.Sub(now) <= c.rules.Retry.MaxWait-c.waited)
}
