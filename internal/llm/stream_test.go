package llm_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/interactions"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

func choice(members string) string { return data(`{"choices":[{` + members + `}],"usage":null}`) }

var (
	role  = choice(`"index":0,"delta":{"role":"assistant","content":"","refusal":null,"tool_calls":[ ]},"finish_reason":null`)
	word  = choice(`"index":0,"delta":{"content":"say \"error\": {\"finish_reason\":\"stop\"}\n"},"finish_reason":null`)
	stop  = choice(`"index":0,"delta":{},"finish_reason":"stop"`)
	word1 = choice(`"index":1,"delta":{"content":"b"}`)
	stop1 = choice(`"index" : 1,"finish_reason" : "length"`)
	done  = data("[DONE]")

	created   = named("response.created", `,"response":{"status":"in_progress","error":null}`)
	delta     = named("response.output_text.delta", `,"delta":"a\n"`)
	noCause   = named("response.failed", `,"response":{"status":"failed","error":null}`)
	completed = named("response.completed", `,"response":{"status":"completed","error":null,"usage":{"input_tokens":5,"output_tokens":9}}`)

	opening    = named("message_start", `,"message":{"usage":{"input_tokens":5,"output_tokens":1}}`)
	emptyBlock = named("content_block_start", `,"content_block":{"type":"text","text":""}`)
	textDelta  = named("content_block_delta", `,"delta":{"type":"text_delta","text":"a\n"}`)
	endTurn    = named("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}`)
	closing    = named("message_stop", "")

	part      = data(`{"candidates":[{"content":{"parts":[{"text":"a\n"}]}}],"usageMetadata":{"promptTokenCount":5,"candidatesTokenCount":1}}`)
	stepDelta = data(`{"event_type":"step.delta","delta":{"type":"text","text":"a"}}`)
	lastPart  = data(`{"candidates":[{"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":5,"candidatesTokenCount":9}}`)
)

var streams = []struct {
	name    string
	format  llm.Protocol
	text    string
	started bool
	want    class.Class
}{
	{"whole", chat.Protocol, role + word + word + stop + done, true, class.OK},
	{"no [DONE]", chat.Protocol, word + stop, true, class.OK},
	{"no finish reason", chat.Protocol, word + "data: [DONE]", true, class.OK},
	{"empty answer", chat.Protocol, role + stop + done, false, class.OK},
	{"bare [DONE]", chat.Protocol, role + done, false, class.ServerError},
	{"nothing", chat.Protocol, "", false, class.ServerError},
	{"only keep-alives", chat.Protocol, ": hold on\n\n\n" + data(`{"type":"ping"}`), false, class.Timeout},
	{"a web page", chat.Protocol, "<html>\n\n</html>", false, class.ServerError},
	{"cut", chat.Protocol, role + word, true, class.ServerError},
	{"cut in the first token", chat.Protocol, role + word[:60], false, class.ServerError},
	{"cut in the last event", chat.Protocol, word + stop[:len(stop)-5], true, class.ServerError},
	{"two choices", chat.Protocol, word + word1 + stop + stop1, true, class.OK},
	{"second choice cut", chat.Protocol, word + word1 + stop, true, class.ServerError},
	{"first choice cut", chat.Protocol, word1 + word + stop1, true, class.ServerError},
	{"tool call", chat.Protocol, choice(`"delta":{"tool_calls":[{"index":0}]}`), true, class.ServerError},
	{"content as a list", chat.Protocol, choice(`"delta":{"content":[{"type":"thinking"}]}`), true, class.ServerError},
	{"legacy", chat.Protocol, choice(`"text":"a"`) + choice(`"text":"","finish_reason":"length"`), true, class.OK},
	{"error, then a token", chat.Protocol, data(coded("slow_down")) + word + stop + done, false, class.RateLimited},
	{"token and error at once", chat.Protocol, data(`{"choices":[{"delta":{"content":"a"}}],"error":{"code":504}}`), true, class.Timeout},
	{"error after the finish reason", chat.Protocol, word + stop + data(coded("x")), true, class.ServerError},
	{"error after the end", chat.Protocol, word + stop + done + data(coded("x")), true, class.OK},
	{"Groq's error", chat.Protocol, word + data(`{"x_groq":{"error":"over capacity"}}`), true, class.Overloaded},
	{"flat error", chat.Protocol, word + data(`{"object":"error","message":"No.","code":400}`), true, class.BadRequest},
	{"error as text", chat.Protocol, word + "event: error\ndata: Too many requests\n\n", true, class.RateLimited},
	{"error field", chat.Protocol, `error: {"code":503}` + "\n\n" + done, false, class.Overloaded},
	{"bare error", chat.Protocol, ": wait\n" + coded("insufficient_quota"), false, class.QuotaExhausted},

	{"whole", responses.Protocol, created + delta + completed, true, class.OK},
	{"empty answer", responses.Protocol, created + completed, false, class.OK},
	{"no names", responses.Protocol, data(`{"delta":"a","type":"response.x.delta"}`) + data(`{"type":"response.incomplete"}`) + done, true, class.OK},
	{"another name for the end", responses.Protocol, delta + data(`{"type":"response.done"}`) + done, true, class.OK},
	{"[DONE] too soon", responses.Protocol, delta + done, true, class.ServerError},
	{"reasoning item", responses.Protocol, named("response.output_item.added", `,"item":{"type":"reasoning"}`), false, class.ServerError},
	{"tool item", responses.Protocol, named("response.output_item.added", `,"item":{"type":"function_call"}`), true, class.ServerError},
	{"flat error", responses.Protocol, created + named("error", `,"code":"insufficient_quota"`) + noCause, false, class.QuotaExhausted},
	{"late cause", responses.Protocol, noCause + named("error", `,"error":{"code":"no_capacity"}`), false, class.Overloaded},
	{"no cause", responses.Protocol, delta + noCause, true, class.ServerError},
	{"failed tool", responses.Protocol, delta + named("response.mcp_call.failed", `,"error":"x"`) + completed, true, class.OK},
	{"cut in the last event", responses.Protocol, delta + completed[:70], true, class.ServerError},

	{"whole", anthropic.Protocol, opening + emptyBlock + textDelta + endTurn + closing, true, class.OK},
	{"empty answer", anthropic.Protocol, opening + endTurn + closing, false, class.OK},
	{"bare stop", anthropic.Protocol, opening + closing, false, class.ServerError},
	{"no stop", anthropic.Protocol, opening + textDelta + endTurn, true, class.ServerError},
	{"only pings", anthropic.Protocol, named("ping", ""), false, class.Timeout},
	{"tool block", anthropic.Protocol, named("content_block_start", `,"content_block":{"type":"tool_use"}`), true, class.ServerError},
	{"error", anthropic.Protocol, opening + emptyBlock + named("error", `,"error":{"type":"timeout_error"}`), false, class.Timeout},
	{"refusal", anthropic.Protocol, named("message_delta", `,"delta":{"stop_reason":"refusal"}`) + closing, false, class.ContentFilter},

	{"whole", gemini.Protocol, part + lastPart, true, class.OK},
	{"cut", gemini.Protocol, part, true, class.ServerError},
	{"blocked", gemini.Protocol, data(`{"promptFeedback":{"blockReason":"OTHER"}}`), false, class.ContentFilter},
	{"bare error", gemini.Protocol, part + "{\r\n \"error\": {\r\n  \"code\": 429\r\n }\r\n}\r\n", true, class.RateLimited},

	{"a finish reason by number", gemini.Protocol, part + data(`{"candidates":[{"finishReason":1}]}`), true, class.OK},
	{"gave up", gemini.Protocol, part + data(`{"candidates":[{"finishReason":"MALFORMED_RESPONSE"}]}`), true, class.ServerError},
	{"aborted", chat.Protocol, word + choice(`"finish_reason":"abort"`) + done, true, class.ServerError},

	{"whole", interactions.Protocol, stepDelta + data(`{"event_type":"interaction.completed","interaction":{"status":"completed"}}`) + done, true, class.OK},
	{"cut", interactions.Protocol, stepDelta, true, class.ServerError},
	{"failed", interactions.Protocol, stepDelta + data(`{"event_type":"interaction.completed","interaction":{"status":"failed"}}`) + done, true, class.ServerError},
	{"error", interactions.Protocol, string(interactions.Protocol.ErrorEvent(llm.Problem{Class: class.Timeout})), false, class.Timeout},

	{"unknown events", llm.Expecting(chat.Protocol, llm.NoError), named("image_generation.completed", ""), true, class.OK},
	{"error", llm.Expecting(chat.Protocol, llm.NoError), data(coded("server_error")), false, class.ServerError},
}

func TestStreamsAtEverySplit(t *testing.T) {
	for _, c := range streams {
		for at := range len(c.text) + 1 {
			s := follow(c.format, c.text[:at], c.text[at:])
			if v := s.End(); v.Class != c.want || s.Started() != c.started || s.Finished() != (c.want == class.OK) {
				t.Errorf("%T, %s, split at %d: got %+v, started %v, finished %v", c.format, c.name, at, v, s.Started(), s.Finished())
				break
			}
		}
	}
}

func TestFailureWaitsForItsCause(t *testing.T) {
	s := llm.Classifier{Protocol: responses.Protocol, Headers: headers("retry-after: 4"), Now: now}.Stream()
	s.Observe(event(noCause))
	if v, ready := s.Failure(); ready {
		t.Fatalf("too early: %+v", v)
	}
	s.Observe(event(named("error", `,"error":{"code":"rate_limit_exceeded"}`)))
	if v, ready := s.Failure(); !ready || v.Class != class.RateLimited || v.Status != 429 || v.Wait != 4000*ms {
		t.Errorf("got %+v, %v", v, ready)
	}
}

func TestKeepAlivesAreNoProgress(t *testing.T) {
	s := llm.Classifier{Protocol: anthropic.Protocol, Now: now}.Stream()
	for _, step := range []struct {
		text     string
		progress bool
		events   int
	}{
		{opening, true, 0}, {textDelta, true, 0}, {named("ping", ""), false, 0}, {": hello\n\n", false, 0},
		{"\n", false, 0}, {"event: ping\n\n", false, 0}, {textDelta, true, 1},
	} {
		if got := s.Observe(event(step.text)); got != step.progress || s.Events() != step.events {
			t.Errorf("%q: progress %v, %d events", step.text, got, s.Events())
		}
	}
}

func TestPingsAreProgressOnlyWhileTheModelThinks(t *testing.T) {
	for f, events := range map[llm.Protocol][3]string{
		anthropic.Protocol:    {textDelta, named("content_block_start", `,"content_block":{"type":"thinking"}`), named("content_block_stop", "")},
		responses.Protocol:    {delta, named("response.output_item.added", `,"item":{"type":"reasoning"}`), named("response.output_item.done", "")},
		interactions.Protocol: {stepDelta, data(`{"event_type":"step.start","step":{"type":"thought"}}`), data(`{"event_type":"step.stop"}`)},
	} {
		s := llm.Classifier{Protocol: f, Now: now}.Stream()
		for _, step := range []struct {
			event    int
			thinking bool
		}{{1, true}, {2, false}, {0, false}, {1, true}, {0, true}, {2, false}} {
			s.Observe(event(events[step.event]))
			if progress := s.Observe(event(": ping\n\n")); progress != step.thinking || s.Thinking() != step.thinking {
				t.Errorf("%T, after %q: progress %v, thinking %v", f, events[step.event], progress, s.Thinking())
			}
		}
	}
}

func TestStreamedUsage(t *testing.T) {
	const figures = `"usage":{"prompt_tokens":5,"completion_tokens":9}`
	final, early := llm.Usage{Input: 5, Output: 9, Known: true}, llm.Usage{Input: 5, Output: 1}
	for _, c := range []struct {
		format llm.Protocol
		text   string
		want   llm.Usage
	}{
		{chat.Protocol, word + stop + done, llm.Usage{}},
		{chat.Protocol, word + stop + data(`{"choices":[],`+figures+`}`), final},
		{chat.Protocol, word + data(`{`+figures+`}`) + done, final},
		{chat.Protocol, word + data(`{"choices":[{"finish_reason":"stop"}],"x_groq":{`+figures+`}}`), final},
		{chat.Protocol, word + data(`{"choices":[{}],"usage":{"prompt_tokens":5,"completion_tokens":1}}`), early},
		{responses.Protocol, delta + completed, final},
		{anthropic.Protocol, opening + textDelta + closing, early},
		{anthropic.Protocol, opening + textDelta + endTurn, final},
		{gemini.Protocol, part + part, early},
		{gemini.Protocol, part + lastPart, final},
	} {
		if got := follow(c.format, c.text).Usage(); got != c.want {
			t.Errorf("%q: got %+v, want %+v", c.text, got, c.want)
		}
	}
}

func TestOversizedEventsHideNeitherEndNorUsage(t *testing.T) {
	image := `"` + strings.Repeat("x", sse.MaxEvent+(1<<18)) + `"`
	for f, text := range map[llm.Protocol]string{
		chat.Protocol:      choice(`"text":`+image) + data(`{"usage":{"prompt_tokens":5,"total_tokens":14}}`) + done,
		anthropic.Protocol: opening + named("content_block_start", `,"content_block":`+image) + endTurn + closing,
		responses.Protocol: delta + strings.Replace(completed, "null", `null,"output":`+image, 1),
		gemini.Protocol:    strings.Replace(lastPart, `"finishReason"`, `"content":`+image+`,"finishReason"`, 1),
	} {
		var chunks []string
		for chunk := range slices.Chunk([]byte(text[:len(text)-30]), 1<<16) {
			chunks = append(chunks, string(chunk))
		}
		if follow(f, chunks...).Finished() {
			t.Errorf("%T: finished though cut", f)
		}
		s := follow(f, append(chunks, text[len(text)-30:])...)
		if !s.Started() || !s.Finished() || s.Usage() != (llm.Usage{Input: 5, Output: 9, Known: true}) {
			t.Errorf("%T: got %+v, %+v", f, s.End(), s.Usage())
		}
	}
}

var deltas = map[string]struct {
	format llm.Protocol
	text   string
}{
	"chat": {chat.Protocol, data(`{"id":"chatcmpl-0123456789abcdefghijklmnopqrs","object":"chat.completion.chunk","created":1803891600,` +
		`"model":"some-model-2027-01-01","service_tier":"default","system_fingerprint":"fp_0123456789",` +
		`"choices":[{"index":0,"delta":{"content":" word\n"},"logprobs":null,"finish_reason":null}],"usage":null}`)},
	"second choice": {chat.Protocol, word1},
	"responses":     {responses.Protocol, delta},
	"anthropic":     {anthropic.Protocol, textDelta},
	"gemini":        {gemini.Protocol, part},
}

func TestDeltasDoNotAllocate(t *testing.T) {
	for name, c := range deltas {
		s, ev := follow(c.format, c.text), event(c.text)
		if allocs := testing.AllocsPerRun(10, func() { s.Observe(ev) }); allocs != 0 {
			t.Errorf("%s: %v allocations", name, allocs)
		}
	}
}

func BenchmarkObserve(b *testing.B) {
	for name, c := range deltas {
		b.Run(name, func(b *testing.B) {
			s, ev := follow(c.format, c.text), event(c.text)
			for b.Loop() {
				s.Observe(ev)
			}
		})
	}
}

func FuzzStream(f *testing.F) {
	for _, c := range streams {
		f.Add(c.text, uint16(len(c.text)/2))
	}
	f.Fuzz(func(t *testing.T, text string, split uint16) {
		at := min(int(split), len(text))
		for _, format := range formats {
			whole, halves := follow(format, text), follow(format, text[:at], text[at:])
			checkClassification(t, whole.End(), whole.Usage())
			if whole.Started() != halves.Started() || whole.Finished() != halves.Finished() || whole.Usage() != halves.Usage() {
				t.Errorf("%T: the split changes the outcome from %+v to %+v", format, whole.End(), halves.End())
			}
		}
	})
}
