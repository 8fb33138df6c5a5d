package translate_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// madeUp is the client side of an API that no other package knows. Its request is fixed, and its reply is lines of text.
type madeUp struct {
	llm.Protocol
	request func() llm.Request
}

func (m *madeUp) DecodeRequest(d *llm.Decoder, _ jsontree.Value)            { d.Request = m.request() }
func (m *madeUp) NewReplyEncoder(*llm.Request, *llm.Reply) llm.ReplyEncoder { return &lines{} }

type lines struct{ deltas llm.Text }

func (l *lines) Whole(b *llm.Buffer, parts []llm.Part) {
	for _, p := range parts {
		if l.deltas = p.Text; p.Call != nil {
			l.deltas = llm.Escape(p.Call.Input)
		}
		l.Close(b, &p)
	}
}

func (l *lines) Close(b *llm.Buffer, p *llm.Part) {
	if p.Call != nil {
		b.Raw(p.Call.Namespace + "/" + p.Call.Name + " " + p.Call.Input + " = ")
	}
	b.Raw(l.deltas.Decode() + "\n")
}

func (l *lines) Open(*llm.Buffer, *llm.Part) { l.deltas = "" }
func (l *lines) Delta(_ *llm.Buffer, _ *llm.Part, piece llm.Text) {
	l.deltas += llm.Text(strings.Clone(string(piece)))
}
func (*lines) Start(*llm.Buffer)     {}
func (*lines) End(*llm.Buffer)       {}
func (*lines) KeepAlive(*llm.Buffer) {}

func TestCustomAndNamespacedToolsGoAsFunctionsAndComeBack(t *testing.T) {
	patch, inner, outer := llm.ToolName{Name: "patch", Custom: true}, llm.ToolName{Namespace: "files", Name: "read"}, llm.ToolName{Name: "read"}
	client := &madeUp{chat.Protocol, func() llm.Request {
		return llm.Request{Tools: []llm.Tool{{ToolName: patch}, {ToolName: inner}, {ToolName: outer}}, Messages: []llm.Message{
			{Role: llm.User, Parts: llm.AppendText(nil, "go")},
			{Role: llm.Assistant, Parts: []llm.Part{{Kind: llm.CallPart, Call: &llm.Call{ToolName: patch, ID: "a", Input: `- "x"`}}}},
			{Role: llm.User, Parts: []llm.Part{{Kind: llm.ResultPart, Call: &llm.Call{ID: "a"}}}},
		}}
	}}
	to := translate.Target{From: client, To: anthropic.Protocol, Model: "m"}
	sent, x := request(t, "{}", to)
	names := values(sent, "tools.#.name")
	if names[0] != "patch" || !strings.HasPrefix(names[1], "files_read_") || names[2] != "read" {
		t.Fatalf("the tools are %q", names)
	}
	sameJSON(t, gjson.Get(sent, "[tools.0.input_schema.required,messages.1.content.0.input]").Raw, `[["input"],{"input":"- \"x\""}]`)

	const want = "/patch + \"y\" = + \"y\"\nthen\nfiles/read {} = {}\n"
	whole := message(`{"type":"tool_use","id":"b","name":"patch","input":{"input":"+ \"y\""}},{"type":"text","text":"then"},`+
		`{"type":"tool_use","id":"c","name":"`+names[1]+`","input":{}}`, "tool_use")
	if got := reply(t, x, whole); got != want {
		t.Errorf("the whole reply is %q", got)
	}
	_, x = request(t, "{}", to)
	events := messageStart + toolBlock(0, "b", "patch", `{"input":"+ \`, `"y\""}`) + textBlock(1, "th", "en") + toolBlock(2, "c", names[1])
	if got := string(stream(t, x, events+messageEnd("tool_use"))); got != want {
		t.Errorf("the stream is %q", got)
	}
	_, x = request(t, "{}", to)
	_, err := relay(x, messageStart+toolBlock(0, "b", "patch", `{"diff":"+"}`), 64)
	wantError(t, err, "has no input")
}

// The neutral form loses nothing of what Messages says: cache markers, failures, and reasoning for its issuer.
func TestAnAPIReadsBackWhatItWrote(t *testing.T) {
	body := messages(
		`{"role":"user","content":[{"type":"text","text":"go","cache_control":{"type":"ephemeral"}}]}`,
		`{"role":"assistant","content":[{"type":"thinking","thinking":"hm","signature":"s"},
			{"type":"text","text":"and"},{"type":"tool_use","id":"a","name":"f","input":{}},{"type":"tool_use","id":"b","name":"f","input":{}}]}`,
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"b","content":[`+pngBlock+`]},
			{"type":"tool_result","tool_use_id":"a","content":"no","is_error":true}]}`)
	got, _ := request(t, body, translate.Target{From: anthropic.Protocol, To: anthropic.Protocol})
	sameJSON(t, gjson.Get(got, "messages").Raw, gjson.Get(body, "messages").Raw)

	for seed := range seeds {
		original := messages(newDice(seed).rounds()...)
		same, _ := request(t, original, translate.Target{From: anthropic.Protocol, To: anthropic.Protocol})
		if got, want := transcript(same), transcript(original); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\ngot  %q\nwant %q", seed, got, want)
		}
		there, _ := request(t, original, toChat)
		same, _ = request(t, there, translate.Target{From: chat.Protocol, To: chat.Protocol, Model: "m"})
		sameJSON(t, same, there)
	}
}
