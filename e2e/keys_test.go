package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// keyEverywhere puts the client's key wherever some provider would look for a credential.
var keyEverywhere = ask{headers: map[string]string{
	"Authorization": "Bearer " + clientKey, "X-Api-Key": clientKey, "Api-Key": clientKey, "X-Goog-Api-Key": clientKey,
	"Cookie": "session=" + clientKey, "X-Amz-Security-Token": clientKey,
	"Openai-Organization": clientKey, "Openai-Project": clientKey, "Anthropic-Workspace-Id": clientKey,
}}

// wantKeys wants each of a provider's requests to hold exactly these of the keys, anywhere.
func (s *scene) wantKeys(p *fake.Provider, want ...string) {
	s.t.Helper()
	s.hit(p, 0)
	for _, hit := range p.Hits() {
		var got []string
		for _, key := range []string{keyA, keyB, keyC, clientKey, otherClientKey} {
			if strings.Contains(fmt.Sprint(hit.Header, hit.Query, string(hit.Body)), key) {
				got = append(got, key)
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			s.t.Fatalf("%s got the keys %v, want %v: %v ?%s", p.Name(), got, want, hit.Header, hit.Query)
		}
	}
}

func TestAClientsCredentialsGoToOneProviderAtMost(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		tests.add(label(api, "the_first_with_no_key"), setup{api: api, a: down, aWith: "key_env: null", b: fake.OK}, func(_ *testing.T, s *scene) {
			s.call(keyEverywhere).from(s.b)
			s.wantKeys(s.a, clientKey)
			s.wantKeys(s.b, keyB)
		})
	}
	tests.add("not_a_fallback_with_no_key", setup{a: down, b: fake.OK, bWith: "key_env: null"}, func(_ *testing.T, s *scene) {
		s.call(keyEverywhere).from(s.b)
		s.wantKeys(s.a, keyA)
		s.wantKeys(s.b)
	})
	tests.add("not_a_first_of_another_api", setup{a: fake.OK, aWith: "api: anthropic, key_env: null"}, func(_ *testing.T, s *scene) {
		s.call(keyEverywhere).from(s.a)
		s.wantKeys(s.a)
	})
	tests.add("not_in_the_query", setup{api: plan.Gemini, a: down, aWith: "key_env: null", b: fake.OK}, func(_ *testing.T, s *scene) {
		s.post("/v1beta/models/"+s.name+":generateContent?key="+clientKey, geminiQuestion).ok()
		s.wantKeys(s.a, clientKey)
		s.wantKeys(s.b, keyB)
	})
	tests.run()
}

func TestAKeyGoesInItsProvidersHeader(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		tests.add(string(api), setup{api: api, a: fake.OK}, func(t *testing.T, s *scene) {
			s.call(ask{}).from(s.a)
			name, value := keyHeader(api, keyA)
			equal(t, name, s.hit(s.a, 0).Header.Get(name), value)
			s.wantKeys(s.a, keyA)
		})
	}
	tests.add("auth_header", setup{a: fake.OK, aWith: "auth_header: api-key"}, func(t *testing.T, s *scene) {
		s.call(ask{}).from(s.a)
		equal(t, "api-key", s.hit(s.a, 0).Header.Get("Api-Key"), keyA)
		equal(t, "authorization", s.hit(s.a, 0).Header.Get("Authorization"), "")
	})
	tests.run()
}

func TestNoKeyOrPromptIsLoggedOrServedByAdmin(t *testing.T) {
	const prompt = "a-confidential-prompt"
	echo := fake.Func(func(x *fake.Exchange) {
		fake.Status(http.StatusInternalServerError, fmt.Sprint("Failed on ", x.Header, string(x.Body))).Play(x)
	})
	s := start(t, setup{a: echo, aWith: "key_env: null", b: echo, c: fake.OK})
	r := s.call(ask{prompt: prompt}).from(s.c)
	s.logged(3, journal.AttemptFailed)
	for place, text := range map[string]string{
		"the reply's headers": fmt.Sprint(r.header),
		"the log":             s.gateway.Output(),
		"the config dump":     harness.Must(s.gateway.Admin("/config_dump")),
		"the metrics":         harness.Must(s.gateway.Admin("/stats/prometheus?filter=" + s.name)),
	} {
		if strings.Contains(text, "sk-secret") || strings.Contains(text, prompt) {
			t.Errorf("a key or the prompt is in %s", place)
		}
	}
}

