package e2e

import (
	"net/http"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

var broke = fake.Fail(class.QuotaExhausted)

func TestSpentQuotaParksTheTarget(t *testing.T) {
	tests := table{t: t}
	for api, status := range map[plan.API]int{plan.OpenAI: http.StatusTooManyRequests, plan.Anthropic: http.StatusBadRequest} {
		tests.add(label(api, "with_a_backup"), setup{api: api, a: broke, b: fake.OK}, func(_ *testing.T, s *scene) {
			s.inTurn(6, ask{}).from(s.b)
			s.wantHits(1, 6)
		})
		tests.add(label(api, "alone"), setup{api: api, a: broke}, func(t *testing.T, s *scene) {
			cause := s.call(ask{retries: 2}).fails(status).carries("x-should-retry", "false").json("error.message").Str
			for _, r := range s.inTurn(6, ask{retries: 2}) {
				r.fails(status).mentions(cause).carries("x-should-retry", "false").promptly()
			}
			if tests := s.a.Count() - 1; tests > int(time.Since(s.hit(s.a, 0).At).Seconds()) {
				t.Errorf("%d calls tested the parked target, want one a second at most", tests)
			}
		})
	}
	tests.add("inside_a_stream", setup{a: fake.Answer{Fault: fake.ErrorEvent, Class: class.QuotaExhausted}, b: fake.OK}, func(_ *testing.T, s *scene) {
		s.inTurn(3, streamed).from(s.b)
		s.wantHits(1, 3)
	})
	tests.run()
}

func TestParkingBelongsToItsKey(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(broke, fake.OK), aWith: "key_env: null", b: fake.OK})
	s.call(ask{}).from(s.b)
	s.call(ask{key: otherClientKey}).from(s.a)
	s.call(ask{}).from(s.b)
}

func TestWithNoOtherTargetAPaidBillIsNoticedInSeconds(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(broke, fake.OK)})
	s.call(ask{}).fails(http.StatusTooManyRequests)
	s.until("a call is served", func() bool { return s.call(ask{}).err == nil })
}

func TestAJobRefusedForMoneyParksNothing(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(broke, fake.OK), byHost: true})
	s.post("/v1/batches", `{}`).fails(http.StatusTooManyRequests).carries("x-should-retry", "false")
	s.send(http.MethodGet, "/v1/batches/running", nil, ask{}).ok()
	s.post("/v1/batches/running/cancel", `{}`).ok()
}

func TestARequestTooLargeForTheLimitParksNothing(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(fake.Fail(class.TooLargeForLimit), fake.OK), b: fake.OK})
	s.call(ask{}).from(s.b)
	s.call(ask{}).from(s.a)
}
