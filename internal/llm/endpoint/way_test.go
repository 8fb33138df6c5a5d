package endpoint

import (
	"slices"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

func TestOtherWays(t *testing.T) {
	const messages, completions = "/v1/messages", "/v1/chat/completions"
	openAI := []plan.Base{{API: plan.OpenAI}}
	known := plan.Provider{Vendor: "openai", Bases: openAI}
	for _, tt := range []struct {
		name, path string
		provider   plan.Provider
		prefers    plan.Format
		want       []plan.Format
	}{
		{"after Chat", messages, known, plan.Chat, []plan.Format{plan.Responses}},
		{"after Responses", messages, known, plan.Responses, []plan.Format{plan.Chat}},
		{"no translation", completions, known, plan.Chat, nil},
		{"the client's format, which did not suit", completions, known, plan.Responses, nil},
		{"one format", messages, plan.Provider{Vendor: "openai", Bases: openAI, Speaks: []plan.Format{plan.Chat}}, plan.Chat, nil},
		{"an unknown server", messages, plan.Provider{Bases: openAI}, plan.Chat, nil},
		{
			"an unknown server that is said to speak both", messages,
			plan.Provider{Bases: openAI, Speaks: []plan.Format{plan.Chat, plan.Responses}}, plan.Chat, []plan.Format{plan.Responses},
		},
		{
			"a cloud's other API", "/v1/models/g:generateContent",
			plan.Provider{Vendor: "foundry", Bases: []plan.Base{{API: plan.Anthropic}, {API: plan.OpenAI}}}, plan.Chat, []plan.Format{plan.Responses},
		},
	} {
		e := Locate("POST", tt.path, nil)
		preferred, _ := e.WayTo(&tt.provider, func(spec *llm.Spec, _ bool) bool { return spec.Format == tt.prefers })
		var got []plan.Format
		for _, way := range e.OtherWays(&tt.provider, preferred) {
			spec := way.Translated.Protocol.Spec()
			got = append(got, spec.Format)
			if way.Base.API != preferred.Base.API || spec.Syntax.DefaultMaxTokens != preferred.Translated.Protocol.Spec().Syntax.DefaultMaxTokens {
				t.Errorf("%s: %s needs other tokens than were reserved for the preferred way", tt.name, spec.Format)
			}
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}
