package limiter_test

import (
	"math"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// stated is a quota on a timeline of seconds.
type stated struct {
	limiter.ConfiguredLimits
	t     *testing.T
	crowd limiter.Queues
}

func quotaTime(seconds float64) clock.Instant {
	return clock.Instant(time.Hour).Add(clock.Seconds(seconds))
}

func newStated(t *testing.T, limits plan.Limits) *stated {
	q := &stated{t: t}
	q.Configure(quotaTime(0), limits)
	return q
}

func claimFor(tokens float64) limiter.Claim {
	return limiter.Claim{Load: limiter.Load{Calls: 1, Tokens: tokens}, Since: quotaTime(0)}
}

func (q *stated) expectReady(now float64, claim limiter.Claim, want float64) {
	q.t.Helper()
	if got := q.ReadyAt(quotaTime(now), q.crowd, claim); got.Sub(quotaTime(want)).Abs() > time.Microsecond {
		q.t.Fatalf("at %v s it is ready at %v, want %v s", now, got.Sub(quotaTime(0)), want)
	}
}

func (q *stated) take(now, tokens float64) {
	q.t.Helper()
	q.expectReady(now, claimFor(tokens), now)
	q.Take(quotaTime(now), claimFor(tokens).Load)
}

func TestAQuotaWithNoLimitsHoldsNothingBack(t *testing.T) {
	q := newStated(t, plan.Limits{})
	q.take(0, 1e9)
	q.take(0, 1e9)
}

func TestAQuotaAdmitsItsBurstAndThenItsRate(t *testing.T) {
	q := newStated(t, plan.Limits{RPM: 30, Burst: 2})
	q.take(0, 0)
	q.take(0, 0)
	q.expectReady(0.5, claimFor(0), 2)
	q.take(2, 0)
	q.take(1000, 0) // a long rest saves up no more than the burst
	q.take(1000, 0)
	q.expectReady(1000, claimFor(0), 1002)
}

func TestACallWokenAtItsForecastFindsItsPermit(t *testing.T) {
	q, now := newStated(t, plan.Limits{RPM: 7, Burst: 1}), quotaTime(0)
	for range 701 {
		now = q.ReadyAt(now, nil, claimFor(0))
		if again := q.ReadyAt(now, nil, claimFor(0)); again != now {
			t.Fatalf("it must wait another %v", again.Sub(now))
		}
		q.Take(now, claimFor(0).Load)
	}
	if took := now.Sub(quotaTime(0)); (took - 100*time.Minute).Abs() > time.Millisecond {
		t.Errorf("700 permits at 7 a minute took %v", took)
	}
}

func TestAStaleClockRefillsNothingTwice(t *testing.T) {
	q := newStated(t, plan.Limits{RPM: 60, Burst: 2})
	q.take(10, 0)
	q.take(9, 0)
	q.expectReady(9, claimFor(0), 11)
	q.expectReady(10, claimFor(0), 11)
}

func TestAReturnedPermitServesAtOnceButNeverOverfills(t *testing.T) {
	q := newStated(t, plan.Limits{RPM: 60, Burst: 1, TPM: 600})
	q.take(0, 600)
	q.Return(quotaTime(0), claimFor(600).Load)
	q.take(0, 600)
	q.Return(quotaTime(100), claimFor(600).Load)
	q.take(100, 600)
	q.expectReady(100, claimFor(0), 101)
	q.expectReady(100, claimFor(100), 110)
}

func TestTokensAreSettledOnUse(t *testing.T) {
	for used, readyAt := range map[float64]float64{0: 0, 600: 30, 900: 60} {
		q := newStated(t, plan.Limits{TPM: 600})
		q.take(0, 600)
		q.Settle(quotaTime(0), quotaTime(0), 600, used)
		q.expectReady(0, claimFor(300), readyAt)
	}
}

func TestUnusedReservationsShortenTheForecastButNotThePermit(t *testing.T) {
	q := newStated(t, plan.Limits{TPM: 600})
	for range 200 {
		q.Settle(quotaTime(0), quotaTime(0), 100, 50)
	}
	q.take(0, 600)
	q.expectReady(0, claimFor(400), 20)
	q.expectReady(20, claimFor(400), 20+limiter.Soon.Seconds())
	q.take(40, 400)
}

func TestANewConfigurationKeepsWhatWasSpent(t *testing.T) {
	q := newStated(t, plan.Limits{RPM: 60, Burst: 1})
	q.take(0, 0)
	q.Configure(quotaTime(0.5), plan.Limits{RPM: 6, Burst: 10, TPM: 100})
	q.expectReady(0.5, claimFor(100), 5.5)
	q.Configure(quotaTime(1), plan.Limits{})
	q.take(1, 1e6)
}

func TestConcurrencyIsCountedOverAllWorkers(t *testing.T) {
	q := newStated(t, plan.Limits{MaxConcurrent: 3})
	q.crowd.Put(1, limiter.WorkerQueue{InFlight: 2}, quotaTime(0))
	q.take(0, 0)
	q.crowd.Put(2, limiter.WorkerQueue{InFlight: 1}, quotaTime(0))
	q.expectReady(0, claimFor(0), limiter.Soon.Seconds())
}

func TestHeadroomIsThatOfTheScarcestLimit(t *testing.T) {
	q := newStated(t, plan.Limits{RPM: 60, Burst: 10, TPM: 1000, MaxConcurrent: 4})
	expect := func(want float64) {
		t.Helper()
		if got := q.Headroom(quotaTime(0), q.crowd); math.Abs(got-want) > 1e-9 {
			t.Fatalf("headroom is %v, want %v", got, want)
		}
	}
	expect(1)
	q.take(0, 0)
	expect(0.9)
	q.take(0, 500)
	expect(0.5)
	q.crowd.Put(1, limiter.WorkerQueue{InFlight: 3}, quotaTime(0))
	expect(0.25)
	q.Settle(quotaTime(0), quotaTime(0), 500, 5000)
	expect(0)
}

func TestWhoStandsBeforeAClaim(t *testing.T) {
	lineOf := func(since, calls float64) limiter.QueueSummary {
		return limiter.QueueSummary{HeadSince: quotaTime(since), Head: limiter.Load{Calls: 1}, All: limiter.Load{Calls: calls}}
	}
	for _, c := range []struct {
		name     string
		priority limiter.Priority
		since    float64
		queued   bool
		ahead    float64
	}{
		{"a newcomer: all of its priority", limiter.Normal, 9, false, 10 + 20},
		{"a retry from before them all: nobody", limiter.Normal, 0, false, 0},
		{"the oldest head: nobody", limiter.Normal, 2, true, 0},
		{"a later head: the older one", limiter.Normal, 4, true, 1},
		{"further back: both heads", limiter.Normal, 5, true, 2},
		{"a low newcomer: everybody", limiter.Low, 9, false, 10 + 20 + 40},
		{"the low head, though oldest: all normal calls", limiter.Low, 1, true, 10 + 20},
	} {
		t.Run(c.name, func(t *testing.T) {
			q := newStated(t, plan.Limits{RPM: 60, Burst: 1})
			q.crowd.Put(1, limiter.WorkerQueue{ByPriority: [...]limiter.QueueSummary{lineOf(2, 10), lineOf(1, 40)}}, quotaTime(10))
			q.crowd.Put(2, limiter.WorkerQueue{ByPriority: [...]limiter.QueueSummary{lineOf(4, 20), {}}}, quotaTime(10))
			q.expectReady(10, limiter.Claim{Load: limiter.Load{Calls: 1}, Priority: c.priority, Since: quotaTime(c.since), Queued: c.queued}, 10+c.ahead)
		})
	}
}
