package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func TestMaxBody(t *testing.T) {
	const limit = 1 << 20
	tests := table{t: t}
	for _, api := range apis {
		tests.add(string(api), setup{on: guarded, api: api, a: fake.Sequence(down, fake.OK)}, func(_ *testing.T, s *scene) {
			sized := func(size int) *strings.Reader {
				body := `{"model":"` + s.name + `"}`
				return strings.NewReader(body + strings.Repeat(" ", size-len(body)))
			}
			s.send(http.MethodPost, chatPath[api], sized(limit+1), ask{}).fails(http.StatusRequestEntityTooLarge)
			ofUnknownLength := io.MultiReader(sized(limit + 1))
			s.send(http.MethodPost, chatPath[api], ofUnknownLength, ask{}).fails(http.StatusRequestEntityTooLarge)
			s.wantHits(0)
			s.send(http.MethodPost, chatPath[api], sized(limit), ask{}).ok()
			s.wantHits(2)
		})
	}
	tests.run()
}

// wantNothingLeft is for a scene on a private gateway.
func (s *scene) wantNothingLeft() {
	s.t.Helper()
	for _, metric := range []metrics.Metric{metrics.Buffered, metrics.OpenAttempts, metrics.CallStates, metrics.Panics} {
		s.wantCount(0, metric)
	}
}

func TestNestingIsBounded(t *testing.T) {
	nested := func(levels int) string {
		return `{"model":"$model","max_tokens":1,"messages":[{"role":"user","content":"Hi."}],"metadata":` +
			strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
	}
	tests := table{t: t}
	for _, api := range apis {
		tests.add(string(api), setup{api: api, a: fake.OK}, func(_ *testing.T, s *scene) {
			s.post(chatPath[api], nested(257)).fails(http.StatusBadRequest)
			s.post(chatPath[api], nested(200_000)).fails(http.StatusBadRequest)
			s.wantHits(0)
			s.post(chatPath[api], nested(256)).ok()
			s.call(ask{prompt: strings.Repeat(`[{"`, 100_000)}).from(s.a)
		})
	}
	deep := `{"error":` + strings.Repeat("[", 200_000)
	tests.add("in_a_reply", setup{
		a: fake.Sequence(fake.Raw(500, "application/json", deep), fake.Raw(200, "text/event-stream", "data: "+deep[:30_000]+"\n\n"), fake.OK),
	}, func(_ *testing.T, s *scene) {
		s.call(streamed).from(s.a)
	})
	tests.run()
}

func TestAMalformedBodyIsTheProvidersToRefuse(t *testing.T) {
	s := start(t, setup{on: &pool{}, a: fake.Strict(fake.OK), b: fake.OK, byHost: true}) // no route here depends on the model
	for i, body := range []string{"", "hello", `{"model":"m","messages":[`, `{"model":7}`, `["model"]`, "\xff\xfe{\x00", `{"model":"\ud8`} {
		s.post("/v1/chat/completions", body).fails(http.StatusBadRequest)
		s.wantHits(i+1, 0)
		equal(t, "the body that the provider got", string(s.hit(s.a, i).Body), body)
	}
}

func TestWhatOutriggerCannotTakeIsRefusedWithItsName(t *testing.T) {
	s := start(t, setup{a: fake.OK})
	s.call(ask{fields: object{"model": s.name + strings.Repeat("m", 100_000)}}).fails(http.StatusBadRequest).mentions("model")
	s.call(ask{headers: map[string]string{header.Timeout: "whenever"}}).fails(http.StatusBadRequest).mentions(header.Timeout)
	s.wantHits(0)
}
