// Package routing says what a request asks for, which route takes it, which of the route's targets can serve it, and
// what each of them is sent.
package routing

import (
	"slices"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/access"
	"github.com/outrigger-dev/outrigger/internal/filter/worker"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/budget"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// NoRoute is the route label of calls that match none.
const NoRoute = "default"

// Table is the routes of one configuration, ready for use on one worker.
type Table struct {
	Plan   *plan.Plan
	Worker *worker.Worker
	Unset  string // the variables that should hold a key, and do not

	LongestTotal time.Duration // of any route's timeouts.total

	guard       *access.Guard
	authHeaders []string
	basePaths   []string
	routes      []*Route
	direct      []*Route               // for each provider, the route of calls that match none
	openings    [256]store.Fingerprint // of recent conversations
}

// Route is a route with its metrics.
type Route struct {
	*scheduler.Route
	Calls   [metrics.Results]metrics.Series
	Targets []Target

	nextSample clock.Instant
}

// Target is a target with its metrics and its share of max_buffered.
type Target struct {
	*scheduler.Target
	*worker.TargetSeries
	Fallbacks metrics.Series
	Room      *budget.Budget
	readiness readiness
}

// NewTable prepares a configuration, and makes it the one that the worker serves.
func NewTable(w *worker.Worker, p *plan.Plan) *Table {
	t := &Table{Plan: p, Worker: w, guard: access.NewGuard(p, w.Secrets.Get), Unset: unsetVariables(p, w.Host.Getenv)}
	var scheduled []*scheduler.Route
	add := func(to *[]*Route, r *plan.Route) {
		route := t.newRoute(r)
		*to, scheduled = append(*to, route), append(scheduled, route.Route)
		t.LongestTotal = max(t.LongestTotal, r.Policy.Timeouts.Total)
	}
	for i := range p.Routes {
		add(&t.routes, &p.Routes[i])
	}
	for i, provider := range p.Providers {
		add(&t.direct, &plan.Route{Name: NoRoute, Stages: [][]plan.Target{{{Provider: i, Weight: 1}}}, Policy: p.Policy})
		if provider.AuthHeader != "" && !slices.Contains(t.authHeaders, provider.AuthHeader) {
			t.authHeaders = append(t.authHeaders, provider.AuthHeader)
		}
		for _, base := range provider.Bases {
			if !slices.Contains(t.basePaths, base.Path) {
				t.basePaths = append(t.basePaths, base.Path)
			}
		}
	}
	w.Secrets.Serve(p.Secrets)
	w.Gauges.AddClients(p.Clients)
	w.Serve(scheduled, p.Redis)
	return t
}

func (t *Table) newRoute(r *plan.Route) *Route {
	w := t.Worker
	route := &Route{Route: scheduler.NewRoute(t.Plan, r, w.Secrets.Get)}
	for result := range route.Calls {
		route.Calls[result] = metrics.Calls.Series(w.Host, r.Name, metrics.Result(result).String())
	}
	for i := range route.Route.Targets {
		scheduled := &route.Route.Targets[i]
		target := Target{Target: scheduled, TargetSeries: w.Gauges.Target(scheduled.Label), Room: w.Memory.Target(scheduled.Label)}
		if target.Stage > 0 {
			target.Fallbacks = metrics.Fallbacks.Series(w.Host, r.Name, target.Label)
			target.readiness.blocked = metrics.FallbackBlocked.Series(w.Host, r.Name, target.Label)
		}
		route.Targets = append(route.Targets, target)
	}
	return route
}

func unsetVariables(p *plan.Plan, getenv func(string) string) string {
	names := []string{string(p.Access.ClientKeys)}
	for i := range p.Clients {
		names = append(names, string(p.Clients[i].Key))
	}
	for i := range p.Providers {
		names = append(names, string(p.Providers[i].Key))
	}
	if p.Redis != nil {
		names = append(names, string(p.Redis.Password))
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return name == "" || plan.Secret(name).Fetched() || strings.TrimSpace(getenv(name)) != ""
	})
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}
