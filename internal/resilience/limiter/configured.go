// Package limiter decides when an attempt may go out under the limits of a provider.
//
// An attempt passes gates of two kinds. ConfiguredLimits enforces what the user configured. LearnedLimits enforces what
// a provider has shown for one key and model: its pauses, the buckets in its headers, and the rate that it accepts. Both
// are plain data, with the time passed in. Permits are taken at the moment of sending and never booked ahead, so a
// refund or a cancel helps the next waiting call at once.
package limiter

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Soon stands for a wait whose end cannot be foreseen, as when it takes another call to finish.
const Soon = 10 * time.Millisecond

// ConfiguredLimits enforces the rpm, burst, tpm and max_concurrent of one provider or target.
type ConfiguredLimits struct {
	Requests, Tokens Bucket
	MaxConcurrent    int64
	// Unused is the fraction of recent reservations that came back, since few answers reach their output cap.
	// It makes a forecast of the wait realistic; permits are always taken in full.
	Unused float64
	FullAt clock.Instant // when Tokens was last found full
	Share  Share
}

// Configure applies this Envoy's share of the limits, which a new configuration may have changed.
func (c *ConfiguredLimits) Configure(now clock.Instant, limits plan.Limits) {
	part, whole := c.Share.part(), wholeBuckets(limits)
	c.Requests.resize(now, whole[0].Rate*part, max(1, whole[0].Capacity*part))
	c.Tokens.resize(now, whole[1].Rate*part, whole[1].Capacity*part)
	c.MaxConcurrent = int64(limits.MaxConcurrent)
}

// slots returns how many attempts may be in flight, if MaxConcurrent is set. In a fleet that may be none for a while.
func (c *ConfiguredLimits) slots() int64 {
	if c.Share.Part == 0 {
		return c.MaxConcurrent
	}
	return min(c.MaxConcurrent, c.Share.Slots)
}

// ReadyAt returns now if the claim can have its permit, and otherwise a forecast.
func (c *ConfiguredLimits) ReadyAt(now clock.Instant, queues Queues, claim Claim) clock.Instant {
	if c.Share.pending() {
		return now.Add(Soon)
	}
	before := ahead(queues, claim, c.scarce(now, queues))
	at := c.Requests.readyAt(now, before.Calls, claim.Calls)
	if tooLarge := c.needsLargerShare(claim.Tokens); tooLarge || c.Tokens.readyAt(now, before.Tokens, claim.Tokens) > now {
		weight := 1 - c.Unused
		if tooLarge {
			weight *= c.Share.Part // it will draw on the fleet's bucket, which should be about as full as this one
		}
		at = max(at, now.Add(Soon), c.Tokens.readyAt(now, before.Tokens*weight, claim.Tokens*weight))
	}
	if c.MaxConcurrent > 0 && inFlight(queues)+int64(before.Calls) >= c.slots() {
		at = max(at, now.Add(Soon))
	}
	return c.Share.forecast(now, at)
}

// Take takes the permit for a load.
func (c *ConfiguredLimits) Take(now clock.Instant, load Load) {
	c.Requests.take(now, load.Calls)
	if c.Tokens.levelAt(now) >= c.Tokens.Capacity {
		c.FullAt = max(c.FullAt, now)
	}
	c.Tokens.take(now, load.Tokens)
	c.Share.take(load)
}

// Return gives back the permit of an attempt that was never sent.
func (c *ConfiguredLimits) Return(now clock.Instant, load Load) { c.Take(now, Load{}.Plus(load, -1)) }

// Settle replaces a reservation made at takenAt with the tokens that its attempt used. If the bucket has been full
// since, time has already given back what was not used.
func (c *ConfiguredLimits) Settle(now, takenAt clock.Instant, reserved, used float64) {
	if used > reserved || c.FullAt <= takenAt {
		c.Take(now, Load{Tokens: used - reserved})
	}
	if reserved > 0 && used > 0 {
		c.Unused = movingAverage(c.Unused, max(0, 1-used/reserved))
	}
}

// Headroom returns the unspent fraction of the scarcest limit.
func (c *ConfiguredLimits) Headroom(now clock.Instant, queues Queues) float64 {
	room := min(c.Requests.headroom(now), c.Tokens.headroom(now))
	if c.MaxConcurrent > 0 {
		room = min(room, max(0, 1-float64(inFlight(queues))/float64(max(1, c.slots()))))
	}
	return room
}

func inFlight(queues Queues) (sum int64) {
	for i := range queues {
		sum += queues[i].Value.InFlight
	}
	return sum
}
