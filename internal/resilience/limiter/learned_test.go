package limiter

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

var call = Load{Calls: 1, Tokens: 100, Input: 100}

// timeline is a LearnedLimits and the time.
type timeline struct {
	LearnedLimits
	now clock.Instant
}

func begin() *timeline { return &timeline{now: clock.Instant(time.Hour)} }

func (l *timeline) pass(d time.Duration) { l.now = l.now.Add(d) }

func (l *timeline) wait() time.Duration { return l.ReadyAt(l.now, nil, Claim{Load: call}).Sub(l.now) }

// send waits for its turn, and sends one attempt.
func (l *timeline) send() *Receipt {
	for l.wait() > 0 {
		l.pass(l.wait())
	}
	receipt := l.Take(l.now, Claim{Load: call})
	return &receipt
}

// offer tries one call at even gaps for a while, and returns how many passed.
func (l *timeline) offer(perSecond int, length time.Duration) (passed int) {
	for end := l.now.Add(length); l.now < end; l.pass(time.Second / time.Duration(perSecond)) {
		if l.wait() == 0 {
			l.send()
			passed++
		}
	}
	return passed
}

// refuse sends an attempt that draws a 429 with no headers.
func (l *timeline) refuse(wait time.Duration) {
	receipt := l.send()
	l.pass(time.Millisecond)
	l.Throttled(l.now, receipt, wait)
}

func (l *timeline) observe(receipt *Receipt, d Dimension, r Reading) {
	var readings Readings
	readings[d] = r
	l.ObserveHeaders(l.now, receipt, &readings)
}

// burst returns how many attempts pass at once, up to a thousand.
func (l *timeline) burst() (passed int) {
	for ; passed < 1000 && l.wait() == 0; passed++ {
		l.send()
	}
	return passed
}

func (l *timeline) perSecond() float64 {
	requests, _ := l.PerMinute(l.now)
	return requests / 60
}

func between[N int | float64 | time.Duration](t *testing.T, what string, got, least, most N) {
	t.Helper()
	if got < least || got > most {
		t.Errorf("%s: %v, want %v to %v", what, got, least, most)
	}
}

func TestOne429PausesAndThenStartsSlowly(t *testing.T) {
	l := begin()
	l.offer(20, 10*time.Second)
	l.refuse(2 * time.Second)
	between(t, "the wait", l.wait(), 2*time.Second, 2*time.Second)
	l.pass(2 * time.Second)
	forecast := l.ReadyAt(l.now, Queues{{Value: WorkerQueue{ByPriority: [Priorities]QueueSummary{{All: Load{Calls: 900}}}}}}, Claim{Load: call})
	between(t, "the wait behind 900 calls", forecast.Sub(l.now), 0, slowStartTime)
	between(t, "the reported rate", l.perSecond(), 0, 0)
	between(t, "calls in the first second", l.offer(1000, time.Second), 20, 35)
	between(t, "calls in the next", l.offer(1000, time.Second), 40, 70)
	l.pass(slowStartTime)
	between(t, "a burst", l.burst(), 1000, 1000)
}

func TestAnotherEnvoysPauseEndsInASlowStartToo(t *testing.T) {
	l := begin()
	l.offer(20, 10*time.Second)
	l.PauseUntil(l.now, l.now.Add(20*time.Second))
	between(t, "the wait", l.wait(), 20*time.Second, 20*time.Second)
	l.pass(20 * time.Second)
	between(t, "calls in the first second", l.offer(1000, time.Second), 20, 35)
}

func TestA429AfterTheSlowStartIsAFirst(t *testing.T) {
	l := begin()
	l.refuse(time.Second)
	l.offer(5, 10*time.Second)
	l.refuse(time.Second)
	l.pass(time.Second + slowStartTime)
	between(t, "a burst", l.burst(), 1000, 1000)
}

