package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// wantMetric waits for a metric to lie between two values.
func (s *scene) wantMetric(least, most float64, metric metrics.Metric, labels ...string) {
	s.t.Helper()
	var got float64
	if !harness.Eventually(soon, func() bool {
		if got = harness.Must(s.gateway.Metrics(metric)).Sum(metric, labels...); least <= got && got <= most {
			return true
		}
		time.Sleep(pace) // a scrape of so many routes is not cheap
		return false
	}) {
		s.t.Errorf("%s%v is %v, want %v to %v", metric.Name, labels, got, least, most)
	}
}

func (s *scene) wantCount(want float64, metric metrics.Metric, labels ...string) {
	s.t.Helper()
	s.wantMetric(want, want, metric, labels...)
}

// untilEnded waits until the gateway has counted every call so far, and so has done all that follows a reply.
func (s *scene) untilEnded() {
	s.t.Helper()
	s.wantCount(float64(s.sent.Load()), metrics.Calls, s.routeLabel())
}

func (s *scene) routeLabel() string {
	if s.host != "" {
		return "route=*@" + s.host
	}
	return "route=" + s.name + "*"
}

func (s *scene) labels() (route, primary, backup string) {
	return s.routeLabel(), "target=" + s.a.Name(), "target=" + s.b.Name() + "/backup"
}

func TestMetricsCountCallsAttemptsAndTokens(t *testing.T) {
	answer := fake.Answer{Usage: fake.Usage{Input: 100, Output: 7}}
	s := start(t, setup{a: answer, aWith: "tpm: 1000000", b: fake.OK})
	route, primary, backup := s.labels()
	s.call(ask{}).from(s.a)
	s.call(streamed).from(s.a)
	s.wantCount(200, metrics.Tokens, primary, "kind=input")
	s.wantCount(14, metrics.Tokens, primary, "kind=output")
	s.wantMetric(1, 2, metrics.FirstToken, primary)

	s.a.Play(down, down, down, fake.Fail(class.BadRequest))
	s.call(ask{}).from(s.b)
	s.call(ask{}).fails(http.StatusBadRequest)
	s.wantCount(2, metrics.Calls, route, "result=ok")
	s.wantCount(1, metrics.Calls, route, "result=fallback")
	s.wantCount(1, metrics.Calls, route, "result=rejected")
	s.wantCount(4, metrics.Calls, route)
	s.wantCount(1, metrics.Fallbacks, route, backup)
	s.wantCount(2, metrics.Attempts, primary, "class=ok")
	s.wantCount(3, metrics.Attempts, primary, "class=server_error")
	s.wantCount(1, metrics.Attempts, backup, "class=ok")
	s.wantCount(2, metrics.Retries, primary)
}

func TestMetricsTellHowCallsGoWrong(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.Hang, fake.Answer{Fault: fake.EarlyEnd, After: 1}, down), b: down})
	route, _, _ := s.labels()
	s.abandon(1, ask{})
	s.call(streamed).breaks("hello ")
	s.call(ask{}).fails(http.StatusInternalServerError)
	for _, result := range []metrics.Result{metrics.Cancelled, metrics.Broken, metrics.Failed} {
		s.wantCount(1, metrics.Calls, route, "result="+result.String())
	}
	s.wantCount(3, metrics.Calls, route)
}

func TestGaugesShowTheStateOfATarget(t *testing.T) {
	tests := table{t: t}
	for _, test := range []struct {
		with        setup
		metric      metrics.Metric
		least, most float64
	}{
		{setup{a: down, route: staysOpen}, metrics.BreakerState, 2, 2},
		{setup{a: fake.Throttle(fake.Seconds, time.Hour)}, metrics.Pause, 3500, 3600},
		{setup{a: broke}, metrics.Parked, 1, 1},
		{setup{a: fake.OK, aWith: "rpm: 1, burst: 4"}, metrics.Headroom, 20, 45},
		{setup{a: fake.Meter(fake.Limits{RPM: 500, Headers: fake.OpenAIHeaders}, fake.OK)}, metrics.Limit, 500, 500},
	} {
		test.with.b = fake.OK
		tests.add(test.metric.Name, test.with, func(_ *testing.T, s *scene) {
			_, primary, _ := s.labels()
			s.inTurn(3, ask{}).ok()
			s.wantMetric(test.least, test.most, test.metric, primary)
		})
	}
	gate, open := newGate()
	tests.add("queue", setup{a: fake.Gated(gate, fake.OK), aWith: "max_concurrent: 1"}, func(_ *testing.T, s *scene) {
		primary := "target=" + s.a.Name()
		calls := s.begin(4, ask{})
		s.untilQueued(3)
		open()
		calls().from(s.a)
		s.untilQueued(0)
		s.wantMetric(3, 4, metrics.QueueWait, primary)
	})
	tests.run()
}

func TestLabelsNeverComeFromARequest(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(down, fake.OK)})
	s.call(ask{fields: object{"model": s.name + "-chosen-by-a-client"}}).from(s.a)
	s.wantCount(2, metrics.Attempts, "target="+s.a.Name())
	if strings.Contains(harness.Must(s.gateway.Admin("/stats/prometheus?filter="+s.name)), "chosen") {
		t.Error("a model's name from a request is in the metrics")
	}
}
