package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

const (
	slowestPace = 1               // a second
	perClimb    = 0.7             // for each time in a row that the provider's wait has doubled
	paceMemory  = 2 * time.Minute // after this long with no 429 the pace is gone
	blindTime   = 6 * time.Second // with no rate to go by, the pace doubles each second for this long
	burstTime   = 0.03            // seconds of the pace that may go at once, besides one call

	// After a first 429, the calls that waited leave within easeTime and not all at once, so that a second 429
	// can stop most of them.
	easeTime    = 250 * time.Millisecond
	easeFactor  = 4  // times the measured rate
	slowestEase = 40 // a second

	// From the second 429 on, the lane rests even if no wait is named, and longer while nothing is accepted.
	shortestRest = 250 * time.Millisecond
	longestRest  = time.Second
	mostOver     = 220 * time.Millisecond

	// The ramp time is how long the pace takes to rise by a tenth. The gain grows with the cube of the time.
	usualRamp    = 12.0 // seconds, once the rate is well measured
	longestRamp  = 45.0
	rampAttempts = 26 // the fewest attempts that a ramp time spans

	idleTime  = 2 * time.Second  // a gap that starts the tally anew
	tallyTime = 40 * time.Second // how far back the rate is measured while nothing is paced
)

// Pace finds the request rate of a provider whose headers do not explain its 429s. A provider's bucket is empty at
// each 429, so what it accepted between two of them is its rate. Pace stays just below that, then speeds up until
// it is told again.
type Pace struct {
	Gate   Bucket
	Until  clock.Instant // the gate holds until then
	Slowed bool          // there was a second 429

	// The open round.
	Since     clock.Instant // the end of the rest that began it
	Accepted  float64
	Exact     bool
	SentAt    clock.Instant
	Rush      float64 // the attempts since RushSince, which is at most a second ago
	RushSince clock.Instant

	// The rounds that 429s have closed. Last still loses the attempts that were in flight and are refused too.
	Last, Earlier round

	RefusedAt clock.Instant
	Rest      time.Duration
	Climbs    float64
}

// rate returns the attempts a second that may go now, or zero for no limit. Ceiling is zero if none is known.
func (p *Pace) rate(now clock.Instant, ceiling float64) float64 {
	if now >= p.Until {
		return 0
	}
	measured := p.Earlier.then(p.Last)
	if !p.Slowed {
		return max(slowestEase, easeFactor*measured.rate())
	}
	if p.blind() {
		return Tighter(slowestPace*math.Exp2(max(0, now.Sub(p.Since).Seconds())), ceiling)
	}
	base := max(slowestPace, measured.bearable()*math.Pow(perClimb, p.Climbs))
	// A rough measure is soon tested, but not where a 429 is dear: among few calls, or with a long stall.
	rampTime := min(longestRamp, max(min(usualRamp, 2*measured.Seconds), rampAttempts/base, 3*measured.Stall))
	ramp := max(0, now.Sub(p.Since).Seconds()) / rampTime
	return Tighter(base*(1+ramp*ramp*ramp/10), ceiling)
}

// blind reports whether the provider has refused everything. That is a blip or a ban, and says nothing of a rate.
func (p *Pace) blind() bool { return p.Last.Accepted == 0 && p.Earlier.Accepted == 0 }

// gate returns the bucket at the rate of the moment. It saves nothing up during a rest.
func (p *Pace) gate(now clock.Instant, ceiling float64) Bucket {
	gate, rate := p.Gate, p.rate(now, ceiling)
	gate.resize(now, rate, 1+rate*burstTime)
	return gate
}

func (p *Pace) readyAt(from clock.Instant, ahead, ceiling float64) clock.Instant {
	if from >= p.Until {
		return from
	}
	gate := p.gate(from, ceiling)
	return min(p.Until, gate.readyAt(from, ahead, 1))
}

