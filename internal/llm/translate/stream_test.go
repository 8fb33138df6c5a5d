package translate_test

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm/sse"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

type streamCase struct {
	name   string
	from   translate.Target
	stream string
	want   outcome
}

func streamCases() []streamCase {
	two := outcome{Calls: []string{`a f {"k":"}"}`, `b g {"k":2}`}, Stop: "tool_use"}
	end := finish("tool_calls") + done
	return []streamCase{
		{"text", toChat, `data: {"id":"","choices":[]}` + "\n\n" + chunk(`"role":"assistant","content":""`) + says(" ") + says("Grüße\n") + says("你好") + finish("stop") + done, outcome{Text: " Grüße\n你好", Stop: "end_turn"}},
		{"reasoning", toChat, chunk(`"reasoning_content":"hm"`) + chunk(`"content":[{"type":"thinking"},{"type":"text","text":"a"}]`) + finish("length") + done, outcome{Text: "a", Stop: "max_tokens"}},
		{"refusal", toChat, chunk(`"refusal":"No"`) + finish("stop") + done, outcome{Text: "No", Stop: "refusal"}},
		{"calls in turn", toChat, says("\n") + calls(0, "a", "f", "") + calls(0, "", "", `{"k":"}`) + calls(0, "", "", `"}`) + calls(1, "b", "g", `{"k":2}`) + end, two},
		{"interleaved", toChat, calls(0, "a", "f", "") + calls(1, "b", "g", `{"k"`) + calls(0, "", "", `{"k":"}`) + calls(1, "", "", `:2}`) + calls(0, "", "", `"}`) + end, two},
		{"no index", toChat, calls(-1, "a", "f", `{"k":`) + calls(-1, "b", "g", `{"k"`) + calls(-1, "", "", `:2}`) + calls(-1, "a", "", `"}"}`) + finish("stop") + done, two},
		{"always index 0", toChat, calls(0, "a", "f", `{"k":"}"}`) + calls(0, "b", "g", `{"k"`) + calls(0, "", "", `:2}`) + end, two},
		{"id and name repeated", toChat, calls(0, "a", "f", `{"k":`) + calls(0, "a", "f", `"}"}`) + calls(1, "b", "g", `{"k":2}`) + calls(0, "a", "f", "") + end, two},
		{"a new id on every piece", toChat, calls(0, "a", "f", `{"k":`) + calls(0, "x", "", `"}"}`) + calls(1, "b", "", `{"k"`) + calls(1, "", "g", `:2}`) + end, two},
		{"empty arguments", toChat, calls(0, "a", "f", "") + calls(1, "b", "g", "null") + says("ok") + end, outcome{"ok", []string{"a f {}", "b g {}"}, "tool_use"}},
		{"text inside a call", toChat, says("a") + calls(0, "a", "f", `{"k"`) + says("b") + calls(0, "", "", `:1}`) + says("c") + end, outcome{"abc", []string{`a f {"k":1}`}, "tool_use"}},
		{"text with no finish reason", toChat, says("a") + done, outcome{Text: "a", Stop: "end_turn"}},
		{"a whole call with no finish reason", toChat, calls(0, "a", "f", "{}") + done, outcome{Calls: []string{"a f {}"}, Stop: "tool_use"}},
		{"out of tokens in a call", toChat, calls(0, "a", "f", `{"k"`) + finish("length") + done, outcome{Calls: []string{"a f {}"}, Stop: "max_tokens"}},

		{"thinking and text", toAnthropic, event("ping", "") + messageStart + block(0, `{"type":"thinking"}`, `{"type":"thinking_delta","thinking":"hm"}`) + textBlock(1, "a", "\n") + event("novelty", "") + textBlock(2, "b") + messageEnd("end_turn"), outcome{Text: "a\nb", Stop: "stop"}},
		{"calls", toAnthropic, messageStart + textBlock(0, "a") + toolBlock(1, "a", "f", "") + toolBlock(2, "b", "g", "", `{"k"`, `:2}`) + messageEnd("tool_use"), outcome{"a", []string{"a f {}", `b g {"k":2}`}, "tool_calls"}},
		{"a whole call with no stop reason", toAnthropic, messageStart + toolBlock(0, "a", "f") + event("message_stop", ""), outcome{Calls: []string{"a f {}"}, Stop: "tool_calls"}},
		{"input at the start", toAnthropic, messageStart + block(0, `{"type":"tool_use","id":"a","name":"f","input":{"k":1}}`) + messageEnd("tool_use"), outcome{Calls: []string{`a f {"k":1}`}, Stop: "tool_calls"}},
		{"out of tokens", toAnthropic, messageStart + textBlock(0, "a") + messageEnd("max_tokens"), outcome{Text: "a", Stop: "length"}},
	}
}

