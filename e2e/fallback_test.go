package e2e

import (
	"net/http"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func TestProviderFaultsFallBack(t *testing.T) {
	tests := table{t: t}
	for c, attempts := range map[class.Class]int{
		class.Overloaded: 3, class.ServerError: 3, class.Timeout: 3, class.Connection: 3,
		class.QuotaExhausted: 1, class.TooLargeForLimit: 1,
	} {
		tests.add(c.String(), setup{a: fake.Fail(c), b: fake.OK}, func(_ *testing.T, s *scene) {
			s.call(streamed).from(s.b)
			s.wantHits(attempts, 1)
		})
	}
	for name, a := range map[string]fake.Step{"rate_limited": fake.Fail(class.RateLimited), "refused": refuses} {
		tests.add(name, setup{a: a, b: fake.OK}, func(_ *testing.T, s *scene) { s.call(streamed).from(s.b) })
	}
	tests.run()
}

func TestTheCallersFaultsAreNeitherRetriedNorMoved(t *testing.T) {
	tests := table{t: t}
	for c, status := range map[class.Class]int{
		class.BadRequest: 400, class.ContextLength: 400, class.ContentFilter: 400, class.Auth: 401, class.NotFound: 404,
	} {
		for _, api := range apis {
			tests.add(label(api, c), setup{api: api, a: fake.Fail(c), b: fake.OK}, func(_ *testing.T, s *scene) {
				s.call(ask{}).fails(status).carries("x-should-retry", "")
				s.wantHits(1, 0)
			})
		}
	}
	tests.run()
}

func TestFallbackOnIsTheWhitelist(t *testing.T) {
	tests := table{t: t}
	for _, c := range []class.Class{class.ContextLength, class.ContentFilter} {
		tests.add(label("adds", c), setup{a: fake.Fail(c), b: fake.OK, route: "fallback_on: [" + c.String() + "]"}, func(_ *testing.T, s *scene) {
			s.call(ask{}).from(s.b)
			s.wantHits(1, 1)
		})
	}
	tests.add("leaves_out_server_error", setup{a: down, b: fake.OK, route: "fallback_on: [rate_limited]"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusInternalServerError)
		s.wantHits(4, 0)
	})
	tests.run()
}

func TestEachAttemptIsBuiltFromTheOriginalRequest(t *testing.T) {
	s := start(t, setup{
		a: down, aWith: "headers: {x-only-for: a}",
		b: down,
		c: fake.WithHeaders(fake.OK, "X-From-Provider", "kept"), cWith: `url: "$url/elsewhere/v1"`,
		route: "targets: [$a/first, {provider: $b, model: second, max_tokens: 7}, $c]",
	})
	s.call(ask{
		fields:  object{"novel_field": "kept", "max_tokens": 100},
		headers: map[string]string{"X-From-Client": "kept"},
	}).from(s.c).carries("X-From-Provider", "kept")

	for _, want := range []struct {
		provider                  *fake.Provider
		model, key, path, onlyFor string
		maxTokens                 int64
	}{
		{s.a, "first", keyA, "/v1/chat/completions", "a", 100},
		{s.b, "second", keyB, "/v1/chat/completions", "", 7},
		{s.c, s.name, keyC, "/elsewhere/v1/chat/completions", "", 100},
	} {
		hit := s.hit(want.provider, 0)
		equal(t, "the host", hit.Host, want.provider.Addr())
		equal(t, "the path", hit.Path, want.path)
		equal(t, "the key", hit.Header.Get("Authorization"), "Bearer "+want.key)
		equal(t, "the provider's own header", hit.Header.Get("X-Only-For"), want.onlyFor)
		equal(t, "the client's header", hit.Header.Get("X-From-Client"), "kept")
		equal(t, "the model", hit.JSON("model").Str, want.model)
		equal(t, "the output cap", hit.JSON("max_tokens").Int(), want.maxTokens)
		equal(t, "the unknown field", hit.JSON("novel_field").Str, "kept")
	}
}

func TestAHealthyCallPassesByteForByte(t *testing.T) {
	const answer = "{ \"choices\" : [{\"message\":{\"content\":\"\\u00e9\"}}],\n \"novel\": 1.50, \"error\": null }\n"
	s := start(t, setup{a: fake.Raw(http.StatusOK, "application/json", answer), b: fake.OK})
	question := "{\n\t\"messages\": [{\"role\": \"user\", \"content\": \"é \\\"model\\\": \\u00e9\"}],  \"x\": 1e3,\"model\" : \"" + s.name + "\"}"
	r := s.post("/v1/chat/completions", question).ok()
	equal(t, "the request", string(s.hit(s.a, 0).Body), question)
	equal(t, "the reply", r.body.String(), answer)
}
