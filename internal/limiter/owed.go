package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/clock"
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
	o.Tokens, o.At = max(0, faded(o.Tokens, now.Sub(o.At))+faded(tokens, now.Sub(sentAt))), now
	return o.Tokens
}

func faded(tokens float64, age time.Duration) float64 {
	return tokens * math.Exp(-float64(age)/float64(fadeTime))
}
