package hedge_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/hedge"
)

const (
	s     = time.Second
	start = clock.Instant(time.Hour)
)

func attempt(streams bool, callTime time.Duration) hedge.Attempt {
	return hedge.Attempt{SentAt: start, Deadline: start.Add(callTime), Streams: streams}
}

func after(answers int, took time.Duration, streams bool) *hedge.Tracker {
	var t hedge.Tracker
	for range answers {
		t.Answered(hedge.Attempt{SentAt: start.Add(-took - 1), Streams: streams}, start-1)
	}
	return &t
}

func TestDelay(t *testing.T) {
	for name, c := range map[string]struct {
		tracker *hedge.Tracker
		attempt hedge.Attempt
		want    time.Duration
	}{
		"no history: half of the call's time":  {after(0, 0, false), attempt(false, 600*s), 300 * s},
		"no history, and a short timeout":      {after(0, 0, false), attempt(false, 10*s), 5 * s},
		"no history: 30 s for a stream":        {after(0, 0, true), attempt(true, 600*s), 30 * s},
		"a few quick answers are no history":   {after(9, s, false), attempt(false, 600*s), 300 * s},
		"one slow answer is":                   {after(1, 70*s, true), attempt(true, 600*s), 105 * s},
		"never under 15 s":                     {after(50, s, false), attempt(false, 600*s), 15 * s},
		"three times the peak":                 {after(50, 8*s, false), attempt(false, 600*s), 24 * s},
		"less, to leave the race some time":    {after(50, 16*s, true), attempt(true, 600*s), 30 * s},
		"but well past a usual answer":         {after(50, 70*s, false), attempt(false, 120*s), 105 * s},
		"streams say nothing of whole replies": {after(50, s, true), attempt(false, 600*s), 300 * s},
	} {
		if got := c.tracker.Delay(c.attempt, plan.Hedge{}); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	if got := after(50, 70*s, false).Delay(attempt(false, 600*s), plan.Hedge{After: s / 10}); got != s/10 {
		t.Errorf("a stated delay became %v", got)
	}
}

func TestEachLongProbeIsLeftTwiceAsLong(t *testing.T) {
	tracker, probe := after(50, s, false), attempt(false, 400*s)
	tracker.Unanswered(start, tracker.Delay(probe, plan.Hedge{}))
	probe.LongProbe = true
	for _, want := range []time.Duration{30 * s, 60 * s, 120 * s, 200 * s, 200 * s} {
		got := tracker.Delay(probe, plan.Hedge{})
		if tracker.Unanswered(start, got); got != want {
			t.Fatalf("a probe was left %v, want %v", got, want)
		}
	}
}

func TestWithNoHistoryALongProbeGetsHalfOfItsTimeButNotTheLease(t *testing.T) {
	tracker, probe := after(0, 0, true), attempt(true, 600*s)
	tracker.Unanswered(start, 30*s)
	probe.LongProbe = true
	if delay, lease := tracker.Delay(probe, plan.Hedge{}), tracker.Lease(probe, plan.Hedge{}); delay != 300*s || lease != 60*s {
		t.Errorf("it is raced after %v, and is the only probe for %v", delay, lease)
	}
}

func TestAStreamYieldsALongProbeToWholeRepliesThatHaveTheTime(t *testing.T) {
	stream := attempt(true, 600*s)
	for wholeTime, want := range map[time.Duration]bool{0: false, 60 * s: false, 120 * s: true} {
		var tracker hedge.Tracker
		tracker.Sent(attempt(false, wholeTime))
		tracker.Sent(stream)
		if tracker.Unanswered(start, 30*s); tracker.Yields(stream) != want || tracker.Yields(attempt(false, 600*s)) {
			t.Errorf("beside whole replies with %v, want %t for a stream and false for a whole reply", wholeTime, want)
		}
		if tracker.TakeLongProbe(start, start.Add(-s)); tracker.Yields(stream) {
			t.Error("it yields an ordinary probe")
		}
	}
}

func TestATargetIsNotSilentWhileItsSlowerKindOfAnswerMayYetCome(t *testing.T) {
	tracker, stream := after(50, 70*s, false), attempt(true, 600*s)
	if tracker.Silent(stream, start.Add(209*s)) || !tracker.Silent(stream, start.Add(210*s)) {
		t.Error("it should be silent from three times its slowest answer")
	}
}

func TestLongProbesComeEachTimeTheOutageHasDoubled(t *testing.T) {
	var tracker hedge.Tracker
	var got []time.Duration
	for age := 30 * s; age < 600*s; age += 30 * s {
		if tracker.TakeLongProbe(start.Add(age), start) {
			got = append(got, age)
		}
	}
	if want := []time.Duration{30 * s, 60 * s, 120 * s, 240 * s, 480 * s}; !slices.Equal(got, want) {
		t.Errorf("they came at %v, want %v", got, want)
	}
	if tracker.Answered(attempt(false, 600*s), start.Add(600*s)); !tracker.TakeLongProbe(start.Add(700*s), start.Add(670*s)) {
		t.Error("the next outage must wait for its first")
	}
}

func TestAnswersOfEveryLengthAreRarelyOverdue(t *testing.T) {
	var tracker hedge.Tracker
	rng, a, overdue := rand.New(rand.NewPCG(1, 2)), attempt(false, 600*s), 0
	for range 10_000 {
		took := clock.Seconds(math.Pow(120, rng.Float64())) // from 1 to 120 s
		if took > tracker.Delay(a, plan.Hedge{}) {
			overdue++
		}
		tracker.Answered(a, start.Add(took))
	}
	if overdue > 20 {
		t.Errorf("%d of 10,000 were overdue", overdue)
	}
}

func TestRacesAreBudgetedWhileTheTargetAnswers(t *testing.T) {
	var tracker hedge.Tracker
	a, now, races := attempt(false, 600*s), start.Add(15*s), 0
	for range 1000 {
		tracker.Answered(a, now)
		if tracker.Overdue += 10; tracker.Affords(a, now, 15*s) {
			tracker.Raced()
			races++
		}
	}
	if races < 20 || races > 23 {
		t.Errorf("1,000 answers paid for %d races", races)
	}
	if !tracker.Affords(a, now.Add(15*s), 15*s) {
		t.Error("the budget still holds although the target answers nothing")
	}
	if tracker.Overdue = 1; tracker.Affords(a, now.Add(15*s), 15*s) || !tracker.Affords(a, start.Add(60*s), 15*s) {
		t.Error("a lone call must wait four delays for a race that the budget does not cover")
	}
}

func TestAHangUpCountsOnlyAfterUnusualSilence(t *testing.T) {
	a := attempt(false, 600*s)
	for tracker, from := range map[*hedge.Tracker]time.Duration{after(0, 0, false): 20 * s, after(50, s, false): 5 * s, after(1, 23*s, false): 69 * s} {
		if tracker.Hung(a, start.Add(from-1)) || !tracker.Hung(a, start.Add(from)) {
			t.Errorf("with %+v, it should count from %v", tracker.Unstreamed, from)
		}
		if tracker.Answered(a, start.Add(s)); tracker.Hung(a, start.Add(time.Hour)) {
			t.Error("it counted although the target answered meanwhile")
		}
	}
}
