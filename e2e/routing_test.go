package e2e

import (
	"net"
	"net/http"
	"net/url"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestBaseURLsAreJoinedAsTheSDKsJoinThem(t *testing.T) {
	tests := table{t: t}
	for _, test := range []struct {
		name              string
		api               plan.API
		base, path, query string
	}{
		{"nested", plan.OpenAI, "/openai/v1", "/openai/v1/chat/completions", "mine=1"},
		{"no_version", plan.OpenAI, "", "/chat/completions", "mine=1"},
		{"final_slash", plan.OpenAI, "/v1beta/openai/", "/v1beta/openai/chat/completions", "mine=1"},
		{"query", plan.OpenAI, "/openai/deployments/d?api-version=1", "/openai/deployments/d/chat/completions", "api-version=1&mine=1"},
		{"anthropic", plan.Anthropic, "/anthropic", "/anthropic/v1/messages", "mine=1"},
	} {
		tests.add(test.name, setup{api: test.api, a: fake.OK, aWith: `url: "$url` + test.base + `"`}, func(t *testing.T, s *scene) {
			s.post(chatPath[test.api]+"?mine=1", `{"model":"$model"}`).ok()
			equal(t, "the path", s.hit(s.a, 0).Path, test.path)
			equal(t, "the query", harness.Must(url.ParseQuery(s.hit(s.a, 0).Query)).Encode(), test.query)
		})
	}
	tests.run()
}

func TestOnlyTheTopLevelModelRoutesAndIsReplaced(t *testing.T) {
	s := start(t, setup{a: fake.OK, route: "targets: [$a/org/replaced]"})
	s.post("/v1/chat/completions", `{"metadata":{"model":"inner"},"messages":[{"content":"\"model\":\"text\""}],"model":"$model"}`).ok()
	equal(t, "the body", string(s.hit(s.a, 0).Body),
		`{"metadata":{"model":"inner"},"messages":[{"content":"\"model\":\"text\""}],"model":"org/replaced"}`)
}

func TestWhereCallsGoByRouteAndWithoutOne(t *testing.T) {
	own := &pool{settings: steadyRetries}
	first := prepare(t, setup{on: own, a: fake.OK, b: fake.OK, bWith: "api: anthropic", route: `model: "gpt-?-mini", targets: [$a]`})
	second := prepare(t, setup{on: own, a: fake.OK, aWith: `url: "http://localhost:$port/v1"`, route: `model: "gpt-*"`})
	third := prepare(t, setup{on: own, a: fake.OK, route: `model: "*", host: "*.team.test"`})
	keyless := prepare(t, setup{on: own, api: plan.Gemini, a: fake.OK, aWith: "key_env: null", b: fake.OK, bWith: "key_env: null"})
	s := first
	s.enter(t)
	named := func(name string) object { return object{"model": name} }

	s.call(ask{fields: named("gpt-5-mini")}).from(first.a)
	s.call(ask{fields: named("gpt-50-mini")}).from(second.a)
	s.call(ask{fields: named("gpt-5-mini"), host: "llm.team.test"}).from(first.a)
	s.call(ask{fields: named("other"), host: "LLM.team.test:8787"}).from(third.a)

	s.call(ask{fields: named("acme/ledger-7b")}).fails(http.StatusNotFound).mentions("gpt-?-mini").mentions("gpt-*")
	s.api = plan.Anthropic
	s.call(ask{fields: named("other")}).from(first.b)
	s.api = plan.OpenAI
	_, port, _ := net.SplitHostPort(second.a.Addr())
	s.call(ask{fields: named("other"), host: "localhost:" + port}).from(second.a)

	s.api = plan.Gemini // two providers take the client's key, and nothing says whose it is
	s.post("/v1beta/models/other:generateContent", geminiQuestion).fails(http.StatusBadRequest, http.StatusNotFound)
	keyless.wantHits(0, 0)
	first.wantHits(2, 1)
	second.wantHits(2)
	third.wantHits(1)
}

func TestAnUnknownPathIsSentAsItIsOnce(t *testing.T) {
	s := start(t, setup{a: down, b: fake.OK})
	for i, path := range []string{"/v1/collections/docs/embeddings", "/v1/agents/helpdesk/chat/completions"} {
		s.post(path, "{"+modelField+"}").fails(http.StatusInternalServerError)
		s.wantHits(i+1, 0)
		equal(t, "the path", s.hit(s.a, i).Path, path)
	}
}