func stream(t testing.TB, x *translate.Exchange, events string) []byte {
	t.Helper()
	out, err := relay(x, events, 1<<20)
	if err != nil {
		t.Fatalf("%v in\n%s", err, events)
	}
	return out
}

func TestStreams(t *testing.T) {
	for _, tt := range streamCases() {
		t.Run(tt.name, func(t *testing.T) {
			_, x := request(t, hi(), tt.from)
			accumulate(t, tt.from, stream(t, x, tt.stream)).expect(t, tt.want)
			if owed, err := x.Finish(nil); len(owed) > 0 || err != nil {
				t.Errorf("Finish after the end gave %q, %v", owed, err)
			}
		})
	}
}

func TestCutStreamNeverLooksComplete(t *testing.T) {
	for _, tt := range streamCases() {
		_, x := request(t, hi(), tt.from)
		out := string(stream(t, x, tt.stream[:len(tt.stream)-5]))
		for _, mark := range []string{`"finish_reason":"`, `"stop_reason":"`, "message_stop", "[DONE]"} {
			if strings.Contains(out, mark) {
				t.Errorf("%s: %s in\n%s", tt.name, mark, out)
			}
		}
	}
}

func TestEventsLeaveAsTheyArrive(t *testing.T) {
	_, x := request(t, hi(), toChat)
	for _, step := range [][2]string{
		{": wait\n\n", ": keep-alive"},
		{chunk(`"role":"assistant"`), "message_start"},
		{chunk(`"reasoning":"hm"`), "ping"},
		{": wait\n\n", "ping"},
		{event("ping", ""), "ping"},
		{says("a"), "content_block_start content_block_delta"},
		{calls(0, "a", "f", ""), "content_block_stop content_block_start"},
		{calls(0, "", "", "{}"), "content_block_delta"},
		{calls(1, "b", "g", "{"), "content_block_stop content_block_start content_block_delta"},
		{calls(2, "c", "h", "{}"), "ping"},
		{calls(1, "", "", "}"), "content_block_delta content_block_stop content_block_start content_block_delta"},
		{finish("tool_calls"), ""},
		{done, "content_block_stop message_delta message_stop"},
		{says("late"), ""},
	} {
		var names []string
		for line := range strings.Lines(string(stream(t, x, step[0]))) {
			if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "data:") {
				names = append(names, strings.TrimPrefix(line, "event: "))
			}
		}
		if got := strings.Join(names, " "); got != step[1] {
			t.Errorf("%q gave %q, want %q", step[0], got, step[1])
		}
	}
}

func TestStreamedUsage(t *testing.T) {
	const counts = `{"prompt_tokens":240,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":200}}`
	for _, last := range []string{`{"choices":[],"usage":` + counts + `}`, `{"usage":null,"x_groq":{"usage":` + counts + `}}`} {
		_, x := request(t, hi(), toChat)
		out, err := x.Finish(stream(t, x, says("a")+finish("stop")+"data: "+last+"\n\n"))
		got := accumulateMessage(t, out)
		if u := got.Usage; err != nil || got.StopReason != "end_turn" || u.InputTokens != 40 || u.CacheReadInputTokens != 200 || u.OutputTokens != 7 {
			t.Errorf("error %v, stream\n%s", err, out)
		}
	}

	events := messageStart + textBlock(0, "a") + messageEnd("end_turn")
	_, x := request(t, hi(`"stream_options":{"include_usage":true}`), toAnthropic)
	if u := accumulateCompletion(t, stream(t, x, events)).Usage; u.PromptTokens != 240 || u.PromptTokensDetails.CachedTokens != 200 || u.TotalTokens != 247 {
		t.Errorf("usage is %+v", u)
	}
	_, x = request(t, hi(), toAnthropic)
	if out := string(stream(t, x, events)); strings.Contains(out, `"choices":[]`) {
		t.Errorf("a usage chunk that nobody asked for in\n%s", out)
	}
}

