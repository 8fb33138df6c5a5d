package e2e

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// hedge is when the racing gateway races a silent attempt.
const hedge = time.Second

// raceOf starts a call, and returns once the primary and the backup both have it.
func (s *scene) raceOf(q ask) (result func() *reply) {
	s.t.Helper()
	call := s.begin(1, q)
	s.untilHits(s.a, 1)
	s.untilHits(s.b, 1)
	return func() *reply { return call()[0] }
}

func TestTheBackupWinsARaceAndThePrimaryIsCancelled(t *testing.T) {
	tests := table{t: t}
	for name, a := range map[string]fake.Step{
		"no_headers": fake.Hang, "pings": fake.Answer{Fault: fake.Pings}, "silence": fake.Answer{Fault: fake.Silence},
	} {
		for _, format := range streamFormats {
			for _, q := range []ask{{}, streamed} {
				tests.add(label(name, format.name, "stream", q.stream), setup{on: racing, api: format.api, a: a, b: fake.OK}, func(_ *testing.T, s *scene) {
					r := format.call(s, q).from(s.b).after(hedge).promptly().carries(header.Attempts, "2")
					r.want(!q.stream || strings.Count(r.body.String(), format.start) == 1, "one beginning")
					s.untilDropped(s.a, 0)
					s.wantHits(1, 1)
				})
			}
		}
	}
	tests.add("through_translation", setup{on: racing, a: fake.Hang, b: fake.Strict(fake.OK), bWith: "api: anthropic"}, func(_ *testing.T, s *scene) {
		s.call(streamed).from(s.b)
	})
	tests.add("with_a_large_body", setup{on: racing, a: fake.Hang, b: fake.OK}, func(t *testing.T, s *scene) {
		prompt := promptOf(1 << 19)
		s.call(ask{prompt: prompt}).from(s.b)
		equal(t, "the backup's prompt", s.hit(s.b, 0).JSON("messages.0.content").Str, prompt)
	})
	tests.add("and_it_is_told", setup{on: racing, a: fake.Hang, b: fake.OK}, func(t *testing.T, s *scene) {
		route, primary, _ := s.labels()
		s.call(ask{}).from(s.b)
		equal(t, "the racer", s.logged(1, journal.Raced)[0].To, s.b.Name()+"/backup")
		s.wantCount(1, metrics.Races, primary)
		s.wantCount(1, metrics.Calls, route, "result=fallback")
		s.wantCount(1, metrics.Calls, route)
	})
	tests.run()
}

func TestThePrimaryWinsARaceAndTheBackupIsCancelled(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		for _, q := range []ask{{}, streamed} {
			gate, open := newGate()
			tests.add(label(api, "stream", q.stream), setup{on: racing, api: api, a: fake.Gated(gate, fake.OK), b: fake.Hang}, func(t *testing.T, s *scene) {
				result := s.raceOf(q)
				open()
				result().from(s.a).carries(header.Target, s.a.Name()+"/"+s.name)
				s.untilDropped(s.b, 0)
				s.wantHits(1, 1)
				equal(t, "the failures logged", len(s.journal(journal.AttemptFailed)), 0)
			})
		}
	}
	tests.run()
}

func TestARaceGoesOnWhenOneSideFails(t *testing.T) {
	tests := table{t: t}
	for name, failure := range map[string]fake.Step{
		"error": down, "reset": fake.Reset, "cut": fake.Answer{Fault: fake.Cut}, "error_inside_200": fake.Answer{Fault: fake.ErrorEvent},
	} {
		for _, q := range []ask{{}, streamed} {
			for _, loser := range []string{"primary", "backup"} {
				failNow, fail := newGate()
				answerNow, answer := newGate()
				with := setup{on: racing, a: fake.Gated(failNow, failure), b: fake.Gated(answerNow, fake.OK)}
				if loser == "backup" {
					with.a, with.b = with.b, with.a
				}
				tests.add(label(loser, name, "stream", q.stream), with, func(_ *testing.T, s *scene) {
					result := s.raceOf(q)
					fail()
					s.logged(1, journal.AttemptFailed)
					answer()
					result().from(map[string]*fake.Provider{"primary": s.b, "backup": s.a}[loser])
				})
			}
		}
	}
	tests.run()
}

func TestWhenBothSidesOfARaceFailTheClientGetsTheError(t *testing.T) {
	tests := table{t: t}
	for _, q := range []ask{{}, streamed} {
		gate, open := newGate()
		tests.add(label("stream", q.stream), setup{on: racing, a: fake.Gated(gate, down), b: fake.Gated(gate, down)}, func(t *testing.T, s *scene) {
			result := s.raceOf(q)
			open()
			result().fails(http.StatusInternalServerError).promptly().carries(header.Attempts, "4")
			equal(t, "the attempts", s.a.Count()+s.b.Count(), 4)
		})
	}
	tests.add("or_the_deadline", setup{on: racing, a: fake.Hang, b: fake.Hang, route: "timeouts: {total: 6s}"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusGatewayTimeout).after(6 * time.Second)
		s.untilDropped(s.a, 0)
		s.untilDropped(s.b, 0)
	})
	tests.run()
}

func TestAWinnerThatIsCutEndsInAnErrorAndNotInTheLosersAnswer(t *testing.T) {
	heard, hear := newGate()
	s := start(t, setup{on: racing, a: fake.Hang, b: fake.Answer{Fault: fake.Cut, After: 1, Gate: heard}})
	s.call(ask{stream: true, onText: hear}).breaks("hello ")
	s.untilDropped(s.a, 0)
	s.wantHits(1, 1)
}

