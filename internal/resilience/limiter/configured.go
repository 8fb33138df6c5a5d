// Package limiter decides when an attempt may go out under the limits of a provider.
//
// An attempt passes gates of two kinds. A Quota holds limits that the user stated. A Lane holds what the provider
// has said about one key and model: its pauses, its own buckets, and the pace that it tolerates. Both are plain
// data that is told the time. Permits are taken at the moment of sending and never booked ahead, so a refund or
// a cancel helps the next call in line at once.
package limiter

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Soon stands for a wait whose end cannot be foreseen, as when it takes another call to finish.
const Soon = 10 * time.Millisecond

// ConfiguredLimits is the state of a provider's or a target's stated limits.
type ConfiguredLimits struct {
	Requests, Tokens Bucket
	MaxConcurrent    int64
	// Unused is the share of recent reservations that came back, since few answers reach their output cap.
	// It makes a forecast of the wait realistic; permits are always taken in full.
	Unused float64
	FullAt clock.Instant // when Tokens was last found full
	Share  Share
}

// Configure applies this Envoy's share of the stated limits, which a new configuration may have changed.
func (q *ConfiguredLimits) Configure(now clock.Instant, limits plan.Limits) {
	part, whole := q.Share.part(), wholeBuckets(limits)
	q.Requests.resize(now, whole[0].Rate*part, max(1, whole[0].Capacity*part))
	q.Tokens.resize(now, whole[1].Rate*part, whole[1].Capacity*part)
	q.MaxConcurrent = int64(limits.MaxConcurrent)
}

// slots returns how many attempts may be in flight, if MaxConcurrent is set. In a fleet that may be none for a while.
func (q *ConfiguredLimits) slots() int64 {
	if q.Share.Part == 0 {
		return q.MaxConcurrent
	}
	return min(q.MaxConcurrent, q.Share.Slots)
}

// ReadyAt returns now if the claim can have its permit, and otherwise a forecast.
func (q *ConfiguredLimits) ReadyAt(now clock.Instant, queues Queues, claim Claim) clock.Instant {
	if q.Share.pending() {
		return now.Add(Soon)
	}
	before := ahead(queues, claim)
	at := q.Requests.readyAt(now, before.Calls, claim.Calls)
	if outgrown := q.needsLargerShare(claim.Tokens); outgrown || q.Tokens.readyAt(now, before.Tokens, claim.Tokens) > now {
		weight := 1 - q.Unused
		if outgrown {
			weight *= q.Share.Part // it will draw on the fleet's bucket, which should be about as full as this one
		}
		at = max(at, now.Add(Soon), q.Tokens.readyAt(now, before.Tokens*weight, claim.Tokens*weight))
	}
	if q.MaxConcurrent > 0 && inFlight(queues)+int64(before.Calls) >= q.slots() {
		at = max(at, now.Add(Soon))
	}
	return q.Share.forecast(now, at)
}

// Take takes the permit for a load.
func (q *ConfiguredLimits) Take(now clock.Instant, load Load) {
	q.Requests.take(now, load.Calls)
	if q.Tokens.levelAt(now) >= q.Tokens.Capacity {
		q.FullAt = max(q.FullAt, now)
	}
	q.Tokens.take(now, load.Tokens)
	q.Share.take(load)
}

// Return gives back the permit of an attempt that was never sent.
func (q *ConfiguredLimits) Return(now clock.Instant, load Load) { q.Take(now, Load{}.Plus(load, -1)) }

// Settle replaces a reservation made at takenAt with the tokens that its attempt used. If the bucket has been full
// since, time has already given back what was not used.
func (q *ConfiguredLimits) Settle(now, takenAt clock.Instant, reserved, used float64) {
	if used > reserved || q.FullAt <= takenAt {
		q.Take(now, Load{Tokens: used - reserved})
	}
	if reserved > 0 && used > 0 {
		q.Unused = movingAverage(q.Unused, max(0, 1-used/reserved))
	}
}

// Headroom returns the unspent share of the scarcest limit.
func (q *ConfiguredLimits) Headroom(now clock.Instant, queues Queues) float64 {
	room := min(q.Requests.headroom(now), q.Tokens.headroom(now))
	if q.MaxConcurrent > 0 {
		room = min(room, max(0, 1-float64(inFlight(queues))/float64(max(1, q.slots()))))
	}
	return room
}

func inFlight(queues Queues) (sum int64) {
	for i := range queues {
		sum += queues[i].Value.InFlight
	}
	return sum
}
