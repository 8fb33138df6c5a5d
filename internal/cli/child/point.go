// Package child runs the command of `outrigger exec`, and points it at the gateway.
package child

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
)

// baseVariables are where clients look for a base URL. LangChain prefers the second name of each API.
var baseVariables = []struct {
	name string
	api  plan.API
	path string
}{
	{"OPENAI_BASE_URL", plan.OpenAI, "/v1"},
	{"OPENAI_API_BASE", plan.OpenAI, "/v1"},
	{"ANTHROPIC_BASE_URL", plan.Anthropic, ""},
	{"ANTHROPIC_API_URL", plan.Anthropic, ""},
	{"GOOGLE_GEMINI_BASE_URL", plan.Gemini, ""},
}

// Command is a program's name and its arguments.
type Command []string

func (c Command) is(program string) bool { return filepath.Base(c[0]) == program }

// DefaultConfig returns what serves the command where there is no file: the vendors, with the command's own key.
// It fails if the environment names another server, whose key and prompts must not go to a vendor instead.
func (c Command) DefaultConfig(getenv func(string) string) (*config.Config, error) {
	cfg := config.Default()
	if c.is("gemini") {
		cfg, _ = config.Parse(cfg.Name, []byte("providers: {gemini: {}}")) // a preset always parses
	}
	for _, v := range baseVariables {
		if getenv(v.name) != "" && serves(&cfg.Plan, v.api) {
			return nil, fmt.Errorf("%s is set, and with no file its calls would go to the vendor instead; unset it, or give that URL to a provider in outrigger.yaml", v.name)
		}
	}
	return cfg, nil
}

// serves reports whether calls in an API may find a target. A route takes those of any API.
func serves(p *plan.Plan, api plan.API) bool {
	return len(p.Routes) > 0 || slices.ContainsFunc(p.Providers, func(provider plan.Provider) bool {
		_, speaks := provider.Base(api)
		return speaks
	})
}

// Point returns the command and the variables (NAME=value) that send its calls to the gateway at a URL on 127.0.0.1.
// An API that the plan cannot serve is left as it is.
func (c Command) Point(p *plan.Plan, url string, getenv func(string) string) (pointed Command, env []string) {
	for _, v := range baseVariables {
		if serves(p, v.api) {
			env = append(env, v.name+"="+url+v.path)
		}
	}
	if c.is("codex") && serves(p, plan.OpenAI) {
		c = c.withCodexSetting(fmt.Sprintf("openai_base_url=%q", url+"/v1"))
	}
	return c, append(env, bypassProxy(getenv)...)
}

// withCodexSetting adds a -c option, since Codex reads no base URL from the environment. The options after a
// subcommand replace all those before it, so this one goes beside the user's last.
func (c Command) withCodexSetting(setting string) Command {
	at := 1
	for i := 1; i < len(c) && c[i] != "--"; i++ {
		if strings.HasPrefix(c[i], "-c") || c[i] == "--config" || strings.HasPrefix(c[i], "--config=") {
			at = i
		}
	}
	return slices.Insert(slices.Clone(c), at, "-c", setting)
}

// bypassProxy keeps calls to the gateway away from the user's proxy, as many clients do not spare loopback.
func bypassProxy(getenv func(string) string) (env []string) {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToUpper(name))) }
	if cmp.Or(either("http_proxy"), either("https_proxy"), either("all_proxy")) == "" {
		return nil
	}
	for _, name := range []string{"no_proxy", "NO_PROXY"} {
		if spared := cmp.Or(getenv(name), either("no_proxy")); spared != "*" {
			env = append(env, name+"="+strings.TrimPrefix(spared+",127.0.0.1", ","))
		}
	}
	return env
}
