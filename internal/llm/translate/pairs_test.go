package translate_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

const pairSeeds = 25

// pairs joins every format in the registry that clients may speak with every one that targets may.
func pairs() (all []translate.Target) {
	for _, from := range endpoint.Protocols {
		for _, to := range endpoint.Protocols {
			_, decodes := from.(llm.ClientCodec)
			if _, encodes := to.(llm.TargetCodec); decodes && encodes {
				all = append(all, translate.Target{From: from, To: to, Model: "m"})
			}
		}
	}
	return all
}

func pairName(p translate.Target) string { return fmt.Sprintf("%T to %T", p.From, p.To) }

// answer makes the parts of a model's turn: a text, calls, or both.
func (d dice) answer() (parts []llm.Part) {
	n := d.IntN(4)
	if n == 0 || d.IntN(2) == 0 {
		parts = llm.AppendText(nil, llm.Escape(d.text()))
	}
	for range n {
		call := &llm.Call{ToolName: llm.ToolName{Name: d.oneOf("f", "g")}, ID: fmt.Sprint("call_", d.Uint32()), Input: d.input()}
		parts = append(parts, llm.Part{Kind: llm.CallPart, Call: call})
	}
	return parts
}

// conversation makes a request of what every API can say.
func (d dice) conversation() *llm.Request {
	text := func() []llm.Part { return llm.AppendText(nil, llm.Escape(d.text())) }
	r := &llm.Request{
		Model: "m", MaxTokens: 16 + d.IntN(999), Temperature: gjson.Parse(d.oneOf("0", "0.5")), Effort: d.oneOf("", "low", "medium", "high"),
		ToolChoice: llm.ToolChoice{Mode: llm.AutoTool + llm.ToolMode(d.IntN(4))},
		Schema:     gjson.Parse(d.oneOf("", `{"type":"object","properties":{"a":{"type":"string"}},"required":["a"],"additionalProperties":false}`)),
		Messages: []llm.Message{{Role: llm.System, Parts: text()}, {Role: llm.User, Parts: append(text(),
			llm.Part{Kind: llm.ImagePart, MediaType: "image/png", Text: "AAAA"}, llm.Part{Kind: llm.PDFPart, MediaType: llm.PDF, Text: "JVBERi0x"})}},
	}
	if r.ToolChoice.Mode == llm.NamedTool {
		r.ToolChoice.Tool.Name = "g"
	}
	for _, name := range []string{"f", "g"} {
		schema := gjson.Parse(`{"type":"object","properties":{"k":{"type":"string"}}}`)
		r.Tools = append(r.Tools, llm.Tool{ToolName: llm.ToolName{Name: name}, Description: llm.Escape(d.text()), Schema: schema})
	}
	for range d.IntN(4) {
		asks, answers := d.answer(), []llm.Part{}
		for _, p := range asks {
			if p.Call != nil {
				answers = append(answers, llm.Part{Kind: llm.ResultPart, Call: p.Call, Content: text()})
			}
		}
		if len(answers) == 0 || d.IntN(2) == 0 {
			answers = append(answers, text()...)
		}
		r.Messages = append(r.Messages, llm.Message{Role: llm.Assistant, Parts: asks}, llm.Message{Role: llm.User, Parts: answers})
	}
	return r
}

// meaning lists what a request says, whatever its spacing and however its parts are grouped into messages.
func meaning(t *testing.T, r *llm.Request) []any {
	t.Helper()
	mode, tools := r.ToolChoice.Mode, r.Tools
	if mode == llm.NamedTool { // the same as forcing any tool where that is the only one
		mode, tools = llm.AnyTool, slices.DeleteFunc(slices.Clone(tools), func(t llm.Tool) bool { return t.ToolName != r.ToolChoice.Tool })
	}
	out := []any{r.MaxTokens, r.Temperature.Value(), r.Effort, mode, r.Schema.Value()}
	for _, tool := range tools {
		out = append(out, tool.Name, tool.Description.Decode(), tool.Schema.Value())
	}
	for _, m := range r.Messages {
		for _, p := range m.Parts {
			switch out = append(out, m.Role, p.Kind, p.MediaType, p.Text.Decode()); {
			case p.Kind == llm.CallPart:
				out = append(out, p.Call.ID, p.Call.Name, unmarshal[any](t, p.Call.Input))
			case p.IsResult():
				out = append(out, p.Call.ID, p.Content[0].Text.Decode())
			}
		}
	}
	return out
}

