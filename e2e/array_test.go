package e2e

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// streamArray asks for a Gemini stream without alt=sse, and reads each element of the array as it arrives.
func (s *scene) streamArray(q ask) *reply {
	return s.exchange(q, func(ctx context.Context, client *http.Client, r *reply) error {
		url := s.gateway.URL() + "/v1beta/models/" + s.name + ":streamGenerateContent"
		request := harness.Must(http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(geminiQuestion)))
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set(keyHeader(s.api, clientKey))
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		array := json.NewDecoder(response.Body)
		for _, err = array.Token(); err == nil && array.More(); {
			var chunk json.RawMessage
			err = array.Decode(&chunk)
			r.hear(gjson.GetBytes(chunk, "candidates.0.content.parts.0.text").Str)
		}
		if err == nil {
			_, err = array.Token()
		}
		_, _ = io.Copy(io.Discard, response.Body) // whatever follows is recorded too
		return err
	})
}

func (r *reply) wholeArray() *reply {
	r.t.Helper()
	r.want(json.Valid(r.body.Bytes()) && r.json("@reverse.0.candidates.0.finishReason").Str == "STOP", "an array that ends in a finish reason")
	return r.carries("Content-Type", "application/json")
}

func TestAGeminiArrayStreamFallsBack(t *testing.T) {
	onto := func(api plan.API, backup fake.Step, route string) setup {
		return setup{api: plan.Gemini, a: down, b: fake.Strict(backup), bWith: "api: " + string(api), route: steadyBreaker + route}
	}
	tests := table{t: t}
	for _, api := range apis {
		heard := make(chan struct{}, 3)
		tests.add(label(api, "token_by_token"), onto(api, fake.Answer{Gate: heard}, ""), func(_ *testing.T, s *scene) {
			s.streamArray(ask{onText: func() { heard <- struct{}{} }}).from(s.b).wholeArray()
		})
		tests.add(label(api, "held"), onto(api, fake.Trickled(5, fake.OK), ", hold: complete"), func(_ *testing.T, s *scene) {
			s.streamArray(ask{}).from(s.b).wholeArray()
		})
		for _, fault := range fake.Faults {
			heard, hear := newGate()
			with := onto(api, fake.Answer{Fault: fault, After: 1, Gate: heard}, ", timeouts: {idle: 2s}")
			tests.add(label(api, fault), with, func(_ *testing.T, s *scene) {
				r := s.streamArray(ask{onText: hear}).breaks("hello ").lacks("finishReason")
				if r.want(!json.Valid(r.body.Bytes()), "an open array"); fault != fake.Cut {
					r.mentions(`{"error":`)
				}
			})
		}
	}
	tests.add("to_a_fixed_reply", setup{api: plan.Gemini, a: down, route: withReply}, func(_ *testing.T, s *scene) {
		s.streamArray(ask{}).says(apology).wholeArray().carries(header.Target, "reply")
	})
	const native = `[{"candidates": [{"content": {"parts": [{"text": "Hi."}]}, "finishReason": "STOP"}]}` + "\r\n]"
	same := setup{api: plan.Gemini, a: down, b: fake.Raw(http.StatusOK, "application/json", native)}
	tests.add("to_Gemini_untouched", same, func(t *testing.T, s *scene) {
		equal(t, "the reply", s.streamArray(ask{}).says("Hi.").body.String(), native)
	})
	tests.run()
}
