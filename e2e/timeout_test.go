package e2e

import (
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestTheAttemptTimeoutRunsUntilTheCommit(t *testing.T) {
	tests := table{t: t}
	for name, a := range map[string]fake.Step{
		"no_headers":  fake.Hang,
		"half_a_body": fake.Answer{Fault: fake.Silence},
		"blank_lines": fake.Answer{Fault: fake.Pings},
	} {
		tests.add(name, setup{a: a, b: fake.OK, route: "timeouts: {attempt: 2s}, retry: {max_attempts: 2}"}, func(t *testing.T, s *scene) {
			s.call(ask{}).from(s.b).after(2 * time.Second)
			s.untilDropped(s.a, 0)
			equal(t, "the class", s.logged(1, journal.AttemptFailed)[0].Class, "timeout")
		})
	}
	tests.run()
}

func TestTheTotalTimeoutSpansAttempts(t *testing.T) {
	s := start(t, setup{a: fake.Hang, route: "timeouts: {attempt: 2s, total: 3s}"})
	s.call(ask{}).fails(http.StatusGatewayTimeout).after(3 * time.Second)
	if attempts := s.a.Count(); attempts > 2 {
		t.Errorf("%d attempts of 2 s were made in 3 s", attempts)
	}
}

func TestTheCallersDeadlineShortensTheTotal(t *testing.T) {
	tests := table{t: t}
	for i, deadline := range [][2]string{
		{header.Timeout, "1500ms"}, {header.Timeout, "1.5"}, {"X-Stainless-Timeout", "2"}, {"X-Stainless-Read-Timeout", "2"},
	} {
		tests.add(label(deadline[0], deadline[1]), setup{api: apis[i%2], a: fake.Hang}, func(_ *testing.T, s *scene) {
			s.call(ask{headers: map[string]string{deadline[0]: deadline[1]}}).fails(http.StatusGatewayTimeout).after(time.Second).promptly()
			s.wantHits(1)
			s.untilDropped(s.a, 0)
		})
	}
	tests.add("never_lengthens_it", setup{a: fake.Hang, route: "timeouts: {total: 1s}"}, func(_ *testing.T, s *scene) {
		s.call(ask{headers: map[string]string{header.Timeout: "3600"}}).fails(http.StatusGatewayTimeout).promptly()
	})
	tests.add("no_wait_beyond_it", setup{a: fake.Throttle(fake.Seconds, 50*time.Second)}, func(_ *testing.T, s *scene) {
		s.call(ask{timeout: 40 * time.Second}).fails(http.StatusTooManyRequests).promptly().retryAfter(35, 56)
	})
	tests.add("ends_a_stream_with_no_token", setup{a: fake.Answer{Fault: fake.Pings}}, func(_ *testing.T, s *scene) {
		s.call(ask{stream: true, headers: map[string]string{header.Timeout: "1"}}).fails(http.StatusGatewayTimeout).promptly()
	})
	tests.add("unreadable_from_an_sdk", setup{a: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(ask{headers: map[string]string{"X-Stainless-Timeout": "NOT_GIVEN"}}).from(s.a)
	})
	tests.run()
}

func TestAStreamWithNoFirstTokenIsAbandonedForAReadyTarget(t *testing.T) {
	tests := table{t: t}
	for name, a := range map[string]fake.Step{
		"pings": fake.Answer{Fault: fake.Pings}, "silence": fake.Answer{Fault: fake.Silence}, "no_headers": fake.Hang,
	} {
		for _, api := range apis {
			tests.add(label(api, name), setup{api: api, a: a, b: fake.OK, route: "timeouts: {first_token: 1s}"}, func(_ *testing.T, s *scene) {
				s.call(streamed).from(s.b).after(time.Second)
				s.wantHits(1, 1)
				s.untilDropped(s.a, 0)
			})
		}
	}
	tests.run()
}

func TestTheFirstTokenTimeoutSparesWhatCannotDoBetter(t *testing.T) {
	const brief = "timeouts: {first_token: 500ms}"
	slow := fake.Delay(2*time.Second, fake.OK)
	tests := table{t: t}
	tests.add("the_only_target", setup{a: slow, route: brief}, func(_ *testing.T, s *scene) {
		s.call(streamed).from(s.a)
		s.wantHits(1)
	})
	tests.add("a_whole_answer", setup{a: slow, b: fake.OK, route: brief}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.a)
		s.wantHits(1, 0)
	})
	for name, tokens := range map[string]int{"short": 10, "long": 100_000} {
		tests.add(label("an_untranslatable_request", name), setup{a: slow, b: fake.OK, bWith: "api: anthropic", route: brief}, func(_ *testing.T, s *scene) {
			s.call(ask{stream: true, prompt: promptOf(tokens), fields: object{"n": 2}}).from(s.a)
			s.wantHits(1, 0)
		})
	}
	tests.run()
}

func TestNoTimerCutsAFlowingStream(t *testing.T) {
	text := strings.Repeat("word ", 50)
	s := start(t, setup{
		a:     fake.Answer{Text: text, Gap: 100 * time.Millisecond},
		route: "timeouts: {first_token: 3s, attempt: 3s, total: 3s, idle: 3s}",
	})
	s.call(ask{stream: true, headers: map[string]string{header.Timeout: "3"}}).says(text).after(5 * time.Second)
}

func TestAHandshakeThatStallsMeetsTheConnectTimeout(t *testing.T) {
	mute := harness.Must(net.Listen("tcp", "127.0.0.1:0")) // the system accepts for it, and nobody answers
	t.Cleanup(func() { mute.Close() })
	s := start(t, setup{a: fake.OK, aWith: `url: "https://` + mute.Addr().String() + `"`, b: fake.OK, route: "retry: {max_attempts: 2}"})
	s.call(ask{}).from(s.b).after(5 * time.Second)
	equal(t, "the class", s.logged(1, journal.AttemptFailed)[0].Class, "connection")
}

// The 45 s cannot be configured, so this is the longest test.
func TestAStreamOfKeepAlivesCommitsBeforeALoadBalancerCutsIt(t *testing.T) {
	s := start(t, setup{a: fake.Answer{Fault: fake.Pings}, route: "timeouts: {first_token: 500ms}"})
	r := s.call(ask{stream: true, hangUpAt: "keep-alive"}).mentions(`"role":"assistant"`)
	r.want(r.status == http.StatusOK && r.took < time.Minute, "status 200 within a minute")
	s.wantHits(1)
}