// asClient writes a request as a client of the format would.
func asClient(t testing.TB, format llm.Protocol, r *llm.Request) string {
	t.Helper()
	if format == gemini.Protocol {
		return asGeminiClient(r)
	}
	var turns, b llm.Buffer
	codec, rest := format.(llm.TargetCodec), *r
	if instructions := codec.EncodeTurns(&turns, r.Messages, plan.TurnRules{}); instructions != nil {
		rest.Instructions = string(*new(llm.Buffer).Paragraphs("", instructions))
	}
	if err := codec.EncodeRequest(&b, &rest, &plan.Dialect{}); err != nil {
		t.Fatal(err)
	}
	return strings.Replace(string(b), llm.TurnsMark, string(turns), 1)
}

// asGeminiClient stands in for the encoder that Gemini lacks, being no target of translation.
func asGeminiClient(r *llm.Request) string {
	type object = map[string]any
	var contents, tools []any
	for _, m := range r.Messages {
		var parts []any
		for _, p := range m.Parts {
			switch {
			case p.IsText():
				parts = append(parts, object{"text": p.Text.Decode()})
			case p.IsMedia():
				parts = append(parts, object{"inlineData": object{"mimeType": p.MediaType, "data": p.Text}})
			case p.IsResult():
				parts = append(parts, object{"functionResponse": object{"id": p.Call.ID, "name": p.Call.Name, "response": object{"output": p.Content[0].Text.Decode()}}})
			default:
				parts = append(parts, object{"functionCall": object{"id": p.Call.ID, "name": p.Call.Name, "args": gjson.Parse(p.Call.Input).Value()}})
			}
		}
		contents = append(contents, object{"role": strings.Replace(m.Role.String(), "assistant", "model", 1), "parts": parts})
	}
	for _, tool := range r.Tools {
		tools = append(tools, object{"name": tool.Name, "description": tool.Description.Decode(), "parametersJsonSchema": tool.Schema.Value()})
	}
	options := object{"maxOutputTokens": r.MaxTokens, "temperature": r.Temperature.Value()}
	if r.Effort != "" {
		options["thinkingConfig"] = object{"thinkingLevel": strings.ToUpper(r.Effort)}
	}
	if llm.Given(r.Schema) {
		options["responseMimeType"], options["responseJsonSchema"] = "application/json", r.Schema.Value()
	}
	choice := object{"mode": []string{"", "AUTO", "NONE", "ANY", "ANY"}[r.ToolChoice.Mode]}
	if r.ToolChoice.Mode == llm.NamedTool {
		choice["allowedFunctionNames"] = []string{r.ToolChoice.Tool.Name}
	}
	return marshal(object{
		"systemInstruction": contents[0], "contents": contents[1:], "generationConfig": options,
		"tools": []any{object{"functionDeclarations": tools}}, "toolConfig": object{"functionCallingConfig": choice},
	})
}

func TestEveryPairKeepsARequest(t *testing.T) {
	for _, pair := range pairs() {
		for seed := range pairSeeds {
			original := newDice(seed).conversation()
			sent, _ := request(t, asClient(t, pair.From, original), pair)
			var got llm.Decoder
			root, _ := jsontree.Parse(sent) // request has checked it
			pair.To.(llm.ClientCodec).DecodeRequest(&got, root)
			if want := meaning(t, original); got.Err != nil || !reflect.DeepEqual(meaning(t, &got.Request), want) {
				t.Fatalf("%s, seed %d: %v\ngot  %v\nwant %v", pairName(pair), seed, got.Err, meaning(t, &got.Request), want)
			}
		}
	}
}

// asServer writes a reply as a server of the format would, whole and as a stream in random pieces.
func (d dice) asServer(format llm.Protocol, parts []llm.Part, final llm.Reply) (whole, events llm.Buffer) {
	asked := &llm.Request{StreamUsage: true}
	format.(llm.ClientCodec).NewReplyEncoder(asked, &final).Whole(&whole, parts)
	soFar := llm.Reply{ID: final.ID, Model: final.Model}
	e := format.(llm.ClientCodec).NewReplyEncoder(asked, &soFar)
	e.Start(&events)
	for _, p := range parts {
		said, call := p.Text.Decode(), p.Call
		if p.Text = ""; call != nil {
			said, p.Call = call.Input, &llm.Call{ToolName: call.ToolName, ID: call.ID}
		}
		e.Open(&events, &p)
		for _, piece := range d.pieces(said) {
			e.Delta(&events, &p, llm.Escape(piece))
		}
		p.Call = call
		e.Close(&events, &p)
		e.KeepAlive(&events)
	}
	soFar = final
	e.End(&events)
	return whole, events
}

