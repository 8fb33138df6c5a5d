package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// decayingSum is a sum whose terms shrink exponentially with their age. A term that is never taken out again, as for an
// attempt whose worker died, leaves nothing behind.
type decayingSum struct {
	Sum float64
	At  clock.Instant
}

// add adds an amount that dates from the given time, and returns the sum. Life is the mean life of a term.
func (d *decayingSum) add(now, from clock.Instant, amount float64, life time.Duration) float64 {
	now = max(now, d.At)
	d.Sum, d.At = max(0, d.Sum*decay(now.Sub(d.At), life)+amount*decay(now.Sub(from), life)), now
	return d.Sum
}

// decay returns the part that is left, at an age, of something with the given mean life.
func decay(age, life time.Duration) float64 { return math.Exp(-float64(age) / float64(life)) }

// movingAverage moves an exponential average towards a new value.
func movingAverage(average, value float64) float64 { return average + (value-average)/8 }
