package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

const (
	// Slow start: after a pause, calls leave at the rate from before it, which doubles each second.
	slowStartTime = 6 * time.Second
	minStartRate  = 4 // attempts a second

	minRate    = 1               // attempts a second
	undershoot = 0.97            // the part of a measured rate to send at
	retreat    = 0.85            // a 429 that ends a rise leaves at least this part of the rate that was reached
	rateMemory = 2 * time.Minute // with no 429 for this long, the rate is forgotten
	burstTime  = 0.03            // seconds of the rate that may go at once, besides one call

	// Only a 429 shows whether the limit has moved, so the rate rises until it draws one: by rampRise after one ramp
	// time, and by n³ times that after n. It thus stays long near the measured rate, yet soon finds a much higher one.
	rampRise     = 0.1
	usualRamp    = 12.0 // seconds
	maxStallRamp = 45.0 // seconds, after a long run of 429s
	rampAttempts = 26   // the fewest attempts that a ramp time spans

	// A repeated 429 pauses even if it names no wait, and for longer while nothing is accepted.
	minPause   = 250 * time.Millisecond
	maxPause   = time.Second
	maxStretch = 220 * time.Millisecond // added to a named wait; with a waiting call's poll, under a quarter second
)

// AdaptiveRate finds the request rate of a provider from its 429s. The provider's bucket is
// empty at each 429, so what it accepted between two of them is its rate. AdaptiveRate sends just below that, and speeds
// up until the next 429. While it has no such measurement, it is in slow start.
type AdaptiveRate struct {
	Gate  Bucket
	Until clock.Instant // when the gate stops limiting

	Recent    decayingSum // attempts of the last second or so
	StartRate float64     // of slow start

	Since clock.Instant // the end of the latest pause, where the open sample begins
	Sent  float64       // attempts since then

	// Closed samples. Last counts the attempts in flight at its end as accepted, and drops each one whose 429 comes in.
	Last, Earlier sample

	RefusedAt clock.Instant
	Pause     time.Duration // the latest
}

// sample is what a provider accepted between two 429s.
type sample struct {
	Accepted, Seconds float64
	Stall             float64 // the seconds at its end in which everything was refused
	Floor             float64 // the least rate to go on with, if the sample ended during a rise
}

// measured returns the latest sample in which anything was accepted. Refusals that go on after it, as they do until a
// fixed window ends, count towards its time.
func (a *AdaptiveRate) measured() sample {
	if a.Last.Accepted > 0 {
		return a.Last
	}
	s := a.Earlier
	s.Seconds, s.Stall, s.Floor = s.Seconds+a.Last.Seconds, s.Stall+a.Last.Seconds, 0
	return s
}

// rate returns the attempts a second that may go now, or zero for no limit. Ceiling is zero if none is known.
func (a *AdaptiveRate) rate(now clock.Instant, ceiling float64) float64 {
	if now >= a.Until {
		return 0
	}
	elapsed, s := max(0, now.Sub(a.Since).Seconds()), a.measured()
	if s.Accepted == 0 {
		return max(minStartRate, a.StartRate) * math.Exp2(elapsed)
	}
	// A sample that began below the provider's rate left allowance unused, so its mean is too low. Floor corrects that.
	base := max(minRate, undershoot*s.Accepted/max(s.Seconds, 0.001), s.Floor)
	rampTime := max(
		min(usualRamp, 2*s.Seconds),  // a short sample is a rough measure, so the next is taken sooner
		rampAttempts/base,            // at a low rate, the 429 that ends the rise must stay a small share of the attempts
		min(maxStallRamp, 3*s.Stall), // where a 429 shuts calls out for long, it is risked less often
	)
	n := elapsed / rampTime
	return Tighter(base*(1+n*n*n*rampRise), ceiling)
}

// gate returns the bucket at the rate of the moment. It saves nothing up during a pause.
func (a *AdaptiveRate) gate(now clock.Instant, ceiling float64) Bucket {
	gate, rate := a.Gate, a.rate(now, ceiling)
	gate.resize(now, rate, 1+rate*burstTime)
	return gate
}

