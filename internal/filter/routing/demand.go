package routing

import (
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Demand implements scheduler.Request.
func (c *Candidates) Demand(target int) scheduler.Demand {
	r, counting := c.request, c.Targets[target].Server.Counting
	d := scheduler.Demand{Model: c.Model(target), Load: limiter.Load{Calls: 1}}
	switch r.Endpoint.Kind {
	case llm.Generate:
		d.Load, d.CacheReadsFree = r.Summary.Load(counting, c.outputCeiling(target)), counting.CacheReadsFree
	case llm.Embed:
		d.Load = r.Summary.Load(counting, 0)
	case llm.CountTokens, llm.Create:
		d.Model = "" // providers limit these apart from the model's answers
	case llm.Compute, llm.Read:
	}
	if c.sendsClientKey(target) {
		d.ClientKey = store.FingerprintOf(r.credentials.Account)
		for _, key := range r.credentials.Keys {
			if !r.caller.Owns(key) {
				d.ClientKey = d.ClientKey.With(key)
			}
		}
	}
	return d
}

// outputCeiling returns the most output that a target is asked for, or zero if only the request says.
func (c *Candidates) outputCeiling(target int) int {
	way, _ := c.way(target)
	if way.Translated == nil {
		return c.Targets[target].MaxTokens
	}
	return translate.OutputCap(translationTarget(c, target, way.Translated), c.request.Summary.StatedCap())
}

// Conversation implements scheduler.Request. The same short opening, sent again and again, is no conversation:
// nothing is cached for it, so it is spread like any other calls.
func (c *Candidates) Conversation() store.Fingerprint {
	if c.conversation != 0 {
		return c.conversation
	}
	r, tooShort := c.request, true
	if body := r.Body.bytes(); body != nil {
		c.conversation, tooShort = r.Summary.Conversation(body)
	}
	opening := c.conversation.With(r.Model)
	recent := &r.table.openings[opening.Spread()%uint64(len(r.table.openings))]
	if c.conversation == 0 || (tooShort && *recent == opening) {
		c.conversation = store.Fingerprint(r.table.Worker.Rand.Uint64())
	} else if tooShort {
		*recent = opening
	}
	return c.conversation
}

// Identity implements scheduler.Request. A large body is not worth the time that it takes to read.
func (c *Candidates) Identity() breaker.Request {
	if r := c.request; r.identity == 0 && !r.Body.Upload && !r.Body.Large() {
		r.identity = breaker.Request(store.Fingerprint(r.Caller()).With(r.Headers.Get(":path")).With(llm.View(r.Body.bytes())))
	}
	return c.request.identity
}

// ReusesCache implements scheduler.Request.
func (c *Candidates) ReusesCache() bool {
	if c.reusesCache == nil {
		body := c.request.Body.bytes()
		c.reusesCache = new(body != nil && c.request.Summary.ReusesCache(body))
	}
	return *c.reusesCache
}
