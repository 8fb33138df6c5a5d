package limiter

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// overtakeTime is about how much longer an attempt takes to arrive if it has to open a connection.
const overtakeTime = 200 * time.Millisecond

// race bounds how many earlier attempts a reading may have missed. In a burst, one that finds a warm connection
// reaches the provider first. It can only have overtaken those that left just before it and are still unanswered.
type race struct {
	Recent     float64 // attempts, each fading over overtakeTime
	At         clock.Instant
	Unanswered owed
}

// join counts an attempt, and returns how many left just before it.
func (r *race) join(now clock.Instant) float64 {
	before := r.Recent * faded(max(0, now.Sub(r.At)), overtakeTime)
	r.Recent, r.At = before+1, max(now, r.At)
	r.Unanswered.add(now, now, 1)
	return before
}

// finish counts the reading of the attempt that was sent at sentAt, and returns how many others have had none.
func (r *race) finish(now, sentAt clock.Instant) float64 { return r.Unanswered.add(now, sentAt, -1) }
