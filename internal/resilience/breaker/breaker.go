// Package breaker stops calls from going to a target that keeps failing, and lets probes find out when it heals.
//
// A Breaker is plain data with no timer: it catches up with the clock when it is asked. Its zero value is closed.
package breaker

import (
	"math"
	"math/bits"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

const (
	// UrgentEvery is how often a call with no other provider ready may probe.
	UrgentEvery = time.Second
	// blip is the start of an outage, during which such calls wait for a probe instead of failing at once.
	blip = 5 * time.Second
	// quiet is how long a probe must go without failing to count as a success. A long answer proves health
	// well before it is complete.
	quiet = 5 * time.Second

	window       = 64   // results that Recent holds
	enough       = 20   // results needed to speak of a share of failures
	convincing   = 20   // a run this long opens the breaker whatever came before it
	chanceOfLuck = 1e-6 // below this, a run is not put down to a brownout
)

// Breaker is the health of one target.
type Breaker struct {
	// Generation rises at each opening and closing. LLM calls outlast states, and a result counts only in
	// the generation that let its attempt through.
	Generation uint32

	Run    int32  // failures in a row
	Recent uint64 // the results before the run, newest in the lowest bit; 1 is a failure
	Seen   int32  // how many bits of Recent are results

	Open       bool
	Cause      class.Class   // the failure that opened it
	OpenedAt   clock.Instant // the start of the outage; failed probes do not move it
	ResetAt    clock.Instant // when the next ordinary probe is due
	TriedAt    clock.Instant // the opening, or the start of the latest probe
	LeaseUntil clock.Instant // a probe is out until then
}

// Pass is a breaker's leave for one attempt. Its holder reports back with Succeed, Fail or Release.
type Pass struct {
	generation uint32
	lease      clock.Instant // not zero for a probe
	// ProvenAt is when a probe that has not failed counts as a success, or Never.
	ProvenAt clock.Instant
}

// Probe reports whether the attempt tests an open breaker.
func (p Pass) Probe() bool { return p.lease != 0 }

// Blocks reports whether an ordinary call must stay away now.
func (b *Breaker) Blocks(now clock.Instant) bool {
	return b.Open && now < max(b.ResetAt, b.LeaseUntil)
}

// UrgentAt returns when a call with no other provider ready may next probe.
func (b *Breaker) UrgentAt() clock.Instant {
	return min(b.TriedAt.Add(UrgentEvery), max(b.ResetAt, b.LeaseUntil))
}

// InBlip reports whether the outage is young enough to wait out.
func (b *Breaker) InBlip(now clock.Instant) bool { return now < b.OpenedAt.Add(blip) }

// Probing reports whether a probe is out.
func (b *Breaker) Probing(now clock.Instant) bool { return b.Open && now < b.LeaseUntil }

// Browned reports whether most recent attempts failed, so that a retry here is a worse bet than another target.
func (b *Breaker) Browned() bool { return b.failureShare() > 0.5 }

// Admit lets an attempt through if it may go now. It changes the breaker only when the pass is a probe.
func (b *Breaker) Admit(now clock.Instant, rules plan.Breaker, urgent bool) (Pass, bool) {
	pass := Pass{generation: b.Generation, ProvenAt: clock.Never}
	if !b.Open {
		return pass, true
	}
	if b.Blocks(now) && (!urgent || now < b.UrgentAt()) {
		return Pass{}, false
	}
	b.TriedAt, b.LeaseUntil = now, now.Add(rules.Reset)
	pass.lease = b.LeaseUntil
	if b.Cause != class.Timeout { // silence proves nothing where silence was the fault
		pass.ProvenAt = now.Add(quiet)
	}
	return pass, true
}

// Succeed records a success, and reports whether that changed anything.
func (b *Breaker) Succeed(pass Pass) bool {
	if pass.generation != b.Generation {
		return false
	}
	if b.Open {
		b.Close()
		return true
	}
	before := *b
	b.Recent = (b.Recent<<b.Run | (1<<b.Run - 1)) << 1
	b.Seen = min(window, b.Seen+b.Run+1)
	b.Run = 0
	return *b != before
}

// Fail records a failure that speaks of the provider's health, and reports whether that changed anything.
func (b *Breaker) Fail(pass Pass, now clock.Instant, cause class.Class, rules plan.Breaker) bool {
	if pass.generation != b.Generation {
		return false
	}
	if b.Open {
		b.Release(pass)
		b.ResetAt = now.Add(rules.Reset)
		return true
	}
	b.Run++
	if int(b.Run) >= rules.Threshold && !b.couldBeLuck() {
		b.Trip(now, now.Add(rules.Reset), cause)
	}
	return true
}

// Release gives back the lease of a probe that proved nothing, and reports whether that changed anything.
func (b *Breaker) Release(pass Pass) bool {
	if pass.generation != b.Generation || !pass.Probe() || pass.lease != b.LeaseUntil {
		return false
	}
	b.LeaseUntil = 0
	return true
}

// Trip opens the breaker, with its first ordinary probe due at resetAt.
func (b *Breaker) Trip(now, resetAt clock.Instant, cause class.Class) {
	*b = Breaker{Generation: b.Generation + 1, Open: true, Cause: cause, OpenedAt: now, TriedAt: now, ResetAt: resetAt}
}

// Close closes the breaker and forgets the results before it.
func (b *Breaker) Close() { *b = Breaker{Generation: b.Generation + 1} }

// couldBeLuck reports whether a brownout explains the run. Opening then would turn a provider that serves
// most calls into one that serves none.
func (b *Breaker) couldBeLuck() bool {
	return b.Run < convincing && math.Pow(b.failureShare(), float64(b.Run)) >= chanceOfLuck
}

func (b *Breaker) failureShare() float64 {
	if b.Seen < enough {
		return 0
	}
	return float64(bits.OnesCount64(b.Recent)) / float64(b.Seen)
}
