package filter

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// outbound is the request as its target gets it.
type outbound struct {
	target    int
	permit    *scheduler.Permit // nil before it is sent, and once it is settled
	blameless bool              // its end says nothing of the provider's health
	replaced  bool              // by another attempt, for its slow first token
	stale     bool              // its pooled connection was reset
	sentAt    clock.Instant

	protocol   llm.Protocol        // the provider's
	exchange   *translate.Exchange // nil unless the attempt is translated
	askedUsage bool

	translation translation // during one callback
}

type translation struct {
	target   int
	body     []byte
	exchange *translate.Exchange
}

// decide asks the policy what to do, and does it.
func (a *Attempt) decide() Flow {
	w, c := a.worker, a.call
	defer func() { a.body, a.translation = nil, translation{} }()
	if c.final != nil {
		return a.end(*c.final, metrics.Rejected)
	}
	if c.orphan && w.now < c.dispatch.Deadline() && !c.Repeatable() { // an error now would cut the attempt under way
		return a.standBy(c.dispatch.Deadline())
	}
	d, permit := c.dispatch.Next(w.now)
	if d.Action == policy.Wait && len(c.running) > 0 {
		return a.standBy(d.Review)
	}
	if d.Action == policy.GiveUp {
		return a.giveUp(d)
	}
	if d.Action == policy.Wait && a.phase != waiting && w.waiting >= MaxWaiting {
		return a.turnAway(d)
	}
	if c.unsaid != nil {
		next, to, delay := journal.Retry, c.name(d.Target), d.At.Sub(w.now).Milliseconds()
		if to != c.unsaid.Target {
			next = journal.Fallback
		}
		c.say(next, to, &delay)
	}
	c.chargeTo(c.route.extras[d.Target].room)
	if d.Action == policy.Send {
		a.send(permit)
		return Continue
	}
	a.enter(waiting)
	c.waitedFrom = cmp.Or(c.waitedFrom, w.now)
	w.ringBy(&a.timer, d.Review)
	if a.size > 0 && c.upload {
		return Throttle
	}
	return Hold
}

func (a *Attempt) standBy(until clock.Instant) Flow {
	a.enter(standby)
	a.worker.ringBy(&a.timer, until)
	return Hold
}

func (a *Attempt) send(permit *scheduler.Permit) {
	w, c, target := a.worker, a.call, permit.Target
	a.target, a.permit, a.sentAt = target, permit, w.now
	if len(c.running) > 0 {
		c.noteRace(a)
	}
	if c.waitedFrom != 0 {
		waited := w.now.Sub(c.waitedFrom)
		c.waitedFrom = 0
		a.series().queueWait.Record(waited.Milliseconds())
		c.trail.waited(waited)
	}
	if c.dispatch.AttemptsOn(target) > 1 {
		a.series().retries.Record(1)
	}

	t := &c.route.Targets[target]
	h := a.forwardedHeaders()
	base, native := t.Server.Base(c.endpoint.API)
	if native {
		a.protocol = c.endpoint.Protocol
		h.Set(":path", c.endpoint.PathOn(base, a.pathModel(), a.keepsQueryKey()))
		a.edit(&h)
	} else {
		base, _ = foreignBase(t.Server)
		other := endpoint.ForTranslation(base.API)
		a.protocol = other.Protocol
		h.Set(":path", other.PathOn(base, c.modelOn(target), false))
		translate.Headers(&h, base.API)
		_ = a.translate(target) // it has succeeded before
		a.exchange = a.translation.exchange
		a.splice(&h, a.size, a.translation.body)
		h.Delete("content-encoding")
	}
	request.Authorize(&h, t.Server, base.API, a.key())
	a.stream.SetHeaders(Request, h)

	a.enter(sent)
	c.spare, c.running = nil, append(c.running, a)
	w.ringBy(&a.timer, a.heldUntil())
}

