package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// down fails every request with a 500.
var down = fake.Fail(class.ServerError)

// steadyBreaker keeps the breaker out of a test that is about something else.
const steadyBreaker = "breaker: {threshold: 1000}"

func TestTransientFailuresAreRetried(t *testing.T) {
	tests := table{t: t}
	for name, failure := range map[string]fake.Step{
		"rate_limited":      fake.Fail(class.RateLimited),
		"overloaded":        fake.Fail(class.Overloaded),
		"server_error":      down,
		"timeout":           fake.Fail(class.Timeout),
		"request_timeout":   fake.Status(http.StatusRequestTimeout, "Too slow."),
		"reset":             fake.Reset,
		"proxy_page":        fake.HTML(http.StatusBadGateway),
		"compressed":        fake.Gzipped(down),
		"error_inside_200":  fake.Answer{Fault: fake.ErrorEvent},
		"cut_inside_a_body": fake.Answer{Fault: fake.Cut},
	} {
		for _, api := range apis {
			tests.add(label(api, name), setup{api: api, a: fake.Sequence(failure, fake.OK)}, func(t *testing.T, s *scene) {
				s.call(ask{}).from(s.a)
				s.wantHits(2)
				equal(t, "the second body", string(s.hit(s.a, 1).Body), string(s.hit(s.a, 0).Body))
			})
		}
	}
	tests.run()
}

func TestAttemptsAreCappedAndKeptBackForFallbacks(t *testing.T) {
	tests := table{t: t}
	for _, test := range []struct {
		name string
		with setup
		hits []int
	}{
		{"alone", setup{a: down}, []int{4}},
		{"highest_cap", setup{a: down, route: "retry: {max_attempts: 20, max: 20ms}, " + steadyBreaker}, []int{20}},
		{"one_backup", setup{a: down, b: down}, []int{3, 1}},
		{"two_backups", setup{a: down, b: down, c: down}, []int{2, 1, 1}},
		{"one_attempt", setup{a: down, b: down, route: "retry: {max_attempts: 1}"}, []int{1, 0}},
		{"fewer_than_targets", setup{a: down, b: down, c: down, route: "retry: {max_attempts: 2}"}, []int{1, 1, 0}},
		{"backup_inherits_the_rest", setup{a: fake.Throttle(fake.Seconds, time.Hour), b: down}, []int{1, 3}},
	} {
		tests.add(test.name, test.with, func(_ *testing.T, s *scene) {
			s.call(ask{}).fails(http.StatusInternalServerError)
			s.wantHits(test.hits...)
		})
	}
	tests.add("equals_count_as_one", setup{a: down, b: down, c: down, route: "targets: [$a, [$b, $c]]"}, func(t *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusInternalServerError)
		s.wantHits(3)
		equal(t, "the requests to the equals", s.b.Count()+s.c.Count(), 1)
	})
	tests.run()
}

func TestBackoffIsJitteredUnderADoublingCeiling(t *testing.T) {
	const attempts, base, ceiling = 14, 200, 1000
	s := start(t, setup{a: down, route: "retry: {max_attempts: 14, base: 200ms, max: 1s, patience: 60s}, " + steadyBreaker})
	s.call(ask{}).fails(http.StatusInternalServerError)

	delays := map[int64]bool{}
	var longest int64
	for i, line := range s.logged(attempts, journal.AttemptFailed)[:attempts-1] {
		delay := delayOf(t, line)
		gap := s.hit(s.a, i+1).At.Sub(s.hit(s.a, i).At)
		if most := min(int64(base)<<i, ceiling); delay > most || gap.Milliseconds()+1 < delay {
			t.Errorf("retry %d: chose %d ms of at most %d, and came after %v", i+1, delay, most, gap)
		}
		delays[delay], longest = true, max(longest, delay)
	}
	if len(delays) < 6 || longest <= base {
		t.Errorf("the delays are %v, want them spread out and growing past the base", delays)
	}
}

func delayOf(t *testing.T, line journal.Line) int64 {
	t.Helper()
	if line.DelayMS == nil {
		t.Fatalf("no delay in %s", line)
	}
	return *line.DelayMS
}
