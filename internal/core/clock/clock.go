// Package clock names points in time for code that is told the time and never reads it.
package clock

import (
	"math"
	"time"
)

// Instant is a reading of the monotonic clock that all workers of one Envoy share, in nanoseconds.
// It is a plain number so that it can sit in shared data. Zero is the distant past.
type Instant int64

// Never is later than every other instant.
const Never Instant = math.MaxInt64

// Add returns t+d, or Never where that would overflow.
func (t Instant) Add(d time.Duration) Instant {
	if d > 0 && t > Never-Instant(d) {
		return Never
	}
	return t + Instant(d)
}

// Sub returns the time from u to t.
func (t Instant) Sub(u Instant) time.Duration { return time.Duration(t - u) }

// Seconds converts a computed number of seconds, rounding up and stopping at a century.
func Seconds(s float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(math.Ceil(min(s, century) * float64(time.Second)))
}
