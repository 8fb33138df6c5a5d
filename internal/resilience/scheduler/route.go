package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Route is a route with its targets numbered through all stages, as the policy numbers them.
type Route struct {
	*plan.Route
	Targets []Target
	clients []plan.Client // those of the whole plan
}

// Target is a target with its names worked out.
type Target struct {
	plan.Target
	Server *plan.Provider
	Stage  int
	Label  string
	Key    string   // the provider's own, if it has one
	named  []string // where the client picks the model: those that other targets name on this provider

	// State outlives a reload as long as these stay the same.
	provider store.Fingerprint // name and address
	account  store.Fingerprint // Key
	self     store.Fingerprint // provider, model and limits
	member   store.Fingerprint // provider and model: conversations stay with it through a change of its limits

	keyWorked bool // this worker has noted in shared data that Key has worked
}

// NewRoute prepares a route of the plan. Keys are looked up with getenv.
func NewRoute(p *plan.Plan, route *plan.Route, getenv func(string) string) *Route {
	r := &Route{Route: route, clients: p.Clients}
	for stage, equals := range route.Stages {
		for _, target := range equals {
			t := Target{Target: target, Server: &p.Providers[target.Provider], Stage: stage, Label: p.Label(target)}
			if t.Server.KeyEnv != "" {
				t.Key = getenv(t.Server.KeyEnv)
			}
			t.provider = store.FingerprintOf(t.Server.Name).With(t.Server.Host).With(t.Server.Bases[0].Path)
			t.account = store.FingerprintOf(t.Key)
			t.member = t.provider.With(t.Model)
			t.self = t.member.With(string(store.Append(nil, &target.Limits)))
			if t.Model == "" {
				t.named = modelsNamed(p, t.Provider)
			}
			r.Targets = append(r.Targets, t)
		}
	}
	return r
}

func modelsNamed(p *plan.Plan, provider int) (models []string) {
	for _, route := range p.Routes {
		for _, equals := range route.Stages {
			for _, t := range equals {
				if t.Provider == provider && t.Model != "" && !slices.Contains(models, t.Model) {
					models = append(models, t.Model)
				}
			}
		}
	}
	return models
}

// configures reports whether the configuration names a model of this target's provider, on whatever route.
func (t *Target) configures(model string) bool {
	return model == t.Model || model == "" || slices.Contains(t.named, model)
}
