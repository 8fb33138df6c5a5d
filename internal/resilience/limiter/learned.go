package limiter

import (
	"cmp"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

const (
	overtakeTime = 200 * time.Millisecond // about how long it takes to open a connection
	answerTime   = 30 * time.Second       // about how long an answer takes
)

// LearnedLimits is what a provider has said about one key and model.
type LearnedLimits struct {
	Pause    Pause
	Adaptive AdaptiveRate
	Meters   [Dimensions]Meter

	// Running averages, for providers that meter input and output separately.
	InputError float64     // counted input over its estimate, less one: cache reads are often free
	Output     float64     // tokens in one answer
	Pending    decayingSum // output tokens that attempts in flight have yet to bring

	// An attempt that finds an open connection can overtake others, and its reading then misses them. It can only have
	// overtaken those that left just before it and are still unanswered.
	JustSent, Unanswered decayingSum
}

// Receipt records the moment when an attempt was sent, which is the moment that its reply's headers describe.
type Receipt struct {
	At          clock.Instant
	Test        bool // it went to a parked or long-paused target, to see whether that still holds
	Load        Load
	justBefore  float64 // attempts that left just before it
	checkpoints [Dimensions]checkpoint
}

// Usage is what an attempt really used, as its provider counts it.
type Usage struct {
	Input, Output float64
	FreeInput     float64 // cache reads that it does not count
	Reported      bool    // by the provider, and not estimated
}

// ReadyAt returns now if the claim can pass, otherwise a forecast, and Never while the target is parked.
func (l *LearnedLimits) ReadyAt(now clock.Instant, queues Queues, claim Claim) clock.Instant {
	if l.Pause.testDue(now) {
		return now
	}
	if l.Pause.Parked {
		return clock.Never
	}
	from := max(now, l.Pause.Until)
	queued := claim
	queued.Load = l.Metered(claim)
	before := ahead(queues, queued, l.scarce(now, queues))
	at := l.Adaptive.readyAt(from, before.Calls, l.ceiling())
	costs, metered, costsBefore := l.costs(claim.Load), l.costs(queued.Load), l.costs(before)
	for d := range l.Meters {
		if metered[d] == costs[d] {
			at = max(at, l.Meters[d].readyAt(from, costsBefore[d], costs[d]))
		}
	}
	return at
}

// Metered returns the claim's load without what exceeds a whole limit. Waiting would not make that fit, yet it is only
// an estimate, so the provider is left to judge it, and the reply's headers tell what it cost.
func (l *LearnedLimits) Metered(claim Claim) Load {
	load, costs := claim.Load, l.costs(claim.Load)
	if !claim.Fits && l.Meters[Tokens].exceededBy(costs[Tokens]) {
		load.Tokens = 0
	}
	if !claim.Fits && l.Meters[InputTokens].exceededBy(costs[InputTokens]) {
		load.Input = 0
	}
	return load
}

// Take lets an attempt pass.
func (l *LearnedLimits) Take(now clock.Instant, claim Claim) Receipt {
	receipt := Receipt{At: now, Test: l.Pause.takeTest(now), Load: claim.Load}
	l.Adaptive.take(now, l.ceiling())
	receipt.justBefore = l.JustSent.add(now, now, 1, overtakeTime) - 1
	l.Unanswered.add(now, now, 1, answerTime)
	for d, cost := range l.costs(l.Metered(claim)) {
		receipt.checkpoints[d] = l.Meters[d].spend(now, cost)
	}
	if output := &receipt.checkpoints[OutputTokens]; output.cost > 0 {
		output.pending = l.Pending.add(now, now, output.cost, answerTime)
	}
	return receipt
}

// ObserveHeaders corrects the meters by the headers of an attempt's reply.
func (l *LearnedLimits) ObserveHeaders(now clock.Instant, receipt *Receipt, readings *Readings) {
	if *readings == (Readings{}) {
		return
	}
	overtaken := min(receipt.justBefore, l.Unanswered.add(now, receipt.At, -1, answerTime))
	for d, reading := range readings {
		if reading.Limit > 0 {
			l.Meters[d].observe(now, Dimension(d), reading, receipt, overtaken)
		}
	}
}

// Throttled records a rate_limited reply and the wait that it named, if any.
func (l *LearnedLimits) Throttled(now clock.Instant, receipt *Receipt, wait time.Duration) {
	if receipt.Test {
		l.PauseUntil(now, now.Add(wait))
		return
	}
	l.Pause.Extend(now, now.Add(l.Adaptive.refused(now, receipt.At, wait, l.ceiling())))
}

// PauseUntil applies a pause that a test or another Envoy was given. Like any other, it ends in a slow start.
func (l *LearnedLimits) PauseUntil(now, until clock.Instant) {
	l.Pause.Extend(now, until)
	l.Adaptive.resumeAt(now, l.Pause.Until)
}

// Resume ends the pause after a test has succeeded. Readings from before the test are dropped, or an empty
// bucket in them would go on holding calls back.
func (l *LearnedLimits) Resume(test *Receipt) {
	l.Pause, l.Adaptive = Pause{}, AdaptiveRate{}
	for d := range l.Meters {
		if l.Meters[d].AsOf < test.At {
			l.Meters[d].Bucket = Bucket{}
		}
	}
}

// SplitsTokens reports whether the provider meters input and output separately. Only then does Settle matter.
func (l *LearnedLimits) SplitsTokens() bool {
	return l.Meters[InputTokens].Rate != 0 || l.Meters[OutputTokens].Rate != 0
}

// Settle charges an attempt's real output, and learns how far off the estimates are.
func (l *LearnedLimits) Settle(now clock.Instant, receipt *Receipt, use Usage) {
	expected := receipt.checkpoints[OutputTokens].cost
	l.Meters[OutputTokens].spend(now, use.Output-expected)
	l.Pending.add(now, receipt.At, -expected, answerTime)
	if use.Reported && receipt.Load.Input > 0 {
		// InputError falls more slowly than it rises: counting too little draws a 429, while the next reading
		// corrects counting too much.
		average := movingAverage(l.InputError, min(4, use.Input/receipt.Load.Input)-1)
		l.InputError = max(average, l.InputError+(average-l.InputError)/3)
		l.Output = movingAverage(cmp.Or(l.Output, use.Output), use.Output)
	}
}

// Headroom returns the unspent fraction of the scarcest known limit.
func (l *LearnedLimits) Headroom(now clock.Instant) float64 {
	if l.Pause.Holds(now) {
		return 0
	}
	gate := l.Adaptive.gate(now, l.ceiling())
	room := gate.headroom(now)
	for d := range l.Meters {
		room = min(room, l.Meters[d].headroom(now))
	}
	return room
}

// PerMinute returns the requests and the tokens a minute that the provider allows, with zero for unknown.
func (l *LearnedLimits) PerMinute(now clock.Instant) (requests, tokens float64) {
	requests = l.Meters[Requests].Rate
	if l.Adaptive.measured().Accepted > 0 {
		requests = Tighter(requests, l.Adaptive.rate(now, l.ceiling()))
	}
	return 60 * requests, 60 * Tighter(l.Meters[Tokens].Rate, l.Meters[InputTokens].Rate)
}

// HasKnowledge reports whether a limit or a pause is known, which makes the record worth keeping.
func (l *LearnedLimits) HasKnowledge(now clock.Instant) bool {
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

// ceiling returns the highest request rate that the provider's headers allow, or zero. Calls that leave evenly at just under
// a minute's rate pass however the provider slices that minute.
func (l *LearnedLimits) ceiling() float64 {
	if m := &l.Meters[Requests]; m.Fit.MaxReset <= longReset {
		return undershoot * m.Rate
	}
	return 0
}

func (l *LearnedLimits) costs(load Load) [Dimensions]float64 {
	return [Dimensions]float64{
		Requests:     load.Calls,
		Tokens:       load.Tokens,
		InputTokens:  load.Input * (1 + l.InputError),
		OutputTokens: load.Calls * l.Output,
	}
}
