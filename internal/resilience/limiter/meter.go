package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// A meter leaves part of the provider's bucket unspent. That delays a burst a little, and costs nothing in rate.
const (
	jitter        = 0.03  // seconds of refill, since requests take uneven times to arrive
	margin        = 0.005 // of a bucket of tokens
	estimateError = 0.45  // of the estimates that no reading covers yet
	largestSpare  = 0.25  // of the bucket, for all of these together
)

// longReset is the reset beyond which the window cannot be a minute.
const longReset = 65 * time.Second

// Meter follows one of the provider's own buckets, from its headers.
type Meter struct {
	Bucket
	Fit       bucketFit
	Spent     float64       // the total cost of all attempts
	Corrected float64       // the total that readings have added to the level
	AsOf      clock.Instant // when the attempt behind the latest reading was sent
}

// checkpoint is how a meter stood just after one attempt, which is the moment that the attempt's reading describes.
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

// observe corrects the meter by a reading from an attempt's reply. The attempt may have overtaken some earlier ones,
// which the reading then does not count.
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
		// The level falls to the estimate above at once, but rises only by as much as it was provably too low when the
		// attempt was sent. The refill since then may have overflowed, and some providers read their bucket at the reply.
		own := m.levelAt(now)
		tooLow := then - (at.expected + m.Corrected) - missed
		level = min(then+gained, own+max(0, min(tooLow, then-own)))
		m.Corrected += level - own
	}
	m.Bucket = Bucket{Rate: rate, Capacity: max(1, capacity-spare), Level: level, At: max(m.At, now)}
	m.AsOf = receipt.At
}

// spareTokens returns the tokens to leave for wrong estimates. They cover what was sent since the attempt behind the
// reading, up to as much again before the next reading, and one more call.
func spareTokens(d Dimension, capacity, since, call float64) float64 {
	const readingsApart = 8 // calls, at most
	if d == Requests {
		return 0
	}
	tokens := margin * capacity
	if d != OutputTokens { // pending output leaves room already
		tokens += estimateError * (since + min(since, readingsApart*call) + call)
	}
	return tokens
}

// bucketFit infers the rate and capacity of a provider's bucket. Headers name no window, but a reset is the time to fill up.
type bucketFit struct {
	Limit    float64
	MaxLevel float64
	MinLevel float64
	MaxReset time.Duration
}

// rounding is how much of the levels' span may come from their being rounded down. That matters only in a bucket that
// has stayed nearly full, where it would pass for a short window.
func (f *bucketFit) rounding() float64 {
	if f.MinLevel > 0.9*f.Limit {
		return 1
	}
	return 0
}

// update records the reading after an attempt of the given cost, and returns the best estimate so far.
func (f *bucketFit) update(r Reading, cost float64) (rate, capacity float64) {
	if r.Limit != f.Limit {
		*f = bucketFit{Limit: r.Limit, MinLevel: r.Limit}
	}
	f.MaxLevel = min(r.Limit, max(f.MaxLevel, r.Remaining+cost))
	f.MinLevel, f.MaxReset = min(f.MinLevel, r.Remaining), max(f.MaxReset, r.Reset)

	rate = r.Limit / 60
	if r.Reset <= 0 {
		return rate, r.Limit
	}
	seconds := r.Reset.Seconds()
	if r.Reset > longReset && r.Remaining < r.Limit {
		rate = (r.Limit - r.Remaining) / seconds // an hour's or a day's allowance
	} else if span := f.MaxLevel - f.MinLevel; (span-f.rounding())/f.MaxReset.Seconds() > 1.5*rate {
		rate = span / f.MaxReset.Seconds() // a window of a few seconds
	}
	return rate, min(r.Limit, max(f.MaxLevel, r.Remaining+rate*seconds))
}
