package e2e

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/responses"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// endings are the faults that end a stream, unlike those that stall it.
var endings = []fake.Fault{fake.ErrorEvent, fake.Cut, fake.EarlyEnd}

// respond is call for OpenAI's Responses API.
func (s *scene) respond(q ask) *reply {
	params := responses.ResponseNewParams{Model: s.name, Input: responses.ResponseNewParamsInputUnion{OfString: openai.String("Say hello.")}}
	return s.withOpenAI(q, func(ctx context.Context, client openai.Client, r *reply) error {
		if !q.stream {
			response, err := client.Responses.New(ctx, params)
			if err == nil {
				r.hear(response.OutputText())
			}
			return err
		}
		events := client.Responses.NewStreaming(ctx, params)
		defer func() { _ = events.Close() }()
		for events.Next() {
			if event := events.Current(); event.Type == "response.output_text.delta" {
				r.hear(event.Delta)
			}
		}
		return events.Err()
	})
}

// streamFormats are the streams that the SDKs read.
var streamFormats = []struct {
	name  string
	api   plan.API
	call  func(*scene, ask) *reply
	start string // comes once in a stream
}{
	{"chat", plan.OpenAI, (*scene).call, `"role":"assistant"`},
	{"responses", plan.OpenAI, (*scene).respond, "event: response.created"},
	{"messages", plan.Anthropic, (*scene).call, "event: message_start"},
}

func TestEachTokenArrivesBeforeTheNextIsSent(t *testing.T) {
	tests := table{t: t}
	for _, format := range streamFormats {
		heard := make(chan struct{}, 3)
		tests.add(format.name, setup{api: format.api, a: down, b: fake.Answer{Gate: heard}}, func(_ *testing.T, s *scene) {
			format.call(s, ask{stream: true, onText: func() { heard <- struct{}{} }}).from(s.b)
		})
	}
	tests.run()
}

func TestAFaultBeforeTheFirstTokenIsUnseen(t *testing.T) {
	tests := table{t: t}
	for _, format := range streamFormats {
		for _, fault := range endings {
			tests.add(label(format.name, fault), setup{api: format.api, a: fake.Answer{Fault: fault}, b: fake.OK}, func(_ *testing.T, s *scene) {
				r := format.call(s, streamed).from(s.b)
				r.want(strings.Count(r.body.String(), format.start) == 1, "one beginning")
				s.wantHits(3, 1)
			})
		}
	}
	tests.add("empty_stream", setup{a: fake.Raw(http.StatusOK, "text/event-stream", ""), b: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(streamed).from(s.b)
	})
	tests.run()
}

func TestWhenEveryStreamFailsEarlyTheClientGetsARealStatus(t *testing.T) {
	tests := table{t: t}
	for _, format := range streamFormats {
		for _, fault := range endings {
			tests.add(label(format.name, fault), setup{api: format.api, a: fake.Answer{Fault: fault}}, func(_ *testing.T, s *scene) {
				format.call(s, streamed).fails(500, 502, 503, 529)
				s.wantHits(4)
			})
		}
	}
	tests.run()
}

func TestAFaultAfterTheFirstTokenMakesTheSDKRaise(t *testing.T) {
	tests := table{t: t}
	for _, format := range streamFormats {
		for _, fault := range fake.Faults {
			heard, hear := newGate()
			with := setup{api: format.api, a: fake.Answer{Fault: fault, After: 1, Gate: heard}, b: fake.OK, route: "timeouts: {idle: 3s}"}
			tests.add(label(format.name, fault), with, func(_ *testing.T, s *scene) {
				format.call(s, ask{stream: true, onText: hear}).breaks("hello ")
				s.wantHits(1, 0)
				s.until("the provider's stream is closed", func() bool { return s.a.Open() == 0 })
			})
		}
	}
	tests.run()
}

func TestATokenCommitsEvenWithAnErrorInTheSameRead(t *testing.T) {
	inOnePiece := fake.Trickled(1<<20, fake.Answer{Fault: fake.ErrorEvent, After: 1})
	s := start(t, setup{a: inOnePiece, b: fake.OK})
	s.call(streamed).breaks("hello ")
	s.wantHits(1, 0)
}

func TestEventsPassUnchangedHoweverTheyAreSplit(t *testing.T) {
	const stream = ": thinking\r\n\r\n" +
		`data:{"choices":[{"index":0,"delta":{"role":"assistant","content":""}}],  "novel":1.50}` + "\r\n\r\n" +
		`data: {"choices":[{"index":0,"delta":{"content":"naïve \"error\": ☃"}}]}` + "\n\n" +
		`data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n" +
		"data: [DONE]\n\n"
	tests := table{t: t}
	for _, size := range []int{1, 7, 100} {
		tests.add(label(size), setup{a: fake.Trickled(size, fake.Raw(http.StatusOK, "text/event-stream", stream))}, func(t *testing.T, s *scene) {
			equal(t, "the stream", s.post("/v1/chat/completions", `{"model":"$model","stream":true}`).ok().body.String(), stream)
		})
	}
	tests.run()
}

func TestAnEndlessPreambleCommitsInsteadOfFillingMemory(t *testing.T) {
	line := ": " + strings.Repeat("x", 16<<20)
	s := start(t, setup{a: fake.Func(func(x *fake.Exchange) {
		x.Begin(http.StatusOK, "text/event-stream")
		x.Write(line)
		x.Await(nil)
	}), b: fake.OK})
	r := s.send(http.MethodPost, "/v1/chat/completions", strings.NewReader(`{"stream":true,"model":"`+s.name+`"}`), ask{hangUpAt: "x"})
	r.want(r.status == http.StatusOK && r.body.Len() > 0, "the stream to be passed on")
	s.wantHits(1, 0)
}

func TestRepliesCompressedUnaskedPassOn(t *testing.T) {
	s := start(t, setup{a: fake.Gzipped(fake.OK), b: fake.OK})
	s.call(ask{}).from(s.a)
	s.call(streamed).from(s.a)
	equal(t, "the encoding asked for", s.hit(s.a, 0).Header.Get("Accept-Encoding"), "identity")
}

func TestHoldCompleteHidesALateFault(t *testing.T) {
	tests := table{t: t}
	for _, format := range streamFormats {
		for _, fault := range endings {
			late := fake.Answer{Fault: fault, After: 2, Gap: 20 * time.Millisecond}
			tests.add(label(format.name, fault), setup{api: format.api, a: late, b: fake.OK, route: "hold: complete"}, func(_ *testing.T, s *scene) {
				format.call(s, streamed).from(s.b)
			})
		}
	}
	tests.add("by_header", setup{a: fake.Answer{Fault: fake.EarlyEnd, After: 1}, b: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(streamed).breaks("hello ")
		s.call(ask{stream: true, headers: map[string]string{header.Hold: "complete"}}).from(s.b)
	})
	tests.run()
}

func TestASlowReaderGetsTheWholeStream(t *testing.T) {
	text := strings.Repeat(strings.Repeat("x", 9_999)+" ", 1_200)
	tests := table{t: t}
	for name, over := range map[string]*http.Transport{"on_a_connection_that_closes": transport, "on_a_connection_that_stays": {}} {
		tests.add(name, setup{on: guarded, a: fake.Answer{Text: text}}, func(_ *testing.T, s *scene) {
			defer over.CloseIdleConnections()
			s.call(ask{stream: true, over: over, onText: sync.OnceFunc(func() { time.Sleep(6 * time.Second) })}).says(text)
		})
	}
	tests.run()
}
