package fake_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func TestStrict(t *testing.T) {
	const (
		chat, messages = "/v1/chat/completions", "/v1/messages"
		user           = `{"role":"user","content":"Hi."}`
	)
	calls := func(id string) string {
		return `{"role":"assistant","tool_calls":[{"id":"` + id + `","type":"function","function":{"name":"f","arguments":"{}"}}]}`
	}
	tool := func(id string) string { return `{"role":"tool","tool_call_id":"` + id + `","content":"1"}` }
	uses := func(id string) string {
		return `{"role":"assistant","content":[{"type":"tool_use","id":"` + id + `","name":"f","input":{}}]}`
	}
	results := func(before, id string) string {
		return `{"role":"user","content":[` + before + `{"type":"tool_result","tool_use_id":"` + id + `","content":"1"}]}`
	}
	long := strings.Repeat("x", 41)

	p := start(t, fake.Strict(fake.OK))
	for _, test := range []struct {
		path, fields string
		turns        []string
		complaint    string
	}{
		{chat, "", []string{user, calls("f:0"), tool("f:0"), user}, ""},
		{chat, `"system":"s",`, []string{user}, "system: unknown"},
		{chat, `"stream_options":{},`, []string{user}, "stream_options: only"},
		{chat, "", []string{`{"role":"user","content":[{"type":"text","text":"t","cache_control":{}}]}`}, "messages.0: content.0: cache_control"},
		{chat, "", []string{user, calls(long), tool(long)}, "1 to 40"},
		{chat, "", []string{user, calls("a"), user, tool("a")}, "must be followed"},
		{chat, "", []string{user, calls("a")}, "must be followed"},
		{chat, "", []string{user, tool("a")}, "answers no call"},
		{chat, "", []string{user, calls("a"), tool("a"), calls("a"), tool("a")}, "used twice"},

		{messages, "", []string{user, uses(long), results("", long)}, ""},
		{messages, `"n":1,`, []string{user}, "n: unknown"},
		{messages, `"temperature":0.5,`, []string{user}, "not allowed in this version"},
		{messages, `"tool_choice":{"type":"required"},`, []string{user}, "is not allowed here"},
		{messages, "", []string{user, `{"role":"system","content":"s"}`}, "is not allowed here"},
		{messages, "", []string{uses("a"), results("", "a")}, "the first must"},
		{messages, "", []string{`{"role":"user","content":""}`}, "must not be empty"},
		{messages, "", []string{user, uses("f:0"), results("", "f:0")}, "must match"},
		{messages, "", []string{user, uses("a"), results(`{"type":"text","text":"t"},`, "a")}, "must be followed"},
		{messages, "", []string{user, uses("a"), results("", "b")}, "answers no call"},
	} {
		body := `{"model":"m","max_tokens":1,` + test.fields + `"messages":[` + strings.Join(test.turns, ",") + `]}`
		status, _, reply := post(t, p, test.path, body)
		if (status == http.StatusOK) != (test.complaint == "") || !strings.Contains(reply, test.complaint) {
			t.Errorf("%s: got %d %s, want the complaint %q", body, status, reply, test.complaint)
		}
	}
}

func TestStrictTakesBackOnlyItsOwnReasoning(t *testing.T) {
	const call = `{"type":"function_call_output","call_id":"c","output":"1"}`
	step := fake.Strict(fake.Answer{Reasons: true, Tools: []fake.ToolCall{{ID: "c", Name: "f", Arguments: "{}"}}})
	issuer := start(t, step)
	other, err := fake.Start(fake.Options{Name: "other", Step: step})
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	for _, test := range []struct {
		path, request, history, echo string // the history has a %s for each part of the reply that echo picks
		fromIssuer, fromOther        string // the complaints
	}{
		{"/v1/responses", `{"model":"m","input":[%s]}`, "%s,%s," + call, "output", "", "not found"},
		{"/v1/responses", `{"model":"m","input":[%s]}`, "%s," + call, "[output.1]", "required 'reasoning' item", ""},
		{"/v1/responses", `{"model":"m","input":[%s]}`, `{"type":"item_reference","id":%s}`, "[output.0.id]", "", "not found"},
		{"/v1/responses", `{"model":"m","store":false,"input":[%s]}`, "%s,%s," + call, "output", "not found", "not found"},
		{"/v1/responses", `{"model":"m","store":false,"include":["reasoning.encrypted_content"],"input":[%s]}`, "%s,%s," + call, "output", "", "invalid_encrypted_content"},
		{
			"/v1/messages", `{"model":"m","max_tokens":1,"messages":[{"role":"user","content":"Hi."}%s]}`,
			`,{"role":"assistant","content":%s},{"role":"user","content":[{"type":"tool_result","tool_use_id":"c"}]}`, "[content]", "", "Invalid `signature`",
		},
		{
			"/v1beta/models/m:generateContent", `{"contents":[{"parts":[{"text":"Hi."}]}%s]}`,
			`,%s,{"parts":[{"functionResponse":{"name":"f"}}]}`, "[candidates.0.content]", "", "Corrupted thought signature",
		},
	} {
		_, _, first := post(t, issuer, test.path, fmt.Sprintf(test.request, ""))
		var parts []any
		for _, part := range gjson.Get(first, test.echo).Array() {
			parts = append(parts, part.Raw)
		}
		body := fmt.Sprintf(test.request, fmt.Sprintf(test.history, parts...))
		for p, complaint := range map[*fake.Provider]string{issuer: test.fromIssuer, other: test.fromOther} {
			if status, _, reply := post(t, p, test.path, body); (status == http.StatusOK) != (complaint == "") || !strings.Contains(reply, complaint) {
				t.Errorf("%s to %s: got %d %s, want the complaint %q", body, p.Name(), status, reply, complaint)
			}
		}
	}
}
