package translate_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

func system(members string) string { return `{"role":"system",` + members + `}` }

func withStatus(status string) string {
	return messages(userHi, usesTool, strings.Replace(toolResult, `"content":"42"`, `"content":"42","status":"`+status+`"`, 1))
}

func TestTheNewestPartsOfMessages(t *testing.T) {
	const (
		said     = "messages.#.content"
		offered  = "tools.#.function.name"
		summary  = `{"role":"assistant","content":[{"type":"compaction","content":"S","signature":"s"},{"type":"text","text":"on"}]}`
		reminder = `"content":"now","clear_at":"next_user_message"`
		removesF = `{"type":"tool_removal","tool":{"type":"tool_reference","name":"f"}}`
		addsF    = `{"type":"tool_addition","tool":{"type":"tool_reference","name":"f"}}`
		definesG = `{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"g","input_schema":{}}}}`
		finds    = `[{"type":"tool_reference","tool_name":"g"}]`
	)
	with := func(members, body string) string { return strings.TrimSuffix(body, "}") + "," + members + "}" }
	changes := func(blocks ...string) string {
		return with(anthropicTools, messages(userHi, system(`"content":[`+strings.Join(blocks, ",")+`]`)))
	}
	deferred := func(count int) string {
		return `"tools":[{"name":"f"},{"name":"g","defer_loading":true}` + strings.Repeat(`,{"name":"h","defer_loading":true}`, count) + "]"
	}
	found := messages(userHi, usesTool, strings.Replace(toolResult, `"42"`, finds, 1))
	for _, tt := range []struct{ name, body, path, want string }{
		{"hints", hi(`"safeguards":[{"type":"dangerous_tool_use"}],"thread":{"type":"create"},"resumption":{"type":"enabled"}`,
			`"server_timeout_minutes":15,"billing_policy":{"bill_to":"self"}`), "@keys", `["model","messages"]`},
		{"a failed result", withStatus("failed"), "messages.2.content", `"Error: 42"`},
		{"a completed result", withStatus("completed"), "messages.2.content", `"42"`},
		{"effort on the way", with(`"output_config":{"effort":"high"}`, messages(userHi, system(`"output_config":{"effort":"low"}`))), "[reasoning_effort,messages.#]", `["low",1]`},
		{"a thinking budget", hi(`"thinking":{"type":"enabled","budget_tokens":31999}`), "reasoning_effort", `"high"`},
		{"a reminder that holds", messages(userHi, system(reminder)), said, `["hi","now"]`},
		{"a reminder that lapsed", messages(userHi, system(reminder), assistantSays("A"), userHi), said, `["hi","A","hi"]`},
		{"compaction", with(`"system":"R"`, messages(userHi, usesTool, toolResult, summary, userHi)), said, `["R","Summary of the conversation so far:\n\nS","on","hi"]`},
		{"a failed compaction", messages(userHi, strings.Replace(summary, `"S"`, "null", 1), userHi), said, `["hi","on","hi"]`},
		{"a fallback block", messages(userHi, strings.Replace(summary, "compaction", "fallback", 1), userHi), said, `["hi","on","hi"]`},
		{"a tool defined twice", changes(definesG, definesG), offered, `["f","g"]`},
		{"a tool removed", changes(definesG, removesF), offered, `["g"]`},
		{"a tool added again", changes(removesF, addsF), offered, `["f"]`},
		{"deferred tools that fit", with(deferred(1), found), offered, `["f","g","h"]`},
		{"too many deferred tools", with(deferred(200), found), offered, `["f","g"]`},
		{"tool search", hi(`"tools":[{"type":"tool_search_tool_bm25_20251119"},{"name":"f","defer_loading":true}]`), offered, `["f"]`},
		{"a search result", userSends(`{"type":"search_result","title":"T","source":"U","content":[{"type":"text","text":"C"}]}`), "messages.0.content.#.text", `["T","U","C"]`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, _ := request(t, tt.body, chatTarget("openai", "gpt-5.5-x"))
			sameJSON(t, gjson.Get(got, tt.path).Raw, tt.want)
		})
	}
}

func TestWhatOnlyAnthropicCanDoIsRefusedByName(t *testing.T) {
	for body, reason := range map[string]string{
		hi(`"thread":{"type":"continue","previous_message_id":"m"}`): "field thread",
		hi(`"resumption":{"type":"enabled","token":"t"}`):            "field resumption",
		hi(`"compaction":{"type":"summarize"}`):                      "field compaction",
		hi(`"billing_policy":{"bill_to":"user_profile"}`):            "field billing_policy",
		hi(`"novel_field":1`):                                        "field novel_field",
		withStatus("running"):                                        "status running",
		messages(userHi, system(`"content":[{"type":"tool_addition","tool":{"type":"mcp_tool_reference"}}]`)): "mcp_tool_reference",
	} {
		_, _, err := translate.Request([]byte(body), toChat)
		wantError(t, err, reason)
	}
}

func TestEmptyCallsOfChatServersAreNoCalls(t *testing.T) {
	const empty = `"function_call":{"name":"","arguments":""},"tool_calls":[{"function":{"name":"","arguments":""}}]`
	_, x := request(t, hi(), toChat)
	events := chunk(`"content":"a","tool_calls":[]`) + calls(0, "c", "f", "{}") + calls(0, "d", "f", "{}") + chunk(empty) + finish("stop") + done
	accumulate(t, toChat, stream(t, x, events)).expect(t, outcome{"a", []string{"c f {}", "d f {}"}, "tool_use"})

	_, x = request(t, hi(), toChat)
	sameJSON(t, gjson.Get(reply(t, x, completion(`"content":"a",`+empty, "stop")), "[content.#.type,stop_reason]").Raw, `[["text"],"end_turn"]`)
}