// Envoy's router ignores a cut if the reply's headers reached it just as it was about to send the request again.
func TestACutReachesTheClientOfAStreamThatBeganAtAStandby(t *testing.T) {
	const calls, apart = 200, 10 * time.Millisecond
	heard, hear := newGate()
	var sweep []fake.Step
	for i := range calls {
		sweep = append(sweep, fake.Delay(hedge-time.Duration(i)*150*time.Microsecond, fake.Answer{Fault: fake.Cut, After: 1, Gate: heard}))
	}
	s := start(t, setup{on: racing, a: fake.Cycle(sweep...), b: fake.OK, route: "fallback_on: [rate_limited]"})
	var begun atomic.Int64
	var results []func() replies
	for range calls {
		results = append(results, s.begin(1, ask{stream: true, onText: func() { begun.Add(1) }}))
		time.Sleep(apart)
	}
	s.until("every stream has begun", func() bool { return begun.Load() == calls })
	hear()
	for _, result := range results {
		result()[0].breaks("hello ")
	}
}

func TestHangingUpEndsBothSidesOfARace(t *testing.T) {
	hangUp, now := newGate()
	s := start(t, setup{on: private, a: fake.Hang, b: fake.Answer{Fault: fake.Pings}, route: "hedge: 1s"})
	result := s.raceOf(ask{stream: true, hangUp: hangUp})
	now()
	result()
	s.untilDropped(s.a, 0)
	s.untilDropped(s.b, 0)
	s.untilEnded()
	s.wantNothingLeft()
	s.wantHits(1, 1)
}

func TestARaceOutlivesAReload(t *testing.T) {
	gate, open := newGate()
	s := start(t, setup{on: private, a: fake.Hang, b: fake.Gated(gate, fake.OK), route: "hedge: 1s"})
	result := s.raceOf(streamed)
	s.route["targets"] = []string{s.a.Name()}
	s.reload()
	open()
	result().from(s.b)
	s.untilDropped(s.a, 0)
	s.wantNothingLeft()
	s.wantHits(1, 1)
}

func TestRacesStayWithinMaxAttempts(t *testing.T) {
	slow := fake.Delay(4*hedge, fake.OK)
	tests := table{t: t}
	tests.add("one", setup{on: racing, a: slow, b: fake.OK, route: "retry: {max_attempts: 1}"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.a)
		s.wantHits(1, 0)
	})
	tests.add("two", setup{on: racing, a: fake.Hang, b: slow, c: fake.OK, route: "retry: {max_attempts: 2}"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.b)
		s.wantHits(1, 1, 0)
	})
	tests.add("three", setup{on: racing, a: fake.Hang, b: fake.Hang, c: fake.OK, route: "retry: {max_attempts: 3}"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.c).after(2 * hedge)
		s.untilDropped(s.a, 0)
		s.untilDropped(s.b, 0)
	})
	tests.run()
}

func TestWhatIsNotRaced(t *testing.T) {
	tests := table{t: t}
	for name, test := range map[string]struct{ path, fields, route, backup string }{
		"hedge_off":          {path: "/v1/chat/completions", route: "hedge: off"},
		"one_target":         {path: "/v1/chat/completions", route: "targets: [$a]"},
		"no_fallback_on":     {path: "/v1/chat/completions", route: "fallback_on: [rate_limited]"},
		"untranslatable":     {path: "/v1/chat/completions", fields: `,"n":2,"messages":[{"role":"user","content":"Hi."}]`, backup: "api: anthropic"},
		"creates":            {path: "/v1/fine_tuning/jobs"},
		"acts":               {path: "/v1/responses", fields: `,"conversation":"conv_1"`},
		"account_state":      {path: "/v1/responses", fields: `,"previous_response_id":"resp_1"`},
		"another_embeddings": {path: "/v1/embeddings"},
	} {
		tests.add(name, setup{on: racing, a: fake.Delay(4*hedge, fake.OK), b: fake.OK, bWith: test.backup, route: test.route}, func(_ *testing.T, s *scene) {
			s.post(test.path, "{"+modelField+test.fields+"}").ok()
			s.wantHits(1, 0)
		})
	}
	tests.run()
}

func TestATokenOrAnOpenThinkingBlockIsLife(t *testing.T) {
	const brief = "hedge: 3s, timeouts: {first_token: 3s, idle: 3s}"
	tests := table{t: t}
	for _, format := range streamFormats[1:] { // Chat has no such block
		tests.add(format.name, setup{on: racing, api: format.api, a: fake.Answer{Think: 7 * time.Second}, b: fake.OK, route: brief}, func(_ *testing.T, s *scene) {
			format.call(s, streamed).from(s.a)
			s.wantHits(1, 0)
		})
	}
	tests.add("a_held_token", setup{on: racing, api: plan.OpenAI, a: fake.Answer{Gap: 2 * time.Second}, b: fake.OK, route: "hedge: 3s, hold: complete"}, func(_ *testing.T, s *scene) {
		s.call(streamed).from(s.a)
		s.wantHits(1, 0)
	})
	tests.run()
}

func TestATargetThatLosesEveryRaceHasItsBreakerOpened(t *testing.T) {
	s := start(t, setup{on: racing, a: fake.Hang, b: fake.OK, route: staysOpen})
	s.trip()
	s.call(ask{}).from(s.b).carries(header.Attempts, "1")
}
