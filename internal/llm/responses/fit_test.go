package responses_test

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

func TestAForcedToolIsPutInWordsForATargetThatIgnoresIt(t *testing.T) {
	to := translate.Target{From: responses.Protocol, To: responses.Protocol, Model: "m", Dialect: plan.Dialect{Refuse: plan.Features{ForcedTool: true}}}
	for choice, want := range map[string]bool{`"auto"`: false, `"required"`: true, `{"type":"function","name":"f"}`: true} {
		body := `{"input":"hi","tools":[{"type":"function","name":"f"}],"tool_choice":` + choice + `}`
		if responses.Protocol.(llm.Fitter).Fit(llm.ParseObject(gjson.Parse(body)), &plan.Dialect{}, &to.Dialect) != want {
			t.Errorf("with %s, that it needs translation is not %t", choice, want)
		}
		if _, x, err := translate.Request([]byte(body), to); err != nil || x.InDoubt() != want {
			t.Errorf("with %s, that its reply is checked is not %t: %v", choice, want, err)
		}
	}
}
