package status_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/cli/status"
)

const outage = `# TYPE outrigger_attempts_total counter
outrigger_attempts_total{target="anthropic",class="ok"} 20
outrigger_attempts_total{target="anthropic",class="overloaded"} 10
outrigger_attempts_total{target="openai/gpt-5",class="ok"} 4
outrigger_attempts_total{target="groq",class="ok"} 0
# TYPE outrigger_retries_total counter
outrigger_retries_total{target="anthropic"} 6
# TYPE outrigger_breaker_state gauge
outrigger_breaker_state{target="anthropic"} 2
outrigger_breaker_state{target="openai/gpt-5"} 0
outrigger_breaker_state{target="groq"} 1
# TYPE outrigger_pause_seconds gauge
outrigger_pause_seconds{target="openai/gpt-5"} 90
outrigger_pause_seconds{target="groq"} 3600
# TYPE outrigger_parked gauge
outrigger_parked{target="groq"} 1
# TYPE outrigger_headroom_percent gauge
outrigger_headroom_percent{target="openai/gpt-5"} 0
# TYPE outrigger_queue_depth gauge
outrigger_queue_depth{target="openai/gpt-5"} 7
# TYPE outrigger_fallback_blocked_total counter
outrigger_fallback_blocked_total{route="a",target="groq"} 2
outrigger_fallback_blocked_total{route="b",target="groq"} 1
outrigger_fallback_blocked_total{route="a",target="openai/gpt-5"} 0
# TYPE outrigger_redis_up gauge
outrigger_redis_up{} 0
`

// admin serves one reply and returns its address.
func admin(t *testing.T, code int, body string) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestTableOfAnOutage(t *testing.T) {
	report, err := status.Read(t.Context(), admin(t, http.StatusOK, outage))
	if err != nil {
		t.Fatal(err)
	}
	const want = `TARGET        BREAKER  PAUSE   HEADROOM  QUEUE  ATTEMPTS  PER CALL
anthropic     open     -       100%      0      30        1.25
groq          probing  parked  100%      0      0         -
openai/gpt-5  closed   1m30s   0%        7      4         1.00

Sampled calls that could not fall back to groq: 3. The log's cannot_fall_back lines say why.

Redis is down: this Envoy keeps to its last share of each limit.
`
	if got := report.Table(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestJSONOfAnIdleTargetWithoutRedis(t *testing.T) {
	report, err := status.Read(t.Context(), admin(t, http.StatusOK, "# TYPE outrigger_parked gauge\noutrigger_parked{target=\"a\"} 0\n"))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"targets":[{"target":"a","breaker":"closed","pause_seconds":0,"parked":false,"unavailable":false,"headroom_percent":100,` +
		`"queue":0,"attempts":0,"retries":0,"attempts_per_call":0}]}`
	if got, err := json.Marshal(report); err != nil || string(got) != want {
		t.Errorf("got %s (%v)\nwant %s", got, err, want)
	}
}

func TestErrorsNameTheLikelyCause(t *testing.T) {
	gone := httptest.NewServer(nil)
	gone.Close()
	for name, test := range map[string]struct{ address, want string }{
		"nothing listens":     {gone.Listener.Addr().String(), "is Outrigger running?"},
		"not an address":      {"no where", "not a host and a port"},
		"another server":      {admin(t, http.StatusNotFound, ""), "404 Not Found; is it the admin port?"},
		"a web page":          {admin(t, http.StatusOK, "<html>\n"), "did not answer with Prometheus metrics"},
		"Envoy alone":         {admin(t, http.StatusOK, ""), "the filter has not loaded"},
		"labels still packed": {admin(t, http.StatusOK, "outrigger_target___a___parked{} 0\n"), "stats_tags"},
	} {
		if _, err := status.Read(t.Context(), test.address); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", name, err, test.want)
		}
	}
}
