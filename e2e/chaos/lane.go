package chaos

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// lane is a kind of route: the APIs that the client and its two providers speak.
type lane struct{ client, primary, backup *harness.API }

var lanes = []lane{
	{harness.Chat, harness.Chat, harness.Chat},
	{harness.Chat, harness.Chat, harness.Messages},
	{harness.Chat, harness.Messages, harness.Chat},
	{harness.Messages, harness.Messages, harness.Messages},
	{harness.Messages, harness.Messages, harness.Chat},
	{harness.Messages, harness.Chat, harness.Messages},
	{harness.Responses, harness.Responses, harness.Responses},
	{harness.Gemini, harness.Gemini, harness.Gemini},
}

// vendors gives each API's name in the configuration, and the path of its base URL.
var vendors = map[*harness.API]struct{ api, path string }{
	harness.Chat: {"openai", "/v1"}, harness.Responses: {"openai", "/v1"}, harness.Messages: {"anthropic", ""}, harness.Gemini: {"gemini", ""},
}

func (l lane) String() string { return l.client.Name + "-" + l.primary.Name + "-" + l.backup.Name }

// takesClientKey reports whether the primary does, so that a call can bring a key of its own to be paused.
func (l lane) takesClientKey() bool { return l.primary == l.client }

// policy tells a lane's routes apart. It ends the name of the route's model.
type policy string

const (
	usual policy = ""
	// Only calls that will stall get short timeouts, so that a timeout cannot rescue any other.
	shortTimeouts policy = "-timeouts"
	quickRaces    policy = "-races"
	// Only one caller's requests fail here, and the breaker is as by default. It must divert nobody else.
	defaultBreaker policy = "-breaker"
)

// The attempt outlasts the other two together: at its end, a held stream with a token commits.
var timeouts = harness.Map{"first_token": "3s", "idle": "2s", "attempt": "5s"}

var policies = map[policy]harness.Map{
	usual:          {},
	shortTimeouts:  {"timeouts": timeouts},
	quickRaces:     {"timeouts": timeouts, "hedge": "500ms"},
	defaultBreaker: {"breaker": harness.Map{"threshold": 5}, "hedge": "off"},
}

func (l lane) model(p policy) string { return l.String() + string(p) }

const maxAttempts = 4

// config returns the gateway's file. Each version differs from the one before.
func (s *Storm) config(version int) harness.Map {
	providers, routes := harness.Map{}, []harness.Map{}
	provider := func(name, url string, api *harness.API, keyed bool) string {
		p := harness.Map{"url": url + vendors[api].path, "api": vendors[api].api, "rpm": 6_000_000 + version%2}
		if keyed {
			p["key_env"], p["tpm"] = harness.KeyEnv, 2_000_000_000
		}
		providers[name] = p
		return name
	}
	for _, l := range lanes {
		targets := []string{
			provider(fmt.Sprint(primary, "-", l), s.primary.URL(), l.primary, !l.takesClientKey()),
			provider(fmt.Sprint(backup, "-", l), s.backup.URL(), l.backup, true) + "/spare",
		}
		for _, p := range slices.Sorted(maps.Keys(policies)) {
			route := harness.Map{"model": l.model(p), "targets": targets}
			maps.Copy(route, policies[p])
			routes = append(routes, route)
		}
	}
	return harness.Map{
		"providers": providers,
		"routes":    routes,
		"redis":     harness.Map{"url": s.redis.URL()},
		"breaker":   harness.Map{"threshold": 10_000}, // it never opens, so the primary is always tried
		"retry":     harness.Map{"max_attempts": maxAttempts, "patience": "500ms", "base": (time.Duration(10+version%10) * time.Millisecond).String()},
	}
}
