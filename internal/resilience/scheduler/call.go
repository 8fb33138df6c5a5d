package scheduler

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Workers cannot wake each other, so waiting calls look again at these intervals.
const (
	headPoll  = 25 * time.Millisecond // first in a line: a refund or a cancel may let it go early
	probePoll = 50 * time.Millisecond // behind an open breaker: another call's probe may close it
	slowPoll  = time.Second           // anywhere else: another target may have become ready
)

// maxTries is how many permits a call may lose to other workers before it steps back for a moment.
const maxTries = 3

// Request is a call's request. Only Prepare, Shadow and Wake have side effects, and the policy never causes those.
type Request interface {
	// Eligible reports whether the request may go to the target at all.
	Eligible(target int) bool
	// Repeatable reports whether the request may be sent again although it may have run.
	Repeatable() bool
	// HasResort reports whether an answer that needs no provider is at hand.
	HasResort() bool
	// HasRoom reports whether the gateway can afford to hold the request for the target.
	HasRoom(target int) bool
	// Demand returns what an attempt on the target would ask of it.
	Demand(target int) Demand
	// Conversation returns a number that is the same on every turn of one conversation.
	Conversation() store.Fingerprint
	// Identity returns a number that is the same when a client sends the request again.
	Identity() breaker.Request
	// ReusesCache reports whether the request asks to have earlier turns read from the provider's prompt cache.
	ReusesCache() bool
	// Prepare fits the request to the target that it is about to be sent to. If it cannot, it reports false, and the
	// target is no longer Eligible. If it only needs more time, the target stays so, and the caller asks again.
	Prepare(target int) bool
	// Shadow starts a call of its own with the same request. That makes one attempt on the target, and ends at the
	// first sign of life or after the timeout.
	Shadow(target int, timeout time.Duration)
	// Wake asks for Next to be called soon, but not from within this call.
	Wake()
}

// Demand is what one attempt asks of a target.
type Demand struct {
	Model          string            // whose breaker and learned limits it passes
	ClientKey      store.Fingerprint // zero unless the client's own key is sent
	Load           limiter.Load
	CacheReadsFree bool // the provider does not count input that it reads from its prompt cache
}

// Terms are what a call begins with.
type Terms struct {
	policy.Terms
	Caller   breaker.Caller
	Client   *plan.Client // nil where it has no name, and its Caller stands in
	Priority limiter.Priority
	Streams  bool
	Shadow   bool // Request.Shadow began it
}

// Call is one client request on its way through a route.
type Call struct {
	policy.Call
	Route *Route

	worker  *Worker
	request Request
	since   clock.Instant
	terms   Terms

	waiter      *waiter           // its place in a queue, if it has one
	running     []*Permit         // of the attempts under way, oldest first
	throttledOn store.Fingerprint // the learned limits behind its latest rate_limited reply
	now         clock.Instant
}

// Begin starts a call. It holds nothing until Next is called.
func (w *Worker) Begin(now clock.Instant, route *Route, request Request, terms Terms) *Call {
	if terms.Shadow {
		terms.Client = nil // it must not hold up the client's calls at the client's own limits
	}
	return &Call{
		Call:  policy.Begin(route.Route, now, terms.Terms),
		Route: route, worker: w, request: request, since: now, terms: terms,
	}
}

// Next decides what the call does now. With Send comes a permit, whose End must follow. After Wait the call may hold
// a place in a queue, and Next must follow by the decision's Review, unless Leave does. While attempts are under
// way it never gives up, and Send starts a race.
func (c *Call) Next(now clock.Instant) (policy.Decision, *Permit) {
	c.now = now
	if len(c.running) > 0 {
		return c.race()
	}
	var decision policy.Decision
	for range maxTries {
		var permit *Permit
		decision = c.Call.Next(now, situation{c})
		switch decision.Action {
		case policy.Wait:
			decision.Review = min(decision.Review, c.wait(decision))
			return decision, nil
		case policy.Send:
			if !c.request.Prepare(decision.Target) {
				return c.unprepared(decision.Target)
			}
			if permit = c.take(decision.Target, decision.Urgent); permit == nil {
				continue // another worker was quicker
			}
		case policy.GiveUp:
			decision.Why = c.reason(decision)
			decision.At = c.retryAt(decision)
		}
		c.Leave(now)
		return decision, permit
	}
	return policy.Decision{Action: policy.Wait, Target: decision.Target, At: now, Review: min(c.Deadline(), now.Add(limiter.Soon))}, nil
}

// unprepared decides for a call that Prepare has failed. One that only needs time keeps its place in a queue.
func (c *Call) unprepared(target int) (policy.Decision, *Permit) {
	if !c.request.Eligible(target) {
		return c.Next(c.now)
	}
	return policy.Decision{Action: policy.Wait, Target: policy.NoTarget, At: c.now, Review: c.Deadline()}, nil
}

