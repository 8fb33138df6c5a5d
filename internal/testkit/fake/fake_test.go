package fake_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func start(t *testing.T, step fake.Step) *fake.Provider {
	t.Helper()
	p, err := fake.Start(fake.Options{Name: "p", Step: step})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func post(t *testing.T, p *fake.Provider, path, body string) (status int, header http.Header, reply string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, p.URL()+path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Anthropic-Version", "2026-10-21")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Header, string(text)
}

func TestAStreamHasItsEndOnlyWithoutAFault(t *testing.T) {
	for path, end := range map[string]string{
		"/v1/chat/completions": "[DONE]", "/v1/responses": "response.completed", "/v1/messages": "message_stop",
		"/v1beta/models/m:streamGenerateContent": "finishReason",
	} {
		for _, fault := range []fake.Fault{fake.NoFault, fake.ErrorEvent, fake.EarlyEnd} {
			_, _, stream := post(t, start(t, fake.Answer{Text: "alpha omega", Fault: fault, After: 1}), path, `{"stream":true}`)
			whole := fault == fake.NoFault
			has := func(text string) bool { return strings.Contains(stream, text) }
			if !has("alpha") || has("omega") != whole || has(end) != whole || has("verloaded") != (fault == fake.ErrorEvent) {
				t.Errorf("%s with %s:\n%s", path, fault, stream)
			}
		}
	}
}

func TestScripts(t *testing.T) {
	down := fake.Fail(class.ServerError)
	for want, step := range map[string]fake.Step{
		"[500 200 200 200]": fake.Sequence(down, fake.OK),
		"[500 200 500 200]": fake.Cycle(down, fake.OK),
		"[500 500 500 200]": fake.Times(3, down, fake.OK),
		"[500 500 500 500]": fake.For(time.Hour, fake.When("max_tokens", down, fake.OK), fake.OK),
		"[200 200 429 429]": fake.Meter(fake.Limits{RPM: 1, Burst: 2}, fake.OK),
		"[200 429 429 429]": fake.Meter(fake.Limits{TPM: 150, Headers: fake.OpenAIHeaders}, fake.OK),
		"[200 200 200 200]": fake.Meter(fake.Limits{TPM: 150, Headers: fake.AnthropicHeaders}, fake.OK),
	} {
		p := start(t, step)
		var statuses []int
		for range 4 {
			status, _, _ := post(t, p, "/v1/chat/completions", `{"max_tokens":100}`)
			statuses = append(statuses, status)
		}
		if fmt.Sprint(statuses) != want || len(p.Hits()) != 4 {
			t.Errorf("got %v in %d hits, want %s", statuses, len(p.Hits()), want)
		}
	}
}

func TestThinkingComesInsideItsBlockAndBeforeTheFirstToken(t *testing.T) {
	for path, order := range map[string][]string{
		"/v1/messages":  {`"type":"thinking"`, "event: ping", "signature_delta", "content_block_stop", `"index":1`, "alpha"},
		"/v1/responses": {`"type":"reasoning"`, "event: keepalive", "output_item.done", `"output_index":1`, "alpha"},
	} {
		_, _, rest := post(t, start(t, fake.Answer{Text: "alpha", Think: 50 * time.Millisecond}), path, `{"stream":true}`)
		for _, next := range order {
			var found bool
			if _, rest, found = strings.Cut(rest, next); !found {
				t.Fatalf("%s: %s is missing or too early", path, next)
			}
		}
	}
}

func TestFlakyFailsItsShareAndTheSameRequestsInEveryRun(t *testing.T) {
	run := func() (statuses string) {
		p := start(t, fake.Flaky(0.3, fake.Fail(class.ServerError), fake.OK))
		for n := range 200 {
			status, _, _ := post(t, p, "/v1/chat/completions", fmt.Sprint(n/2))
			statuses += fmt.Sprint(status / 100)
		}
		return statuses
	}
	if first, second := run(), run(); first != second || strings.Count(first, "5") < 40 || strings.Count(first, "5") > 80 {
		t.Errorf("want about 60 failures, twice the same:\n%s\n%s", first, second)
	}
}

func TestOnlyAReusedConnectionIsStale(t *testing.T) {
	p := start(t, fake.Stale(0, fake.OK))
	for n, works := range []bool{true, false, true} {
		response, err := http.Post(p.URL()+"/v1/messages", "application/json", strings.NewReader("{}"))
		if (err == nil) != works {
			t.Fatalf("request %d: %v", n, err)
		} else if works {
			_, _ = io.Copy(io.Discard, response.Body)
			response.Body.Close()
		}
	}
}

func TestAMeterReportsItsBucket(t *testing.T) {
	p := start(t, fake.Meter(fake.Limits{RPM: 10, Spent: 0.5, Headers: fake.OpenAIHeaders}, fake.OK))
	_, h, _ := post(t, p, "/v1/chat/completions", "{}")
	got := fmt.Sprint(h["X-Ratelimit-Limit-Requests"], h["X-Ratelimit-Remaining-Requests"], h["X-Ratelimit-Reset-Requests"])
	if want := "[10] [4] [36s]"; got != want {
		t.Errorf("limit, remaining and reset are %s, want %s", got, want)
	}
}

func TestAForgetfulProviderOnlyCounts(t *testing.T) {
	p, err := fake.Start(fake.Options{Forget: true})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	post(t, p, "/v1/messages", "{}")
	if p.Count() != 1 || len(p.Hits()) != 0 {
		t.Errorf("counted %d and kept %d hits, want 1 and 0", p.Count(), len(p.Hits()))
	}
}
