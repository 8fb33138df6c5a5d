package limiter

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/clock"
)

const (
	slowestPace = 1                // a second
	undershoot  = 0.95             // of the measured rate
	perClimb    = 0.7              // for each time in a row that the provider's wait has grown
	rampTime    = 15 * time.Second // after this long with no 429 the pace is a tenth higher; the gain grows by the cube
	paceMemory  = 2 * time.Minute  // after this long it is gone
	burstTime   = 0.1              // seconds of the pace that may go at once
	tallyTime   = 10 * time.Second // how far back the rate before a first 429 is measured
)

// Pace finds the request rate of a provider that names none. A provider's bucket is empty at each 429, so
// what it accepted between two of them is its rate. Pace stays just below that, then speeds up until told again.
type Pace struct {
	Gate   Bucket
	Slowed bool

	// The open tally: attempts accepted since Since.
	Since    clock.Instant
	Accepted float64
	SentAt   clock.Instant
	// The tally that the latest 429 closed.
	Measured float64
	Span     time.Duration

	RefusedAt clock.Instant
	Wait      time.Duration
	Climbs    float64
}

// rate returns the attempts a second that may go now, or zero for no limit.
func (p *Pace) rate(now clock.Instant) float64 {
	quiet := max(0, now.Sub(p.RefusedAt))
	if !p.Slowed || quiet > paceMemory {
		return 0
	}
	base := undershoot * p.Measured / p.Span.Seconds() * math.Pow(perClimb, p.Climbs)
	ramp := float64(quiet) / float64(rampTime)
	return max(slowestPace, base) * (1 + ramp*ramp*ramp/10)
}

// gate returns the bucket at the rate of the moment.
func (p *Pace) gate(now clock.Instant) Bucket {
	gate, rate := p.Gate, p.rate(now)
	gate.resize(now, rate, max(1, rate*burstTime))
	return gate
}

func (p *Pace) readyAt(from clock.Instant, ahead float64) clock.Instant {
	if !p.Slowed {
		return from
	}
	gate := p.gate(from)
	return gate.readyAt(from, ahead, 1)
}

func (p *Pace) headroom(now clock.Instant) float64 {
	gate := p.gate(now)
	return gate.headroom(now)
}

func (p *Pace) take(now clock.Instant) {
	if p.Slowed {
		p.Gate = p.gate(now)
		p.Gate.take(now, 1)
		p.Slowed = p.Gate.Rate != 0
	}
	if !p.Slowed && !p.lately(now) {
		p.trimTally(now)
	}
	p.Accepted++
	p.SentAt = now
}

// trimTally keeps the tally to the latest stretch of traffic.
func (p *Pace) trimTally(now clock.Instant) {
	if now.Sub(p.SentAt) > time.Second {
		p.Since, p.Accepted = now, 0
	} else if age := now.Sub(p.Since); age > tallyTime {
		p.Since, p.Accepted = now.Add(-age/2), p.Accepted/2
	}
}

// lately reports whether there was a 429 within a minute.
func (p *Pace) lately(now clock.Instant) bool {
	return p.RefusedAt != 0 && now.Sub(p.RefusedAt) <= time.Minute
}

func (p *Pace) refused(now, sentAt clock.Instant, wait time.Duration) {
	again := p.lately(now) || p.rate(now) != 0
	if again && sentAt < p.Since {
		p.Measured-- // it was in flight when the tally closed
	} else {
		p.Accepted--
		if span := now.Sub(p.Since); !again || span >= time.Second {
			p.closeTally(now, span, wait, again)
		}
	}
	p.Slowed, p.RefusedAt = again, now
}

func (p *Pace) closeTally(now clock.Instant, span, wait time.Duration, again bool) {
	if again && p.Wait >= time.Second && wait >= p.Wait+p.Wait/2 {
		p.Climbs++
	} else {
		p.Climbs = 0
	}
	if again {
		// A provider with fixed windows saves nothing up during its pause, and counting that in full would
		// lower the pace a little at every round.
		span -= min(p.Wait, span/10)
	}
	p.Measured, p.Span, p.Wait = p.Accepted, max(span, time.Second), wait
	p.Since, p.Accepted = now, 0
}
