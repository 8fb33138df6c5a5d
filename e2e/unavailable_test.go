package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

var (
	badKey  = fake.Fail(class.Auth)
	noModel = fake.Fail(class.NotFound)
)

// wantParked wants the backup to serve, and the primary to be left alone and reported after one more refusal.
func (s *scene) wantParked(target string) {
	s.t.Helper()
	before := s.a.Count()
	s.inTurn(5, ask{}).from(s.b)
	s.wantHits(before+1, 5)
	s.until("the log says why", func() bool {
		return slices.ContainsFunc(s.journal(), func(line journal.Line) bool { return line.Class == class.Unavailable.String() })
	})
	s.wantCount(1, metrics.Unavailable, "target="+target)
}

func TestATargetThatCanServeNobodyIsParked(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		tests.add(label(api, "a_key_that_has_worked"), setup{api: api, a: fake.Sequence(fake.OK, badKey), b: fake.OK}, func(_ *testing.T, s *scene) {
			s.call(ask{}).from(s.a)
			s.untilEnded()
			s.wantParked(s.a.Name())
		})
		tests.add(label(api, "a_model_that_it_names"), setup{api: api, a: noModel, b: fake.OK, route: "targets: [$a/old, $b]"}, func(_ *testing.T, s *scene) {
			s.wantParked(s.a.Name() + "/old")
		})
		tests.add(label(api, "a_region"), setup{api: api, a: fake.Fail(class.Unavailable), b: fake.OK}, func(_ *testing.T, s *scene) {
			s.wantParked(s.a.Name())
		})
	}
	challenge := fake.WithHeaders(fake.HTML(http.StatusForbidden), "Server", "cloudflare", "Cf-Mitigated", "challenge")
	tests.add("a_challenge", setup{a: challenge, b: fake.OK}, func(_ *testing.T, s *scene) { s.wantParked(s.a.Name()) })
	tests.run()
}

func TestAKeyThatNeverWorkedGoesOnAmongEqualsAndNotToAFallback(t *testing.T) {
	tests := table{t: t}
	tests.add("among_equals", setup{a: badKey, b: fake.OK, c: fake.OK, route: "targets: [[$a, $b], $c]"}, func(t *testing.T, s *scene) {
		s.conversations(30)
		equal(t, "the calls that the live key served", s.b.Count(), 30)
		equal(t, "that the dead key was tried", s.a.Count() > 0, true)
	})
	tests.add("before_a_fallback", setup{a: badKey, b: fake.OK}, func(t *testing.T, s *scene) {
		for _, r := range s.inTurn(3, ask{}) {
			r.fails(http.StatusUnauthorized)
		}
		equal(t, "the calls that fell back", s.b.Count(), 0)
		s.wantCount(1, metrics.Unavailable, "target="+s.a.Name()) // so that the alert fires
	})
	tests.run()
}

func TestFallbackOnDecidesAboutKeysAndModels(t *testing.T) {
	tests := table{t: t}
	for c, a := range map[class.Class]fake.Step{class.Auth: badKey, class.NotFound: noModel} {
		tests.add(label("adds", c), setup{a: a, b: fake.OK, route: "fallback_on: [" + c.String() + "]"}, func(_ *testing.T, s *scene) {
			s.inTurn(2, ask{}).from(s.b)
		})
	}
	tests.add("never_for_a_clients_key", setup{a: badKey, aWith: "key_env: null", b: fake.OK, route: "fallback_on: [auth]"}, func(_ *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusUnauthorized)
		s.wantHits(1, 0)
	})
	tests.add("leaves_out_unavailable", setup{a: noModel, b: fake.OK, route: "targets: [$a/old, $b], fallback_on: [overloaded]"}, func(t *testing.T, s *scene) {
		for _, r := range s.inTurn(2, ask{}) {
			r.fails(http.StatusNotFound)
		}
		equal(t, "the calls that fell back", s.b.Count(), 0)
	})
	tests.run()
}

func TestTheRefusalOfOneRequestTroublesNoOther(t *testing.T) {
	tests := table{t: t}
	for name, test := range map[string]struct {
		refusal fake.Step
		keys    string
	}{
		"its_output_cap": {fake.Status(http.StatusPaymentRequired, "This request requires more credits, or fewer max_tokens."), ""},
		"its_model":      {noModel, ""},
		"its_own_key":    {badKey, "key_env: null"},
	} {
		tests.add(name, setup{a: fake.When("special", test.refusal, fake.OK), aWith: test.keys, b: fake.OK}, func(_ *testing.T, s *scene) {
			for range 6 {
				s.call(ask{}).from(s.a).carries("x-outrigger-attempts", "1")
				s.call(ask{prompt: "special"})
			}
			s.wantHits(12)
		})
	}
	tests.run()
}
