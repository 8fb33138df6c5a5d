package chaos

import (
	"fmt"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/load"
	"github.com/outrigger-dev/outrigger/e2e/rig"
)

// lane is a kind of route: the APIs that the client and its two providers speak.
type lane struct{ client, primary, backup *load.API }

var lanes = []lane{
	{load.Chat, load.Chat, load.Chat},
	{load.Chat, load.Chat, load.Messages},
	{load.Chat, load.Messages, load.Chat},
	{load.Messages, load.Messages, load.Messages},
	{load.Messages, load.Messages, load.Chat},
	{load.Messages, load.Chat, load.Messages},
	{load.Responses, load.Responses, load.Responses},
	{load.Gemini, load.Gemini, load.Gemini},
}

// vendors gives each API's name in the configuration, and the path of its base URL.
var vendors = map[*load.API]struct{ api, path string }{
	load.Chat: {"openai", "/v1"}, load.Responses: {"openai", "/v1"}, load.Messages: {"anthropic", ""}, load.Gemini: {"gemini", ""},
}

func (l lane) String() string { return l.client.Name + "-" + l.primary.Name + "-" + l.backup.Name }

// takesClientKey reports whether the primary does, so that a call can bring a key of its own to be paused.
func (l lane) takesClientKey() bool { return l.primary == l.client }

// model picks one of the lane's two routes. Only calls that will stall get short timeouts, so that a timeout
// cannot rescue any other.
func (l lane) model(stalls bool) string {
	if stalls {
		return l.String() + "-stalls"
	}
	return l.String()
}

const maxAttempts = 4

// config returns the gateway's file. Each version differs from the one before.
func (s *Storm) config(version int) rig.Map {
	providers, routes := rig.Map{}, []rig.Map{}
	provider := func(name, url string, api *load.API, keyed bool) string {
		p := rig.Map{"url": url + vendors[api].path, "api": vendors[api].api, "rpm": 6_000_000 + version%2}
		if keyed {
			p["key_env"], p["tpm"] = load.KeyEnv, 2_000_000_000
		}
		providers[name] = p
		return name
	}
	for _, l := range lanes {
		targets := []string{
			provider(fmt.Sprint(primary, "-", l), s.primary.URL(), l.primary, !l.takesClientKey()),
			provider(fmt.Sprint(backup, "-", l), s.backup.URL(), l.backup, true) + "/spare",
		}
		routes = append(routes, rig.Map{"model": l.model(false), "targets": targets}, rig.Map{
			"model": l.model(true), "targets": targets,
			// The attempt outlasts the other two together: at its end, a held stream with a token commits.
			"timeouts": rig.Map{"first_token": "3s", "idle": "2s", "attempt": "5s"},
		})
	}
	return rig.Map{
		"providers": providers,
		"routes":    routes,
		"redis":     rig.Map{"url": s.redis.URL()},
		"breaker":   rig.Map{"threshold": 10_000}, // it never opens, so the primary is always tried
		"retry":     rig.Map{"max_attempts": maxAttempts, "patience": "500ms", "base": (time.Duration(10+version%10) * time.Millisecond).String()},
	}
}
