package translate_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicsse "github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/openai/openai-go/v3"
	openaisse "github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	messagesapi "github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

var (
	now         = time.Unix(1_800_000_000, 0)
	toChat      = chatTarget("", "m")
	toAnthropic = target("", plan.Anthropic, "m")
)

func target(vendor plan.Vendor, api plan.API, model string) translate.Target {
	rules := plan.Rules{vendor: {api: vendors.Known.Rules(vendor, api)}}
	other := map[plan.API]plan.API{plan.OpenAI: plan.Anthropic, plan.Anthropic: plan.OpenAI}[api]
	protocols := map[plan.API]llm.Protocol{plan.OpenAI: chat.Protocol, plan.Anthropic: messagesapi.Protocol}
	return translate.Target{From: protocols[other], To: protocols[api], Model: model, Dialect: rules.Dialect(vendor, api, model)}
}

func chatTarget(vendor plan.Vendor, model string) translate.Target {
	return target(vendor, plan.OpenAI, model)
}

func claude(model string) translate.Target { return target("anthropic", plan.Anthropic, model) }

// hi is a request that is valid in both APIs, with the given members besides.
func hi(members ...string) string {
	return "{" + strings.Join(append(members, `"messages":[{"role":"user","content":"hi"}]`), ",") + "}"
}

func messages(list ...string) string { return `{"messages":[` + strings.Join(list, ",") + `]}` }

// request translates body, then overwrites it: nothing may still point there.
func request(t testing.TB, body string, to translate.Target) (string, *translate.Exchange) {
	t.Helper()
	in := []byte(body)
	out, x, err := translate.Request(in, to)
	if err != nil {
		t.Fatalf("Request(%s): %v", body, err)
	}
	clear(in)
	if !json.Valid(out) {
		t.Fatalf("not JSON: %s", out)
	}
	return string(out), x
}

func marshal(v any) string {
	out, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(out)
}

func unmarshal[T any](t testing.TB, text string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return v
}

func sameJSON(t testing.TB, got, want string) {
	t.Helper()
	if !reflect.DeepEqual(unmarshal[any](t, got), unmarshal[any](t, want)) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error is %v, want one with %q", err, text)
	}
}

// relay translates a stream that arrives in reads of the given size, each overwritten after use.
func relay(x *translate.Exchange, stream string, size int) (out []byte, err error) {
	var reader sse.Reader
	for read := range slices.Chunk([]byte(stream), size) {
		reader.Feed(read)
		for ev, ok := reader.Next(); ok; ev, ok = reader.Next() {
			x.Decode(ev)
			if out, err = x.Encode(out, now); err != nil {
				return out, err
			}
		}
		clear(read)
	}
	return out, nil
}

// outcome is what an application learns from a reply through its SDK.
type outcome struct {
	Text  string
	Calls []string // "id name arguments"
	Stop  string
}

func (o outcome) expect(t testing.TB, want outcome) {
	t.Helper()
	if !reflect.DeepEqual(o, want) {
		t.Errorf("got  %q\nwant %q", o, want)
	}
}

func ofMessage(m *anthropic.Message) outcome {
	o := outcome{Stop: strings.TrimSpace(string(m.StopReason) + " " + m.StopSequence)}
	for _, block := range m.Content {
		o.Text += block.Text
		if block.Type == "tool_use" {
			o.Calls = append(o.Calls, block.ID+" "+block.Name+" "+string(block.Input))
		}
	}
	return o
}

func ofCompletion(c *openai.ChatCompletion) outcome {
	choice := c.Choices[0]
	o := outcome{Text: choice.Message.Content, Stop: choice.FinishReason}
	for _, call := range choice.Message.ToolCalls {
		o.Calls = append(o.Calls, call.ID+" "+call.Function.Name+" "+call.Function.Arguments)
	}
	return o
}

func eventStream(body []byte) *http.Response {
	return &http.Response{Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(bytes.NewReader(body))}
}