func TestStreamsThatCannotBeTranslated(t *testing.T) {
	megabyte := strings.Repeat("x", 1<<20)
	tests := []struct {
		from           translate.Target
		stream, reason string
	}{
		{toChat, says("a") + "data: {\"choices\":\n\n", "not a JSON object"},
		{toChat, done, "no answer"},
		{toChat, calls(0, "a", "rm", "") + done, "inside a tool call"},
		{toChat, calls(0, "a", "f", "{}") + calls(1, "b", "rm", `{"k":`) + done, "inside a tool call"},
		{toChat, calls(0, "a", "rm", "") + calls(1, "b", "f", "{}") + done, "inside a tool call"},
		{toChat, says("a") + finish("error"), "finish_reason error"},
		{toChat, calls(0, "a", "f", `{"k":`) + finish("tool_calls") + done, "arguments are not"},
		{toChat, calls(0, "a", "f", `{k}`) + calls(1, "b", "g", ""), "arguments are not"},
		{toChat, calls(0, "a", "f", `{}`) + calls(0, "", "", "{}"), "arguments are not"},
		{toChat, calls(0, "a", "", `{}`) + finish("tool_calls") + done, "no name"},
		{toChat, calls(0, "a", "f", "") + calls(0, "", "g", ""), "changes its name"},
		{toChat, strings.Repeat(calls(0, "", "f", "{}"), 1025), "more than 1024"},
		{toChat, calls(0, "a", "f", "") + strings.Repeat(says(megabyte), 17), "held back"},
		{toAnthropic, textBlock(0, "a"), "before its start"},
		{toAnthropic, messageStart + block(0, `{"type":"server_tool_use"}`), "block server_tool_use"},
		{toAnthropic, messageStart + block(0, `{"type":"text"}`, `{"type":"input_json_delta","partial_json":"{"}`), "outside a tool call"},
		{toAnthropic, messageStart + event("content_block_start", `,"content_block":{"type":"tool_use","name":"rm"}`) + event("message_stop", ""), "inside a tool call"},
		{toAnthropic, messageStart + messageEnd("pause_turn"), "stop_reason pause_turn"},
	}
	for _, tt := range tests {
		_, x := request(t, hi(), tt.from)
		_, err := relay(x, tt.stream, 1<<20)
		wantError(t, err, tt.reason)
		if out, err := x.Finish(nil); len(out) > 0 || err == nil {
			t.Errorf("%s: Finish closed a failed stream with %q", tt.reason, out)
		}
	}

	_, x := request(t, hi(), toChat)
	x.Decode(sse.Event{Partial: true})
	_, err := x.Encode(nil, now)
	wantError(t, err, "oversized")

	_, x = request(t, hi(), toChat)
	_, err = x.Finish(stream(t, x, says("a")))
	wantError(t, err, "no stop reason")
}

func TestStopsThatTheTargetRefusesAreApplied(t *testing.T) {
	gpt5 := chatTarget("openai", "gpt-5")
	for _, tt := range []struct {
		text string
		want outcome
	}{
		{"Act: é\nObservation: x", outcome{Text: "Act: é", Stop: "stop_sequence \nObservation:"}},
		{"a\nObs b\nObs", outcome{Text: "a\nObs b\nObs", Stop: "end_turn"}},
		{"1 <end> 2", outcome{Text: "1 <", Stop: "stop_sequence en"}},
	} {
		asks := hi(`"stop_sequences":["\nObservation:","<end>","en"]`)
		_, x := request(t, asks, gpt5)
		read(t, gpt5, reply(t, x, completion(`"content":`+marshal(tt.text), "stop"))).expect(t, tt.want)
		for at := range tt.text {
			_, x = request(t, asks, gpt5)
			accumulate(t, gpt5, stream(t, x, says(tt.text[:at])+says(tt.text[at:])+finish("stop")+done)).expect(t, tt.want)
		}
	}

	_, x := request(t, hi(`"stop":"\n"`), toAnthropic)
	events := messageStart + textBlock(0, "one", "\ntwo") + toolBlock(1, "a", "f", "{}") + messageEnd("max_tokens")
	accumulate(t, toAnthropic, stream(t, x, events)).expect(t, outcome{Text: "one", Stop: "stop"})
}
