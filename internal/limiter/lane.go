package limiter

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/clock"
)

// Lane is what a provider has said about one key and model.
type Lane struct {
	Pause  Pause
	Pace   Pace
	Meters [Dimensions]Meter

	// Running averages, for providers that meter input and output apart.
	InputError float64 // counted input over its estimate, less one: cache reads are often free
	Output     float64 // tokens in one answer
}

// Receipt records the moment when an attempt passed the lane, so that its reply's headers can be brought up to date.
type Receipt struct {
	At    clock.Instant
	Test  bool // it went to a parked or long-paused target, to see whether that still holds
	Load  Load
	costs [Dimensions]float64
	marks [Dimensions]float64
}

// Use is what an attempt really used, as its provider counts it.
type Use struct {
	Input, Output float64
	Reported      bool // by the provider, and not estimated
}

// ReadyAt returns now if the claim can pass, otherwise a forecast, and Never while the lane is parked.
func (l *Lane) ReadyAt(now clock.Instant, crowd Crowd, claim Claim) clock.Instant {
	if l.Pause.testDue(now) {
		return now
	}
	if l.Pause.Parked {
		return clock.Never
	}
	from := max(now, l.Pause.Until)
	before := ahead(crowd, claim)
	at := l.Pace.readyAt(from, before.Calls)
	costs, costsBefore := l.costs(claim.Load), l.costs(before)
	for d := range l.Meters {
		at = max(at, l.Meters[d].readyAt(from, costsBefore[d], costs[d]))
	}
	return at
}

// Take lets an attempt pass.
func (l *Lane) Take(now clock.Instant, load Load) Receipt {
	receipt := Receipt{At: now, Test: l.Pause.takeTest(now), Load: load, costs: l.costs(load)}
	l.Pace.take(now)
	for d := range l.Meters {
		l.Meters[d].spend(now, receipt.costs[d])
		receipt.marks[d] = l.Meters[d].Spent
	}
	return receipt
}

// Hear corrects the meters by the headers of an attempt's reply.
func (l *Lane) Hear(now clock.Instant, receipt *Receipt, readings *Readings) {
	for d, reading := range readings {
		if reading.Limit > 0 {
			l.Meters[d].read(now, Dimension(d), reading, receipt.At, receipt.marks[d])
		}
	}
}

// Throttled records a rate_limited reply and the wait that it named, if any.
func (l *Lane) Throttled(now clock.Instant, receipt *Receipt, readings *Readings, wait time.Duration) {
	l.Pause.Extend(now, now.Add(wait))
	for d, reading := range readings {
		if reading.Limit > 0 && reading.Remaining < max(1, receipt.costs[d]) {
			return // a meter explains it, and will do the pacing
		}
	}
	l.Pace.refused(now, receipt.At, wait)
}

// Free ends the pause after a test has succeeded. Readings from before the test were part of the same bad news.
func (l *Lane) Free(test *Receipt) {
	l.Pause = Pause{}
	for d := range l.Meters {
		if l.Meters[d].AsOf < test.At {
			l.Meters[d].Bucket = Bucket{}
		}
	}
}

// MetersApart reports whether Settle has anything to do.
func (l *Lane) MetersApart() bool {
	return l.Meters[InputTokens].Rate != 0 || l.Meters[OutputTokens].Rate != 0
}

// Settle charges an attempt's real output, and learns how far off the estimates are.
func (l *Lane) Settle(now clock.Instant, receipt *Receipt, use Use) {
	l.Meters[OutputTokens].spend(now, use.Output-receipt.costs[OutputTokens])
	if use.Reported && receipt.Load.Input > 0 {
		l.InputError = drift(l.InputError, min(4, use.Input/receipt.Load.Input)-1)
		l.Output = drift(l.Output, use.Output)
	}
}

// Headroom returns the unspent share of the scarcest known limit.
func (l *Lane) Headroom(now clock.Instant) float64 {
	if l.Pause.Holds(now) {
		return 0
	}
	room := l.Pace.headroom(now)
	for d := range l.Meters {
		room = min(room, l.Meters[d].headroom(now))
	}
	return room
}

// PerMinute returns the requests and the tokens a minute that the lane allows, with zero for unknown.
func (l *Lane) PerMinute(now clock.Instant) (requests, tokens float64) {
	return 60 * Tighter(l.Meters[Requests].Rate, l.Pace.rate(now)),
		60 * Tighter(l.Meters[Tokens].Rate, l.Meters[InputTokens].Rate)
}

// Informed reports whether the lane knows anything that it would hurt to forget.
func (l *Lane) Informed(now clock.Instant) bool {
	requests, tokens := l.PerMinute(now)
	return requests > 0 || tokens > 0 || l.Pause.Holds(now)
}

// Tighter returns the lower of two limits, where zero stands for none.
func Tighter(a, b float64) float64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}

func (l *Lane) costs(load Load) [Dimensions]float64 {
	return [Dimensions]float64{
		Requests:     load.Calls,
		Tokens:       load.Tokens,
		InputTokens:  load.Input * (1 + l.InputError),
		OutputTokens: load.Calls * l.Output,
	}
}
