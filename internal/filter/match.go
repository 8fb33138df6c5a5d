package filter

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/filter/access"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// match finds the route of a call.
func (g *Gateway) match(api plan.API, authority, model string) (*route, *llm.Problem) {
	host := access.Hostname(authority)
	for _, r := range g.routes {
		if r.takes(api, model) && (r.Host == "" || plan.Match(r.Host, host)) {
			return r, nil
		}
	}

	var speakers []int
	for i := range g.plan.Providers {
		if p := &g.plan.Providers[i]; speaks(p, api) {
			if names(authority, p) {
				return g.direct[i], nil
			}
			speakers = append(speakers, i)
		}
	}
	for i := range g.plan.Providers {
		if names(authority, &g.plan.Providers[i]) { // its key is meant for that host, whatever the API
			return g.direct[i], nil
		}
	}
	takesClientKey := func(i int) bool { return g.plan.Providers[i].KeyEnv == "" }
	switch {
	case len(speakers) == 0:
		return nil, unrouted("no provider speaks the " + string(api) + " API")
	case takesClientKey(speakers[0]) && slices.ContainsFunc(speakers[1:], takesClientKey):
		return nil, unrouted("several providers take the client's own key, so a guess could hand it to the wrong one")
	}
	return g.direct[speakers[0]], nil
}

// takes reports whether the route is for the model. A call with none cannot be translated, so it also needs a
// target of its own API.
func (r *route) takes(api plan.API, model string) bool {
	if model != "" {
		return r.Model == "" || plan.Match(r.Model, model)
	}
	return (r.Model == "" || r.Model == "*") &&
		slices.ContainsFunc(r.Targets, func(t scheduler.Target) bool { return speaks(t.Server, api) })
}

// names reports whether a Host header names the provider. In a mesh, clients call port 80 whatever its own port is.
func names(authority string, p *plan.Provider) bool {
	return strings.EqualFold(authority, p.Host) || strings.EqualFold(strings.TrimSuffix(authority, ":80"), access.Hostname(p.Host))
}

func speaks(p *plan.Provider, api plan.API) bool {
	_, found := p.Base(api)
	return found
}

func unrouted(reason string) *llm.Problem {
	return &llm.Problem{Class: class.NotFound, Status: 404, Message: "no route matches this call, and " + reason + "; add a route for it"}
}