// retryAt returns when the client of a call that gives up should come back. An adaptive rate is a guess that rises
// quickly, so a long wait at that rate alone must not make the client stop retrying.
func (c *Call) retryAt(d policy.Decision) clock.Instant {
	if d.Why != class.RateLimited || d.Target == policy.NoTarget {
		return d.At
	}
	s, _, claim := c.approach(d.Target)
	learned := s.learned.entry.Read(c.now)
	known := learned.State
	known.Adaptive = limiter.AdaptiveRate{}
	at := max(c.now.Add(breaker.MaxRetryAfter), known.ReadyAt(c.now, learned.Leases, claim))
	for _, gate := range c.gates(s) {
		at = max(at, gate.readyAt(c.now, claim))
	}
	return min(d.At, at)
}

// Leave gives up the call's place in a queue, if it has one.
func (c *Call) Leave(now clock.Instant) {
	if w := c.waiter; w != nil {
		c.waiter = nil
		c.worker.countWaiting(w.claim.Client, -1)
		w.leave(now)
	}
}

// Fail records that the attempt on a target, which has ended, failed before the commit.
func (c *Call) Fail(now clock.Instant, target int, failure policy.Failure) policy.Disposition {
	return c.Call.Fail(now, target, failure, c.worker.rng.Float64())
}

// need returns how badly the call needs a target that is down, once no other is ready.
func (c *Call) need(target int, b *breaker.Breaker) breaker.Need {
	switch {
	case c.AttemptsOn(target) == 0 && !c.terms.ClientRetry && b.Suspects.Exclude(c.request.Identity): // it may be a good request among bad ones
		return breaker.Exempt
	case c.Route.Policy.Retry.WaitOut > 0:
		return breaker.WaitingOut
	}
	return breaker.Urgent
}

// LimitsID identifies the key and model that the call uses on a target.
func (c *Call) LimitsID(target int) store.Fingerprint {
	s, _, _ := c.approach(target)
	return s.learned.id
}

// wait puts the call in the line of the gate that holds it back, and returns when it should look again.
func (c *Call) wait(d policy.Decision) clock.Instant {
	if d.Urgent {
		c.Leave(c.now)
		return min(d.At, c.now.Add(probePoll))
	}
	s, _, claim := c.approach(d.Target)
	blocking := c.blockingQueue(s, claim)
	if d.Backoff || blocking == nil {
		c.Leave(c.now)
		return min(d.At, c.now.Add(slowPoll))
	}
	if blocking == &s.learned.queue {
		claim.Load = s.learned.entry.Read(c.now).State.Metered(claim) // nothing is saved up for the rest
	}
	if w := c.waiter; w == nil || w.queue != blocking || w.target != d.Target || w.claim.Load != claim.Load {
		c.Leave(c.now)
		c.waiter = &waiter{state: s, target: d.Target, claim: claim, wake: c.request.Wake}
		c.worker.countWaiting(claim.Client, 1)
		blocking.join(c.now, c.waiter)
	}
	switch {
	case !c.waiter.isHead():
		return c.now.Add(slowPoll)
	case d.At == c.now.Add(limiter.Soon): // it is no forecast
		return c.now.Add(blocking.stretch(limiter.Soon))
	}
	return min(d.At, c.now.Add(blocking.stretch(headPoll)))
}

// blockingQueue picks where to wait. A call stands in one line only, so that one waiting for a paused model
// does not hold up the provider's other models.
func (c *Call) blockingQueue(s *targetState, claim limiter.Claim) *queue {
	var blocking *queue
	latest := c.now
	consider := func(q *queue, at clock.Instant) {
		if at > c.now && c.waiter != nil && c.waiter.queue == q {
			at = clock.Never // it stays where it is for as long as that gate holds it
		}
		if at > latest {
			blocking, latest = q, at
		}
	}
	consider(&s.learned.queue, s.learned.readyAt(c.now, claim))
	for _, q := range c.gates(s) {
		consider(&q.queue, q.readyAt(c.now, claim))
	}
	return blocking
}

func (c *Call) approach(target int) (*targetState, Demand, limiter.Claim) {
	demand := c.request.Demand(target)
	s := c.worker.stateOf(c.now, &c.Route.Targets[target], demand)
	return s, demand, limiter.Claim{
		Load: c.reservation(s, demand), Client: c.client(), Priority: c.terms.Priority, Since: c.since,
		Queued: c.waiter != nil && c.waiter.target == target, Fits: c.throttledOn == s.learned.id,
	}
}
