package translate_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

var fuzzTargets = []translate.Target{
	toChat, toAnthropic, chatTarget("openai", "gpt-5"), claude("claude-opus-5"), chatTarget("mistral", "m"), chatTarget("gemini", "m"),
}

// asksForStops makes an Exchange for each target, some of which apply the stop sequences themselves.
func asksForStops(t *testing.T, to translate.Target) *translate.Exchange {
	t.Helper()
	body := hi(`"stop_sequences":["b\n"]`)
	if to.To == toAnthropic.To {
		body = hi(`"stop":" \n","stream_options":{"include_usage":true}`)
	}
	_, x := request(t, body, to)
	return x
}

func FuzzRequest(f *testing.F) {
	for seed := range 3 {
		body := messages(newDice(seed).rounds()...)
		there, _ := request(f, body, toChat)
		f.Add(body)
		f.Add(there)
	}
	f.Add(anthropicFormat(`{"type":"object","properties":{"a":{"anyOf":[{"type":"object"}]}},"required":["a"]}`))
	f.Add(chatFormat(`{"type":"object","$defs":{"a":{"items":{"type":["object","null"]}}}}`))
	f.Add(hi(anthropicTools, `"tool_choice":{"type":"tool","name":"f"},"max_tokens":5,"top_p":1,"stop_sequences":["a"]`))
	f.Add(hi(chatTools, `"tool_choice":"auto","stop":"\n","user":"u","temperature":0,"logit_bias":{}`))
	f.Fuzz(func(t *testing.T, body string) {
		if strings.Count(body, "[")+strings.Count(body, "{") > 256 {
			return // depth is the caller's to check
		}
		for _, to := range fuzzTargets {
			out, _, err := translate.Request([]byte(body), to)
			if err == nil && !json.Valid(out) || err != nil && (out != nil || len(err.Error()) > 100) {
				t.Fatalf("%v: %s, %v", to, out, err)
			}
		}
	})
}

func FuzzReply(f *testing.F) {
	f.Add(completion(`"content":"a b\n",`+toolCalls("a", "f", `"{\"k\":1}"`), "tool_calls"))
	f.Add(completion(`"content":[{"type":"text","text":"a"}],"refusal":"r"`, "length"))
	f.Add(message(`{"type":"text","text":"a"},{"type":"tool_use","id":"t","name":"f","input":{"k":1}}`, "tool_use"))
	f.Fuzz(func(t *testing.T, body string) {
		for _, to := range fuzzTargets[:3] {
			if out, err := asksForStops(t, to).Reply([]byte(body), now); err == nil && !json.Valid(out) {
				t.Fatalf("%v: %s", to, out)
			}
		}
	})
}

func FuzzStream(f *testing.F) {
	for _, tt := range streamCases() {
		f.Add(tt.stream)
	}
	f.Fuzz(func(t *testing.T, events string) {
		for _, to := range fuzzTargets[:3] {
			x := asksForStops(t, to)
			out, _ := relay(x, events, 64)
			out, _ = x.Finish(out)
			for line := range strings.Lines(string(out)) {
				if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" && !json.Valid([]byte(data)) {
					t.Fatalf("%v: %s", to, line)
				}
			}
			if to.To == toChat.To {
				accumulateMessage(t, out)
			}
		}
	})
}
