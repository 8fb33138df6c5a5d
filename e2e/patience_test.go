package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

const shouldRetry = "x-should-retry"

// retried is a call that its SDK has sent before.
var retried = ask{headers: map[string]string{"X-Stainless-Retry-Count": "1"}}

func TestAClientsOwnRetryGetsOneAttemptOnEachTarget(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		tests.add(label(api, "in_vain"), setup{api: api, a: down, b: down, route: steadyBreaker}, func(_ *testing.T, s *scene) {
			s.call(ask{retries: 2}).fails(http.StatusInternalServerError).carries(header.Attempts, "2")
			s.wantHits(3+1+1, 1+1+1)
		})
		tests.add(label(api, "past_a_blip"), setup{api: api, a: fake.Times(5, down, fake.OK)}, func(_ *testing.T, s *scene) {
			s.call(ask{retries: 2}).from(s.a)
			s.wantHits(6)
		})
	}
	tests.run()
}

func TestAClientsOwnRetryBeginsPastATargetThatHasJustTimedOut(t *testing.T) {
	s := start(t, setup{a: fake.Hang, b: fake.OK, route: "hedge: off, timeouts: {total: 3s}"})
	s.call(ask{}).fails(http.StatusGatewayTimeout)
	s.call(retried).from(s.b)
	s.wantHits(1, 1)
}

func TestAClientIsToldNotToRetryOnlyWhereThatIsUnsafeOrUseless(t *testing.T) {
	const chat, job = "/v1/chat/completions", "/v1/fine_tuning/jobs"
	tests := table{t: t}
	for name, test := range map[string]struct {
		a          fake.Step
		path, want string
	}{
		"an_outage":             {down, chat, ""},
		"a_short_wait":          {fake.Throttle(fake.Seconds, 50*time.Second), chat, ""},
		"a_job_that_never_left": {refuses, job, ""},
		"a_job_that_failed":     {down, job, "false"},
		"a_job_that_was_reset":  {fake.Reset, job, "false"},
		"a_spent_quota":         {broke, chat, "false"},
		"too_large":             {fake.Fail(class.TooLargeForLimit), chat, "false"},
		"a_long_wait":           {fake.Throttle(fake.Seconds, time.Hour), chat, "false"},
	} {
		tests.add(name, setup{a: test.a, route: "retry: {max_wait: 5s}"}, func(_ *testing.T, s *scene) {
			s.post(test.path, "{"+modelField+"}").fails(429, 500, 502, 503).carries(shouldRetry, test.want)
		})
	}
	tests.run()
}

func TestAProviderThatSaysNotToRetryIsObeyed(t *testing.T) {
	final := fake.WithHeaders(down, shouldRetry, "false")
	tests := table{t: t}
	tests.add("by_the_gateway_and_the_sdk", setup{a: final}, func(_ *testing.T, s *scene) {
		s.call(ask{retries: 2}).fails(http.StatusInternalServerError).carries(shouldRetry, "false")
		s.wantHits(1)
	})
	tests.add("but_speaks_only_for_itself", setup{a: final, b: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.b)
		s.wantHits(1, 1)
	})
	tests.run()
}

func TestTheRetryAfterOfAnOpenBreakerGrowsWithTheOutage(t *testing.T) {
	s := start(t, setup{a: down, route: "retry: {max_attempts: 1}, breaker: {threshold: 3, reset: 10m}"})
	s.inTurn(3, ask{})
	s.logged(1, journal.BreakerOpened)
	time.Sleep(8 * time.Second)
	var r *reply
	s.until("a call is refused, and not sent as a probe", func() bool {
		r = s.call(ask{})
		return r.status == http.StatusServiceUnavailable
	})
	r.retryAfter(8, 59).carries(shouldRetry, "")
}

func TestWaitOut(t *testing.T) {
	tests := table{t: t}
	tests.add("holds_calls_and_shares_the_probes", setup{a: down, route: "retry: {wait_out: 40s, max_wait: 1s}"}, func(t *testing.T, s *scene) {
		first := s.begin(3, ask{})
		s.logged(1, journal.BreakerOpened)
		began, before, rest := time.Now(), s.a.Count(), s.begin(20, ask{})
		time.Sleep(7 * time.Second) // past the blip that any call waits out
		// The first three may still have had attempts on the way.
		if probes := s.a.Count() - before; probes > 3+int(time.Since(began).Seconds()) {
			t.Errorf("%d attempts in %v, want at most one a second", probes, time.Since(began))
		}
		s.a.Play(fake.OK)
		first().from(s.a)
		rest().from(s.a)
	})
	tests.add("ends", setup{a: down, route: "retry: {wait_out: 6s}"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusInternalServerError).after(3 * time.Second).promptly()
	})
	tests.add("keeps_the_deadline", setup{a: down, route: "retry: {wait_out: 10m}"}, func(_ *testing.T, s *scene) {
		s.call(ask{headers: map[string]string{header.Timeout: "3"}}).fails(500, 504).promptly()
	})
	for name, a := range map[string]fake.Step{"a_mistake": fake.Fail(class.BadRequest), "a_spent_quota": broke} {
		tests.add(label("is_not_for", name), setup{a: a, route: "retry: {wait_out: 10m}"}, func(_ *testing.T, s *scene) {
			s.call(ask{}).fails(400, 429).promptly()
			s.wantHits(1)
		})
	}
	tests.run()
}
