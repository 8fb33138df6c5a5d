package e2e

import (
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// offer has some clients make some calls each, one after the other. All must be served.
func (s *scene) offer(clients, calls int, q ask) {
	s.t.Helper()
	results := make([]replies, clients)
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() { results[i] = s.inTurn(calls, q) })
	}
	running.Wait()
	for _, result := range results {
		result.from(s.a)
	}
}

func (s *scene) wantThrottledAtMost(most int) {
	s.t.Helper()
	throttled := 0
	for _, hit := range s.a.Hits() {
		if hit.Status == http.StatusTooManyRequests {
			throttled++
		}
	}
	if throttled > most {
		s.t.Errorf("%d of %d attempts drew a 429, want at most %d", throttled, s.a.Count(), most)
	}
}

func TestLimitsAreLearnedFromHeaders(t *testing.T) {
	tests := table{t: t}
	for api, style := range map[plan.API]fake.HeaderStyle{plan.OpenAI: fake.OpenAIHeaders, plan.Anthropic: fake.AnthropicHeaders} {
		for name, limits := range map[string]fake.Limits{
			"requests": {RPM: 480, Spent: 0.97, Headers: style},
			"tokens":   {TPM: 480_000, Spent: 0.97, Headers: style},
		} {
			tests.add(label(api, name), setup{api: api, a: fake.Meter(limits, fake.OK)}, func(_ *testing.T, s *scene) {
				s.offer(8, 8, ask{prompt: promptOf(1_000)})
				s.wantThrottledAtMost(4)
			})
		}
	}
	tests.run()
}

func TestAConfiguredLimitIsACeiling(t *testing.T) {
	s := start(t, setup{a: fake.Meter(fake.Limits{RPM: 60_000, Headers: fake.OpenAIHeaders}, fake.OK), aWith: "rpm: 240, burst: 2"})
	began := time.Now()
	s.offer(4, 3, ask{})
	s.wantPace(began, 240, 2)
}

func TestALearnedLimitBelongsToItsKeyAndModel(t *testing.T) {
	spent := fake.WithHeaders(fake.OK,
		"X-Ratelimit-Limit-Requests", "1", "X-Ratelimit-Remaining-Requests", "0", "X-Ratelimit-Reset-Requests", "60s")
	s := start(t, setup{a: spent, aWith: "key_env: null", b: fake.OK})
	s.call(ask{}).from(s.a)
	s.call(ask{}).from(s.b)
	s.call(ask{key: otherClientKey}).from(s.a)
	s.call(ask{fields: object{"model": s.name + "-mini"}}).from(s.a)
}

func TestHeadersThatMeanUnknownLimitNothing(t *testing.T) {
	unknown := fake.WithHeaders(fake.OK,
		"X-Ratelimit-Limit-Tokens", "-1", "X-Ratelimit-Remaining-Tokens", "-1", "X-Ratelimit-Reset-Tokens", "0")
	s := start(t, setup{a: unknown, b: fake.OK, route: impatient})
	s.offer(4, 4, ask{})
}

func TestWithoutHeadersRepeated429sSlowCallsDown(t *testing.T) {
	s := start(t, setup{a: fake.Meter(fake.Limits{RPM: 480, Burst: 8}, fake.OK), route: "retry: {max_attempts: 12, base: 100ms}"})
	s.offer(6, 12, ask{})
	s.wantThrottledAtMost(36) // unpaced, each call would draw about three
}

func TestOne429OnlyPauses(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.Throttle(fake.Milliseconds, 100*time.Millisecond), fake.OK), b: fake.OK, route: "retry: {patience: 5s}"})
	s.call(ask{}).from(s.a)
	s.together(20, ask{}).from(s.a)
}
