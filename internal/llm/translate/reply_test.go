package translate_test

import (
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

func completion(message, reason string) string {
	return `{"id":"c1","model":"served","choices":[{"index":0,"message":{` + message + `},"finish_reason":"` + reason + `"}],
		"usage":{"prompt_tokens":240,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":200,"cache_write_tokens":30}}}`
}

func message(content, reason string) string {
	return `{"id":"msg_1","model":"served","content":[` + content + `],"stop_reason":"` + reason + `",
		"usage":{"input_tokens":10,"cache_read_input_tokens":200,"cache_creation_input_tokens":30,"output_tokens":7}}`
}

func toolCalls(id, name, arguments string) string {
	return `"tool_calls":[{"id":"` + id + `","type":"function","function":{"name":"` + name + `","arguments":` + arguments + `}}]`
}

func reply(t testing.TB, x *translate.Exchange, body string) string {
	t.Helper()
	out, err := x.Reply([]byte(body), now)
	if err != nil {
		t.Fatalf("Reply(%s): %v", body, err)
	}
	return string(out)
}

// read decodes what was translated from the target's reply with the client's SDK.
func read(t testing.TB, from translate.Target, body string) outcome {
	t.Helper()
	if from.To == toChat.To {
		return ofMessage(unmarshal[*anthropic.Message](t, body))
	}
	return ofCompletion(unmarshal[*openai.ChatCompletion](t, body))
}

func TestWholeRepliesInFull(t *testing.T) {
	_, x := request(t, hi(), toChat)
	sameJSON(t, reply(t, x, completion(`"content":"Hi"`, "stop")), `{"id":"c1","type":"message","role":"assistant","model":"served",
		"content":[{"type":"text","text":"Hi"}],"stop_reason":"end_turn","stop_sequence":null,
		"usage":{"input_tokens":10,"cache_read_input_tokens":200,"cache_creation_input_tokens":30,"output_tokens":7}}`)

	_, x = request(t, hi(), toAnthropic)
	sameJSON(t, reply(t, x, message(`{"type":"tool_use","id":"toolu_1","name":"f","input":{}}`, "tool_use")), `{
		"id":"msg_1","object":"chat.completion","created":1800000000,"model":"served",
		"choices":[{"index":0,"logprobs":null,"finish_reason":"tool_calls",
			"message":{"role":"assistant","content":null,"refusal":null,`+toolCalls("toolu_1", "f", `"{}"`)+`}}],
		"usage":{"prompt_tokens":240,"completion_tokens":7,"total_tokens":247,
			"prompt_tokens_details":{"cached_tokens":200,"cache_write_tokens":30},"completion_tokens_details":{"reasoning_tokens":0}}}`)
}

func TestWholeReplies(t *testing.T) {
	tests := []struct {
		name string
		from translate.Target
		body string
		want outcome
	}{
		{"blank lines first", toChat, "\n\n" + completion(`"content":"Hi","reasoning_content":"hm"`, "eos"), outcome{Text: "Hi", Stop: "end_turn"}},
		{"content array", toChat, completion(`"content":[{"type":"thinking"},{"type":"text","text":"a"},{"type":"text","text":"b"}]`, "model_length"), outcome{Text: "ab", Stop: "max_tokens"}},
		{"refusal", toChat, completion(`"content":null,"refusal":"No"`, "stop"), outcome{Text: "No", Stop: "refusal"}},
		{"filtered", toChat, completion(``, "content_filter"), outcome{Stop: "refusal"}},
		{"stop with a call", toChat, completion(`"content":"\n\n",`+toolCalls("a", "f", `""`), "stop"), outcome{Calls: []string{"a f {}"}, Stop: "tool_use"}},
		{"tool_calls with none", toChat, completion(`"content":"Hi","tool_calls":[]`, "tool_calls"), outcome{Text: "Hi", Stop: "end_turn"}},
		{"arguments as an object", toChat, completion(toolCalls("a", "f", `{"k":"\n"}`), "tool_calls"), outcome{Calls: []string{`a f {"k":"\n"}`}, Stop: "tool_use"}},
		{"half a call", toChat, completion(`"content":"Hi",`+toolCalls("a", "f", `"{\"k"`), "length"), outcome{Text: "Hi", Stop: "max_tokens"}},
		{"texts and a call", toAnthropic, message(`{"type":"thinking"},{"type":"text","text":"a"},{"type":"tool_use","id":"t","name":"f","input":{"k":1}},{"type":"text","text":"b"}`, "tool_use"), outcome{"ab", []string{`t f {"k":1}`}, "tool_calls"}},
		{"stop sequence", toAnthropic, message(`{"type":"text","text":"a"}`, "stop_sequence"), outcome{Text: "a", Stop: "stop"}},
		{"window full", toAnthropic, message(``, "model_context_window_exceeded"), outcome{Stop: "length"}},
		{"refused", toAnthropic, message(``, "refusal"), outcome{Stop: "content_filter"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			_, x := request(t, hi(), tt.from)
			read(t, tt.from, reply(t, x, tt.body)).expect(t, tt.want)
		})
	}
}

func TestRepliesThatCannotBeTranslated(t *testing.T) {
	tests := []struct {
		from         translate.Target
		body, reason string
	}{
		{toChat, `<html>`, "not a JSON object"},
		{toChat, `{"choices":[{"message":{"content":"cut`, "not a JSON object"},
		{toChat, `{"choices":` + strings.Repeat("[", 1<<20), "not a JSON object"},
		{toChat, `{"choices":[]}`, "no message"},
		{toChat, completion(`"content":7`, "stop"), "reply part"},
		{toChat, completion(`"audio":{"id":"a"}`, "stop"), "field audio"},
		{toChat, completion(`"content":"a"`, "abort"), "finish_reason abort"},
		{toChat, completion(toolCalls("a", "f", `"{k:1}"`), "tool_calls"), "arguments are not"},
		{toChat, completion(toolCalls("a", "", `"{}"`), "tool_calls"), "no name"},
		{toChat, completion(`"tool_calls":[{}`+strings.Repeat(`,{"id":"a"}`, 2000)+`]`, "tool_calls"), "more than 1024"},
		{toAnthropic, `{"type":"message"}`, "no content"},
		{toAnthropic, message(`{"type":"server_tool_use"}`, "end_turn"), "block server_tool_use"},
		{toAnthropic, message(``, "pause_turn"), "stop_reason pause_turn"},
		{toAnthropic, message(``, "schema_enforcement_failed"), "stop_reason schema_enforcement_failed"},
	}
	for _, tt := range tests {
		_, x := request(t, hi(), tt.from)
		_, err := x.Reply([]byte(tt.body), now)
		wantError(t, err, tt.reason)
	}
}

func TestLongToolNamesComeBack(t *testing.T) {
	name := "mcp__" + strings.Repeat("server", 12)
	sent, x := request(t, hi(`"tools":[{"name":"`+name+`_a"},{"name":"`+name+`_b"}]`, `"tool_choice":{"type":"tool","name":"`+name+`_b"}`), toChat)
	first, second := gjson.Get(sent, "tools.0.function.name").Str, gjson.Get(sent, "tools.1.function.name").Str
	if len(second) > 64 || first == second || gjson.Get(sent, "tool_choice.function.name").Str != second {
		t.Fatalf("sent %s", sent)
	}
	got := read(t, toChat, reply(t, x, completion(toolCalls("a", second, `"{}"`), "tool_calls")))
	got.expect(t, outcome{Calls: []string{"a " + name + "_b {}"}, Stop: "tool_use"})
}
