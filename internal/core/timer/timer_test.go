package timer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
)

type bell func(now clock.Instant)

func (b bell) OnTimer(now clock.Instant) { b(now) }

func TestAQueueAgreesWithAPlainList(t *testing.T) {
	var (
		dice   = rand.New(rand.NewPCG(1, 2))
		q      timer.Queue
		timers [50]timer.Timer
		due    [len(timers)]clock.Instant
		rung   int
	)
	for i := range timers {
		due[i], timers[i].Handler = clock.Never, bell(func(clock.Instant) { rung = i })
	}
	for now := range clock.Instant(20_000) {
		switch i := dice.IntN(len(timers)); dice.IntN(8) {
		case 0:
			q.Stop(&timers[i])
			due[i] = clock.Never
		case 1:
			q.Schedule(&timers[i], clock.Never)
		default:
			at := now + clock.Instant(dice.IntN(200))
			q.Schedule(&timers[i], at)
			due[i] = min(due[i], at)
		}
		first := clock.Never
		for _, at := range due {
			first = min(first, at)
		}
		if q.Next() != first {
			t.Fatalf("at %d the next is %d, want %d", now, q.Next(), first)
		}
		rang := q.Fire(now)
		if rang != (first <= now) || (rang && due[rung] != first) {
			t.Fatalf("at %d: rang %t, with the first due at %d and the one rung at %d", now, rang, first, due[rung])
		}
		if rang {
			due[rung] = clock.Never
		}
	}
}

func TestATimerMaySetItselfAgainAsItRings(t *testing.T) {
	var (
		q     timer.Queue
		again timer.Timer
	)
	again.Handler = bell(func(now clock.Instant) { q.Schedule(&again, now+10) })
	q.Schedule(&again, 5)
	if !q.Fire(7) || q.Fire(7) || q.Next() != 17 {
		t.Errorf("the next is at %d, want one ring and then 17", q.Next())
	}
}
