package fake_test

import (
	"net/http"
	"strings"
	"testing"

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
