package llm_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	anthropicsse "github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	openaisse "github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
)

const awkward = "a \"quote\"\n\ndata: [DONE]\r\\ é"

func TestErrorsReadBack(t *testing.T) {
	for _, f := range formats {
		for c := range class.Class(class.Count) {
			p := llm.Problem{Class: c, Status: 200, Message: awkward}
			status, body := f.Error(p)
			if v := classify(f, status, "", string(body)); v.Class == class.OK || !v.SDKReadable || !strings.HasSuffix(v.Message, awkward) {
				t.Errorf("%T, %v: %s reads as %+v", f, c, body, v)
			}
			if v, failed := follow(f, string(f.ErrorEvent(p))).Failure(); !failed || !strings.HasSuffix(v.Message, awkward) {
				t.Errorf("%T, %v: %s reads as %+v", f, c, f.ErrorEvent(p), v)
			}
		}
	}
}

func TestAnOverflowIsInTheWordsOfTheClientsVendor(t *testing.T) {
	overflow := llm.Problem{Class: class.ContextLength, Status: 500, Message: "No room.", Code: "exceed_context_size_error"}
	for i, want := range []string{"context_length_exceeded", "exceeds the context window", "prompt is too long: No room.", "input token count exceeds"} {
		if status, body := formats[i].Error(overflow); status != 400 || !strings.Contains(string(body), want) {
			t.Errorf("%T: %d %s", formats[i], status, body)
		}
	}
	for _, p := range []llm.Problem{{Class: class.BadRequest, Message: "No."}, {Class: class.ContextLength, Message: "prompt is too long: 9 tokens"}} {
		if got := p.Worded("prompt is too long"); got != p.Message {
			t.Errorf("%q became %q", p.Message, got)
		}
	}
}

func TestCodeIsWritten(t *testing.T) {
	p := llm.Classification{Class: class.BadRequest, Status: 422, Message: "No.", Code: `too"deep`}.Problem()
	for _, f := range formats {
		if status, body := f.Error(p); status != 422 || !json.Valid(body) || !strings.Contains(string(body), llm.Quote(p.Code)) {
			t.Errorf("%T: %d %s", f, status, body)
		}
	}
}

func TestErrorStatus(t *testing.T) {
	for p, want := range map[llm.Problem][4]int{
		{Class: class.Overloaded}:                  {503, 503, 529, 503},
		{Class: class.Overloaded, Status: 529}:     {503, 503, 529, 503},
		{Class: class.Overloaded, Status: 429}:     {503, 503, 529, 503},
		{Class: class.Connection, Status: 503}:     {503, 503, 503, 503},
		{Class: class.ServerError, Status: 502}:    {502, 502, 502, 502},
		{Class: class.ServerError, Status: 520}:    {500, 500, 500, 500},
		{Class: class.RateLimited, Status: 402}:    {429, 429, 429, 429},
		{Class: class.QuotaExhausted, Status: 400}: {429, 429, 402, 429},
		{Class: class.BadRequest, Status: 413}:     {413, 413, 413, 413},
		{Class: class.Auth, Status: 403}:           {403, 403, 403, 403},
	} {
		for i, f := range formats {
			if got, _ := f.Error(p); got != want[i] {
				t.Errorf("%T, %+v: got %d, want %d", f, p, got, want[i])
			}
		}
	}
}

func TestRepliesReadBack(t *testing.T) {
	for _, f := range formats {
		whole, streamed := f.Reply(awkward, awkward, false, now), string(f.Reply(awkward, awkward, true, now))
		if v, u := (llm.Classifier{Protocol: f, Now: now}).Classify(200, whole); v.Class != class.OK || !u.Known || !json.Valid(whole) {
			t.Errorf("%T: %s reads as %+v", f, whole, v)
		}
		if s := follow(f, streamed); !s.Started() || !s.Finished() || !strings.Contains(streamed, llm.Quote(awkward)) {
			t.Errorf("%T: %s reads as %+v", f, streamed, s.End())
		}
	}
}

// sdkError reads a stream to its end with the decoder of the format's official SDK.
func sdkError(f llm.Protocol, body []byte) error {
	response := &http.Response{Body: io.NopCloser(bytes.NewReader(body)), Request: &http.Request{}}
	var stream interface {
		Next() bool
		Err() error
	} = openaisse.NewStream[map[string]any](openaisse.NewDecoder(response), nil)
	if f == anthropic.Protocol {
		stream = anthropicsse.NewStream[map[string]any](anthropicsse.NewDecoder(response), nil)
	}
	for more := true; more; {
		more = stream.Next()
	}
	return stream.Err()
}

func TestSDKsTakeRepliesAndRaiseOnErrorEvents(t *testing.T) {
	for f, start := range map[llm.Protocol]string{chat.Protocol: word, responses.Protocol: delta, anthropic.Protocol: textDelta} {
		if err := sdkError(f, f.Reply(awkward, "m", true, now)); err != nil {
			t.Errorf("%T: the reply: %v", f, err)
		}
		if sdkError(f, append([]byte(start), f.ErrorEvent(llm.Problem{Class: class.Timeout, Message: "Idle."})...)) == nil {
			t.Errorf("%T: the SDK took a broken stream for whole", f)
		}
	}
}
