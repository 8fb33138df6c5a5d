package routing

import (
	"cmp"
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Candidates are the targets of a route, as one request sees them. They answer the scheduler's questions, which have
// no side effects. Those that depend on the body need it attached.
type Candidates struct {
	*Route
	request *Request

	excluded  []int // the targets that the request could not be prepared for
	unknownTo []int // the targets that do not know an id that the request refers to
	searching bool  // the primary did not know such an id, so only targets that might hold it may be tried

	conversation store.Fingerprint // zero until it is needed
	reusesCache  *bool             // nil until it is needed
}

// Eligible implements scheduler.Request.
func (c *Candidates) Eligible(target int) bool {
	r, native := c.request, c.Native(target)
	switch {
	case slices.Contains(c.excluded, target):
		return false
	case target == 0 && native:
		return true
	case !r.Repeatable():
		return target == c.nextNative(0)
	}
	switch traits := r.inspect(); {
	case c.searching && (!native || !traits.AccountState):
		return false
	case !native:
		_, translates := translatedBase(c.Targets[target].Server)
		return translates && r.Endpoint.Translatable && !traits.AccountState
	case traits.AccountState:
		// Among equals, a conversation's state lies with the member that its earlier turns chose.
		holder := c.likelyHolder()
		return target == holder || (traits.Threaded && holder < len(c.Targets) && c.Targets[target].Stage == c.Targets[holder].Stage)
	}
	return r.Endpoint.Kind != llm.Embed || c.Model(target) == c.Model(c.nextNative(0))
}

// Exclude makes a target ineligible.
func (c *Candidates) Exclude(target int) { c.excluded = append(c.excluded, target) }

// UnknownID records that a target does not know an id that the request refers to.
func (c *Candidates) UnknownID(target int, primary bool) {
	c.unknownTo, c.searching = append(c.unknownTo, target), c.searching || primary
}

// Native reports whether a target takes the request with no translation.
func (c *Candidates) Native(target int) bool { return c.request.isNativeTo(c.Targets[target].Server) }

// likelyHolder returns the first target that may hold what the request refers to, or the number of targets.
func (c *Candidates) likelyHolder() int {
	target := c.nextNative(0)
	for slices.Contains(c.unknownTo, target) {
		target = c.nextNative(target + 1)
	}
	return target
}

// nextNative returns the first native target from the given one on, or the number of targets.
func (c *Candidates) nextNative(from int) int {
	for from < len(c.Targets) && !c.Native(from) {
		from++
	}
	return from
}

// Model returns the model that a target is asked for.
func (c *Candidates) Model(target int) string {
	if c.request.Model == "" {
		return ""
	}
	return cmp.Or(c.Pinned(target), c.request.Model)
}

// Pinned returns the model that takes the place of the client's on a target, or "". Behind a first target of another
// API, a named model stands in for that one's answers: it is not meant for embeddings or a fine-tuning job.
func (c *Candidates) Pinned(target int) string {
	if kind := c.request.Endpoint.Kind; kind != llm.Generate && kind != llm.CountTokens && !c.Native(0) {
		return ""
	}
	return c.Targets[target].ModelFor(c.request.Model)
}

// Label returns a target as provider/model, fit for a header or the log.
func (c *Candidates) Label(target int) string {
	t := &c.Targets[target]
	if c.Pinned(target) == "" && c.request.Model != "" {
		return t.Server.Name + "/" + header.Text(c.request.Model, 128)
	}
	return t.Label
}

// sendsClientKey reports whether the client's credentials go to a target: only to the route's first provider and
// its equals on the same host, and only if that has no key and speaks the client's API.
func (c *Candidates) sendsClientKey(target int) bool {
	first, t := &c.Targets[0], &c.Targets[target]
	return !t.Server.HoldsKey() && c.Native(target) && (t.Server == first.Server || (t.Stage == 0 && t.Server.Host == first.Server.Host))
}
