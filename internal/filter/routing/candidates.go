package routing

import (
	"cmp"
	"slices"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Candidates are the targets of a route, as one request sees them. Only Exclude and the Note methods change the
// answers. Those that depend on the body need it attached.
type Candidates struct {
	*Route
	request *Request

	excluded  []int // the targets that the request could not be prepared for
	refused   []int // the targets that have just refused sealed reasoning in the request
	issuer    int   // the target that is known to hold the stored history that the request continues, or -1
	unknownTo []int // the targets that do not know an id that the request refers to
	searching bool  // the primary did not know such an id, so the call may not fall back as after an outage

	conversation store.Fingerprint // zero until it is needed
	reusesCache  *bool             // whether it gains from the provider's prompt cache; nil until it is needed
}

// Eligible implements scheduler.Request.
func (c *Candidates) Eligible(target int) bool {
	return !slices.Contains(c.excluded, target) && c.WhyNot(target) == ""
}

// WhyNot says why the request may not go to a target, or "" if it may. Whether it translates is found out later.
func (c *Candidates) WhyNot(target int) string {
	r, native := c.request, c.Native(target)
	if heldElsewhere := c.issuer > 0; target == 0 && native && !heldElsewhere {
		return ""
	}
	_, reachable := c.way(target)
	switch traits := r.inspect(); {
	case !reachable:
		return "it does not serve this endpoint, which is not translated"
	case !r.Repeatable():
		return unless(target == max(c.issuer, c.nextNative(0)), "the call may act or create something, so it goes to one target only")
	case traits.AccountState:
		holder := c.likelyHolder()
		// Until it is known who issued a conversation's history, any equal of the likeliest may have. So may a fallback,
		// but some servers would answer without that history.
		mayHold := c.issuer < 0 && (traits.Threaded || r.Summary.HistoryID != "") && holder < len(c.Targets) && native &&
			(c.Targets[target].Stage == c.Targets[holder].Stage || c.dialect(target, r.Endpoint.API).StoresHistory)
		return unless(target == holder || mayHold, "the request refers to stored history or files that another account holds")
	case c.searching:
		return "the first target did not find what the request asks for"
	case r.Endpoint.Kind == llm.Embed:
		return unless(c.Model(target) == c.Model(c.nextNative(0)), "another model's vectors do not mix with these")
	}
	return ""
}

func unless(fine bool, reason string) string {
	if fine {
		return ""
	}
	return reason
}

// NoteRefusedSeals records that a target cannot read the reasoning in the request, which is then left out for it. It
// reports false if that has been tried.
func (c *Candidates) NoteRefusedSeals(target int) bool {
	_, seals := c.request.Endpoint.Protocol.(llm.Sealer)
	first := seals && !slices.Contains(c.refused, target)
	c.refused = append(c.refused, target)
	return first
}

// Exclude makes a target ineligible.
func (c *Candidates) Exclude(target int) { c.excluded = append(c.excluded, target) }

// NoteUnknownID records that a target does not know an id that the request refers to.
func (c *Candidates) NoteUnknownID(target int, primary bool) {
	c.unknownTo, c.searching = append(c.unknownTo, target), c.searching || primary
}

// Native reports whether a target takes the request with no translation.
func (c *Candidates) Native(target int) bool {
	return c.request.Endpoint.Serves(c.server(target))
}

// way returns the format that is preferred for a target. The first stage gets the client's own if it speaks that.
func (c *Candidates) way(target int) (endpoint.Way, bool) {
	r, t := c.request, &c.Targets[target]
	return r.Endpoint.WayTo(c.server(target), func(spec *llm.Spec, own bool) bool {
		if !r.Summary.HasTools || (own && t.Stage == 0) {
			return true
		}
		return new(c.dialect(target, spec.API)).Suits(spec.Format, own)
	})
}

func (c *Candidates) dialect(target int, api plan.API) plan.Dialect {
	return c.request.table.Plan.Rules.Dialect(c.Targets[target].Server.Vendor, api, c.Model(target))
}

// likelyHolder returns the first target that may hold what the request refers to, or the number of targets.
func (c *Candidates) likelyHolder() int {
	if c.issuer >= 0 && !slices.Contains(c.unknownTo, c.issuer) {
		return c.issuer
	}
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

// Pinned returns the model that takes the place of the client's on a target, or "". In a route such as
// [a, b/chat-model] where only b has embeddings, chat-model was named for chat, so an embedding keeps its own model.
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
	return !t.Server.HoldsKey() && c.request.speaksAPI(t.Server) && (t.Server == first.Server || (t.Stage == 0 && t.Server.Host == first.Server.Host))
}
