// Package starter writes the first configuration of `outrigger init`.
package starter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

// maker is a vendor whose own clients get a route.
type maker struct {
	name    plan.Vendor
	baseEnv string // if this is set, the vendor's variable may hold another server's key
	always  bool   // its clients are served with no key in the environment too, with their own
}

// makers are in the order in which they stand in for each other, ahead of all other vendors.
var makers = []maker{{"anthropic", "ANTHROPIC_BASE_URL", true}, {"openai", "OPENAI_BASE_URL", true}, {"gemini", "GOOGLE_GEMINI_BASE_URL", false}}

// mostFallbacks leaves the first target a retry within the default max_attempts.
const mostFallbacks = 2

const (
	providersHeading = `# Outrigger's configuration. "outrigger check --probe" tests it, and "outrigger exec -- COMMAND" runs a program with it.

# Accounts. key_env names the variable that holds the key, which is then used in place of the client's own.
providers:
`
	routesHeading = `
# The first route that matches a call's model applies, and its targets are tried in order.
# A fallback is sent the whole prompt, so remove any that must not see it.
`
	noRoutes = `# To add a fallback, give its provider a key_env and name one of its models:
# routes:
#   - model: %s
#     targets: [anthropic, openai/%s]
`
)

// File returns the configuration for an environment, and a few words on it for the user. Neither holds a variable's value.
func File(getenv func(string) string) (text, summary string) {
	var providers, routes strings.Builder
	keyed := keyedVendors(getenv)
	for _, m := range makers {
		if m.always && !slices.Contains(keyed, m.name) {
			fmt.Fprintf(&providers, "  %s: {} # takes the client's own key or subscription\n", m.name)
		}
		if targets := targetsOf(m.name, keyed); len(targets) > 1 && (m.always || slices.Contains(keyed, m.name)) {
			fmt.Fprintf(&routes, "  - model: %s\n    targets: [%s]\n", vendor(m.name).Models[0], strings.Join(targets, ", "))
		}
	}
	var variables []string
	for _, name := range keyed {
		variables = append(variables, vendor(name).KeyEnv)
		fmt.Fprintf(&providers, "  %s: {key_env: %s}\n", name, vendor(name).KeyEnv)
	}
	text = providersHeading + providers.String() + routesHeading
	if len(keyed) == 0 {
		text += fmt.Sprintf(noRoutes, vendor("anthropic").Models[0], vendor("openai").StandIn)
		summary = "No key was found, such as OPENAI_API_KEY, so calls get retries but no fallback."
	} else {
		text += "routes:\n" + routes.String()
		summary = "It uses " + strings.Join(variables, ", ") + `. Test it with "outrigger check --probe".`
	}
	for _, m := range makers {
		if getenv(m.baseEnv) != "" {
			summary += fmt.Sprintf("\n%s is set, and the file does not follow it. Unless that is Outrigger itself, give the provider %s that url.", m.baseEnv, m.name)
		}
	}
	return text, summary
}

func vendor(name plan.Vendor) vendors.Vendor { return vendors.Known.Vendors[name] }

// keyedVendors returns the vendors whose usual variable holds a key, the makers first.
func keyedVendors(getenv func(string) string) (keyed []plan.Vendor) {
	add := func(name plan.Vendor) {
		if v := vendor(name); v.KeyEnv != "" && strings.TrimSpace(getenv(v.KeyEnv)) != "" && !slices.Contains(keyed, name) {
			keyed = append(keyed, name)
		}
	}
	for _, m := range makers {
		add(m.name)
	}
	for _, name := range vendors.Known.Presets() {
		add(plan.Vendor(name))
	}
	return keyed
}

func targetsOf(first plan.Vendor, keyed []plan.Vendor) []string {
	targets := []string{string(first)}
	for _, name := range keyed {
		if name != first && len(targets) <= mostFallbacks {
			targets = append(targets, string(name)+"/"+vendor(name).StandIn)
		}
	}
	return targets
}
