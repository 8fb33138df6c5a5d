package limiter_test

import (
	"math"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// configured is a ConfiguredLimits on a timeline of seconds.
type configured struct {
	limiter.ConfiguredLimits
	t      *testing.T
	queues limiter.Queues
}

func second(seconds float64) clock.Instant {
	return clock.Instant(time.Hour).Add(clock.Seconds(seconds))
}

func newConfigured(t *testing.T, limits plan.Limits) *configured {
	q := &configured{t: t}
	q.Configure(second(0), limits)
	return q
}

func claimFor(tokens float64) limiter.Claim {
	return limiter.Claim{Load: limiter.Load{Calls: 1, Tokens: tokens}, Since: second(0)}
}

func (q *configured) expectReady(now float64, claim limiter.Claim, want float64) {
	q.t.Helper()
	if got := q.ReadyAt(second(now), q.queues, claim); got.Sub(second(want)).Abs() > time.Microsecond {
		q.t.Fatalf("at %v s it is ready at %v, want %v s", now, got.Sub(second(0)), want)
	}
}

func (q *configured) take(now, tokens float64) {
	q.t.Helper()
	q.expectReady(now, claimFor(tokens), now)
	q.Take(second(now), claimFor(tokens).Load)
}

func TestAQuotaWithNoLimitsHoldsNothingBack(t *testing.T) {
	q := newConfigured(t, plan.Limits{})
	q.take(0, 1e9)
	q.take(0, 1e9)
}

func TestAQuotaAdmitsItsBurstAndThenItsRate(t *testing.T) {
	q := newConfigured(t, plan.Limits{RPM: 30, Burst: 2})
	q.take(0, 0)
	q.take(0, 0)
	q.expectReady(0.5, claimFor(0), 2)
	q.take(2, 0)
	q.take(1000, 0) // a long rest saves up no more than the burst
	q.take(1000, 0)
	q.expectReady(1000, claimFor(0), 1002)
}

func TestACallWokenAtItsForecastFindsItsPermit(t *testing.T) {
	q, now := newConfigured(t, plan.Limits{RPM: 7, Burst: 1}), second(0)
	for range 701 {
		now = q.ReadyAt(now, nil, claimFor(0))
		if again := q.ReadyAt(now, nil, claimFor(0)); again != now {
			t.Fatalf("it must wait another %v", again.Sub(now))
		}
		q.Take(now, claimFor(0).Load)
	}
	if took := now.Sub(second(0)); (took - 100*time.Minute).Abs() > time.Millisecond {
		t.Errorf("700 permits at 7 a minute took %v", took)
	}
}

func TestAStaleClockRefillsNothingTwice(t *testing.T) {
	q := newConfigured(t, plan.Limits{RPM: 60, Burst: 2})
	q.take(10, 0)
	q.take(9, 0)
	q.expectReady(9, claimFor(0), 11)
	q.expectReady(10, claimFor(0), 11)
}

func TestAReturnedPermitServesAtOnceButNeverOverfills(t *testing.T) {
	q := newConfigured(t, plan.Limits{RPM: 60, Burst: 1, TPM: 600})
	q.take(0, 600)
	q.Return(second(0), claimFor(600).Load)
	q.take(0, 600)
	q.Return(second(100), claimFor(600).Load)
	q.take(100, 600)
	q.expectReady(100, claimFor(0), 101)
	q.expectReady(100, claimFor(100), 110)
}

func TestTokensAreSettledOnUse(t *testing.T) {
	for used, readyAt := range map[float64]float64{0: 0, 600: 30, 900: 60} {
		q := newConfigured(t, plan.Limits{TPM: 600})
		q.take(0, 600)
		q.Settle(second(0), second(0), 600, used)
		q.expectReady(0, claimFor(300), readyAt)
	}
}

func TestUnusedReservationsShortenTheForecastButNotThePermit(t *testing.T) {
	q := newConfigured(t, plan.Limits{TPM: 600})
	for range 200 {
		q.Settle(second(0), second(0), 100, 50)
	}
	q.take(0, 600)
	q.expectReady(0, claimFor(400), 20)
	q.expectReady(20, claimFor(400), 20+limiter.Soon.Seconds())
	q.take(40, 400)
}

func TestANewConfigurationKeepsWhatWasSpent(t *testing.T) {
	q := newConfigured(t, plan.Limits{RPM: 60, Burst: 1})
	q.take(0, 0)
	q.Configure(second(0.5), plan.Limits{RPM: 6, Burst: 10, TPM: 100})
	q.expectReady(0.5, claimFor(100), 5.5)
	q.Configure(second(1), plan.Limits{})
	q.take(1, 1e6)
}

func TestConcurrencyIsCountedOverAllWorkers(t *testing.T) {
	q := newConfigured(t, plan.Limits{MaxConcurrent: 3})
	q.queues.Put(1, limiter.WorkerQueue{InFlight: 2}, second(0))
	q.take(0, 0)
	q.queues.Put(2, limiter.WorkerQueue{InFlight: 1}, second(0))
	q.expectReady(0, claimFor(0), limiter.Soon.Seconds())
}

func TestHeadroomIsThatOfTheScarcestLimit(t *testing.T) {
	q := newConfigured(t, plan.Limits{RPM: 60, Burst: 10, TPM: 1000, MaxConcurrent: 4})
	expect := func(want float64) {
		t.Helper()
		if got := q.Headroom(second(0), q.queues); math.Abs(got-want) > 1e-9 {
			t.Fatalf("headroom is %v, want %v", got, want)
		}
	}
	expect(1)
	q.take(0, 0)
	expect(0.9)
	q.take(0, 500)
	expect(0.5)
	q.queues.Put(1, limiter.WorkerQueue{InFlight: 3}, second(0))
	expect(0.25)
	q.Settle(second(0), second(0), 500, 5000)
	expect(0)
}

func TestWhoStandsBeforeAClaim(t *testing.T) {
	queueOf := func(since, calls float64) limiter.QueueSummary {
		return limiter.QueueSummary{HeadSince: second(since), Head: limiter.Load{Calls: 1}, All: limiter.Load{Calls: calls}}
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
			q := newConfigured(t, plan.Limits{RPM: 60, Burst: 1})
			q.queues.Put(1, limiter.WorkerQueue{ByPriority: [...]limiter.QueueSummary{queueOf(2, 10), queueOf(1, 40)}}, second(10))
			q.queues.Put(2, limiter.WorkerQueue{ByPriority: [...]limiter.QueueSummary{queueOf(4, 20), {}}}, second(10))
			q.expectReady(10, limiter.Claim{Load: limiter.Load{Calls: 1}, Priority: c.priority, Since: second(c.since), Queued: c.queued}, 10+c.ahead)
		})
	}
}
