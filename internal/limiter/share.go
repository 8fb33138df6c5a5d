package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/clock"
)

// demandTime is how far back demand is averaged, and how soon an Envoy wants its queue served.
const demandTime = 2 * time.Second

// Share is one Envoy's part of limits that a fleet has in common. The zero value is the whole.
type Share struct {
	Part     float64 // of each rate and capacity
	Prospect float64 // the part that it could get by asking, which is what a forecast should go by

	Taken   Load // since AskedAt
	AskedAt clock.Instant
	Use     float64 // the part that its recent attempts needed
}

// Ask is what an Envoy tells the fleet about one quota. Everything is a part of the whole limit.
// The pairs are for requests and tokens.
type Ask struct {
	Held, Demand float64
	Stock        [2]float64 // unspent permits
	Refill       [2]float64 // of a whole bucket, a second
}

// Grant is the fleet's answer. Permits move with the part that changes hands, so that none is made or lost.
type Grant struct {
	Part, Prospect float64
	Stock          [2]float64 // to add; negative where the part has shrunk
}

func (s *Share) part() float64 {
	if s.Part == 0 {
		return 1
	}
	return s.Part
}

// forecast shortens a wait by the share that will have come long before it ends.
func (s *Share) forecast(now, at clock.Instant) clock.Instant {
	if at <= now.Add(Soon) || s.Prospect <= s.Part {
		return at
	}
	return now.Add(max(Soon, time.Duration(float64(at.Sub(now))*s.Part/s.Prospect)))
}

// Ask sums up the quota's use since it last asked.
func (q *Quota) Ask(now clock.Instant, crowd Crowd, limits plan.Limits) Ask {
	s := &q.Share
	if elapsed := now.Sub(s.AskedAt); elapsed > 0 {
		s.Use += (neededFor(s.Taken, elapsed, limits) - s.Use) * (1 - math.Exp(-float64(elapsed)/float64(demandTime)))
		s.Taken, s.AskedAt = Load{}, now
	}
	waiting := ahead(crowd, Claim{Priority: Priorities})
	ask := Ask{Held: s.Part, Demand: s.Use + neededFor(waiting, demandTime, limits)}
	if limits.MaxConcurrent > 0 {
		ask.Demand = max(ask.Demand, (float64(inFlight(crowd))+waiting.Calls)/float64(limits.MaxConcurrent))
	}
	ask.Demand = min(1, ask.Demand)
	for i, whole := range wholeBuckets(limits) {
		if whole.Rate > 0 {
			ask.Stock[i] = min(s.Part, max(0, q.buckets()[i].levelAt(now)/whole.Capacity))
			ask.Refill[i] = whole.Rate / whole.Capacity
		}
	}
	return ask
}

// Grant takes up the fleet's answer.
func (q *Quota) Grant(now clock.Instant, grant Grant, limits plan.Limits) {
	var levels [2]float64
	for i, whole := range wholeBuckets(limits) {
		levels[i] = q.buckets()[i].levelAt(now) + grant.Stock[i]*whole.Capacity
		if q.Share.Part == 0 { // the full bucket that it started with was never its own
			levels[i] = max(0, levels[i]-whole.Capacity)
		}
	}
	q.Share.Part, q.Share.Prospect = grant.Part, grant.Prospect
	q.State(now, limits)
	for i, bucket := range q.buckets() {
		bucket.Level, bucket.At = min(levels[i], bucket.Capacity), max(bucket.At, now)
	}
}

func (q *Quota) buckets() [2]*Bucket { return [2]*Bucket{&q.Requests, &q.Tokens} }

func wholeBuckets(limits plan.Limits) [2]Bucket {
	return [2]Bucket{
		{Rate: float64(limits.RPM) / 60, Capacity: float64(limits.Burst)},
		{Rate: float64(limits.TPM) / 60, Capacity: float64(limits.TPM)},
	}
}

// neededFor returns the part of the limits that serves a load in the given time.
func neededFor(load Load, span time.Duration, limits plan.Limits) (part float64) {
	if limits.RPM > 0 {
		part = load.Calls / (float64(limits.RPM) * span.Minutes())
	}
	if limits.TPM > 0 {
		part = max(part, load.Tokens/(float64(limits.TPM)*span.Minutes()))
	}
	return part
}
