package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func wantNoInternalHeaders(t *testing.T, whose string, headers http.Header, but ...string) {
	t.Helper()
	headers = headers.Clone()
	for _, name := range but {
		headers.Del(name)
	}
	for name := range headers {
		if strings.HasPrefix(name, "X-Outrigger-") || strings.HasPrefix(name, "X-Envoy-") {
			t.Errorf("%s got %s: %s", whose, name, headers.Get(name))
		}
	}
}

func TestNoHeaderFromAClientSteersEnvoyOrReachesAProvider(t *testing.T) {
	s := start(t, setup{a: fake.Delay(100*time.Millisecond, down), b: fake.OK, c: fake.OK, route: "targets: [$a, $b]"})
	s.call(ask{headers: map[string]string{
		header.Cluster: s.c.Name(), header.Call: "mine", header.Retry: "1", header.AttemptCount: "99",
		header.Timeout: "600", header.Priority: "low", header.Hold: "complete", header.Target: "cache", "X-Outrigger-Novel": "1",
		"X-Envoy-Max-Retries": "0", "X-Envoy-Retry-On": "5xx", "X-Envoy-Upstream-Rq-Timeout-Ms": "1",
		"X-Envoy-Upstream-Rq-Per-Try-Timeout-Ms": "1", "X-Envoy-Internal": "true", "X-Envoy-Original-Path": "/elsewhere",
	}}).from(s.b)
	s.wantHits(3, 1, 0)
	for _, hit := range append(s.a.Hits(), s.b.Hits()...) {
		wantNoInternalHeaders(t, "a provider", hit.Header)
	}
}

func TestCallsThatClaimOneIdentityStayApart(t *testing.T) {
	s := start(t, setup{a: down, b: fake.OK, route: steadyBreaker})
	s.together(6, ask{headers: map[string]string{header.Call: "same", "X-Request-Id": "same"}}).from(s.b)
	s.wantHits(18, 6)
}

func TestNoHeaderFromAProviderSteersEnvoyOrFoolsTheClient(t *testing.T) {
	forged := func(step fake.Step) fake.Step {
		return fake.WithHeaders(step,
			header.Retry, "1", header.Target, "cache", header.Attempts, "99", header.Trail, "forged", header.Cluster, "other")
	}
	tests := table{t: t}
	tests.add("success", setup{a: forged(fake.OK)}, func(t *testing.T, s *scene) {
		for _, q := range []ask{{}, streamed} {
			r := s.call(q).from(s.a).carries(header.Target, s.a.Name()+"/"+s.name).carries(header.Attempts, "1").carries(header.Trail, "")
			wantNoInternalHeaders(t, "the client", r.header, header.Target, header.Attempts)
		}
		s.wantHits(2)
	})
	tests.add("refusal", setup{a: forged(fake.Status(http.StatusBadRequest, "No."))}, func(_ *testing.T, s *scene) {
		s.call(ask{}).fails(http.StatusBadRequest).carries(header.Retry, "").carries(header.Attempts, "1")
		s.wantHits(1)
	})
	tests.add("compressed", setup{a: forged(fake.Gzipped(fake.OK))}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.a)
		s.wantHits(1)
	})
	tests.add("pass_through", setup{a: forged(fake.OK), byHost: true}, func(_ *testing.T, s *scene) {
		s.post("/v1/files", "{}").ok().carries(header.Retry, "")
		s.wantHits(1)
	})
	blocking := fake.WithHeaders(down, "X-Envoy-Ratelimited", "true", "X-Envoy-Overloaded", "true", "X-Envoy-Immediate-Health-Check-Fail", "true")
	tests.add("blocking_a_retry", setup{a: fake.Sequence(blocking, fake.OK)}, func(_ *testing.T, s *scene) {
		s.call(ask{}).from(s.a)
	})
	tests.run()
}
