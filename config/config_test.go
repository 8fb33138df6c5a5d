package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("/etc/llm/o.yaml", []byte(text))
	if err != nil {
		t.Fatalf("refused:\n%v", err)
	}
	return c
}

func sample(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/every-key.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestDefault(t *testing.T) {
	c := config.Default()
	expect(t, "addresses", c.Listen.String()+" "+c.Admin.String(), "127.0.0.1:8787 127.0.0.1:8788")
	expect(t, "connect", c.ConnectTimeout, 5*time.Second)
	expect(t, "servers", c.Servers, []config.Server{{Host: "api.openai.com", Port: 443, TLS: true}, {Host: "api.anthropic.com", Port: 443, TLS: true}})
	expect(t, "variables", len(c.Variables()), 0)
	expect(t, "sizes", [2]int64{c.Plan.MaxBody, c.Plan.MaxBuffered}, [2]int64{32 << 20, 512 << 20})
	expect(t, "access", c.Plan.Access, plan.Access{LocalOnly: true})
	expect(t, "policy", c.Plan.Policy, plan.Policy{
		Retry:    plan.Retry{MaxAttempts: 4, Base: 500 * time.Millisecond, Max: 30 * time.Second, Patience: 2 * time.Second, MaxWait: time.Minute},
		Timeouts: plan.Timeouts{FirstToken: 10 * time.Minute, Attempt: 10 * time.Minute, Total: 15 * time.Minute, Idle: 5 * time.Minute},
		Breaker:  plan.Breaker{Threshold: 5, Reset: 30 * time.Second},
		FallbackOn: class.SetOf(class.RateLimited, class.Overloaded, class.ServerError, class.Timeout, class.Connection,
			class.QuotaExhausted, class.TooLargeForLimit, class.Unavailable),
	})
}

func TestEveryKeyReachesThePlan(t *testing.T) {
	c := parse(t, sample(t))
	top := plan.Policy{
		Retry:        plan.Retry{MaxAttempts: 6, Base: 100 * time.Millisecond, Max: 10 * time.Second, MaxWait: 90 * time.Second},
		Timeouts:     plan.Timeouts{FirstToken: 20 * time.Second, Attempt: time.Minute, Total: 2 * time.Minute, Idle: 30 * time.Second},
		Breaker:      plan.Breaker{Threshold: 3, Reset: 10 * time.Second},
		FallbackOn:   class.SetOf(class.Overloaded, class.ContextLength),
		HoldComplete: true,
	}
	overridden := top
	overridden.Retry.MaxAttempts, overridden.FallbackOn, overridden.HoldComplete = 3, class.SetOf(class.Timeout), false

	expect(t, "addresses", c.Listen.String()+" "+c.Admin.String(), "0.0.0.0:9000 [::1]:9001")
	expect(t, "connect", c.ConnectTimeout, 1500*time.Millisecond)
	expect(t, "variables", c.Variables(), []string{"ANTHROPIC_API_KEY", "CLIENT_KEYS", "EAST_KEY", "REDIS_PASSWORD", "WEST_KEY"})
	expect(t, "east", c.Servers[1], config.Server{Host: "east.openai.azure.com", Port: 443, TLS: true})
	expect(t, "west", c.Servers[2], config.Server{Host: "10.0.0.7", Port: 8443, TLS: true, CAFile: "/etc/llm/certs/ca.pem"})
	expect(t, "redis", *c.Redis, config.Server{Host: "redis.internal", Port: 6380, TLS: true, CAFile: "/etc/redis/ca.pem"})

	for i := range c.Plan.Providers {
		c.Plan.Providers[i].Cluster, c.Plan.Providers[i].Models = "", nil
	}
	c.Plan.Rules, c.Plan.Accounting.Prices = nil, nil
	c.Plan.Redis.Cluster = ""
	expect(t, "redis", *c.Plan.Redis, plan.Redis{User: "gateway", Password: "REDIS_PASSWORD", Database: 2})
	c.Plan.Redis = nil
	expect(t, "plan", c.Plan, plan.Plan{
		Providers: []plan.Provider{
			{
				Name: "anthropic", Vendor: "anthropic", Host: "api.anthropic.com",
				Bases:    []plan.Base{{API: plan.Anthropic, Layout: plan.Versioned, Version: "/v1", Auth: plan.Auth{Header: "x-api-key"}}},
				Counting: plan.Counting{OutputCap: plan.CapIgnored, CacheReadsFree: true},
				Key:      "ANTHROPIC_API_KEY", Limits: plan.Limits{RPM: 50, Burst: 5, TPM: 30000},
			},
			{
				Name: "east", Vendor: "azure", Host: "east.openai.azure.com", Key: "EAST_KEY", AuthHeader: "api-key",
				Bases:    []plan.Base{{API: plan.OpenAI, Path: "/openai/v1", Query: "api-version=preview", Auth: plan.Auth{Header: "api-key"}}},
				Counting: plan.Counting{FailuresCount: true},
			},
			{
				Name: "west", Host: "10.0.0.7:8443", Key: "WEST_KEY",
				Bases:   []plan.Base{{API: plan.OpenAI, Path: "/v1", Auth: plan.Auth{Header: "authorization", Prefix: "Bearer "}}},
				Headers: [][2]string{{"x-team", "search"}}, Limits: plan.Limits{RPM: 600, Burst: 7, MaxConcurrent: 8},
			},
		},
		Routes: []plan.Route{
			{
				Name: "claude-*", Model: "claude-*", Policy: overridden,
				Stages: [][]plan.Target{{{Provider: 0, Weight: 1}}, {
					{Provider: 1, Model: "gpt-5", MaxTokens: 8192, Weight: 3, Limits: plan.Limits{RPM: 5, Burst: 1}},
					{Provider: 2, Model: "meta/llama-4", Weight: 1},
				}},
				Resorts: []plan.Resort{{Cache: true}, {Reply: "Back soon, café 🙂"}},
			},
			{Name: "*@*.example.com", Host: "*.example.com", Policy: top, Stages: [][]plan.Target{{{Provider: 2, Weight: 1}}}},
		},
		Policy: top, Access: plan.Access{ClientKeys: "CLIENT_KEYS"}, MaxBody: 8 << 20, MaxBuffered: 1 << 30,
	})
}

func TestWhereAProviderIs(t *testing.T) {
	const google = "generativelanguage.googleapis.com"
	for provider, want := range map[string]string{ // vendor, Host header, and each API with its path
		"openai:":     "openai api.openai.com openai/v1",
		"anthropic:":  "anthropic api.anthropic.com anthropic",
		"gemini:":     "gemini " + google + " gemini openai/v1beta/openai",
		"groq:":       "groq api.groq.com openai/openai/v1",
		"mistral:":    "mistral api.mistral.ai openai/v1",
		"together:":   "together api.together.xyz openai/v1",
		"openrouter:": "openrouter openrouter.ai openai/api/v1",
		"deepseek:":   "deepseek api.deepseek.com openai",
		"ollama:":     "ollama localhost:11434 openai/v1",

		"gemini: {api: openai}":                                "gemini " + google + " openai/v1beta/openai",
		"g: {url: 'https://" + google + "/v1beta/openai/'}":    "gemini " + google + " openai/v1beta/openai",
		"g: {url: 'http://proxy/g', api: gemini}":              " proxy gemini/g",
		"second: {url: 'HTTPS://API.Anthropic.com:443/'}":      "anthropic api.anthropic.com anthropic",
		"anthropic: {url: 'http://proxy:81/a'}":                "anthropic proxy:81 anthropic/a",
		"anthropic: {url: 'http://proxy/v1', api: openai}":     " proxy openai/v1",
		"openai: {url: 'https://api.groq.com/openai/v1'}":      "groq api.groq.com openai/openai/v1",
		"d: {url: 'https://api.deepseek.com/anthropic'}":       "deepseek api.deepseek.com anthropic/anthropic",
		"vllm: {url: 'http://[::1]:8000/v1'}":                  " [::1]:8000 openai/v1",
		"vllm: {url: 'https://[::1]/a%2Fb/'}":                  " [::1] openai/a%2Fb",
		"box: {url: 'http://gpu:11434/v1'}":                    "ollama gpu:11434 openai/v1",
		"x: {url: 'https://openai.azure.com.example.net/api'}": " openai.azure.com.example.net openai/api",
	} {
		p := parse(t, "providers:\n  "+provider).Plan.Providers[0]
		got := string(p.Vendor) + " " + p.Host
		for _, base := range p.Bases {
			got += " " + string(base.API) + base.Path
		}
		expect(t, provider, got, want)
	}
}

func TestAClusterFollowsFromItsServer(t *testing.T) {
	var clusters []string
	for _, p := range parse(t, `
providers:
  a: {url: "https://h/a"}
  b: {url: "https://h/b"}
  c: {url: "https://h:444/a"}
  d: {url: "http://h:443/a"}
  e: {url: "https://h/a", ca_file: ca.pem}`).Plan.Providers {
		clusters = append(clusters, p.Cluster)
	}
	expect(t, "the cluster of a second provider on one server", clusters[1], clusters[0])
	slices.Sort(clusters)
	expect(t, "distinct clusters", len(slices.Compact(clusters)), 4)
}

func TestRouteNamesAreUnique(t *testing.T) {
	var names []string
	for _, route := range parse(t, `
providers: {openai: {}}
routes: [{model: "a#3", targets: [openai]}, {model: a, targets: [openai]}, {model: a, targets: [openai]}, {targets: [openai]}]`).Plan.Routes {
		names = append(names, route.Name)
	}
	expect(t, "names", names, []string{"a#3", "a", "a#3#3", "*"})
}

func TestAccess(t *testing.T) {
	for text, want := range map[string]plan.Access{
		"providers: {openai: {key_env: K}}\nlisten: localhost:1":            {LocalOnly: true},
		"providers: {openai: {key_env: K}}\nlisten: '[::1]:1'":              {LocalOnly: true},
		"providers: {openai: {key_env: K}}\nclient_keys_env: C":             {ClientKeys: "C"},
		"providers: {openai: {key_env: K}}\nclient_keys_env: C\nlisten: :1": {ClientKeys: "C"},
		"providers: {openai: {}}\nlisten: 0.0.0.0:1":                        {},
	} {
		expect(t, text, parse(t, text).Plan.Access, want)
	}
}

func TestASmallBufferLowersTheUsualBodyLimit(t *testing.T) {
	expect(t, "max_body", parse(t, "providers: {openai: {}}\nmax_buffered: 4MiB").Plan.MaxBody, 4<<20)
}

func TestCheckVariables(t *testing.T) {
	t.Setenv("TEST_GOOD", "sk-good\n")
	t.Setenv("TEST_EMPTY", " ")
	t.Setenv("TEST_TWO", "sk-one\nsk-two")
	t.Setenv("TEST_LIST", " , ")
	c := parse(t, `client_keys_env: TEST_LIST
providers:
  openai: {key_env: TEST_GOOD}
  groq: {key_env: TEST_EMPTY}
  mistral: {key_env: TEST_UNSET}
  together: {key_env: TEST_UNSET}
  deepseek: {key_env: TEST_TWO}`)
	expect(t, "error", c.CheckVariables().Error(), strings.Join([]string{
		"/etc/llm/o.yaml:1: client_keys_env: the variable TEST_LIST is empty; give it a value before starting Outrigger",
		"/etc/llm/o.yaml:4: providers.groq.key_env: the variable TEST_EMPTY is empty; give it a value before starting Outrigger",
		"/etc/llm/o.yaml:5: providers.mistral.key_env: the variable TEST_UNSET is not set; export it before starting Outrigger",
		"/etc/llm/o.yaml:7: providers.deepseek.key_env: the variable TEST_TWO holds a line break or a control character; it must hold one key",
	}, "\n"))
}

func TestCheckFiles(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "o.yaml")
	write(t, path, "providers:\n  openai: {ca_file: gone.pem}\n  groq: {ca_file: o.yaml}")
	c, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "error", strings.ReplaceAll(c.CheckFiles().Error(), dir, ""),
		"/o.yaml:2: providers.openai.ca_file: cannot read /gone.pem: no such file or directory\n"+
			"/o.yaml:3: providers.groq.ca_file: /o.yaml holds no certificate in PEM form")
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	for _, r := range refusals {
		f.Add(r.file)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := config.Parse("f", []byte(text))
		if err != nil {
			for _, p := range problems(t, err) {
				if p.Line < 1 || p.Message == "" || strings.Contains(p.String(), "\n") {
					t.Errorf("not one line with a place: %q", p)
				}
			}
			return
		}
		var travelled plan.Plan
		data, err := json.Marshal(c.Plan)
		if err != nil || json.Unmarshal(data, &travelled) != nil {
			t.Fatalf("the plan does not travel: %v", err)
		}
		expect(t, "the plan after its journey", travelled, c.Plan)
		checkInvariants(t, c)
	})
}

// checkInvariants asserts what the module relies on without checking.
func checkInvariants(t *testing.T, c *config.Config) {
	t.Helper()
	if len(c.Servers) == 0 || len(c.Servers) != len(c.Plan.Providers) || c.Plan.MaxBody > c.Plan.MaxBuffered {
		t.Errorf("unsound: %+v", c)
	}
	for _, p := range c.Plan.Providers {
		if p.Cluster == "" || p.Host == "" || len(p.Bases) == 0 || (p.Limits.RPM > 0) != (p.Limits.Burst > 0) {
			t.Errorf("unsound provider: %+v", p)
		}
	}
	for _, route := range c.Plan.Routes {
		if len(route.Stages) == 0 || slices.ContainsFunc(route.Stages, func(stage []plan.Target) bool { return len(stage) == 0 }) {
			t.Errorf("unsound route: %+v", route)
		}
		for _, target := range slices.Concat(route.Stages...) {
			if target.Provider < 0 || target.Provider >= len(c.Plan.Providers) || target.Weight < 1 {
				t.Errorf("unsound target: %+v", target)
			}
		}
	}
}
