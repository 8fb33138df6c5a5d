package routing

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/filter/access"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// match finds the route of a request that has been read.
func (t *Table) match(r *Request) (*Route, *llm.Problem) {
	host := access.Hostname(r.Headers.Get(":authority"))
	modelUnread := r.Model == "" && r.Body.unreadable != nil && r.UsesModel()
	for _, route := range t.routes {
		switch {
		case route.Host != "" && !plan.Match(route.Host, host):
		case route.takes(r):
			return route, nil
		case modelUnread && route.Model != "":
			return nil, badRequest("the routes depend on the request's model, which cannot be read: " + r.Body.unreadable.Error())
		}
	}
	provider, why := t.unroutedProvider(r)
	if why != "" {
		return nil, t.unrouted(r, why)
	}
	return t.direct[provider], nil
}

// takes reports whether the route is for the request's model. A request with none cannot be translated, so it also
// needs a target of its own API.
func (route *Route) takes(r *Request) bool {
	if r.Model != "" {
		return route.Model == "" || plan.Match(route.Model, r.Model)
	}
	return (route.Model == "" || route.Model == "*") &&
		slices.ContainsFunc(route.Targets, func(t Target) bool { return r.speaksAPI(t.Server) })
}

// unroutedProvider picks the provider of a request that matches no route, or says why it cannot. It never guesses
// where a prompt should go.
func (t *Table) unroutedProvider(r *Request) (provider int, why string) {
	providers, authority := t.Plan.Providers, r.Headers.Get(":authority")
	var named, native, makers []int
	for i := range providers {
		p := &providers[i]
		if namesHost(authority, p) {
			if r.speaksAPI(p) {
				return i, ""
			}
			named = append(named, i)
		}
		if r.speaksAPI(p) {
			if native = append(native, i); plan.MatchAny(p.Models, r.Model) {
				makers = append(makers, i)
			}
		}
	}
	otherVendor := func(i int) bool { return providers[i].Vendor != providers[makers[0]].Vendor }
	takesClientKey := func(i int) bool { return !providers[i].HoldsKey() }
	switch home := t.homeProvider(r); {
	case len(named) > 0: // the client's key is meant for that host, whatever the API
		return named[0], ""
	case home >= 0:
		return home, ""
	case len(native) == 0:
		return 0, "no provider speaks the " + string(r.Endpoint.API) + " API"
	case len(makers) > 0 && !slices.ContainsFunc(makers, otherVendor):
		return makers[0], ""
	case len(native) > 1 && (r.Model != "" || r.UsesModel()):
		return 0, "several providers speak its API"
	case takesClientKey(native[0]) && slices.ContainsFunc(native[1:], takesClientKey):
		return 0, "several providers take the client's own key, so a guess could hand it to the wrong one"
	}
	return native[0], ""
}

// namesHost reports whether a Host header names the provider. In a mesh, clients call port 80 whatever its own is.
func namesHost(authority string, p *plan.Provider) bool {
	return strings.EqualFold(authority, p.Host) || strings.EqualFold(strings.TrimSuffix(authority, ":80"), access.Hostname(p.Host))
}

func (t *Table) unrouted(r *Request, why string) *llm.Problem {
	subject, routes := "this call", "there are no routes"
	if r.Model != "" {
		subject = "the model " + header.Text(r.Model, 128)
	}
	if len(t.routes) > 0 {
		names := make([]string, len(t.routes))
		for i, route := range t.routes {
			names[i] = route.Name
		}
		routes = "the routes are " + strings.Join(names, ", ")
	}
	return &llm.Problem{Class: class.NotFound, Status: 404, Message: "no route matches " + subject + ", and " + why + "; add a route for it (" + routes + ")"}
}
