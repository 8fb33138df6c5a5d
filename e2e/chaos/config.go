package chaos

import (
	"maps"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const maxAttempts = 4

// config returns the gateway's file. Each version differs from the one before.
func (s *Storm) config(version int) harness.Map {
	providers, named := harness.Map{}, harness.Map{}
	var routes []harness.Map
	for _, l := range lanes {
		for _, p := range []*fake.Provider{s.primary, s.backup} {
			providers[l.provider(p.Name())] = s.provider(l, p, version)
		}
		routes = append(routes, l.routes()...)
	}
	for _, t := range teams {
		if t != unnamed {
			named[t.name] = harness.Map{"key_file": s.keys.file(t.name), "weight": t.weight}
		}
	}
	return harness.Map{
		"providers":        providers,
		"routes":           routes,
		"clients":          named,
		"client_keys_file": s.keys.file(unnamed.name),
		"redis":            harness.Map{"url": s.redis.URL()},
		"breaker":          harness.Map{"threshold": 10_000}, // it never opens, so the primary is always tried
		"retry":            harness.Map{"max_attempts": maxAttempts, "patience": "500ms", "base": (time.Duration(10+version%10) * time.Millisecond).String()},
	}
}

func (s *Storm) provider(l lane, p *fake.Provider, version int) harness.Map {
	vendor := vendors[l.api(p.Name())]
	entry := harness.Map{"url": p.URL() + vendor.path, "api": vendor.api, "rpm": 6_000_000 + version%2}
	if vendor.speaks != "" {
		entry["speaks"] = []string{vendor.speaks}
	}
	if p == s.backup || !l.takesClientKey() {
		entry["key_file"], entry["tpm"] = s.keys.file(p.Name()), 2_000_000_000
	}
	return entry
}

// routes returns one for each policy that the lane's calls can have.
func (l lane) routes() []harness.Map {
	spare := l.provider(backup) + "/spare"
	route := func(p policy, settings harness.Map) harness.Map {
		r := harness.Map{"model": l.model(p), "targets": []string{l.provider(primary), spare}}
		maps.Copy(r, settings)
		return r
	}
	// The attempt outlasts the other two together: at its end, a held stream with a token commits.
	timeouts := harness.Map{"first_token": "3s", "idle": "2s", "attempt": "5s"}
	routes := []harness.Map{
		route(usual, nil),
		route(shortTimeouts, harness.Map{"timeouts": timeouts}),
		route(quickRaces, harness.Map{"timeouts": timeouts, "hedge": "1s"}),
	}
	if l != lanes[0] {
		return routes
	}
	limited := harness.Map{"provider": l.provider(primary), "model": "scarce", "rpm": scarceRPM, "burst": 1}
	return append(routes,
		route(defaultBreaker, harness.Map{"breaker": harness.Map{"threshold": 5}, "hedge": "off"}),
		// On a machine so fast that rushes pile up, the backup takes the excess.
		route(scarce, harness.Map{"targets": []any{limited, spare}, "retry": harness.Map{"patience": "10s"}}))
}
