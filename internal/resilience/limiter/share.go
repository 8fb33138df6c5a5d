package limiter

import (
	"cmp"
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// demandTime is how far back demand is averaged, and how soon an Envoy wants its queue served.
const demandTime = 2 * time.Second

// blockedTime is how long an Envoy goes on asking for a call that left the queue unsent. It may be waiting for its share
// of other limits, and needs both at once.
const blockedTime = 5 * time.Second

// maxSetAside is the most of a limit that the fleet sets aside for large calls. The rest keeps every share above zero.
const maxSetAside = 0.96

// An Envoy that has never reached Redis cannot tell whether it is alone or one of many. So it gives itself a provisional
// share, which starts small to carry a fleet through a short outage, and grows to the whole so as not to starve a lone
// Envoy. The growth is about the slowest at which calls within the limit wait less than the default max_wait.
const (
	firstProvisionalPart = 0.1
	provisionalGrowth    = 2 * time.Minute // from nothing to the whole
)

// Share is one Envoy's part of limits that a fleet has in common. The zero value is the whole.
type Share struct {
	Part       float64 // of each rate and capacity
	Attainable float64 // the part that it could get soon, which forecasts go by; zero if it cannot grow
	Slots      int64   // attempts that it may have in flight

	ProvisionalSince clock.Instant // zero unless it has given itself the share

	Taken       Load // since RequestedAt
	RequestedAt clock.Instant
	Use         float64 // the part that its recent attempts needed

	BlockedTokens float64 // the tokens of a call that has waited from one sync to the next
	BlockedUntil  clock.Instant
	WaitingSince  clock.Instant // when the oldest call last seen in the queue began
}

// ShareRequest is what an Envoy tells the fleet about one ConfiguredLimits. Amounts other than slots are parts of the whole limit.
// The pairs are for requests and tokens.
type ShareRequest struct {
	Held, Demand  float64
	Permits       [2]float64    // unspent
	Refill        [2]float64    // of a whole bucket, a second
	BlockedTokens float64       // the tokens of the call that it is saving up for
	Waited        time.Duration // by its oldest waiting call
	Slots         SlotRequest
}

// SlotRequest is the part of a ShareRequest that counts attempts in flight.
type SlotRequest struct {
	Limit     int64
	Held      int64 // that it uses or may use
	Needed    int64 // for its running and waiting attempts
	Elsewhere int64 // for a blocked call that now waits at another gate
}

// Grant is the fleet's answer. Permits move with the part that changes hands, so that none is made or lost.
type Grant struct {
	Part, Attainable float64
	Permits          [2]float64 // to add; negative where the part has shrunk
	Slots            int64
}

func (s *Share) part() float64 {
	if s.Part == 0 {
		return 1
	}
	return s.Part
}

func (s *Share) take(load Load) {
	s.Taken = s.Taken.Plus(load, 1)
	if load.Calls > 0 && load.Tokens >= s.BlockedTokens {
		s.BlockedUntil = 0
	}
}

// pending reports whether the Envoy has asked for its first share, and must admit nothing until the answer.
func (s *Share) pending() bool { return s.Part == 0 && s.RequestedAt != 0 }

// granted reports whether the share comes from the fleet.
func (s *Share) granted() bool { return s.Part > 0 && s.ProvisionalSince == 0 }

// KeepShare notes that the fleet is out of reach. A granted share stays as it is, and must serve any call.
func (c *ConfiguredLimits) KeepShare(now clock.Instant, limits plan.Limits) {
	s := &c.Share
	if s.granted() {
		s.Attainable, s.Slots = 0, max(1, s.Slots)
		return
	}
	s.ProvisionalSince = cmp.Or(s.ProvisionalSince, now)
	part := min(1, firstProvisionalPart+float64(now.Sub(s.ProvisionalSince))/float64(provisionalGrowth))
	gain, slots := part-s.Part, math.Ceil(part*float64(limits.MaxConcurrent))
	c.resizeShare(now, Grant{Part: part, Attainable: 1, Permits: [2]float64{gain, gain}, Slots: int64(slots)}, limits, s.Part == 0)
}

// needsLargerShare reports whether a call of so many tokens must wait for the fleet to enlarge the share.
func (c *ConfiguredLimits) needsLargerShare(tokens float64) bool {
	capacity := c.Tokens.Capacity
	return c.Share.granted() && c.Share.Attainable > 0 && min(tokens, maxSetAside*capacity/c.Share.Part) > capacity+slack
}

// forecast shortens a wait, since the share will grow long before the wait ends.
func (s *Share) forecast(now, at clock.Instant) clock.Instant {
	if at <= now.Add(Soon) || s.Attainable <= s.Part {
		return at
	}
	return now.Add(max(Soon, time.Duration(float64(at.Sub(now))*s.Part/s.Attainable)))
}

// RequestShare sums up the demand since the previous sync.
func (c *ConfiguredLimits) RequestShare(now clock.Instant, queues Queues, limits plan.Limits) ShareRequest {
	s := &c.Share
	waiting := allWaiting(queues)
	if waiting.Calls > 0 {
		var tokens float64
		if tokens, s.WaitingSince = heads(queues); s.Taken.Calls == 0 {
			s.BlockedTokens, s.BlockedUntil = tokens, now.Add(blockedTime)
		}
	}
	if elapsed := now.Sub(s.RequestedAt); elapsed > 0 {
		s.Use += (neededFor(s.Taken, elapsed, limits) - s.Use) * (1 - decay(elapsed, demandTime))
		s.Taken, s.RequestedAt = Load{}, now
	}
	waiting.Tokens += max(0, -c.Tokens.levelAt(now)) // a debt needs a share to pay it
	request := ShareRequest{Waited: now.Sub(s.WaitingSince), Demand: min(1, s.Use+neededFor(waiting, demandTime, limits))}
	if s.granted() {
		request.Held = s.Part
	}
	if now < s.BlockedUntil && limits.TPM > 0 {
		request.BlockedTokens = min(maxSetAside, s.BlockedTokens/float64(limits.TPM))
	}
	if limits.MaxConcurrent > 0 {
		request.Slots = SlotRequest{
			Limit: int64(limits.MaxConcurrent), Held: max(s.Slots, inFlight(queues)),
			Needed: inFlight(queues) + int64(waiting.Calls),
		}
		if now < s.BlockedUntil && waiting.Calls == 0 {
			request.Slots.Elsewhere = 1
		}
	}
	for i, whole := range wholeBuckets(limits) {
		if whole.Rate > 0 {
			request.Permits[i] = min(request.Held, max(0, c.buckets()[i].levelAt(now)/whole.Capacity))
			request.Refill[i] = whole.Rate / whole.Capacity
		}
	}
	return request
}

// ApplyGrant applies the fleet's answer.
func (c *ConfiguredLimits) ApplyGrant(now clock.Instant, grant Grant, limits plan.Limits) {
	c.resizeShare(now, grant, limits, !c.Share.granted())
	c.Share.ProvisionalSince = 0
}

// resizeShare applies a grant. With replace, the permits in hand were never the Envoy's own: it keeps only those of the
// grant, less what it has spent.
func (c *ConfiguredLimits) resizeShare(now clock.Instant, grant Grant, limits plan.Limits, replace bool) {
	var levels [2]float64
	for i, whole := range wholeBuckets(limits) {
		levels[i] = c.buckets()[i].levelAt(now) + grant.Permits[i]*whole.Capacity
		if replace {
			levels[i] = max(0, levels[i]-c.buckets()[i].Capacity)
		}
	}
	c.Share.Part, c.Share.Attainable, c.Share.Slots = grant.Part, grant.Attainable, grant.Slots
	c.Configure(now, limits)
	for i, bucket := range c.buckets() {
		bucket.Level, bucket.At = min(levels[i], bucket.Capacity), max(bucket.At, now)
	}
}

func (c *ConfiguredLimits) buckets() [2]*Bucket { return [2]*Bucket{&c.Requests, &c.Tokens} }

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