func TestTheSecond429SlowsDownAndTimeSpeedsUp(t *testing.T) {
	l := begin()
	l.refuse(0)
	l.offer(4, 5*time.Second)
	l.refuse(0)
	between(t, "calls in 5 s", l.offer(1000, 5*time.Second), 17, 21)
	l.offer(1000, 25*time.Second)
	between(t, "the rate after 30 s", l.perSecond(), 8, 20)
	l.pass(rateMemory)
	between(t, "a burst", l.burst(), 1000, 1000)
}

func TestTheRateIsNeverBelowOneASecond(t *testing.T) {
	l := begin()
	for range 4 {
		l.refuse(30 * time.Second)
		l.send()
	}
	between(t, "calls in 10 s", l.offer(1000, 10*time.Second), 9, 11)
}

func TestACalmBeforeABurstDoesNotLowerTheRate(t *testing.T) {
	l := begin()
	l.offer(50, 5*time.Second)
	l.refuse(0)
	l.offer(50, 3*time.Second)
	l.refuse(0)
	l.offer(2, 100*time.Second)
	l.offer(200, 500*time.Millisecond)
	l.refuse(time.Second)
	l.pass(time.Second)
	between(t, "calls in a second, after 100 were accepted at once", l.offer(1000, time.Second), 60, 150)
}

func TestAttemptsInFlightCountAgainstAReading(t *testing.T) {
	l := begin()
	first := l.send()
	for range 5 {
		l.send()
	}
	l.observe(first, Requests, Reading{Limit: 60, Remaining: 10, Reset: 50 * time.Second})
	between(t, "a burst", l.burst(), 4, 5)
	between(t, "the wait", l.wait(), 1, 1100*time.Millisecond)
}

func TestASlowReplyDoesNotRefillASpentBucket(t *testing.T) {
	nearlyFull := Reading{Limit: 60, Remaining: 59, Reset: time.Second}
	l := begin()
	l.observe(l.send(), Requests, nearlyFull)
	l.pass(time.Minute)
	slow := l.send()
	l.pass(30 * time.Second)
	between(t, "the burst", l.burst(), 58, 60)
	l.observe(slow, Requests, nearlyFull)
	between(t, "a second burst", l.burst(), 0, 1)
}

func TestAnOutdatedReadingIsIgnored(t *testing.T) {
	l := begin()
	older := l.send()
	l.pass(time.Millisecond)
	l.observe(l.send(), Requests, Reading{Limit: 60, Reset: time.Minute})
	l.observe(older, Requests, Reading{Limit: 6000, Remaining: 5000, Reset: 10 * time.Second})
	between(t, "a burst", l.burst(), 0, 0)
}

func TestADaysAllowanceIsNotAMinutes(t *testing.T) {
	l := begin()
	l.observe(l.send(), Requests, Reading{Limit: 14_400, Remaining: 20, Reset: 14_380 * 6 * time.Second})
	between(t, "a burst", l.burst(), 19, 20)
	between(t, "requests a minute", 60*l.perSecond(), 9.9, 10.1)
}

func TestAPauseIsLengthenedAndNeverShortened(t *testing.T) {
	l := begin()
	for _, step := range []struct{ named, want float64 }{{5, 5}, {1, 5}, {9, 9}} {
		l.Pause.Extend(l.now, l.now.Add(clock.Seconds(step.named)))
		between(t, "the wait", l.wait().Seconds(), step.want, step.want)
	}
}

func TestOneCallAMinuteTestsALongPause(t *testing.T) {
	for name, hold := range map[string]func(*timeline){
		"parked": func(l *timeline) { l.Pause.Park(l.now, class.QuotaExhausted) },
		"paused": func(l *timeline) {
			first, second := l.send(), l.send()
			l.observe(first, Requests, Reading{Limit: 50, Reset: 24 * time.Hour})
			l.Throttled(l.now, first, 24*time.Hour)
			l.Throttled(l.now, second, 24*time.Hour)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := begin()
			hold(l)
			between(t, "calls in 150 s", l.offer(10, 150*time.Second), 2, 2)
			l.pass(TestEvery)
			test := l.send()
			if !test.Test {
				t.Fatal("the attempt is no test")
			}
			l.Resume(test)
			between(t, "a burst after a success", l.burst(), 1000, 1000)
		})
	}
}

