package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func TestTheClientGetsTheLastError(t *testing.T) {
	tests := table{t: t}
	for _, api := range apis {
		with := setup{api: api, a: fake.Status(500, "The first."), b: fake.Status(503, "The last.")}
		tests.add(string(api), with, func(_ *testing.T, s *scene) {
			r := s.call(ask{}).fails(503).mentions("The last.")
			r.want(r.err != nil, "the SDK to raise")
			s.wantHits(3, 1)
		})
	}
	tests.run()
}

func TestWithoutRetriesOfOursTheSDKMayRetry(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(down, fake.OK), route: "retry: {max_attempts: 1}"})
	s.call(ask{retries: 1}).from(s.a)
}

func TestFailuresWithNoErrorOfTheirOwnGetOneInTheClientsFormat(t *testing.T) {
	tests := table{t: t}
	for name, a := range map[string]fake.Step{
		"refused":          refuses,
		"reset":            fake.Reset,
		"proxy_page":       fake.HTML(http.StatusBadGateway),
		"cut_body":         fake.Answer{Fault: fake.Cut},
		"error_inside_200": fake.Answer{Fault: fake.ErrorEvent},
	} {
		for _, api := range apis {
			tests.add(label(api, name), setup{api: api, a: a}, func(_ *testing.T, s *scene) {
				s.call(ask{}).fails(500, 502, 503, 529).carries(shouldRetry, "")
			})
		}
	}
	tests.run()
}

func TestAFallbacksOwnRefusalIsPassedOver(t *testing.T) {
	primary := fake.Status(http.StatusServiceUnavailable, "The primary is down.")
	tests := table{t: t}
	for _, c := range []class.Class{class.Auth, class.NotFound, class.BadRequest, class.QuotaExhausted, class.TooLargeForLimit} {
		tests.add(c.String(), setup{a: primary, b: fake.Fail(c)}, func(_ *testing.T, s *scene) {
			s.call(ask{}).fails(http.StatusServiceUnavailable).mentions("The primary is down.")
			s.wantHits(3, 1)
			if c == class.NotFound { // of a model that the route names
				c = class.Unavailable
			}
			s.until("the refusal is logged", func() bool {
				return slices.ContainsFunc(s.journal(), func(line journal.Line) bool {
					return line.Target == s.b.Name()+"/backup" && line.Class == c.String()
				})
			})
		})
	}
	tests.add("for_the_next_target", setup{a: primary, b: fake.Fail(class.Auth), c: fake.OK}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.c)
		s.wantHits(2, 1, 1)
	})
	tests.run()
}