// heard is what a client makes of a reply.
type heard struct {
	Text                  string
	Calls                 []any // id, name and input of each
	OutOfTokens           bool
	Input, Cached, Output int
}

// hear reads a whole reply or a stream as a client of the format would.
func hear(t *testing.T, format llm.Protocol, body string, streamed bool) (h heard) {
	t.Helper()
	if format == gemini.Protocol {
		for line := range strings.Lines(body) {
			chunk := gjson.Parse(strings.TrimPrefix(line, "data: "))
			for part := range chunk.Get("candidates.0.content.parts").Values() {
				if h.Text += part.Get("text").Str; part.Get("functionCall").Exists() {
					h.Calls = append(h.Calls, part.Get("functionCall.[id,name,args]").Value())
				}
			}
			if u := chunk.Get("usageMetadata"); u.Exists() {
				h.OutOfTokens = chunk.Get("candidates.0.finishReason").Str == "MAX_TOKENS"
				h.Input, h.Cached, h.Output = llm.Count(u.Get("promptTokenCount")), llm.Count(u.Get("cachedContentTokenCount")), llm.Count(u.Get("candidatesTokenCount"))
			}
		}
		return h
	}
	_, x := request(t, hi(), translate.Target{From: toChat.From, To: format})
	if streamed {
		body = accumulateMessage(t, stream(t, x, body)).RawJSON()
	} else {
		body = reply(t, x, body)
	}
	message := gjson.Parse(body)
	for block := range message.Get("content").Values() {
		if h.Text += block.Get("text").Str; block.Get("id").Exists() {
			h.Calls = append(h.Calls, block.Get("[id,name,input]").Value())
		}
	}
	h.OutOfTokens, h.Cached = message.Get("stop_reason").Str == "max_tokens", llm.Count(message.Get("usage.cache_read_input_tokens"))
	h.Input, h.Output = h.Cached+llm.Count(message.Get("usage.input_tokens")), llm.Count(message.Get("usage.output_tokens"))
	return h
}

// exchange begins a call of the pair, whose client wants usage.
func exchange(t testing.TB, pair translate.Target) *translate.Exchange {
	t.Helper()
	r := newDice(0).conversation()
	r.Stream, r.Messages = true, r.Messages[:2]
	_, x := request(t, asClient(t, pair.From, r), pair)
	return x
}

func TestEveryPairKeepsAReply(t *testing.T) {
	for _, pair := range pairs() {
		for seed := range pairSeeds {
			d := newDice(seed)
			parts, want := d.answer(), heard{OutOfTokens: d.IntN(4) == 0, Input: 100 + d.IntN(99), Cached: d.IntN(99), Output: 1 + d.IntN(99)}
			final := llm.Reply{ID: "r", Model: "m", Stop: llm.Finished, Usage: llm.Usage{Input: want.Input, CacheRead: want.Cached, Output: want.Output}}
			for _, p := range parts {
				if want.Text += p.Text.Decode(); p.Call != nil {
					final.Stop, want.Calls = llm.CalledTools, append(want.Calls, []any{p.Call.ID, p.Call.Name, unmarshal[any](t, p.Call.Input)})
				}
			}
			if want.OutOfTokens {
				final.Stop = llm.OutOfTokens
			}
			whole, events := d.asServer(pair.To, parts, final)
			relayed, err := relay(exchange(t, pair), string(events), 1+d.IntN(200))
			if err != nil {
				t.Fatalf("%s, seed %d: %v", pairName(pair), seed, err)
			}
			for _, got := range []heard{hear(t, pair.From, reply(t, exchange(t, pair), string(whole)), false), hear(t, pair.From, string(relayed), true)} {
				if marshal(got) != marshal(want) {
					t.Fatalf("%s, seed %d:\ngot  %+v\nwant %+v", pairName(pair), seed, got, want)
				}
			}
		}
	}
}
