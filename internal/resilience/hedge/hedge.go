// Package hedge decides when an attempt has been silent for so long that another target should race it.
//
// It is plain data that is told the time. The zero Tracker knows nothing of its target.
package hedge

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

const (
	minDelay    = 15 * time.Second // of a learned delay
	streamDelay = 30 * time.Second // a silent stream commits after 44 s, so this gives a racer 14 s to win

	enoughAnswers = 10 // to trust the peak
	peakDecay     = 32 // each answer lowers the peak by 1/peakDecay of itself

	// The budget: each answer pays for a share of a race, and a few races may be owed.
	budgetShare = 0.02
	budgetDebt  = 3

	enoughOverdue = 3 // overdue attempts, with no answer between, that show a target to answer nothing

	// The least that a caller must have waited for its giving up to count against the target.
	hungAfter      = 20 * time.Second
	hungAfterKnown = 5 * time.Second // once the target's peak is trusted

	// retryWithin is longer than an SDK's longest backoff.
	retryWithin = 10 * time.Second
)

// Tracker follows how long one target takes to show life, and what races have cost it.
type Tracker struct {
	Unstreamed, Stream latency
	AnsweredAt         clock.Instant
	TimedOutAt         clock.Instant // when an attempt last ended with no life shown
	Debt               float64       // races that answers have not yet paid for
	UnstreamedTime     time.Duration // that the latest attempt for a whole reply had

	// Since the last answer:
	Overdue     int64         // attempts that PassedDelay was told of
	LostAfter   time.Duration // the longest delay of one that lost its race
	LongProbeAt clock.Instant // when the next long probe is due
}

// latency is a slowly fading maximum. Answers vary a hundredfold with their length, so a mean would say little.
type latency struct {
	Peak    time.Duration
	Answers int64
}

// Attempt is what the tracker needs to know of an attempt.
type Attempt struct {
	SentAt    clock.Instant
	Deadline  clock.Instant // of its call
	Streams   bool
	Probe     bool // it tests an open breaker
	LongProbe bool // it also tests whether the target is only slow
}

func (a Attempt) halfTime() time.Duration { return a.Deadline.Sub(a.SentAt) / 2 }

func (t *Tracker) latency(a Attempt) *latency {
	if a.Streams {
		return &t.Stream
	}
	return &t.Unstreamed
}

// Answered records that the attempt has shown life.
func (t *Tracker) Answered(a Attempt, now clock.Instant) {
	l := t.latency(a)
	l.Peak, l.Answers = max(l.Peak-l.Peak/peakDecay, now.Sub(a.SentAt)), l.Answers+1
	t.AnsweredAt, t.Debt = now, max(0, t.Debt-budgetShare)
	t.Overdue, t.LostAfter, t.LongProbeAt = 0, 0, 0
}

// Sent records that the attempt has gone out.
func (t *Tracker) Sent(a Attempt) {
	if !a.Streams {
		t.UnstreamedTime = a.Deadline.Sub(a.SentAt)
	}
}

// Yields reports whether the attempt should leave the next probe to another call. That is so for a stream if a long
// probe is due, and the target also gets calls for whole replies that have the time for it: those never commit early.
func (t *Tracker) Yields(a Attempt) bool {
	return a.Streams && a.SentAt >= t.LongProbeAt && t.UnstreamedTime > t.longDelay(a)
}

// TakeLongProbe reports whether a probe that is sent now is a long one. On a target that truly hangs, a long probe
// delays its call by minutes, and a stream that commits meanwhile can no longer fall back. So the gaps between long
// probes grow with the outage.
func (t *Tracker) TakeLongProbe(now, downSince clock.Instant) bool {
	due := now >= t.LongProbeAt
	if due {
		t.LongProbeAt = now.Add(now.Sub(downSince))
	}
	return due
}

// Delay returns how long the attempt may show no life before it is raced. The setting must not be off.
func (t *Tracker) Delay(a Attempt, setting plan.Hedge) time.Duration {
	if a.LongProbe && setting.After == 0 && t.AnsweredAt == 0 { // the last delay was a guess, and twice that is no better
		return a.halfTime()
	}
	return t.Lease(a, setting)
}

// Lease returns how long a probe is the only one: until it is raced, unless that is put off for want of any history.
func (t *Tracker) Lease(a Attempt, setting plan.Hedge) time.Duration {
	delay := setting.After
	if delay == 0 {
		delay = t.latency(a).delay(a.halfTime(), a.Streams)
	}
	if a.LongProbe {
		return max(delay, t.longDelay(a))
	}
	return delay
}

// longDelay doubles with each long probe, since a target that has only become slow must get to finish an answer.
func (t *Tracker) longDelay(a Attempt) time.Duration { return min(2*t.LostAfter, a.halfTime()) }

func (l *latency) delay(half time.Duration, streams bool) time.Duration {
	if streams {
		half = min(half, streamDelay)
	}
	cautious := max(half, l.Peak+l.Peak/2)
	if l.Answers < enoughAnswers {
		return cautious
	}
	return max(minDelay, min(3*l.Peak, cautious))
}

// Affords reports whether an attempt that has passed its delay may be raced now. A race doubles a call's cost, so
// there is a budget for them, except on a target that answers nothing. One slow call alone does not show that.
func (t *Tracker) Affords(a Attempt, now clock.Instant, delay time.Duration) bool {
	answersNothing := now.Sub(t.AnsweredAt) >= delay && (t.Overdue >= enoughOverdue || now.Sub(a.SentAt) >= 4*delay)
	return a.Probe || answersNothing || t.Debt+1 <= budgetDebt
}

// PassedDelay records that an attempt has become overdue.
func (t *Tracker) PassedDelay() { t.Overdue++ }

// Raced charges the budget for a race.
func (t *Tracker) Raced() { t.Debt = min(t.Debt+1, budgetDebt) }

// Unanswered records that an attempt timed out, lost its race or was given up before it showed life. The delay is
// the one that it had passed, if any.
func (t *Tracker) Unanswered(now clock.Instant, delay time.Duration) {
	t.TimedOutAt, t.LostAfter = now, max(t.LostAfter, delay)
}

// Hung reports whether an attempt that its caller gives up on was silent for long enough to blame the target.
// Without this, a target that hangs would never open its breaker under callers with short deadlines.
func (t *Tracker) Hung(a Attempt, now clock.Instant) bool {
	l, usual := t.latency(a), hungAfter
	if l.Answers >= enoughAnswers {
		usual = hungAfterKnown
	}
	return t.AnsweredAt < a.SentAt && now.Sub(a.SentAt) >= max(usual, 3*l.Peak)
}

// Silent reports whether the target has shown no life since the attempt was sent, and for longer than any kind of
// answer takes.
func (t *Tracker) Silent(a Attempt, now clock.Instant) bool {
	return t.AnsweredAt < a.SentAt && now.Sub(t.AnsweredAt) >= 3*max(t.Stream.Peak, t.Unstreamed.Peak)
}

// JustTimedOut reports whether a client's retry may be that of an attempt that got no answer here.
func (t *Tracker) JustTimedOut(now clock.Instant) bool {
	return t.TimedOutAt != 0 && now.Sub(t.TimedOutAt) < retryWithin
}
