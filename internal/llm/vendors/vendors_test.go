package vendors_test

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

func planOf(t *testing.T, providers string) *plan.Plan {
	t.Helper()
	c, err := config.Parse("test", []byte("providers: "+providers))
	if err != nil {
		t.Fatal(err)
	}
	return &c.Plan
}

func TestModelsGetTheirOwnRow(t *testing.T) {
	rules := planOf(t, "{openai: {}, anthropic: {}, deepseek: {}, gemini: {}, proxy: {url: 'http://proxy/anthropic'}}").Rules
	for _, tt := range []struct {
		vendor    plan.Vendor
		api       plan.API
		model     string
		maxOutput int
		refuses   plan.Features
	}{
		{"openai", plan.OpenAI, "ft:gpt-4.1-mini:acme::1", 32_768, plan.Features{}},
		{"openai", plan.OpenAI, "gpt-6-sol", 128_000, plan.Features{}},
		{"openai", plan.OpenAI, "gpt-6.1-sol", 128_000, plan.Features{ChatTools: true}},
		{"openai", plan.OpenAI, "gpt-6-astra-law", 128_000, plan.Features{ChatTools: true}},
		{"openai", plan.OpenAI, "gpt-7", 0, plan.Features{}},
		{"anthropic", plan.Anthropic, "claude-opus-4-20250514", 32_000, plan.Features{}},
		{"anthropic", plan.Anthropic, "claude-haiku-4-5-20251001", 64_000, plan.Features{}},
		{"anthropic", plan.Anthropic, "claude-haiku-5-5", 128_000, plan.Features{}},
		{"anthropic", plan.Anthropic, "claude-sonnet-5-5", 128_000, plan.Features{ForcedTool: true}},
		{"anthropic", plan.Anthropic, "claude-fable-5-20260101", 128_000, plan.Features{}},
		{"anthropic", plan.Anthropic, "claude-opus-6", 0, plan.Features{}},
		{"", plan.Anthropic, "us.anthropic.claude-sonnet-4-6-v1:0", 128_000, plan.Features{}},
		{"deepseek", plan.OpenAI, "deepseek-flash", 393_216, plan.Features{PDFs: true, OutputSchema: true, ForcedTool: true}},
		{"gemini", plan.OpenAI, "gemini-3.5-flash", 65_536, plan.Features{}},
		{"gemini", plan.OpenAI, "gemini-5-pro", 0, plan.Features{}},
	} {
		if got := rules.Dialect(tt.vendor, tt.api, tt.model); got.MaxOutput != tt.maxOutput || got.Refuse != tt.refuses {
			t.Errorf("%s has the ceiling %d and refuses %+v; want %d and %+v", tt.model, got.MaxOutput, got.Refuse, tt.maxOutput, tt.refuses)
		}
	}
}

func TestThePlanHoldsOnlyTheRulesOfItsProviders(t *testing.T) {
	rules := planOf(t, "{groq: {}, second: {url: 'https://api.groq.com/openai/v1'}}").Rules
	if len(rules) != 1 || len(rules["groq"]) != 1 {
		t.Errorf("the rules are %v", rules)
	}
}

func TestAProviderKnowsItsVendorsOwnModels(t *testing.T) {
	p := planOf(t, "{openai: {}, anthropic: {}, groq: {}, local: {url: 'http://gpu/v1'}, east: {url: 'https://e.openai.azure.com/openai/v1'}}")
	for model, want := range map[string]string{
		"gpt-5.5": "openai east", "o3": "openai east", "whisper-1": "openai east", "text-embedding-3-small": "openai east",
		"claude-sonnet-5-5": "anthropic", "openai/gpt-oss-120b": "", "olmo-3": "",
	} {
		var owners []string
		for _, provider := range p.Providers {
			if plan.MatchAny(provider.Models, model) {
				owners = append(owners, provider.Name)
			}
		}
		if got := strings.Join(owners, " "); got != want {
			t.Errorf("%s belongs to %q, want %q", model, got, want)
		}
	}
}

func TestANewVendorIsOneRow(t *testing.T) {
	catalog, err := vendors.Parse([]byte(`vendors:
  acme:
    url: https://llm.acme.test/v1
    counting: {output_cap: ignored}
    errors: [{class: quota_exhausted, statuses: [400], codes: [e17]}]
    rules: {openai: {dialect: {omit: {user: true}}, rows: [{match: [anvil-*], dialect: {max_output: 7}}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	known := vendors.Known
	vendors.Known = catalog
	t.Cleanup(func() { vendors.Known = known })

	p := planOf(t, "{acme: {}, second: {url: 'https://llm.acme.test/v2'}}")
	for _, provider := range p.Providers {
		want := plan.Dialect{MaxOutput: 7, Omit: plan.Hints{User: true}}
		if got := p.Rules.Dialect(provider.Vendor, plan.OpenAI, "anvil-2"); provider.Host != "llm.acme.test" || got != want {
			t.Errorf("%s is at %s with %+v", provider.Name, provider.Host, got)
		}
		if provider.Counting.OutputCap != plan.CapIgnored || classOf(provider, 400, "E17") != class.QuotaExhausted {
			t.Errorf("%s has %+v and %+v", provider.Name, provider.Counting, provider.Errors)
		}
	}
}

func classOf(p plan.Provider, status int, code string) class.Class {
	result, _ := llm.Classifier{Protocol: chat.Protocol, Rules: p.Errors}.Classify(status, []byte(`{"error":{"code":"`+code+`"}}`))
	return result.Class
}

func TestAVendorsErrorCodeHoldsOnlyForThatVendor(t *testing.T) {
	p := planOf(t, "{mistral: {}, openai: {}}").Providers
	if own, other := classOf(p[0], 429, "3505"), classOf(p[1], 429, "3505"); own != class.Overloaded || other != class.RateLimited {
		t.Errorf("got %v and %v", own, other)
	}
}

func TestMistakesInTheDataAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"vendors: {a: {host: h}}":                              "field host",
		"vendors: {a: {errors: [{class: broke}]}}":             "broke",
		"vendors: {a: {errors: [{class: auth, code: [x]}]}}":   "field code",
		"vendors: {a: {errors: [{class: auth, about: us}]}}":   "about us",
		"vendors: {a: {counting: {output_cap: twice}}}":        "twice",
		"vendors: {a: {url: '://'}}":                           "scheme",
		"unknown: {openai: {family: f}}":                       "no family",
		"unknown: {openai: {dialect: {omit: {seed: true}}}}":   `"seed"`,
		"unknown: {openai: {rows: [{dialect: {max_out: 1}}]}}": `"max_out"`,
	} {
		if _, err := vendors.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v, want one with %s", text, err, want)
		}
	}
}