func TestAnAttemptThatIsNeverSettledLeavesNoDebt(t *testing.T) {
	var o decayingSum
	now := clock.Instant(time.Hour)
	o.add(now, now, 1000, answerTime)
	between(t, "pending after ten minutes", o.add(now.Add(10*time.Minute), now, 0, answerTime), 0, 0.01)
}

func TestWhoStandsAhead(t *testing.T) {
	queue := func(since clock.Instant, calls float64) QueueSummary {
		return QueueSummary{HeadSince: since, Head: Load{Calls: 1}, All: Load{Calls: calls}}
	}
	queues := Queues{
		{Value: WorkerQueue{ByPriority: [Priorities]QueueSummary{Normal: queue(10, 3), Low: queue(5, 100)}}},
		{Value: WorkerQueue{ByPriority: [Priorities]QueueSummary{Normal: queue(20, 4)}}},
	}
	for name, tc := range map[string]struct {
		Claim
		want float64
	}{
		"a newcomer":                   {Claim{Since: 30}, 7},
		"a retry older than all":       {Claim{Since: 1}, 0},
		"the oldest head":              {Claim{Since: 10, Queued: true}, 0},
		"the head in the other worker": {Claim{Since: 20, Queued: true}, 1},
		"the head of the low queue":    {Claim{Since: 5, Priority: Low, Queued: true}, 7},
		"a low newcomer":               {Claim{Since: 30, Priority: Low}, 107},
	} {
		between(t, name, ahead(queues, tc.Claim, inCalls).Calls, tc.want, tc.want)
	}
}

// Whatever a provider says, in whatever order, the figures stay finite and calls pass again.
func TestNoRepliesBlockCallsForGood(t *testing.T) {
	amounts := []float64{0, 1, 2, 60, 1000, 1e6, 1e15}
	spans := []time.Duration{0, 1, time.Millisecond, time.Second, time.Minute, 24 * time.Hour}
	for seed := range uint64(300) {
		rng, l := rand.New(rand.NewPCG(seed, 0)), begin()
		amount := func() float64 { return amounts[rng.IntN(len(amounts))] }
		span := func() time.Duration { return spans[rng.IntN(len(spans))] }
		var open []Receipt
		for range 100 {
			l.pass(span()%time.Hour - time.Millisecond) // workers' clocks differ a little
			open = append(open, l.Take(l.now, Claim{Load: Load{Calls: 1, Tokens: min(1e6, amount()), Input: min(1e6, amount())}}))
			receipt, limit := &open[max(0, len(open)-1-rng.IntN(4))], amount()
			var readings Readings
			readings[rng.IntN(Dimensions)] = Reading{limit, min(limit, amount()), span()}
			l.Settle(l.now, receipt, Usage{Input: min(1e6, amount()), Output: min(1e6, amount()), Reported: true})
			if l.ObserveHeaders(l.now, receipt, &readings); rng.IntN(3) == 0 {
				l.Throttled(l.now, receipt, span())
			}
			requests, tokens := l.PerMinute(l.now)
			if room := l.Headroom(l.now); !(room >= 0 && room <= 1) || !(requests+tokens < math.Inf(1)) || l.wait() < 0 || l.now.Add(l.wait()) == clock.Never {
				t.Fatalf("seed %d: headroom %v, wait %v, in %+v", seed, room, l.wait(), l.LearnedLimits)
			}
		}
	}
}

func BenchmarkHealthyAttempt(b *testing.B) {
	l := begin()
	readings := Readings{Requests: {1e6, 999_999, time.Millisecond}, Tokens: {1e9, 999_999_900, time.Millisecond}}
	for b.Loop() {
		l.pass(time.Millisecond)
		l.ObserveHeaders(l.now, l.send(), &readings)
	}
}
