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
	Server  *plan.Provider
	Stage   int
	Label   string
	secrets func(plan.Secret) string
	named   []string // where the client picks the model: those that other targets name on this provider

	// State outlives a reload as long as these stay the same.
	provider store.Fingerprint // name and address
	self     store.Fingerprint // provider, model and limits
	member   store.Fingerprint // provider and model: conversations stay with it through a change of its limits

	keyWorked bool // this worker has noted in shared data that Key has worked
}

// NewRoute prepares a route of the plan. Secrets gives the present value of a key.
func NewRoute(p *plan.Plan, route *plan.Route, secrets func(plan.Secret) string) *Route {
	r := &Route{Route: route, clients: p.Clients}
	for stage, equals := range route.Stages {
		for _, target := range equals {
			t := Target{Target: target, Server: &p.Providers[target.Provider], Stage: stage, Label: p.Label(target), secrets: secrets}
			t.provider = store.FingerprintOf(t.Server.Name).With(t.Server.Host).With(t.Server.Bases[0].Path)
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

// Key returns the present value of the provider's own key, or "".
func (t *Target) Key() string {
	if t.Server.Key == "" {
		return ""
	}
	return t.secrets(t.Server.Key)
}

// account identifies whose limits and quota the target uses. A new key may be another account's; a new token is not.
func (t *Target) account() store.Fingerprint {
	if t.Server.Key.Issued() {
		return store.FingerprintOf(string(t.Server.Key))
	}
	return store.FingerprintOf(t.Key())
}

// keySource identifies where the key comes from, so that a bad rotation counts as the loss of a key that worked.
func (t *Target) keySource() store.Fingerprint {
	if t.Server.Key.Fetched() {
		return store.FingerprintOf(string(t.Server.Key))
	}
	return t.account()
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
