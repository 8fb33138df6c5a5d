package filter

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

const billedConfig = `
log: calls
providers:
  a: {url: "http://a/v1", key_env: KEY, price: {input: 3, output: 15, cache_read: 0.3}}
  b: {url: "http://b/v1", key_env: KEY}
  openai: {url: "http://openai/v1", key_env: KEY}
  anthropic: {url: "http://anthropic", key_env: KEY}
  scarce: {url: "http://scarce/v1", key_env: KEY, rpm: 1}
routes:
  - {model: unpriced, targets: [b]}
  - {model: "gpt-*", targets: [openai]}
  - {model: "claude-*", targets: [anthropic]}
  - {model: scarce, targets: [scarce], retry: {max_wait: 1s}}
  - {model: two, targets: [a, {provider: b, price: {input: 1, output: 2}}], retry: {patience: 0s}}
  - {targets: [a]}
`

const billed = `{"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],` +
	`"usage":{"prompt_tokens":10000,"completion_tokens":200,"prompt_tokens_details":{"cached_tokens":9000}}}`

// play runs the commands of a script, whatever comes of them.
func play(t *testing.T, configuration string, commands ...string) *script {
	t.Helper()
	s := &script{t: t, fakeEnvoy: newEnvoy(t, configuration)}
	for _, command := range commands {
		s.do(strings.Fields(command))
	}
	return s
}

func TestTheLineOfACall(t *testing.T) {
	const tokens = `"input_tokens":1000,"cache_read_tokens":9000,"cache_write_tokens":0,"output_tokens":200`
	for name, test := range map[string]struct {
		commands []string
		ends     string
	}{
		"a stated price": {[]string{`post chat/ {"model":"m"}`, "wait 2s", "a 200 " + billed + " ."},
			`"target":"a/m","status":200,"result":"ok","attempts":1,"ms":2000,` + tokens + `,"cost_usd":0.0087}`},
		"no price":     {[]string{`post chat/ {"model":"unpriced"}`, "b 200 " + billed + " ."}, tokens + "}"},
		"a list price": {[]string{`post chat/ {"model":"gpt-5.4"}`, "openai 200 " + billed + " ."}, `"cost_usd":0.00775}`},
		"a long request's list price": {
			[]string{`post chat/ {"model":"gpt-5.4"}`, "openai 200 " + strings.Replace(billed, "10000", "309000", 1) + " ."}, `"cost_usd":1.509}`},
		"a cache write of an hour costs more": {[]string{`post /v1/messages {"model":"claude-haiku-4-5"}`,
			`anthropic 200 {"type":"message","content":[{"type":"text","text":"hi"}],"stop_reason":"end_turn","usage":{"input_tokens":0,` +
				`"output_tokens":0,"cache_creation_input_tokens":3000,"cache_creation":{"ephemeral_1h_input_tokens":1000}}} .`}, `"cost_usd":0.0045}`},
		"no list price for a later model": {[]string{`post chat/ {"model":"gpt-5.4-next"}`, "openai 200 " + billed + " ."}, tokens + "}"},
		"no list price for another tier": {
			[]string{`post chat/ {"model":"gpt-5.4","service_tier":"flex"}`, "openai 200 " + billed + " ."}, tokens + "}"},
		"a cut stream is estimated": {[]string{`post chat/ {"model":"m","stream":true,"x":"3KB"}`, "wait 1s", "a streams token token", "a cuts"},
			`"first_token_ms":1000,"input_tokens":758,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":2,"estimated":true,"cost_usd":0.002304}`},
		"an error costs nothing": {[]string{`post chat/ {"model":"m"}`, "a 500 {} .", "wait 2s", "a 200 " + billed + " ."},
			tokens + `,"cost_usd":0.0087,"rescued_by":"retry"}`},
		"a fallback has its own price": {[]string{`post chat/ {"model":"two"}`, "a 500 {} .", "b 200 " + billed + " ."},
			`"cost_usd":0.0104,"rescued_by":"fallback"}`},
		"throttled": {[]string{`post chat/ {"model":"scarce"}`, `post chat/ {"model":"scarce"}`},
			`"status":429,"result":"throttled","attempts":0,"ms":0,"input_tokens":0,"cache_read_tokens":0,"cache_write_tokens":0,"output_tokens":0}`},
	} {
		t.Run(name, func(t *testing.T) {
			if s := play(t, billedConfig, test.commands...); len(s.calls) != 1 || !strings.HasSuffix(s.calls[0].String(), test.ends) {
				t.Errorf("got %v\nwant one that ends in %s", s.calls, test.ends)
			}
		})
	}
}

func TestARaceIsBilledForBothAttempts(t *testing.T) {
	s := play(t, billedConfig, `post chat/ {"model":"two","x":"3KB"}`, "wait 8m", "b 200 "+billed+" .")
	const lost = 3 * 755
	for series, want := range map[string]uint64{
		metrics.Cost.Packed("unnamed", "a"): lost, metrics.RetryCost.Packed("unnamed", "a"): lost, metrics.Estimated.Packed("unnamed", "a"): 1,
		metrics.Cost.Packed("unnamed", "b"): 10400, metrics.RetryCost.Packed("unnamed", "b"): 0,
		metrics.Tokens.Packed("unnamed", "b", "cache_read"): 9000, metrics.ClientCalls.Packed("unnamed", "b", "fallback"): 1,
		metrics.Rescued.Packed("race"): 1, metrics.RescuedCost.Packed("race"): 10400 + lost,
	} {
		if got := s.values[series]; got != want {
			t.Errorf("%s is %d, want %d", series, got, want)
		}
	}
}

func TestCostsBelowAMicrodollarAddUp(t *testing.T) {
	s := play(t, billedConfig, `repeat 50 post /v1/embeddings {"model":"gpt-4o-mini"}; openai 200 {"data":[],"usage":{"prompt_tokens":2}} .`)
	if got := s.values[metrics.Cost.Packed("unnamed", "openai")]; got != 15 {
		t.Errorf("100 tokens at $0.15 a million cost %d microdollars", got)
	}
}

func TestAFloodOfRefusalsIsLoggedAtABoundedRate(t *testing.T) {
	const post = `post chat/ {"model":"scarce"}`
	s := play(t, strings.Replace(billedConfig, "log: calls", "", 1), post, "scarce 200 answer .", "repeat 100 "+post, "wait 1s", post)
	if len(s.calls) != refusalsLogged+1 || s.calls[refusalsLogged].Skipped != 100-refusalsLogged {
		t.Errorf("got %v", s.calls)
	}
}

func TestAWebSocketThatIsSentToHTTPIsNoCall(t *testing.T) {
	s := play(t, billedConfig, "header upgrade websocket", "header originator codex_cli_rs", "post /v1/responses {}")
	if got := strings.Join(s.events, ", "); got != "client gets 426" || len(s.calls) > 0 {
		t.Errorf("%s, with the lines %v", got, s.calls)
	}
}
