package filter

import (
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Demand implements scheduler.Request.
func (c *call) Demand(target int) scheduler.Demand {
	d := scheduler.Demand{Model: c.modelOn(target), Load: limiter.Load{Calls: 1}}
	counting := c.route.Targets[target].Server.Counting
	switch c.endpoint.Kind {
	case llm.Generate:
		d.Load = c.summary.Load(counting, c.ceiling(target))
		d.CacheReadsFree = counting.CacheReadsFree
	case llm.Embed:
		d.Load = c.summary.Load(counting, 0)
	case llm.CountTokens, llm.Create:
		d.Model = "" // providers limit these apart from the model's answers
	case llm.Compute, llm.Read:
	}
	if c.sendsClientKey(target) {
		d.ClientKey = store.FingerprintOf(c.credentials.Account)
		for _, key := range c.credentials.Keys {
			if !c.guard.Owns(key) {
				d.ClientKey = d.ClientKey.With(key)
			}
		}
	}
	return d
}

// ceiling returns the most output that a target is asked for, or zero if only the request says.
func (c *call) ceiling(target int) int {
	if t := &c.route.Targets[target]; speaks(t.Server, c.endpoint.API) {
		return t.MaxTokens
	}
	return translate.OutputCap(c.foreign(target), c.summary.StatedCap())
}

// sendsClientKey reports whether the client's credentials go to a target: only to the route's first provider and
// its equals on the same host, and only if that has no key and speaks the client's API.
func (c *call) sendsClientKey(target int) bool {
	first, t := &c.route.Targets[0], &c.route.Targets[target]
	return t.Server.KeyEnv == "" && speaks(t.Server, c.endpoint.API) &&
		(t.Server == first.Server || (t.Stage == 0 && t.Server.Host == first.Server.Host))
}

// Conversation implements scheduler.Request. The same short opening, sent again and again, is no conversation:
// nothing is cached for it, so it is spread like any other calls.
func (c *call) Conversation() store.Fingerprint {
	if c.conversation == 0 {
		w, fleeting := c.worker, true
		if body := c.requestBody(); body != nil {
			c.conversation, fleeting = c.summary.Conversation(body)
		}
		opening := c.conversation.With(c.model)
		recent := &w.openings[opening.Spread()%uint64(len(w.openings))]
		if c.conversation == 0 || (fleeting && *recent == opening) {
			c.conversation = store.Fingerprint(w.dice.Uint64())
		} else if fleeting {
			*recent = opening
		}
	}
	return c.conversation
}

// ReusesCache implements scheduler.Request.
func (c *call) ReusesCache() bool {
	if c.reusesCache == nil {
		body := c.requestBody()
		if body == nil {
			return false
		}
		reuses := c.summary.ReusesCache(body)
		c.reusesCache = &reuses
	}
	return *c.reusesCache
}

// Wake implements scheduler.Request.
func (c *call) Wake() { c.worker.ringNow(&c.spare.timer) }