// readyAt returns when a call may go that has this many queued before it.
func (a *AdaptiveRate) readyAt(from clock.Instant, queued, ceiling float64) clock.Instant {
	if from >= a.Until {
		return from
	}
	gate := a.gate(from, ceiling)
	return min(a.Until, gate.readyAt(from, queued, 1))
}

func (a *AdaptiveRate) take(now clock.Instant, ceiling float64) {
	if now < a.Until {
		a.Gate = a.gate(now, ceiling)
		if a.Gate.Rate == ceiling && a.Gate.Level < a.Gate.Capacity && a.measured().Accepted > 0 {
			a.Until = now.Add(rateMemory) // calls wait at the rate in the provider's headers, so there is no more to find
		}
		a.Gate.take(now, 1)
	}
	a.Recent.add(now, now, 1, time.Second)
	a.Sent++
}

// refused records the 429 of an attempt that was sent at sentAt, and returns how long to pause.
func (a *AdaptiveRate) refused(now, sentAt clock.Instant, wait time.Duration, ceiling float64) time.Duration {
	recent, elapsed := a.Recent.add(now, sentAt, -1, time.Second), max(0, now.Sub(a.Since).Seconds())
	switch startRate := a.rate(a.Since, ceiling); {
	case sentAt <= a.RefusedAt: // it was in flight when its sample closed
		a.Last.Accepted, a.StartRate = max(0, a.Last.Accepted-1), min(a.StartRate, recent)
		if wait > 0 && now.Add(wait) > a.Since.Add(minPause) { // it lengthens the pause by more than a reply's lag
			a.restart(now, wait, a.StartRate)
		}
	case now < a.Until && a.Sent >= startRate*(elapsed-1)/2: // calls used half of the rate, allowing for one idle second
		pause := a.pauseFor(wait)
		// What was accepted also used up a pause's allowance: the pause before the sample if the provider has a bucket,
		// the one after if it has fixed windows. The next 429 soon corrects too high a rate, so the guess errs high:
		// it counts the shorter pause, less 5% of the sample's length.
		paused := max(0, min(a.Pause, pause).Seconds()-elapsed/20)
		closed := sample{Accepted: max(0, a.Sent-1), Seconds: elapsed + paused}
		if a.Gate.Level < 1 && a.Gate.Rate > (1+rampRise)*startRate { // the rate had risen, and calls were using all of it
			closed.Floor = retreat * a.Gate.Rate
			if a.measured().Accepted == 0 {
				closed.Floor = a.Gate.Rate / 2 // slow start's rate of a second ago
			}
		}
		a.Earlier, a.Last = a.measured(), closed
		a.restart(now, pause, recent)
	default: // a first 429, or too few calls came since the last to show a rate
		a.Earlier, a.Last = sample{}, sample{}
		a.restart(now, wait, recent)
	}
	if a.Until = a.Since.Add(slowStartTime); a.measured().Accepted > 0 {
		a.Until = a.Since.Add(rateMemory)
	}
	return max(wait, a.Since.Sub(now))
}

// resumeAt prepares a slow start for the end of a pause that no 429 here began, unless a measured rate will hold then.
func (a *AdaptiveRate) resumeAt(now, end clock.Instant) {
	if end > a.Since && (end >= a.Until || a.measured().Accepted == 0) {
		a.Earlier, a.Last, a.Until = sample{}, sample{}, end.Add(slowStartTime)
		a.restart(now, end.Sub(now), a.Recent.add(now, now, 0, time.Second))
	}
}

func (a *AdaptiveRate) restart(now clock.Instant, pause time.Duration, startRate float64) {
	a.Since, a.Sent, a.Gate = now.Add(pause), 0, Bucket{}
	a.RefusedAt, a.Pause, a.StartRate = now, pause, startRate
}

// pauseFor returns the pause after a repeated 429 that names this wait, or none.
func (a *AdaptiveRate) pauseFor(wait time.Duration) time.Duration {
	pause := minPause
	if a.Last.Accepted == 0 {
		pause = max(minPause, min(maxPause, 2*a.Pause))
	}
	if wait > 0 {
		return max(wait, min(pause, wait+maxStretch))
	}
	return pause
}
