package endpoint

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Way is how a provider takes a request.
type Way struct {
	Base       plan.Base
	Translated *Endpoint // where the translated request goes; nil if it needs no translation
}

// Serves reports whether a provider takes the endpoint's requests with no translation.
func (e *Endpoint) Serves(p *plan.Provider) bool {
	_, found := p.Base(e.API)
	return found && (!e.Translatable || speaks(p, e.Protocol))
}

func speaks(p *plan.Provider, protocol llm.Protocol) bool {
	format := protocol.Spec().Format
	return format == "" || p.Speaks == nil || slices.Contains(p.Speaks, format)
}

// WayTo picks the format in which a provider gets the endpoint's request, and reports whether there is one. That is the
// client's own if the provider speaks it, else the first in the registry. Suits says whether the model can do what
// the request asks in a format; one in which it cannot is the last choice.
func (e *Endpoint) WayTo(p *plan.Provider, suits func(spec *llm.Spec, own bool) bool) (way Way, found bool) {
	if e.Serves(p) {
		way.Base, found = p.Base(e.API)
		if !e.Translatable || suits(e.Protocol.Spec(), true) {
			return way, true
		}
	}
	if _, decodes := e.Protocol.(llm.ClientCodec); !decodes || !e.Translatable {
		return way, found
	}
	for i := range translationTargets {
		to := &translationTargets[i]
		base, hasAPI := p.Base(to.API)
		if !hasAPI || !e.translatesTo(p, to) {
			continue
		}
		if suits(to.Protocol.Spec(), false) {
			return Way{base, to}, true
		}
		if !found {
			way, found = Way{base, to}, true
		}
	}
	return way, found
}

// OtherWays returns the translations to try if a request does not translate for the preferred way. They differ from it
// only in their format, so the model's rules and what the call reserves stay the same. A server that is only assumed to
// speak a format has none: its 404 would hide why the request was refused.
func (e *Endpoint) OtherWays(p *plan.Provider, preferred Way) (ways []Way) {
	if preferred.Translated == nil || (p.Vendor == "" && p.Speaks == nil) {
		return nil
	}
	for i := range translationTargets {
		if to := &translationTargets[i]; to != preferred.Translated && to.API == preferred.Base.API && e.translatesTo(p, to) {
			ways = append(ways, Way{preferred.Base, to})
		}
	}
	return ways
}

func (e *Endpoint) translatesTo(p *plan.Provider, to *Endpoint) bool {
	return speaks(p, to.Protocol) && to.Protocol != e.Protocol
}

// translationTargets are the endpoints that a translated request can go to, in the order of the registry.
var translationTargets []Endpoint

func findTranslationTargets() {
	for _, e := range entries {
		if _, encodes := e.protocol.(llm.TargetCodec); encodes && e.has(llm.Translatable) && e.parent == "" {
			translationTargets = append(translationTargets, Locate("POST", "/v1"+e.Pattern, nil))
		}
	}
}

// PrefersHTTP reports whether the request opens a WebSocket for a client that goes on over HTTP once that is refused
// with 426. Failures inside a socket cannot be seen, so its calls are better off there.
func (e *Endpoint) PrefersHTTP(h header.List) bool {
	client := e.Protocol.Spec().HTTPFallbackClient
	return client != "" && h.Get("upgrade") != "" && strings.Contains(strings.ToLower(h.Get("originator")+h.Get("user-agent")), client)
}
