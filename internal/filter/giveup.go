package filter

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// longestSleep is the longest wait that an SDK is left to sleep through. Some would sleep for a day.
const longestSleep = time.Minute

// giveUp ends a call that no target will serve, with a last resort or else with an error.
func (a *Attempt) giveUp(d policy.Decision) Flow {
	c := a.call
	if c.route.Policy.FallbackOn.Has(d.Why) {
		if r := c.resort(); r != nil {
			c.say(r.next, "", nil)
			c.stamp(&r.headers, string(r.next))
			c.finish(r.result)
			return a.answer(r.answer)
		}
	}
	f, target := c.failure, ""
	if d.Target != policy.NoTarget {
		target = c.name(d.Target)
	}
	if !d.Replay {
		f = &failure{answer: c.unserved(d, target), class: d.Why}
		if d.Target != policy.NoTarget && !c.HasRoom(d.Target) {
			f.retryAt = c.worker.now.Add(time.Second)
		}
	}
	if c.dispatch.MayHaveRun() {
		c.inspect() // lastWord needs to know whether it acts
	}
	return a.end(c.lastWord(f, target, d.At), metrics.Failed)
}

// turnAway ends a call that would have to wait in a worker that is full of waiting calls.
func (a *Attempt) turnAway(d policy.Decision) Flow {
	c := a.call
	full := c.problem(llm.Problem{
		Class: class.RateLimited, Status: 429, Message: strconv.Itoa(MaxWaiting) + " calls are waiting already; try again later",
	})
	return a.end(c.lastWord(&failure{answer: full, class: class.RateLimited}, "", d.At), metrics.Failed)
}

func (a *Attempt) end(reply answer, result metrics.Result) Flow {
	a.call.say(journal.GiveUp, "", nil)
	a.call.finish(result)
	return a.answer(reply)
}

// lastWord returns a failure as the client gets it. RetryAt, unless zero, is when a new call could be served.
func (c *call) lastWord(f *failure, target string, retryAt clock.Instant) answer {
	reply := answer{f.status, slices.Clone(f.headers), f.body}
	c.stamp(&reply.headers, target)
	if retryAt == 0 {
		retryAt = f.retryAt
	}
	wait := max(0, retryAt.Sub(c.worker.now))
	if retryAt != 0 {
		reply.headers.Delete("x-ms-retry-after-ms")
		reply.headers.Set("retry-after", strconv.FormatInt(int64((wait+time.Second-1)/time.Second), 10))
		reply.headers.Set("retry-after-ms", strconv.FormatInt(int64((wait+time.Millisecond-1)/time.Millisecond), 10))
	}
	mayHaveActed := c.dispatch.MayHaveRun() && (c.traits.HasSideEffects || c.endpoint.Kind == llm.Create)
	if mayHaveActed || f.class == class.QuotaExhausted || f.class == class.TooLargeForLimit || wait > longestSleep {
		reply.headers.Set("x-should-retry", "false")
	}
	return reply
}

// unserved writes the error of a call that has no failure of its own to show.
func (c *call) unserved(d policy.Decision, target string) answer {
	p := llm.Problem{Class: d.Why}
	switch {
	case d.Why == class.QuotaExhausted:
		return c.parkingError(d.Target)
	case d.Why == class.TooLargeForLimit:
		tokens := int(c.Demand(d.Target).Load.Tokens)
		p.Message = "the request needs about " + strconv.Itoa(tokens) + " tokens, more than the tpm of " + target + " allows in a minute"
	case d.Why == class.RateLimited:
		p.Status, p.Message = 429, target+" is at its rate limit for longer than this call may wait"
	case d.Why == class.Unavailable, d.Why == class.Auth:
		p.Class, p.Message = class.Unavailable, target+" refuses the gateway or its key; see the gateway's log"
	case d.Target != policy.NoTarget && !c.HasRoom(d.Target):
		p.Class, p.Status, p.Message = class.ServerError, 503, "the calls that wait for "+target+" hold as much of max_buffered as one target may; try again"
	case d.Target != policy.NoTarget:
		p.Class, p.Status, p.Message = class.ServerError, 503, "the breaker of "+target+" is open after repeated failures ("+d.Why.String()+")"
	case d.Why == class.Timeout:
		p.Status, p.Message = 504, "the call's deadline passed before a provider was free"
	case d.Why == class.BadRequest && c.reason != "":
		p.Status, p.Message = 400, "no target of route "+c.route.Name+" can take this request: "+c.reason
	case d.Why == class.BadRequest:
		p.Status, p.Message = 400, "no target of route "+c.route.Name+" serves this endpoint of the "+string(c.endpoint.API)+" API"
	default:
		p.Status, p.Message = 502, "an attempt failed, and the call cannot safely be sent again"
	}
	return c.problem(p)
}

// parking is the error that parked a target, for the calls that it turns away.
type parking struct {
	Problem llm.Problem
	API     plan.API // of Status and Body
	Status  int
	Body    []byte
}

func (c *call) parkingEntry(target int) *store.Entry[*store.Blob] {
	const slots = 256
	return store.Open(c.worker.host, store.Slot("parking", slots, c.dispatch.LimitsID(target)), &store.Blob{})
}

func (c *call) keepParkingError(target int, v llm.Classification, reply answer) {
	record, _ := json.Marshal(parking{v.Problem(), c.endpoint.API, reply.status, reply.body}) // plain fields always marshal
	c.parkingEntry(target).Update(c.worker.now, func(b *store.Blob) bool {
		b.Expires, b.Bytes = c.worker.now.Add(time.Hour), record
		return true
	})
}

func (c *call) parkingError(target int) answer {
	var p parking
	if json.Unmarshal(c.parkingEntry(target).Read(c.worker.now).Bytes, &p) != nil {
		return c.problem(llm.Problem{Class: class.QuotaExhausted, Message: c.name(target) + " has used up its quota"})
	}
	reply := c.written(p.Problem)
	if p.API == c.endpoint.API {
		reply.status, reply.body = p.Status, p.Body
	}
	return reply
}
