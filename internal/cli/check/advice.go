// Package check finds what would let a route down before an outage does: by reading its plan, and by calling
// its targets.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

// Warnings names each route that no call reaches, and each target that could not serve its route.
// It takes a route's clients to speak an API of its first provider.
func Warnings(p *plan.Plan) []string {
	var warnings []string
	for i := range p.Routes {
		route := &p.Routes[i]
		if earlier := slices.IndexFunc(p.Routes[:i], func(r plan.Route) bool { return shadows(&r, route) }); earlier >= 0 {
			warnings = append(warnings, fmt.Sprintf("route %s is never used, since route %s comes first and matches all its calls; move it up",
				route.Name, p.Routes[earlier].Name))
		}
		for stage, targets := range route.Stages {
			for _, target := range targets {
				for _, flaw := range flaws(p, route, stage, target) {
					warnings = append(warnings, fmt.Sprintf("route %s: %s %s", route.Name, p.Label(target), flaw))
				}
			}
		}
	}
	return warnings
}

func shadows(earlier, later *plan.Route) bool {
	return covers(earlier.Model, later.Model) && covers(earlier.Host, later.Host)
}

// covers reports whether a glob surely matches all that another does. An empty one matches the absence of text too.
func covers(wide, narrow string) bool {
	if wide == "" || wide == narrow {
		return true
	}
	starForOne := strings.Contains(wide, "?") && strings.Contains(narrow, "*")
	return narrow != "" && !starForOne && plan.Match(wide, narrow)
}

func flaws(p *plan.Plan, route *plan.Route, stage int, target plan.Target) []string {
	first, provider := firstProvider(p, route), &p.Providers[target.Provider]
	_, w, reachable := way(servingFor(first, route.Stages[0][0], route.Model), servingFor(provider, target, route.Model))
	translated := w.Base.API != first.Bases[0].API && w.Translated != nil
	var found []string
	note := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	switch {
	case !reachable:
		note("can never serve: it speaks only the %s API, and %s calls cannot be translated to that", provider.Bases[0].API, first.Bases[0].API)
	case target.Model == "" && translated:
		note("can never serve: it speaks another API and names no model; write %s/MODEL", provider.Name)
	case target.Model == "" && strangers(first.Vendor, provider.Vendor):
		note("will be asked for a model of %s, which it is unlikely to know; write %s/MODEL", first.Name, provider.Name)
	}
	if date, retired := vendors.Known.Vendors[provider.Vendor].RetiredOn(cmp.Or(target.ModelFor(route.Model), route.Model)); retired {
		note("names a model that %s retired on %s; choose a live one", provider.Vendor, date)
	}
	switch {
	case provider.HoldsKey() || !needsKey(provider):
	case p.Guarded() && !p.HasPrincipals():
		note("can never serve: it has no key_env, and a key of client_keys_env goes to no provider; give it one")
	case stage > 0 && provider != first:
		note("can never serve: it has no key_env, and the client's key goes only to %s; give it one", first.Name)
	}
	switch attempts := route.Policy.Retry.MaxAttempts; {
	case stage > 0 && route.Policy.FallbackOn == 0:
		note("can never serve: fallback_on is empty")
	case stage >= attempts:
		note("gets no attempt once those before it have failed, since max_attempts is %d; raise that to %d", attempts, len(route.Stages))
	}
	return found
}

func firstProvider(p *plan.Plan, route *plan.Route) *plan.Provider {
	return &p.Providers[route.Stages[0][0].Provider]
}

// servingFor returns a provider with only the APIs in which it serves a target, where a client names the given model.
func servingFor(p *plan.Provider, target plan.Target, model string) *plan.Provider {
	if model == "*" {
		model = ""
	}
	if serving := p.For(cmp.Or(target.ModelFor(model), model)); len(serving.Bases) > 0 {
		return serving
	}
	return p
}

// way returns how a provider takes the calls that were meant for first: the sample that such a client sends, and
// whether the provider can take it at all.
func way(first, provider *plan.Provider) (sent sample, w endpoint.Way, reachable bool) {
	anyFormat := func(*llm.Spec, bool) bool { return true }
	for _, theirs := range slices.Backward(first.Bases) {
		s := chats[theirs.API]
		if theirs.API == plan.OpenAI && first.Speaks != nil && !slices.Contains(first.Speaks, plan.Chat) {
			s = response
		}
		client := endpoint.Locate(s.method, s.path, nil)
		if found, ok := client.WayTo(provider, anyFormat); !reachable || (ok && (found.Translated == nil || w.Translated != nil)) {
			sent, w, reachable = s, found, ok
		}
	}
	if !reachable {
		w.Base = provider.Bases[0]
	}
	return sent, w, reachable
}

// strangers reports whether two vendors surely name their models differently. Vertex keeps the makers' names.
func strangers(a, b plan.Vendor) bool {
	return a != b && a != "" && b != "" && b != llm.Vertex && !vendors.Known.Vendors[a].Deployments && !vendors.Known.Vendors[b].Deployments
}

func needsKey(p *plan.Provider) bool {
	return p.Vendor != "" && !vendors.Known.Vendors[p.Vendor].Keyless
}
