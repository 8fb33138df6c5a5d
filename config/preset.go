package config

import (
	"cmp"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

// vendor returns what is known of a vendor: nothing, if it is not in the catalog.
func vendor(name plan.Vendor) vendors.Vendor { return vendors.Known.Vendors[name] }

// hasURL reports whether a vendor has one address for all accounts.
func hasURL(name plan.Vendor) bool { return vendor(name).URL != "" }

// usualAPI returns the API of a provider that states none: its vendor's, else OpenAI's, as most servers speak it.
func usualAPI(name plan.Vendor, path string) plan.API {
	switch {
	case strings.HasSuffix(path, "/anthropic"):
		return plan.Anthropic
	case strings.HasSuffix(path, "/openai"):
		return plan.OpenAI
	}
	return cmp.Or(vendor(name).API, plan.OpenAI)
}

// addRules puts the rules for a provider's APIs into the plan, where all providers of its vendor share them.
func (f *file) addRules(p *plan.Provider) {
	if f.Plan.Rules == nil {
		f.Plan.Rules = plan.Rules{}
	}
	if f.Plan.Rules[p.Vendor] == nil {
		f.Plan.Rules[p.Vendor] = map[plan.API][]plan.Rule{}
	}
	for _, base := range p.Bases {
		f.Plan.Rules[p.Vendor][base.API] = vendors.Known.Rules(p.Vendor, base.API)
	}
}
