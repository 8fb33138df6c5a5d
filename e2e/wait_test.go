package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func TestANamedWaitIsKeptInEveryForm(t *testing.T) {
	tests := table{t: t}
	for _, form := range fake.WaitForms {
		wait := 1300 * time.Millisecond
		if form == fake.Seconds || form == fake.Date || form == fake.ResetTime {
			wait = 2 * time.Second
		}
		tests.add(string(form), setup{a: fake.Sequence(fake.Throttle(form, wait), fake.OK)}, func(t *testing.T, s *scene) {
			s.call(ask{}).from(s.a)
			s.wantHits(2)
			s.wantGap(s.a, 1, wait)
			line := s.logged(1, journal.AttemptFailed)[0]
			if most := wait.Milliseconds()*11/10 + 250; delayOf(t, line) > most || line.Wait == "" {
				t.Errorf("logged %s, want the provider's wait and a delay of at most %d ms", line, most)
			}
		})
	}
	tests.run()
}

func TestARateLimitPausesEveryCall(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.Throttle(fake.Seconds, 3*time.Second), fake.OK)})
	first := s.begin(1, ask{})
	s.logged(1, journal.AttemptFailed)
	s.together(8, ask{}).from(s.a)
	first().from(s.a)
	s.wantHits(10)
	s.wantGap(s.a, 1, 3*time.Second)
}

func TestAWaitNamedWithAnOutagePausesOnlyItsCall(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.WithHeaders(fake.Fail(class.Overloaded), "Retry-After", "50"), fake.OK), b: fake.OK})
	s.call(ask{}).from(s.b)
	s.call(ask{}).from(s.a).promptly()
}

func TestTheLongerOfTwoPausesHolds(t *testing.T) {
	const short, long = 3 * time.Second, 5 * time.Second
	tests := table{t: t}
	for name, waits := range map[string][2]time.Duration{"lengthened": {short, long}, "not_shortened": {long, short}} {
		bothSent, openFirst := newGate()
		firstLogged, openSecond := newGate()
		a := fake.Sequence(
			fake.Gated(bothSent, fake.Throttle(fake.Seconds, waits[0])),
			fake.Gated(firstLogged, fake.Throttle(fake.Seconds, waits[1])),
			fake.OK,
		)
		tests.add(name, setup{a: a}, func(_ *testing.T, s *scene) {
			calls := s.begin(2, ask{})
			s.untilHits(s.a, 2)
			openFirst()
			s.logged(1, journal.AttemptFailed)
			openSecond()
			calls().from(s.a)
			s.wantGap(s.a, 2, long)
		})
	}
	tests.run()
}

func TestAPauseBelongsToItsKey(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.Throttle(fake.Seconds, time.Hour), fake.OK), aWith: "key_env: null"})
	s.call(ask{}).fails(http.StatusTooManyRequests)
	s.call(ask{key: otherClientKey}).from(s.a)
	s.call(ask{}).fails(http.StatusTooManyRequests)
	s.wantHits(2)
}

func TestAWaitBeyondPatienceSwitches(t *testing.T) {
	s := start(t, setup{a: fake.Throttle(fake.Seconds, 50*time.Second), b: fake.OK})
	s.call(ask{}).from(s.b).promptly()
	s.inTurn(4, ask{}).from(s.b)
	s.wantHits(1, 5)
	if line := s.logged(1, journal.AttemptFailed)[0]; line.DelayMS != nil && *line.DelayMS > 0 {
		t.Errorf("logged %s, want no backoff before a switch", line)
	}
}

func TestAWaitWithinPatienceStays(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.Throttle(fake.Seconds, time.Second), fake.OK), b: fake.OK})
	s.call(ask{}).from(s.a).after(time.Second)
	s.wantHits(2, 0)
}

func TestPatienceNeverEndsAnAttempt(t *testing.T) {
	s := start(t, setup{a: fake.Delay(time.Second, fake.OK), b: fake.OK, route: "retry: {patience: 100ms}"})
	s.call(ask{}).from(s.a)
	s.wantHits(1, 0)
}

func TestWithNoTargetReadyTheSoonestIsAwaited(t *testing.T) {
	brief := func() fake.Step { return fake.Sequence(fake.Throttle(fake.Seconds, 2*time.Second), fake.OK) }
	long := fake.Throttle(fake.Seconds, 50*time.Second)
	tests := table{t: t}
	tests.add("primary", setup{a: brief(), b: long, route: impatient}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.a).after(2 * time.Second)
		s.wantHits(2, 1)
	})
	tests.add("backup", setup{a: long, b: brief(), route: impatient}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.b).after(2 * time.Second)
		s.wantHits(1, 2)
	})
	tests.run()
}

func TestAWaitThatCannotFitIsNotBegun(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		tests.add(string(api), setup{api: api, a: fake.Throttle(fake.Seconds, time.Hour)}, func(_ *testing.T, s *scene) {
			for _, r := range s.inTurn(2, ask{retries: 2}) {
				r.fails(http.StatusTooManyRequests).promptly().retryAfter(3500, 3601).carries("x-should-retry", "false")
			}
			s.wantHits(1)
		})
	}
	tests.add("max_wait_is_for_all_waits", setup{
		a:     fake.WithHeaders(down, "Retry-After", "2"),
		route: "retry: {max_wait: 3s, patience: 1s}",
	}, func(_ *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusInternalServerError).after(2*time.Second).retryAfter(1, 3)
		s.wantHits(2)
	})
	tests.run()
}