// accumulateMessage reads a stream with Anthropic's SDK, and checks that its blocks follow one another.
func accumulateMessage(t testing.TB, body []byte) *anthropic.Message {
	t.Helper()
	var message anthropic.Message
	open := int64(-1)
	stream := anthropicsse.NewStream[anthropic.MessageStreamEventUnion](anthropicsse.NewDecoder(eventStream(body)), nil) //nolint:bodyclose // it is in memory
	for stream.Next() {
		event := stream.Current()
		inOrder := open == -1
		switch event.Type {
		case "content_block_start":
			open = event.Index
		case "content_block_delta":
			inOrder = open == event.Index
		case "content_block_stop":
			inOrder, open = open == event.Index, -1
		}
		if err := message.Accumulate(event); err != nil || !inOrder {
			t.Fatalf("%s is out of order (%v) in\n%s", event.Type, err, body)
		}
	}
	if err := stream.Err(); err != nil {
		t.Fatalf("%v in\n%s", err, body)
	}
	return &message
}

// accumulateCompletion reads a stream with OpenAI's SDK.
func accumulateCompletion(t testing.TB, body []byte) *openai.ChatCompletion {
	t.Helper()
	var acc openai.ChatCompletionAccumulator
	stream := openaisse.NewStream[openai.ChatCompletionChunk](openaisse.NewDecoder(eventStream(body)), nil) //nolint:bodyclose // it is in memory
	for stream.Next() {
		if !acc.AddChunk(stream.Current()) {
			t.Fatalf("a chunk is refused in\n%s", body)
		}
	}
	if err := stream.Err(); err != nil {
		t.Fatalf("%v in\n%s", err, body)
	}
	return &acc.ChatCompletion
}

// accumulate reads what was translated from the target's stream with the client's SDK.
func accumulate(t testing.TB, from translate.Target, body []byte) outcome {
	t.Helper()
	if from.To == toChat.To {
		return ofMessage(accumulateMessage(t, body))
	}
	return ofCompletion(accumulateCompletion(t, body))
}

// Pieces of a Chat stream.

const done = "data: [DONE]\n\n"

func chunk(delta string) string {
	return `data: {"id":"c1","model":"served","choices":[{"index":0,"delta":{` + delta + `},"finish_reason":null}]}` + "\n\n"
}

func says(text string) string { return chunk(`"content":` + marshal(text)) }

// calls is a piece of a tool call. An index below 0, or an empty id or name, is left out.
func calls(index int, id, name, arguments string) string {
	function := map[string]any{"arguments": arguments}
	call := map[string]any{"function": function}
	if index >= 0 {
		call["index"] = index
	}
	if id != "" {
		call["id"] = id
	}
	if name != "" {
		function["name"] = name
	}
	return chunk(`"tool_calls":[` + marshal(call) + `]`)
}

func finish(reason string) string {
	return `data: {"id":"c1","choices":[{"index":0,"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n"
}

// Pieces of an Anthropic stream.

func event(name, members string) string {
	return "event: " + name + "\ndata: " + `{"type":"` + name + `"` + members + "}  \n\n"
}

var messageStart = event("message_start", `,"message":{"id":"msg_1","model":"served","content":[],`+
	`"usage":{"input_tokens":10,"cache_read_input_tokens":200,"cache_creation_input_tokens":30,"output_tokens":1}}`)

func block(index int, start string, deltas ...string) string {
	at := `,"index":` + marshal(index)
	var out strings.Builder
	out.WriteString(event("content_block_start", at+`,"content_block":`+start))
	for _, delta := range deltas {
		out.WriteString(event("content_block_delta", at+`,"delta":`+delta))
	}
	return out.String() + event("content_block_stop", at)
}

func textBlock(index int, pieces ...string) string {
	var deltas []string
	for _, piece := range pieces {
		deltas = append(deltas, `{"type":"text_delta","text":`+marshal(piece)+`}`)
	}
	return block(index, `{"type":"text","text":""}`, deltas...)
}

func toolBlock(index int, id, name string, pieces ...string) string {
	var deltas []string
	for _, piece := range pieces {
		deltas = append(deltas, `{"type":"input_json_delta","partial_json":`+marshal(piece)+`}`)
	}
	return block(index, `{"type":"tool_use","id":"`+id+`","name":"`+name+`","input":{}}`, deltas...)
}

func messageEnd(reason string) string {
	return event("message_delta", `,"delta":{"stop_reason":"`+reason+`"},"usage":{"output_tokens":7}`) + event("message_stop", "")
}
