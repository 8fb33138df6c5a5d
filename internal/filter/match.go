package filter

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/filter/access"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// match finds the route of a call.
func (c *call) match(authority string) (*route, *llm.Problem) {
	host, api := access.Hostname(authority), c.endpoint.API
	unread := c.model == "" && c.unreadable != nil && c.needsModel()
	for _, r := range c.routes {
		switch {
		case r.Host != "" && !plan.Match(r.Host, host):
		case r.takes(api, c.model):
			return r, nil
		case unread && r.Model != "":
			return nil, &llm.Problem{
				Class: class.BadRequest, Status: 400,
				Message: "the routes depend on the request's model, which cannot be read: " + c.unreadable.Error(),
			}
		}
	}
	provider, problem := c.unroutedProvider(authority)
	if problem != nil {
		return nil, problem
	}
	return c.direct[provider], nil
}

func (c *call) needsModel() bool {
	return c.endpoint.Kind != llm.Create && c.endpoint.Kind != llm.Read
}

// unroutedProvider picks the provider of a call that matches no route. It never guesses where a prompt should go.
func (c *call) unroutedProvider(authority string) (int, *llm.Problem) {
	providers, api := c.plan.Providers, c.endpoint.API
	var speakers, makers []int
	for i := range providers {
		if p := &providers[i]; speaks(p, api) {
			if names(authority, p) {
				return i, nil
			}
			if speakers = append(speakers, i); plan.MatchAny(p.Models, c.model) {
				makers = append(makers, i)
			}
		}
	}
	for i := range providers {
		if names(authority, &providers[i]) { // its key is meant for that host, whatever the API
			return i, nil
		}
	}
	otherVendor := func(i int) bool { return providers[i].Vendor != providers[makers[0]].Vendor }
	takesClientKey := func(i int) bool { return providers[i].KeyEnv == "" }
	switch {
	case len(speakers) == 0:
		return 0, c.unrouted("no provider speaks the " + string(api) + " API")
	case len(makers) > 0 && !slices.ContainsFunc(makers, otherVendor):
		return makers[0], nil
	case len(speakers) > 1 && (c.model != "" || c.needsModel()):
		return 0, c.unrouted("several providers speak its API")
	case takesClientKey(speakers[0]) && slices.ContainsFunc(speakers[1:], takesClientKey):
		return 0, c.unrouted("several providers take the client's own key, so a guess could hand it to the wrong one")
	}
	return speakers[0], nil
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

func (c *call) unrouted(reason string) *llm.Problem {
	subject, routes := "this call", "there are no routes"
	if c.model != "" {
		subject = "the model " + header.Text(c.model, 128)
	}
	if len(c.routes) > 0 {
		names := make([]string, len(c.routes))
		for i, r := range c.routes {
			names[i] = r.Name
		}
		routes = "the routes are " + strings.Join(names, ", ")
	}
	return &llm.Problem{Class: class.NotFound, Status: 404, Message: "no route matches " + subject + ", and " + reason + "; add a route for it (" + routes + ")"}
}