func (p *Pace) take(now clock.Instant, ceiling float64) {
	if now < p.Until {
		p.Gate = p.gate(now, ceiling)
		if p.Slowed && p.Gate.Rate == ceiling && p.Gate.Level < p.Gate.Capacity {
			p.Until = now.Add(paceMemory) // calls wait at the provider's stated rate, so there is no more to find
		}
		p.Gate.take(now, 1)
	}
	if now.Sub(max(p.SentAt, p.Since)) > idleTime {
		p.Since, p.Accepted, p.Exact = now, 0, false
	} else if age := now.Sub(p.Since); age > tallyTime && now >= p.Until {
		p.Since, p.Accepted, p.Exact = now.Add(-age/2), p.Accepted/2, false
	}
	if now.Sub(p.RushSince) > time.Second {
		p.RushSince, p.Rush = now, 0
	}
	p.Accepted++
	p.Rush++
	p.SentAt = now
}

// refused takes in the 429 of an attempt that was sent at sentAt, and returns how long the lane should rest.
func (p *Pace) refused(now, sentAt clock.Instant, wait time.Duration) time.Duration {
	again := now < p.Until || (p.RefusedAt != 0 && now.Sub(p.RefusedAt) <= time.Minute)
	switch {
	case sentAt <= p.RefusedAt: // it was in flight when its round closed
		p.Last.Accepted = max(0, p.Last.Accepted-1)
	case again:
		p.climb(wait)
		p.closeRound(now, p.restFor(wait))
	default:
		p.Last, p.Earlier, p.Exact, p.Climbs = round{}, round{}, false, 0
		p.closeRound(now, wait)
	}
	p.Slowed, p.Until = again, p.Since.Add(easeTime)
	if again && p.blind() {
		p.Until = p.Since.Add(blindTime)
	} else if again {
		p.Until = p.Since.Add(paceMemory)
	}
	return max(wait, p.Since.Sub(now))
}

func (p *Pace) climb(wait time.Duration) {
	const shortest = 2 * time.Second // below this, rounding to seconds doubles a wait
	if p.Climbs++; p.Rest < shortest || wait < 2*p.Rest-p.Rest/10 {
		p.Climbs = 0
	}
}

// restFor returns the rest after a 429 that names this wait, or none. A named wait is kept to within mostOver.
func (p *Pace) restFor(wait time.Duration) time.Duration {
	rest := shortestRest
	if p.Last.Accepted == 0 {
		rest = max(shortestRest, min(longestRest, 2*p.Rest))
	}
	if wait > 0 {
		return max(wait, min(rest, wait+mostOver))
	}
	return rest
}

func (p *Pace) closeRound(now clock.Instant, rest time.Duration) {
	closed := round{Accepted: max(0, p.Accepted-1), Seconds: max(0, now.Sub(p.Since).Seconds()), Stall: rest.Seconds()}
	paced := p.Slowed && now < p.Until
	switch rush := p.Rush - 1; {
	case !paced && closed.Seconds > 1 && rush > 3*closed.rate():
		closed.Accepted, closed.Seconds = rush, 1 // the calm before it says nothing of the limit
	case p.Exact:
		// A bucket saved up during the rest before the round, and a window is spent until the end of the rest
		// after it. Too fast a pace is corrected sooner than too slow a one, so the shorter counts, and not in full.
		closed.Seconds += max(0, min(p.Rest, rest).Seconds()-closed.Seconds/20)
		closed.Exact = true
	default:
		closed.Seconds = max(1, closed.Seconds)
	}
	if paced && p.Gate.Level < 1 && p.Gate.Rate > 1.1*p.rate(p.Since, 0) {
		closed.Reached = p.Gate.Rate
	}
	p.Earlier, p.Last = p.Earlier.then(p.Last), closed
	p.Since, p.Accepted, p.Exact = now.Add(rest), 0, true
	p.RefusedAt, p.Rest, p.Gate = now, rest, Bucket{}
}
