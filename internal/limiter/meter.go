package limiter

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/clock"
)

const (
	// margin is the share of a provider's bucket that is left alone, since estimates err and requests overtake
	// each other. It costs nothing in rate.
	margin = 0.02
	// longReset is the reset beyond which the window cannot be a minute.
	longReset = 65 * time.Second
)

// Meter follows one of the provider's own buckets, from its headers.
type Meter struct {
	Bucket
	Limit float64
	Peak  float64       // the highest remaining under this limit
	Spent float64       // all that was ever sent; a receipt's mark is its value just after that attempt
	AsOf  clock.Instant // when the attempt behind the latest reading was sent
}

func (m *Meter) spend(now clock.Instant, cost float64) {
	m.Spent += cost
	m.take(now, cost)
}

// read takes in a reading from the reply to an attempt that was sent at sentAt.
func (m *Meter) read(now clock.Instant, d Dimension, r Reading, sentAt clock.Instant, mark float64) {
	if sentAt < m.AsOf {
		return // a slow reply with old news
	}
	if r.Limit != m.Limit {
		m.Limit, m.Peak = r.Limit, 0
	}
	remaining := min(r.Remaining, r.Limit)
	m.Peak = max(m.Peak, remaining)
	rate, capacity := m.shape(remaining, r.Reset)
	spare := margin * capacity
	if d == Requests {
		spare = min(1, margin*r.Limit)
	}

	// The reading is as old as the attempt. Since then the bucket has refilled, and later attempts, in flight or
	// done, have drawn on it. In case the provider read its bucket at the reply instead, the refill is believed
	// only as far as the meter's own account agrees.
	level := remaining - spare
	believable := level
	if m.Rate != 0 {
		believable = max(level, m.levelAt(now))
	}
	level = min(believable, level+rate*now.Sub(sentAt).Seconds()-max(0, m.Spent-mark))
	m.Bucket = Bucket{Rate: rate, Capacity: max(1, capacity-spare), Level: level, At: max(m.At, now)}
	m.AsOf = sentAt
}

// shape works out the bucket behind a reading. Headers name no window, but reset is the time to fill up.
func (m *Meter) shape(remaining float64, reset time.Duration) (rate, capacity float64) {
	rate = m.Limit / 60
	if reset <= 0 {
		return rate, m.Limit
	}
	seconds := reset.Seconds()
	if reset > longReset && remaining < m.Limit {
		rate = (m.Limit - remaining) / seconds // an hour's or a day's allowance
	} else if quick := (m.Peak - remaining) / seconds; quick > 1.5*rate {
		rate = quick // a window of a few seconds
	}
	return rate, min(m.Limit, max(m.Peak, remaining+rate*seconds))
}
