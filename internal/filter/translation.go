package filter

import (
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// foreignBase returns where a provider takes translated conversations.
func foreignBase(p *plan.Provider) (plan.Base, bool) {
	for _, protocol := range endpoint.Protocols {
		_, encodes := protocol.(llm.TargetCodec)
		if base, found := p.Base(protocol.Spec().API); found && encodes {
			return base, true
		}
	}
	return plan.Base{}, false
}

// foreign describes a target of another API to translation.
func (c *call) foreign(target int) translate.Target {
	t, model := &c.route.Targets[target], c.modelOn(target)
	base, _ := foreignBase(t.Server)
	return translate.Target{
		From: c.endpoint.Protocol, To: endpoint.ForTranslation(base.API).Protocol,
		Model: model, MaxTokens: t.MaxTokens, Dialect: c.plan.Rules.Dialect(t.Server.Vendor, base.API, model),
	}
}
