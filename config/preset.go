package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// preset is a well-known provider.
type preset struct {
	api plan.API
	url string // as its own SDK takes it
}

const (
	azure  plan.Vendor = "azure"
	gemini plan.Vendor = "gemini"
	ollama plan.Vendor = "ollama"

	// geminiAsOpenAI is where Google serves OpenAI-style calls, below the base of its own API.
	geminiAsOpenAI = "/v1beta/openai"
)

var presets = map[plan.Vendor]preset{
	"openai":     {plan.OpenAI, "https://api.openai.com/v1"},
	"anthropic":  {plan.Anthropic, "https://api.anthropic.com"},
	gemini:       {plan.Gemini, "https://generativelanguage.googleapis.com"},
	"groq":       {plan.OpenAI, "https://api.groq.com/openai/v1"},
	"mistral":    {plan.OpenAI, "https://api.mistral.ai/v1"},
	"together":   {plan.OpenAI, "https://api.together.xyz/v1"},
	"openrouter": {plan.OpenAI, "https://openrouter.ai/api/v1"},
	"deepseek":   {plan.OpenAI, "https://api.deepseek.com"},
	ollama:       {plan.OpenAI, "http://localhost:11434/v1"},
}

// domains are the vendors that are known by more hosts than their preset's.
var domains = map[string]plan.Vendor{
	".openai.azure.com": azure, ".cognitiveservices.azure.com": azure, ".services.ai.azure.com": azure,
	".api.cognitive.microsoft.com": azure, ".api.openai.com": "openai", ".together.ai": "together",
	".mistral.ai": "mistral", ":11434": ollama,
}

func presetNames() []string {
	var names []string
	for _, vendor := range slices.Sorted(maps.Keys(presets)) {
		names = append(names, string(vendor))
	}
	return names
}

func (p preset) base() *url.URL {
	base, _ := url.Parse(p.url) // the table's own
	return base
}

// vendorAt returns the vendor that a Host header names, if it is a known one.
func vendorAt(host string) plan.Vendor {
	for vendor, p := range presets {
		if p.base().Host == host {
			return vendor
		}
	}
	for suffix, vendor := range domains {
		if strings.HasSuffix(host, suffix) {
			return vendor
		}
	}
	return ""
}

// usualAPI returns the API of a provider that states none: its vendor's, else OpenAI's, as most servers speak it.
func usualAPI(vendor plan.Vendor, path string) plan.API {
	p, known := presets[vendor]
	switch {
	case strings.HasSuffix(path, "/anthropic"):
		return plan.Anthropic
	case !known || strings.HasSuffix(path, "/openai"):
		return plan.OpenAI
	}
	return p.api
}
