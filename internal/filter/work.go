package filter

import (
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// This file spreads the work on a large request over several callbacks. Routing, inspecting and preparing it are each a
// task, whose result stays in the call. While one is pending the spare stands by, and then it decides afresh.

var notRead = llm.Problem{Class: class.Timeout, Status: 504, Message: "the call's deadline passed before the gateway had read its large request"}

// needsTask reports whether work on the attached body must be given to startTask.
func (c *call) needsTask() bool { return c.request.Body.Large() && !task.Running() }

// startTask reports whether the work is already done.
func (c *call) startTask(work func()) (done bool) {
	c.job.Wake = func(at clock.Instant) { c.gateway.Schedule(&c.spare.timer, at) }
	return c.gateway.Lane.Start(&c.job, work)
}

// catchUp routes a call that has no route yet, or goes on with its work. It reports whether the call can be decided.
func (c *call) catchUp(passes int) bool {
	switch {
	case c.job.Pending() && c.gateway.Now >= c.workDeadline():
		if c.gateway.Lane.Leave(&c.job); c.schedule == nil {
			c.refusal = &notRead
		}
	case c.job.Pending():
		return c.gateway.Lane.Resume(&c.job)
	case c.schedule != nil:
	case c.needsTask():
		return c.startTask(func() { c.refusal = c.route(passes) })
	default:
		c.refusal = c.route(passes)
	}
	return !c.job.Pending()
}

// workDeadline is the call's deadline. Until its route is known, that is the latest that any route would give it.
func (c *call) workDeadline() clock.Instant {
	if c.schedule == nil {
		return min(c.deadlineWithin(c.gateway.table.LongestTotal), c.sdkDeadline())
	}
	return c.schedule.Deadline()
}

// awaitWork keeps the spare until the next slice of its call's work.
func (a *Attempt) awaitWork() Flow {
	if a.phase != waiting {
		a.setPhase(standby)
	}
	a.gateway.Schedule(&a.timer, a.call.workDeadline())
	return Hold
}

// askScheduler returns the call's next decision, which is to stand by if work is then pending.
//
// The scheduler cannot be suspended, so it does not get to inspect a large body. It is told that the request may neither
// move nor be repeated, and if it has asked, it decides again after the inspection. A call that has failed is inspected
// first, since the policy acts on a failure only once.
func (c *call) askScheduler() (policy.Decision, *scheduler.Permit) {
	r := &c.request
	if r.Inspected() || !c.needsTask() || c.gateway.Now >= c.schedule.Deadline() {
		return c.scheduleNext()
	}
	if hasFailed := c.schedule.Attempts() > len(c.running); !hasFailed {
		history := c.schedule.Call
		r.Guess(true)
		d, permit := c.scheduleNext()
		if guessed := r.Guess(false); !guessed || permit != nil || c.job.Pending() {
			return d, permit
		}
		c.schedule.Call = history // a decision on a guess must start no clock, such as that of retry.wait_out
	}
	if c.startTask(r.Inspect) {
		return c.scheduleNext()
	}
	return policy.Decision{Action: policy.Wait, Target: policy.NoTarget}, nil
}

// endCallback lets go of the body, unless suspended work needs it, and takes room for its translations or drops them.
func (c *call) endCallback() {
	lane := &c.gateway.Lane
	if !c.job.Pending() {
		lane.Leave(&c.job)
	}
	if !lane.Holds(&c.job) {
		c.request.Body.Detach()
		c.prepared = nil
		if size := c.request.Translations.Size(); size > 0 && (c.decided || !c.translations.Grow(size, &c.reservation)) {
			c.request.ForgetTranslations()
			c.translations.Release()
		}
	}
}

// stopWork cancels the work of a call that has no spare to send it on, or needs none.
func (c *call) stopWork() {
	c.gateway.Lane.Leave(&c.job)
	c.endCallback()
}
