package filter

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/access"
	"github.com/outrigger-dev/outrigger/internal/filter/budget"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// noRoute is the route label of calls that match none.
const noRoute = "default"

// Gateway is one configuration at work. A call stays with the one that it began under.
type Gateway struct {
	worker      *Worker
	plan        *plan.Plan
	guard       *access.Guard
	authHeaders []string
	bases       []string // the paths of the providers' base URLs

	routes  []*route
	direct  []*route // for each provider, the route of calls that match none
	targets []*scheduler.Route
	refused metrics.Series
	unset   string // the variables that should hold a key, and do not
}

type route struct {
	*scheduler.Route
	calls  [metrics.Results]metrics.Series
	extras []extras // for each target
	caches bool
}

// extras is what an attempt needs of a target besides what dispatch knows.
type extras struct {
	*targetSeries
	fallbacks metrics.Series
	room      *budget.Budget // its share of max_buffered
}

// Load puts a configuration to work. Its calls share the worker's state with those of earlier ones.
func (w *Worker) Load(p *plan.Plan) *Gateway {
	g := &Gateway{worker: w, plan: p, guard: access.NewGuard(p, w.host.Getenv)}
	g.refused = metrics.Calls.Series(w.host, noRoute, metrics.Refused.String())
	for i := range p.Routes {
		g.routes = append(g.routes, g.newRoute(&p.Routes[i]))
	}
	for i, provider := range p.Providers {
		alone := [][]plan.Target{{{Provider: i, Weight: 1}}}
		g.direct = append(g.direct, g.newRoute(&plan.Route{Name: noRoute, Stages: alone, Policy: p.Policy}))
		for _, base := range provider.Bases {
			g.bases = append(g.bases, base.Path)
		}
		if provider.AuthHeader != "" && !slices.Contains(g.authHeaders, provider.AuthHeader) {
			g.authHeaders = append(g.authHeaders, provider.AuthHeader)
		}
	}
	if g.unset = unsetVariables(p, w.host.Getenv); g.unset != "" {
		w.log(journal.Line{Event: journal.KeyUnset, Reason: "no value in " + g.unset})
	}
	w.gateway = g
	w.now = w.host.Now()
	w.epoch = w.host.Date().Add(-w.now.Sub(0))
	w.timers.RingBy(&w.tending, w.now)
	w.exchange.follow(w, g)
	return g
}

func unsetVariables(p *plan.Plan, getenv func(string) string) string {
	names := []string{p.Access.ClientKeysEnv}
	for i := range p.Providers {
		names = append(names, p.Providers[i].KeyEnv)
	}
	if p.Redis != nil {
		names = append(names, p.Redis.PasswordEnv)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name == "" || strings.TrimSpace(getenv(name)) != "" })
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// health answers /healthz.
func (g *Gateway) health() answer {
	if g.unset != "" {
		return answer{status: 503, body: []byte("no value in " + g.unset + "\n")}
	}
	return answer{status: 200, body: []byte("ok\n")}
}

func (g *Gateway) newRoute(r *plan.Route) *route {
	host := g.worker.host
	made := &route{Route: scheduler.NewRoute(g.plan, r, host.Getenv)}
	made.caches = slices.ContainsFunc(r.Resorts, func(resort plan.Resort) bool { return resort.Cache })
	for result := range made.calls {
		made.calls[result] = metrics.Calls.Series(host, r.Name, metrics.Result(result).String())
	}
	for _, t := range made.Targets {
		e := extras{targetSeries: g.worker.gauges.target(t.Label)}
		e.room = g.worker.roomOf(t.Label)
		if t.Stage > 0 {
			e.fallbacks = metrics.Fallbacks.Series(host, r.Name, t.Label)
		}
		made.extras = append(made.extras, e)
	}
	g.targets = append(g.targets, made.Route)
	return made
}