// forwardedHeaders returns the client's headers less what the target must not see, addressed to the target.
func (a *Attempt) forwardedHeaders() header.List {
	c := a.call
	server := c.route.Targets[a.target].Server
	passes := c.sendsClientKey(a.target)
	h := make(header.List, 0, len(a.headers)+len(server.Headers)+4)
	for _, field := range a.headers {
		switch name, value := field[0], field[1]; {
		case name == ":authority":
			h.Add(name, server.Host)
		case isInternal(name), name == "accept-encoding", name == "x-forwarded-client-cert":
		case c.credentials.Carries(name, value) && (!passes || a.holdsGatewayKey(value)):
		default:
			h = append(h, field)
		}
	}
	h.Add("accept-encoding", "identity") // a compressed reply cannot be read
	h.Add(header.Cluster, server.Cluster)
	// A call that cannot be sent twice does not risk a pooled connection that the other side has forgotten.
	if c.stale || c.upload || c.endpoint.Kind == llm.Create {
		h.Add(header.Pool, c.id+"."+strconv.Itoa(c.dispatch.Attempts()))
		if h.Get("upgrade") == "" {
			h.Set("connection", "close")
		}
	}
	return h
}

func isInternal(name string) bool {
	return strings.HasPrefix(name, "x-outrigger-") || strings.HasPrefix(name, "x-envoy-")
}

func (a *Attempt) holdsGatewayKey(text string) bool {
	c := a.call
	return slices.ContainsFunc(c.credentials.Keys, func(key string) bool { return c.guard.Owns(key) && strings.Contains(text, key) })
}

// pathModel returns the model for the target's path, or "" to keep the one that the client's path names.
func (a *Attempt) pathModel() string {
	if c := a.call; c.endpoint.Model != "" {
		return c.pinned(a.target)
	}
	return a.call.modelOn(a.target)
}

func (a *Attempt) keepsQueryKey() bool {
	return a.call.sendsClientKey(a.target) && !slices.ContainsFunc(endpoint.QueryKeys(a.headers.Get(":path")), a.call.guard.Owns)
}

// key returns the key to set: the provider's own, or the client's where the provider wants it in another header.
func (a *Attempt) key() string {
	c := a.call
	t := &c.route.Targets[a.target]
	if t.Server.AuthHeader != "" && a.headers.Get(t.Server.AuthHeader) == "" && c.sendsClientKey(a.target) {
		if i := slices.IndexFunc(c.credentials.Keys, func(key string) bool { return !c.guard.Owns(key) }); i >= 0 {
			return c.credentials.Keys[i]
		}
	}
	return t.Key
}

// edit fits the body to a target of the client's own API. Usually there is nothing to do.
func (a *Attempt) edit(h *header.List) {
	c := a.call
	t := &c.route.Targets[a.target]
	var edits request.Edits
	if model := c.pinned(a.target); model != "" {
		edits = c.summary.SetModel(edits, model)
	}
	if t.MaxTokens > 0 && c.endpoint.Kind == llm.Generate {
		edits = c.summary.CapOutput(edits, &c.endpoint, c.dialect(a.target), t.MaxTokens)
	}
	if t.Limits.TPM > 0 || t.Server.Limits.TPM > 0 {
		edits, a.askedUsage = c.summary.AskUsage(edits, &c.endpoint, c.dialect(a.target))
	}
	if len(edits) > 0 {
		pieces, replaces := edits.Apply(a.requestBody())
		if c.encoding != "" {
			pieces, replaces = append(pieces, a.requestBody()[replaces:]), a.size
			h.Delete("content-encoding")
		}
		a.splice(h, replaces, pieces...)
	}
}

// dialect returns what a target of the client's own API accepts.
func (c *call) dialect(target int) plan.Dialect {
	return c.plan.Rules.Dialect(c.route.Targets[target].Server.Vendor, c.endpoint.API, c.modelOn(target))
}

// splice replaces the first n bytes of the request.
func (a *Attempt) splice(h *header.List, n int, pieces ...[]byte) {
	const cheapToJoin = 16 << 10 // beside a host call for each piece
	if n <= cheapToJoin && len(pieces) > 1 {
		pieces = [][]byte{slices.Concat(pieces...)}
	}
	size := max(a.size, int(a.declared)) - n
	for _, piece := range slices.Backward(pieces) {
		a.stream.Splice(Request, n, piece)
		n, size = 0, size+len(piece)
	}
	if a.complete || a.declared > 0 {
		h.Set("content-length", strconv.Itoa(size))
	}
}

// translate puts the request into the other API for a target, unless this callback has already.
func (a *Attempt) translate(target int) error {
	if a.translation.exchange != nil && a.translation.target == target {
		return nil
	}
	body, exchange, err := translate.Request(a.call.requestBody(), a.call.foreign(target))
	a.translation = translation{target, body, exchange}
	return err
}

func (a *Attempt) series() *extras { return &a.call.route.extras[a.target] }
