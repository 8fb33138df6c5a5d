package e2e

import (
	"net/http"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

const (
	apology   = `Back "soon" ☃.`
	withReply = `targets: [$a, {reply: '` + apology + `'}]`
	withCache = "targets: [$a, cache], " + steadyBreaker
)

func TestReplyStandsInForAnError(t *testing.T) {
	tests := table{t: t}
	for _, format := range streamFormats {
		for _, stream := range []bool{false, true} {
			tests.add(label(format.name, "stream", stream), setup{api: format.api, a: down, route: withReply}, func(_ *testing.T, s *scene) {
				format.call(s, ask{stream: stream}).says(apology).carries(header.Target, "reply")
				s.wantHits(4)
			})
		}
	}
	tests.add("gemini", setup{api: plan.Gemini, a: down, route: withReply}, func(t *testing.T, s *scene) {
		equal(t, "the text", s.generate().ok().json("candidates.0.content.parts.0.text").Str, apology)
	})
	tests.add("parked", setup{a: broke, route: withReply}, func(_ *testing.T, s *scene) {
		s.until("a call is answered with no attempt", func() bool { return s.call(ask{}).says(apology).header.Get(header.Attempts) == "0" })
	})
	tests.add("open_breaker", setup{a: down, route: withReply + ", breaker: {threshold: 1, reset: 10m}"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).says(apology)
		s.until("a call is answered with no attempt", func() bool { return s.call(ask{}).says(apology).header.Get(header.Attempts) == "0" })
	})
	tests.run()
}

func TestReplyNeverAnswersWhereProseIsWrong(t *testing.T) {
	tests := table{t: t}
	for _, test := range []struct {
		name         string
		api          plan.API
		path, fields string
	}{
		{"embedding", plan.OpenAI, "/v1/embeddings", ""},
		{"json_mode", plan.OpenAI, "/v1/chat/completions", `,"response_format":{"type":"json_object"}`},
		{"required_tool", plan.OpenAI, "/v1/chat/completions", `,"tool_choice":"required"`},
		{"response_schema", plan.OpenAI, "/v1/responses", `,"text":{"format":{"type":"json_schema"}}`},
		{"token_count", plan.Anthropic, "/v1/messages/count_tokens", ""},
		{"message_schema", plan.Anthropic, "/v1/messages", `,"output_config":{"format":{"type":"json_schema"}}`},
		{"named_tool", plan.Anthropic, "/v1/messages", `,"tool_choice":{"type":"tool","name":"f"}`},
	} {
		tests.add(test.name, setup{api: test.api, a: down, route: withReply}, func(_ *testing.T, s *scene) {
			s.post(test.path, "{"+modelField+test.fields+"}").fails(http.StatusInternalServerError)
		})
	}
	tests.add("the_callers_mistake", setup{a: fake.Fail(class.BadRequest), route: withReply}, func(_ *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusBadRequest)
	})
	tests.run()
}

func TestCacheGivesTheLastGoodAnswerOnEveryWorker(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		for _, q := range []ask{{}, streamed} {
			a := fake.Sequence(fake.Answer{Text: "The older."}, fake.Answer{Text: "The newer."}, down)
			tests.add(label(api, "stream", q.stream), setup{api: api, a: a, route: withCache}, func(_ *testing.T, s *scene) {
				s.call(q).says("The older.")
				s.untilEnded()
				s.call(q).says("The newer.")
				s.untilEnded()
				for _, r := range s.together(4, q) {
					r.says("The newer.").carries(header.Target, "cache")
				}
				s.wantHits(2 + 4*4)
			})
		}
	}
	tests.run()
}

func TestCacheAnswersOnlyTheSameRequestOfTheSameClient(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.OK, down), route: withCache + ", retry: {max_attempts: 1}"})
	s.call(ask{}).from(s.a)
	s.untilEnded()
	for _, other := range []ask{{key: otherClientKey}, {prompt: "Say goodbye."}, {fields: object{"seed": 1}}} {
		s.call(other).fails(http.StatusInternalServerError)
	}
	s.call(ask{}).from(s.a).carries(header.Target, "cache")
}

func TestABrokenStreamIsNotCachedAndReplyComesNext(t *testing.T) {
	s := start(t, setup{
		a:     fake.Sequence(fake.Answer{Fault: fake.EarlyEnd, After: 1}, down),
		route: `targets: [$a, cache, {reply: Sorry.}], ` + steadyBreaker,
	})
	s.call(streamed).breaks("hello ")
	s.untilEnded()
	s.call(streamed).says("Sorry.")
}
