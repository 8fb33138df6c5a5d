package limiter

import (
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Bucket is a token bucket that refills when it is used. One with no Rate limits nothing.
type Bucket struct {
	Rate     float64 // a second
	Capacity float64
	Level    float64 // as of At; below zero after a call that turned out larger than its reservation
	At       clock.Instant
}

// slack absorbs rounding, so that a call woken at the computed time finds its permit there.
const slack = 1e-6

func (b *Bucket) levelAt(t clock.Instant) float64 {
	return min(b.Capacity, b.Level+b.Rate*max(0, t.Sub(b.At).Seconds()))
}

// readyAt returns when, from the given time on, the bucket will have served the cost ahead in the queue and can serve cost.
// A cost above the capacity needs a full bucket.
func (b *Bucket) readyAt(from clock.Instant, ahead, cost float64) clock.Instant {
	if b.Rate == 0 {
		return from
	}
	lacking := ahead + min(cost, b.Capacity) - b.levelAt(from)
	if lacking <= slack {
		return from
	}
	return max(from, b.At).Add(clock.Seconds(lacking / b.Rate))
}

// take removes cost from the bucket; a negative cost gives back. Workers read the clock at slightly different
// moments, so At never moves back: that would refill the same span twice.
func (b *Bucket) take(now clock.Instant, cost float64) {
	if b.Rate != 0 {
		b.Level, b.At = min(b.Capacity, b.levelAt(now)-cost), max(b.At, now)
	}
}

// resize changes rate and capacity from now on. A bucket that limited nothing starts full.
func (b *Bucket) resize(now clock.Instant, rate, capacity float64) {
	if rate == b.Rate && capacity == b.Capacity {
		return
	}
	level := capacity
	if b.Rate != 0 {
		level = min(capacity, b.levelAt(now))
	}
	*b = Bucket{Rate: rate, Capacity: capacity, Level: level, At: max(b.At, now)}
}

// headroom returns the fraction of the bucket that is unspent.
func (b *Bucket) headroom(now clock.Instant) float64 {
	if b.Rate == 0 {
		return 1
	}
	return max(0, b.levelAt(now)/b.Capacity)
}
