package filter

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

const teamsConfig = `
clients:
  one: {key_env: ONE, models: [gpt-*], rpm: 1}
  two: {key_env: TWO}
  low: {principal: "mesh/*", priority: low}
retry: {max_wait: 10s}
providers:
  a: {url: "http://a/v1"}
  slow: {url: "http://slow/v1", key_env: KEY, max_concurrent: 1}
routes: [{model: "*slow", targets: [slow]}, {targets: [a]}]
`

const (
	asOne = "header x-api-key sk-team-one"
	asTwo = "header x-api-key sk-team-two"
)

func TestAClientIsHeldToItsTerms(t *testing.T) {
	for request, want := range map[string]int{
		`chat/ {"model":"gpt-5"}`: 0, `chat/ {"model":"o3"}`: 403, `chat/ {}`: 403, `chat/ unreadable`: 403, `/v1/batches {}`: 403,
		`/openai/deployments/gpt-5/embeddings {"model":"o3"}`: 403, `/openai/deployments/gpt-5/embeddings {}`: 0,
	} {
		s := play(t, teamsConfig, asOne, "post "+request)
		if got := s.client().status; got != want || (want != 0 && s.calls[0].Client != "one") {
			t.Errorf("%s: got %d and the lines %v, want %d", request, got, s.calls, want)
		}
	}

	if s := play(t, teamsConfig, asOne, "header upgrade websocket", "post /v1/responses/resp_1"); s.client().status != 403 {
		t.Errorf("a WebSocket got %d", s.client().status)
	}

	const post = `post chat/ {"model":"gpt-5"}`
	s := play(t, teamsConfig, asOne, post, asOne, post)
	if key := s.do([]string{"a", "got", "x-api-key"}); key != "none" {
		t.Errorf("the provider got the key %s", key)
	}
	if c := s.client(); c.status != 429 || !strings.Contains(c.received, "the limits of the client one") || s.calls[0].Result != "throttled" {
		t.Errorf("past its rpm it got %d %s", c.status, c.received)
	}
}

func TestALowClientYieldsAndIsSeenToWait(t *testing.T) {
	const post = `post chat/ {"model":"slow"}`
	s := play(t, teamsConfig, asTwo, post, "header "+header.Principal+" spiffe://mesh/x", post, "wait 1s")
	if got := s.values[metrics.ClientQueue.Packed("low")]; got != 1 {
		t.Errorf("its queue is %d", got)
	}
	for _, command := range []string{asTwo, post, "slow 200 answer .", "wait 1s", "slow 200 answer ."} {
		s.do(strings.Fields(command))
	}
	if low, later := s.clients[1].status, s.clients[2].status; low != 0 || later != 200 {
		t.Errorf("it got %d, and the later call %d", low, later)
	}
}

func TestOneClientCannotFillAWorker(t *testing.T) {
	e := newEnvoy(t, teamsConfig)
	post := func(key string) *client {
		c := e.post(chat, `{"model":"gpt-slow"}`, header.List{{"x-api-key", key}})
		c.route()
		return c
	}
	for range 1 + MaxWaiting {
		post("sk-team-two")
	}
	if greedy, quiet := post("sk-team-two"), post("sk-team-one"); greedy.status != 429 || quiet.status != 0 {
		t.Errorf("the client that filled it got %d, and another %d", greedy.status, quiet.status)
	}
}
