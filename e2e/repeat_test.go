package e2e

import (
	"context"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

const modelField = `"model":"$model"`

func TestWhatIsRepeatedAndMovedAfterA500(t *testing.T) {
	moved, repeated, once := []int{3, 1}, []int{4, 0}, []int{1, 0}
	tests := table{t: t}
	for _, test := range []struct {
		name, request, fields string
		hits                  []int
	}{
		{"chat", "POST /v1/chat/completions", "", moved},
		{"stored_chat", "POST /v1/chat/completions", `,"store":true`, moved},
		{"completion", "POST /v1/completions", "", moved},
		{"moderation", "POST /v1/moderations", "", moved},
		{"image", "POST /v1/images/generations", "", moved},
		{"response", "POST /v1/responses", `,"previous_response_id":null,"background":false`, moved},
		{"prose_about_ids", "POST /v1/responses", `,"input":"Explain \"previous_response_id\" and \"file_id\"."`, moved},
		{"message", "POST /v1/messages", "", moved},
		{"token_count", "POST /v1/messages/count_tokens", "", moved},

		{"previous_response", "POST /v1/responses", `,"previous_response_id":"resp_1"`, repeated},
		{"stored_prompt", "POST /v1/responses", `,"prompt":{"id":"pmpt_1"}`, repeated},
		{"file_id", "POST /v1/chat/completions", `,"messages":[{"role":"user","content":[{"type":"file","file":{"file_id":"f"}}]}]`, repeated},
		{"container", "POST /v1/messages", `,"container":"container_1"`, repeated},
		{"get_by_id", "GET /v1/batches/batch_1", "", repeated},
		{"embedding_of_another_model", "POST /v1/embeddings", "", repeated},

		{"background", "POST /v1/responses", `,"background":true`, once},
		{"conversation", "POST /v1/responses", `,"conversation":"conv_1"`, once},
		{"mcp_tool", "POST /v1/responses", `,"tools":[{"type":"mcp","server_label":"s"}]`, once},
		{"fine_tuning", "POST /v1/fine_tuning/jobs", "", once},
		{"message_batch", "POST /v1/messages/batches", "", once},
		{"thread_message", "POST /v1/threads/thread_1/messages", "", once},
		{"unknown_path", "POST /v1/novelties", "", once},
		{"delete", "DELETE /v1/files/file_1", "", once},
	} {
		method, path, _ := strings.Cut(test.request, " ")
		with := setup{a: down, b: fake.OK, byHost: true}
		if strings.HasPrefix(path, "/v1/messages") {
			with.api = plan.Anthropic
		}
		tests.add(test.name, with, func(_ *testing.T, s *scene) {
			if method == http.MethodPost {
				s.post(path, "{"+modelField+test.fields+"}")
			} else {
				s.send(method, path, nil, ask{})
			}
			s.wantHits(test.hits...)
		})
	}
	tests.run()
}

func TestACreatingCallIsRepeatedOnlyIfItProvablyDidNotRun(t *testing.T) {
	create := func(s *scene) *reply { return s.post("/v1/fine_tuning/jobs", "{"+modelField+"}") }
	tests := table{t: t}
	tests.add("after_a_429", setup{a: fake.Sequence(fake.Throttle(fake.Decimal, 500*time.Millisecond), fake.OK), b: fake.OK, byHost: true}, func(_ *testing.T, s *scene) {
		create(s).ok()
		s.wantHits(2, 0)
	})
	tests.add("with_no_connection", setup{a: refuses, b: fake.OK, byHost: true}, func(_ *testing.T, s *scene) {
		create(s).fails(502, 503).carries("x-outrigger-attempts", "4")
		s.wantHits(0, 0)
	})
	tests.add("never_elsewhere", setup{a: fake.Throttle(fake.Seconds, time.Hour), b: fake.OK, byHost: true}, func(_ *testing.T, s *scene) {
		create(s).fails(http.StatusTooManyRequests)
		s.wantHits(1, 0)
	})
	for name, a := range map[string]fake.Step{"reset": fake.Reset, "timeout": fake.Hang} {
		tests.add(label("not_after_a", name), setup{a: a, b: fake.OK, byHost: true, route: "timeouts: {attempt: 2s}"}, func(_ *testing.T, s *scene) {
			create(s).fails(502, 503, 504)
			s.wantHits(1, 0)
		})
	}
	tests.run()
}

func TestAnIDThatTheFirstProviderDoesNotKnowIsTriedOnTheNextOfItsAPI(t *testing.T) {
	s := start(t, setup{a: fake.Status(http.StatusNotFound, "Previous response with id 'resp_1' not found."), b: fake.OK, bWith: "api: anthropic", c: fake.OK})
	s.post("/v1/responses", "{"+modelField+`,"previous_response_id":"resp_1"}`).ok().mentions(s.c.Name())
	s.wantHits(1, 0, 1)
}

func TestEmbeddingsMoveOnlyToTheSameModel(t *testing.T) {
	s := start(t, setup{a: fake.Fail(class.Overloaded), b: fake.OK, c: fake.OK, route: "targets: [$a, $b/another, $c]"})
	s.withOpenAI(ask{}, func(ctx context.Context, client openai.Client, _ *reply) error {
		_, err := client.Embeddings.New(ctx, openai.EmbeddingNewParams{Model: s.name, Input: openai.EmbeddingNewParamsInputUnion{OfString: openai.String("Hi.")}})
		return err
	}).ok()
	s.wantHits(3, 0, 1)
}

func TestTokenCountsAreNotTranslated(t *testing.T) {
	s := start(t, setup{api: plan.Anthropic, a: down, b: fake.OK, bWith: "api: openai"})
	s.post("/v1/messages/count_tokens", "{"+modelField+`,"messages":[{"role":"user","content":"Hi."}]}`).fails(http.StatusInternalServerError)
	s.wantHits(4, 0)
}
