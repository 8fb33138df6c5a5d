package check_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/cli/check"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

const key = "sk-probe-key"

func serve(t *testing.T, options fake.Options) *fake.Provider {
	t.Helper()
	provider, err := fake.Start(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(provider.Close)
	return provider
}

func TestProbeCallsEveryTargetAsItsRouteWould(t *testing.T) {
	t.Setenv("PROBE_KEY", key)
	server := serve(t, fake.Options{Step: fake.Strict(fake.OK)})
	c := parse(t, strings.ReplaceAll(`
providers:
  a: {url: URL/a, api: anthropic, key_env: PROBE_KEY}
  o: {url: "URL/o/v1?api-version=1", key_env: PROBE_KEY, auth_header: api-key, headers: {x-team: search}}
  g: {url: URL/g, api: gemini, key_env: PROBE_KEY}
  spare: {url: URL/spare/v1, key_env: PROBE_KEY}
routes:
  - {model: claude-*, targets: [a, o/gpt-5]}
  - {model: sonnet-*, targets: [a, o/gpt-5]}
  - {model: gpt-4, targets: [o, a/haiku]}
  - {model: text-embedding-3, targets: [o]}
  - {model: flash, targets: [g]}`, "URL", server.URL()))

	var got []string
	for _, r := range check.Probe(t.Context(), c, []string{"other", "claude-x"}) {
		got = append(got, strings.Join([]string{r.Route, r.Target, r.Asked, r.Fault}, "|"))
	}
	want := []string{
		"claude-*|a|chat|", "claude-*|o/gpt-5|translated chat|", "sonnet-*|a|model list|", "sonnet-*|o/gpt-5|translated chat|",
		"gpt-4|o|chat|", "gpt-4|a/haiku|translated chat|", "text-embedding-3|o|embedding|", "flash|g|chat|", "|spare|model list|",
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("results:\n got %q\nwant %q", got, want)
	}

	credentials := map[string][2]string{ // by path and model
		"/a/v1/messages claude-x": {"x-api-key", key}, "/a/v1/messages haiku": {"x-api-key", key}, "/a/v1/models ": {"x-api-key", key},
		"/o/v1/chat/completions gpt-5": {"api-key", key}, "/o/v1/chat/completions gpt-4": {"x-team", "search"},
		"/o/v1/embeddings text-embedding-3": {"api-key", key}, "/g/v1beta/models/flash:generateContent ": {"x-goog-api-key", key},
		"/spare/v1/models ": {"authorization", "Bearer " + key},
	}
	if server.Count() != len(credentials) {
		t.Errorf("%d calls were made, want %d: one that two routes share is made once", server.Count(), len(credentials))
	}
	for _, hit := range server.Hits() {
		call := hit.Path + " " + hit.JSON("model").Str
		if field, known := credentials[call]; !known || hit.Header.Get(field[0]) != field[1] {
			t.Errorf("unexpected call %q with %v", call, hit.Header)
		}
	}
}

func TestProbeFindsWhatIsWrongWithABackup(t *testing.T) {
	t.Setenv("PROBE_KEY", key)
	authority, err := fake.NewAuthority()
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := authority.Issue("127.0.0.1")
	if err != nil {
		t.Fatal(err)
	}
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, authority.PEM(), 0o600); err != nil {
		t.Fatal(err)
	}
	primary := serve(t, fake.Options{Step: fake.Fail(class.Auth)})
	const keyed = "key_env: PROBE_KEY"

	for name, tc := range map[string]struct {
		backup fake.Options
		keys   string
		fault  string
	}{
		"nothing":             {fake.Options{TLS: certificate}, keyed + ", ca_file: " + caFile, ""},
		"an untrusted server": {fake.Options{TLS: certificate}, keyed, "certificate"},
		"a dead key":          {fake.Options{Step: fake.Status(http.StatusUnauthorized, "Bad key "+key)}, keyed, "auth (401): Bad key [key]"},
		"no key":              {fake.Options{Step: fake.Fail(class.Auth)}, "", "auth (401)"},
		"an unset variable":   {fake.Options{}, "key_env: PROBE_UNSET", "PROBE_UNSET is not set"},
		"no money":            {fake.Options{Step: fake.Fail(class.QuotaExhausted)}, keyed, "quota_exhausted"},
		"an error in a 200":   {fake.Options{Step: fake.Answer{Fault: fake.ErrorEvent}}, keyed, "overloaded"},
		"a web page":          {fake.Options{Step: fake.HTML(http.StatusOK)}, keyed, "check the url"},
		"a strange answer":    {fake.Options{Step: fake.Raw(http.StatusOK, "application/json", `{"a":1}`)}, keyed, "cannot be translated"},
		"silence":             {fake.Options{Step: fake.Hang}, keyed, "no answer in time"},
		"an API out of reach": {fake.Options{}, "api: gemini", "cannot be translated to the gemini API"},
	} {
		t.Run(name, func(t *testing.T) {
			results := check.Probe(t.Context(), parse(t, fmt.Sprintf(`
providers: {a: {url: %q, api: anthropic}, b: {url: %q, %s}}
routes: [{model: m, targets: [a, b/backup]}]
timeouts: {attempt: 3s}`, primary.URL(), serve(t, tc.backup).URL(), tc.keys)), nil)
			if first := results[0]; first.Fault != "" || !strings.Contains(first.Note, "client's key") {
				t.Errorf("a provider that takes the client's key got %+v", first)
			}
			if fault := results[1].Fault; !strings.Contains(fault, tc.fault) || (fault == "") != (tc.fault == "") {
				t.Errorf("got the fault %q, want %q", fault, tc.fault)
			}
		})
	}
}

func TestProbeWantsARealAnswer(t *testing.T) {
	server := serve(t, fake.Options{Step: fake.Raw(http.StatusOK, "application/json", `{"status":"ok"}`)})
	for _, api := range []string{"openai", "anthropic", "gemini"} {
		results := check.Probe(t.Context(), parse(t, fmt.Sprintf(`
providers: {p: {url: %q, api: %s}}
routes: [{model: chat, targets: [p]}, {model: embed, targets: [p]}, {targets: [p]}]`, server.URL(), api)), nil)
		for _, r := range results {
			if want := "no " + r.Asked + " reply"; !strings.Contains(r.Fault, want) {
				t.Errorf("%s: got the fault %q, want %q", api, r.Fault, want)
			}
		}
	}
}
