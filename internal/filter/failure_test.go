package filter

import (
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

const (
	hostA, hostSlow, hostMetered = "127.0.0.1:1", "127.0.0.1:3", "127.0.0.1:4"
	eventStream, jsonType        = "text/event-stream", "application/json"
)

func TestASlowTokenOnTheOnlyTargetLeavesTheRequestsTraitsIntact(t *testing.T) {
	e := newEnvoy(t)
	s := e.post("/v1/responses", `{"input":"`+strings.Repeat("x", 200)+`","model":"alone","stream":true,"background":true}`)
	e.pass(5 * time.Minute)
	s.respond(500, jsonType, true, `{}`)
	e.again(s).wantAnswer(t, 500)
}

func TestAFallbacksOwnRefusalIsPassedOver(t *testing.T) {
	for _, status := range []int{404, 401, 308} {
		e := newEnvoy(t)
		s := e.post(chat, `{"model":"three"}`)
		s.respond(503, jsonType, true, `{}`)
		s = e.again(s)
		s.wantSentTo(t, hostMetered)
		s.respond(status, jsonType, true, `{"error":{"message":"Not here"}}`)
		e.again(s).wantSentTo(t, hostSlow)
	}
}

func TestThePrimarysNotFoundGoesToTheClientAsItIs(t *testing.T) {
	const body = `{"detail":"Not Found"}`
	e := newEnvoy(t)
	s := e.post(chat, `{"model":"three"}`)
	s.respond(404, jsonType, true, body)
	s = e.again(s)
	if s.wantAnswer(t, 404); string(s.answered.body) != body {
		t.Errorf("the client got %s", s.answered.body)
	}
}

func TestAnErrorWhoseBodyNeverEndsIsJudgedByItsStatus(t *testing.T) {
	e := newEnvoy(t)
	cut := e.post(chat, `{"model":"three"}`)
	cut.respond(401, jsonType, false, `{"error":`)
	cut.cut = true
	e.again(cut).wantAnswer(t, 401)

	dripping := e.post(chat, `{"model":"three"}`)
	dripping.respond(503, jsonType, false, `{`)
	for range 3 {
		e.pass(tailTime / 2)
		dripping.callback(func() { dripping.ResponseBody(1, false) })
	}
	e.again(dripping).wantSentTo(t, hostMetered)
}

func TestHoldComplete(t *testing.T) {
	const request = `{"model":"held","stream":true}`
	t.Run("commits_at_the_end_marker_although_the_connection_lingers", func(t *testing.T) {
		s := newEnvoy(t).post(chat, request)
		if s.respond(200, eventStream, false, token, stopped); s.phase != relaying {
			t.Errorf("it is still in phase %d", s.phase)
		}
	})
	t.Run("commits_a_whole_answer_whose_end_marker_never_comes", func(t *testing.T) {
		e := newEnvoy(t)
		s := e.post(chat, request)
		s.respond(200, eventStream, false, token, strings.TrimSuffix(stopped, "data: [DONE]\n\n"))
		if e.pass(tailTime); s.phase != relaying {
			t.Errorf("it is in phase %d", s.phase)
		}
	})
	for name, flowing := range map[string]bool{"commits_a_flowing_stream_at_its_deadline": true, "drops_a_stalled_one": false} {
		t.Run(name, func(t *testing.T) {
			e := newEnvoy(t)
			s := e.post(chat, request)
			s.call.route.Policy.Timeouts.Attempt = time.Minute
			s.respond(200, eventStream, false, token)
			if e.pass(50 * time.Second); flowing {
				s.bodies[Response] = append(s.bodies[Response], token...)
				s.ResponseBody(len(s.bodies[Response]), false)
			}
			if e.pass(4 * time.Minute); (s.answered == nil) != flowing {
				t.Errorf("the filter answered %+v", s.answered)
			}
		})
	}
}

func TestAStreamThatCommittedWithNoTokenStillGoesIdle(t *testing.T) {
	e := newEnvoy(t)
	s := e.post(chat, `{"model":"alone","stream":true}`)
	s.respond(200, eventStream, false, ": waiting\n\n")
	if e.pass(45 * time.Second); s.phase != relaying {
		t.Fatalf("after 45 s it is in phase %d", s.phase)
	}
	if e.pass(5 * time.Minute); !s.reset {
		t.Error("it outlasted timeouts.idle")
	}
}

func TestAChatModelIsNotPutIntoOtherCalls(t *testing.T) {
	for _, path := range []string{"/v1/embeddings", "/v1/fine_tuning/jobs"} {
		s := newEnvoy(t).post(path, `{"model":"foreign"}`)
		if s.wantSentTo(t, hostA); string(s.bodies[Request]) != s.request {
			t.Errorf("%s got %s", path, s.bodies[Request])
		}
	}
}

func TestAKeyInTheQueryReachesNoProviderWithAKeyOfItsOwn(t *testing.T) {
	s := newEnvoy(t).post(chat+"?api-key=s&api_key=s&access_token=s&k%65y=s&other=1", `{"model":"alone"}`)
	if path := s.headers[Request].Get(":path"); path != chat+"?other=1" {
		t.Errorf("the path is %s", path)
	}
}

func TestOnlyAWholeAnswerIsCached(t *testing.T) {
	const request, good = `{"model":"cached"}`, `{"choices":[{"message":{}}]}`
	e := newEnvoy(t)
	for _, body := range []string{good, `{"choices":[`} {
		e.post(chat, request).respond(200, jsonType, true, body)
	}
	s := e.post(chat, request)
	s.respond(503, jsonType, true, `{}`)
	s = e.again(s)
	if s.wantAnswer(t, 200); string(s.answered.body) != good || s.answered.headers.Get(header.Target) != "cache" {
		t.Errorf("the client got %+v", s.answered)
	}
}
