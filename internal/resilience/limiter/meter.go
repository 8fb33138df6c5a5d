package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Part of a provider's bucket is left alone. That delays a burst a little, and costs nothing in rate.
const (
	jitter        = 0.03  // seconds of refill, since requests overtake each other
	margin        = 0.005 // of a bucket of tokens
	estimateError = 0.45  // of the estimates that no reading covers yet
	largestSpare  = 0.25  // of the bucket
)

// longReset is the reset beyond which the window cannot be a minute.
const longReset = 65 * time.Second

// Meter follows one of the provider's own buckets, from its headers.
type Meter struct {
	Bucket
	Fit       bucketFit
	Spent     float64       // all that was ever sent
	Corrected float64       // all that readings ever added to the level
	AsOf      clock.Instant // when the attempt behind the latest reading was sent
}

// checkpoint is how a meter stood just after one attempt, which is the moment that the attempt's reading speaks of.
type checkpoint struct {
	cost     float64
	spent    float64
	expected float64 // the level, less Corrected
	pending  float64 // spent by then, but not yet taken from the provider's bucket
}

func (m *Meter) exceededBy(cost float64) bool { return m.Rate != 0 && cost > m.Fit.Limit }

func (m *Meter) spend(now clock.Instant, cost float64) checkpoint {
	m.Spent += cost
	if m.Rate == 0 {
		return checkpoint{cost: cost, spent: m.Spent, expected: math.Inf(-1)}
	}
	m.take(now, cost)
	return checkpoint{cost: cost, spent: m.Spent, expected: m.Level - m.Corrected}
}

// observe takes in a reading from the reply to the attempt with the receipt, which may have overtaken some others.
func (m *Meter) observe(now clock.Instant, d Dimension, r Reading, receipt *Receipt, overtaken float64) {
	at := receipt.checkpoints[d]
	if receipt.At < m.AsOf { // a slow reply: its level is out of date, but it still shows the bucket's size
		if r.Limit == m.Fit.Limit {
			m.Fit.update(r, at.cost)
		}
		return
	}
	rate, capacity := m.Fit.update(r, at.cost)
	since := max(0, m.Spent-at.spent)
	call := max(at.cost, receipt.Load.Input)
	if call > r.Limit && at.cost == 0 {
		call = 0 // it passed unmetered, and is no measure of the calls to come
	}
	spare := min(largestSpare*capacity, jitter*rate+spareTokens(d, capacity, since, call))

	// The reading is as old as the attempt. Since then the bucket has refilled, and later attempts have drawn on it.
	then := r.Remaining - spare - at.pending
	gained := rate*now.Sub(receipt.At).Seconds() - since
	missed := overtaken * at.cost
	level := then + min(0, gained) - missed
	if m.Rate != 0 {
		// The refill may have overflowed, and some providers read their bucket at the reply. So the meter's own
		// account rises by no more than it was wrong at the time, and not past the reading. What the reading may have
		// missed does not count as wrong.
		own := m.levelAt(now)
		wrong := then - (at.expected + m.Corrected) - missed
		level = min(then+gained, own+max(0, min(wrong, then-own)))
		m.Corrected += level - own
	}
	m.Bucket = Bucket{Rate: rate, Capacity: max(1, capacity-spare), Level: level, At: max(m.At, now)}
	m.AsOf = receipt.At
}

// spareTokens returns the tokens to leave for wrong estimates and rounding. Since is what was sent after the attempt
// behind the reading, and call the size of one call. Up to as much again will go before the next reading.
func spareTokens(d Dimension, capacity, since, call float64) float64 {
	const readingsApart = 8 // calls, at most
	if d == Requests {
		return 0
	}
	tokens := margin * capacity
	if d != OutputTokens { // whose mark leaves room already
		tokens += estimateError * (since + min(since, readingsApart*call) + call)
	}
	return tokens
}

// bucketFit works out the bucket behind a provider's readings. Headers name no window, but reset is the time to fill up.
type bucketFit struct {
	Limit    float64
	MaxLevel float64 // that it has held
	MinLevel float64
	MaxReset time.Duration // the longest reset
}

// update takes in a reading that an attempt of the given cost left behind, and returns the bucket's dimensions.
func (s *bucketFit) update(r Reading, cost float64) (rate, capacity float64) {
	if r.Limit != s.Limit {
		*s = bucketFit{Limit: r.Limit, MinLevel: r.Limit}
	}
	s.MaxLevel = min(r.Limit, max(s.MaxLevel, r.Remaining+cost))
	s.MinLevel, s.MaxReset = min(s.MinLevel, r.Remaining), max(s.MaxReset, r.Reset)

	rate = r.Limit / 60
	if r.Reset <= 0 {
		return rate, r.Limit
	}
	seconds := r.Reset.Seconds()
	if r.Reset > longReset && r.Remaining < r.Limit {
		rate = (r.Limit - r.Remaining) / seconds // an hour's or a day's allowance
	} else if quick := (s.MaxLevel - s.MinLevel) / s.MaxReset.Seconds(); quick > 1.5*rate {
		rate = quick // a window of a few seconds
	}
	return rate, min(r.Limit, max(s.MaxLevel, r.Remaining+rate*seconds))
}