func TestClientKeysAreRequiredAndGoNowhere(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		tests.add(string(api), setup{on: guarded, api: api, a: fake.OK, aWith: "key_env: null"}, func(_ *testing.T, s *scene) {
			for _, wrong := range []string{"sk-wrong", clientKey[:len(clientKey)-1], clientKey + "x", clientKey + "," + otherClientKey, keyA} {
				s.call(ask{key: wrong}).fails(http.StatusUnauthorized)
			}
			s.call(ask{headers: map[string]string{"Authorization": "", "X-Api-Key": ""}}).fails(http.StatusUnauthorized)
			s.wantHits(0)

			s.call(ask{}).from(s.a)
			s.call(ask{key: otherClientKey, stream: true}).from(s.a)
			s.wantKeys(s.a)
		})
	}
	tests.add("for_calls_with_no_model", setup{on: guarded, a: fake.OK, byHost: true}, func(_ *testing.T, s *scene) {
		s.send(http.MethodGet, "/v1/models", nil, ask{key: "sk-wrong"}).fails(http.StatusUnauthorized)
		s.send(http.MethodGet, "/healthz", nil, ask{key: "sk-wrong"}).ok()
		s.wantHits(0)
	})
	tests.add("in_place_of_the_origin_guard", setup{on: guarded, a: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(ask{host: "gateway.test", headers: map[string]string{"Origin": "https://app.test"}}).from(s.a)
	})
	tests.run()
}

func TestWithoutClientKeysWebPagesAreRefused(t *testing.T) {
	s := start(t, setup{a: fake.OK})
	for _, origin := range []string{"https://page.test", "null", "http://localhost.page.test"} {
		s.call(ask{headers: map[string]string{"Origin": origin}}).fails(http.StatusForbidden)
	}
	for _, host := range []string{"rebound.test:8787", "127.0.0.1.rebound.test"} {
		s.call(ask{host: host}).fails(http.StatusForbidden)
	}
	s.wantHits(0)
	s.call(ask{host: "localhost:8787"}).from(s.a)
	s.call(ask{headers: map[string]string{"Origin": s.gateway.URL()}}).from(s.a)
}

func TestAnErrorInAStreamDoesNotQuoteTheGatewaysKey(t *testing.T) {
	const (
		token   = `data: {"choices":[{"index":0,"delta":{"content":"Hi"}}]}` + "\n\n"
		refusal = `data: {"error":{"code":"invalid_api_key","message":"Revoked: ` + keyA + `"}}` + "\n\n"
	)
	tests := table{t: t}
	for _, api := range apis {
		for when, events := range map[string][]string{"before_a_token": {refusal}, "with_one": {token + refusal}, "after_one": {token, refusal}} {
			a := fake.Func(func(x *fake.Exchange) {
				x.Begin(http.StatusOK, "text/event-stream")
				for _, event := range events {
					x.Write(event)
					x.Sleep(pace) // so that each is a read of its own
				}
			})
			tests.add(label(api, when), setup{api: api, a: a, aWith: "api: openai", route: "targets: [$a/m]"}, func(_ *testing.T, s *scene) {
				s.call(streamed).mentions("Revoked: ***").lacks(keyA)
			})
		}
	}
	tests.run()
}

func TestABatchLinksToItsResultsThroughTheGatewayThatHoldsTheKey(t *testing.T) {
	const server, results = "https://provider.test", "/v1/messages/batches/b/results"
	batch := fake.Raw(http.StatusOK, "application/json", `{"id":"b","results_url":"`+server+results+`","type":"message_batch"}`)
	tests := table{t: t}
	for keys, want := range map[string]string{"key_env: KEY_A": results, "key_env: null": server + results} {
		tests.add(label(keys), setup{api: plan.Anthropic, a: batch, aWith: keys, byHost: true}, func(t *testing.T, s *scene) {
			r := s.send(http.MethodGet, "/v1/messages/batches/b", nil, ask{}).ok()
			equal(t, "the batch", r.body.String(), `{"id":"b","results_url":"`+want+`","type":"message_batch"}`)
		})
	}
	tests.run()
}
