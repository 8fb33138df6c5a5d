package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// Each request has a tool, beside which a GPT model thinks only on Responses.
func TestEffortIsTheNearestThatTheModelTakes(t *testing.T) {
	gpt := func(model string) translate.Target { return viaResponses(chatTarget("openai", model)) }
	for to, want := range map[translate.Target]string{
		gpt("gpt-5.5"):            "none,low,low,medium,high,xhigh,xhigh,",
		gpt("gpt-6.1-sol"):        "low,low,low,medium,high,xhigh,max,",
		gpt("gpt-6-luna"):         "none,low,low,medium,high,xhigh,max,",
		gpt("gpt-5.4-pro"):        "medium,medium,medium,medium,high,xhigh,xhigh,",
		gpt("o3"):                 "low,low,low,medium,high,high,high,",
		gpt("gpt-4.1"):            ",,,,,,,",
		toChat:                    "low,low,low,medium,high,high,high,",
		claude("claude-opus-4-5"): "low,low,low,medium,high,high,high,",
	} {
		var got []string
		for effort := range strings.FieldsSeq("none minimal low medium high xhigh max novel") {
			sent, _ := request(t, `{"input":"hi","tools":[{"type":"function","name":"f"}],"reasoning":{"effort":"`+effort+`"}}`, fromResponses(to))
			got = append(got, gjson.Get(sent, "[reasoning.effort,reasoning_effort,output_config.effort].0").Str)
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%s is sent %q, want %s", to.Model, got, want)
		}
	}
}
