package filter

import (
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// foreignBase returns where a provider takes translated conversations.
func foreignBase(p *plan.Provider) (plan.Base, bool) {
	if base, found := p.Base(plan.OpenAI); found {
		return base, true
	}
	return p.Base(plan.Anthropic)
}

// foreign describes a target of the other API to translation.
func (c *call) foreign(target int) translate.Target {
	t := &c.route.Targets[target]
	to := translate.Target{API: plan.OpenAI, Model: c.modelOn(target), MaxTokens: t.MaxTokens}
	if c.endpoint.API == plan.OpenAI {
		to.API = plan.Anthropic
	}
	to.Dialect = c.plan.Rules.Dialect(t.Server.Vendor, to.API, to.Model)
	return to
}
