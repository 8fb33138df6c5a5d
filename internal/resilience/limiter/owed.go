package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// owed is what attempts in flight have yet to bring, such as their output. Each share fades with its age, as the answer
// comes, so an attempt that is never settled leaves nothing behind.
type owed struct {
	Tokens float64
	At     clock.Instant
}

const fadeTime = 30 * time.Second

// add changes the share of the attempt that was sent at sentAt, and returns the sum.
func (o *owed) add(now, sentAt clock.Instant, tokens float64) float64 {
	now = max(now, o.At)
	o.Tokens, o.At = max(0, o.Tokens*faded(now.Sub(o.At), fadeTime)+tokens*faded(now.Sub(sentAt), fadeTime)), now
	return o.Tokens
}

// faded returns the share that is left, at an age, of something with the given mean life.
func faded(age, life time.Duration) float64 { return math.Exp(-float64(age) / float64(life)) }
