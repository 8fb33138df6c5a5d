// Package breaker stops calls from going to a target that keeps failing, and lets probes find out when it heals.
//
// A Breaker is plain data with no timer: it catches up with the clock when it is asked. Its zero value is closed.
package breaker

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

const (
	// UrgentEvery is how often a call with no other target ready may probe.
	UrgentEvery = time.Second
	// blip is the start of an outage, during which such calls wait for a probe instead of failing at once.
	blip = 5 * time.Second
	// ProvenAfter is how long a probe must run without failing to close the breaker. A long answer proves health
	// well before it is complete.
	ProvenAfter = 5 * time.Second
	// MaxRetryAfter stays under a minute, past which SDKs ignore Retry-After or stop retrying.
	MaxRetryAfter = 30 * time.Second
)

// Breaker is the health of one target.
type Breaker struct {
	History History
	// ChangedAfter is the serial number of the last attempt before the breaker opened or closed. LLM calls outlast
	// states, and only later attempts can change the state again.
	ChangedAfter uint64

	Open       bool
	Hung       bool          // the latest failure was an attempt that got no answer
	Cause      class.Class   // the failure that opened it
	OpenedAt   clock.Instant // the start of the outage; failed probes do not move it
	ResetAt    clock.Instant // when the next ordinary probe is due
	TriedAt    clock.Instant // the opening, or the start of the latest probe
	LeaseUntil clock.Instant // a probe is out until then
	Suspects   Suspects
}

// Caller identifies who made a call, as far as its request shows.
type Caller uint64

// Need says how badly a call needs a target whose breaker is open.
type Need uint8

// The needs.
const (
	Ordinary   Need = iota // it can go elsewhere
	Urgent                 // no other target is ready
	WaitingOut             // no other target is ready, and it will wait as long as the outage lasts
	Exempt                 // no other target is ready, and the failures may say nothing of its request
)

// Permit lets one attempt through the breaker. Its holder reports back with Succeed, Fail or Release.
type Permit struct {
	serial uint64
	caller Caller
	sentAt clock.Instant
	lease  clock.Instant // not zero for a probe
	// ProvenAt is when a probe that has not failed should Prove the target, or Never.
	ProvenAt clock.Instant
	// Request becomes a suspect if the attempt fails. Its holder sets it while suspects are Possible.
	Request Request
}

// Probe reports whether the attempt tests an open breaker.
func (p Permit) Probe() bool { return p.lease != 0 }

// Blocks reports whether an ordinary call must stay away now.
func (b *Breaker) Blocks(now clock.Instant) bool { return b.Open && now < b.ProbeAt(0, Ordinary) }

// ProbeAt returns when a call may next probe the open breaker.
func (b *Breaker) ProbeAt(caller Caller, need Need) clock.Instant {
	ordinary := max(b.ResetAt, b.LeaseUntil)
	switch {
	case need == Ordinary:
		return ordinary
	case b.Hung: // the target may only be slow, and a refusal would lose a call that it would answer
		return 0
	case need == Exempt, b.History.Run.blamesAnother(caller), b.History.mayBeBrownout(): // it may still answer this call
		return 0
	case need == WaitingOut:
		return min(ordinary, max(b.LeaseUntil, b.TriedAt.Add(max(UrgentEvery, b.TriedAt.Sub(b.OpenedAt)/2))))
	}
	return min(ordinary, b.TriedAt.Add(UrgentEvery))
}

// WorthWaiting reports whether the breaker may close soon: the outage is young, or a probe has not failed yet.
func (b *Breaker) WorthWaiting(now clock.Instant) bool {
	return now < b.OpenedAt.Add(blip) || b.Probing(now)
}

// RetryAt returns when a refused client should come back. The wait is as long as the outage so far, so it doubles
// with each of the client's retries, as its own backoff would.
func (b *Breaker) RetryAt(now clock.Instant) clock.Instant {
	return now.Add(min(max(now.Sub(b.OpenedAt), UrgentEvery), MaxRetryAfter))
}

// Probing reports whether a probe is out.
func (b *Breaker) Probing(now clock.Instant) bool { return b.Open && now < b.LeaseUntil }

// Admit lets an attempt through if it may go now.
func (b *Breaker) Admit(now clock.Instant, rules plan.Breaker, caller Caller, need Need) (Permit, bool) {
	if b.Open && now < b.ProbeAt(caller, need) {
		return Permit{}, false
	}
	p := Permit{serial: b.History.send(now, caller), caller: caller, sentAt: now, ProvenAt: clock.Never}
	if b.Open {
		b.TriedAt = now
		b.Lease(&p, now.Add(rules.Reset))
		if !b.Hung { // silence proves nothing where silence was the fault
			p.ProvenAt = now.Add(ProvenAfter)
		}
	}
	return p, true
}

// Lease keeps ordinary calls from probing until the given time, unless this probe ends first.
func (b *Breaker) Lease(probe *Permit, until clock.Instant) { b.LeaseUntil, probe.lease = until, until }

// Prove closes the breaker for a probe that is going well, and reports whether it did. An answer to an attempt that was
// sent among those that hung is as good as a probe's.
func (b *Breaker) Prove(p Permit) bool {
	run := &b.History.Run
	proven := b.Open && (p.serial > b.ChangedAfter || (b.Hung && run.Failures > 0 && p.serial > run.First))
	if proven {
		b.Close()
	}
	return proven
}

// Succeed records a success.
func (b *Breaker) Succeed(p Permit, now clock.Instant) {
	if b.Prove(p); !b.Open {
		b.Suspects = Suspects{}
	}
	b.History.succeed(p, now)
}

// Fail records a failure that speaks of the provider's health.
func (b *Breaker) Fail(p Permit, now clock.Instant, cause class.Class, rules plan.Breaker) {
	b.fail(p, now, cause, rules, false)
}

// Hang records a timeout on a target that answers nothing. Attempts that still run are as silent as this one was, so
// they do not speak for the target.
func (b *Breaker) Hang(p Permit, now clock.Instant, rules plan.Breaker) {
	b.fail(p, now, class.Timeout, rules, true)
}

func (b *Breaker) fail(p Permit, now clock.Instant, cause class.Class, rules plan.Breaker, silent bool) {
	if p.serial <= b.ChangedAfter {
		b.Release(p)
		return
	}
	b.History.fail(p, now)
	b.Suspects.note(p.Request, cause)
	switch {
	case b.Open:
		b.endLease(p)
		b.ResetAt = now.Add(rules.Reset)
	case b.History.showsOutage(now, rules, silent):
		b.Trip(now, now.Add(rules.Reset), cause)
	default:
		return
	}
	b.Hung = cause == class.Timeout && now.Sub(p.sentAt) >= UrgentEvery // unlike a 504 that comes at once
}

// Release records an attempt that ended with no verdict on the provider's health, such as a cancel or a 400.
func (b *Breaker) Release(p Permit) {
	b.History.skip(p)
	b.endLease(p)
}

func (b *Breaker) endLease(p Permit) {
	if p.lease == b.LeaseUntil {
		b.LeaseUntil = 0
	}
}

// Trip opens the breaker, with its first ordinary probe due at resetAt.
func (b *Breaker) Trip(now, resetAt clock.Instant, cause class.Class) {
	*b = Breaker{
		History: b.History, ChangedAfter: b.History.Sent, Suspects: b.Suspects,
		Open: true, Hung: cause == class.Timeout, Cause: cause, OpenedAt: now, TriedAt: now, ResetAt: resetAt,
	}
	b.Suspects.note(0, cause)
}

// Close closes the breaker. The outage is forgotten, but not the share of failures before it.
func (b *Breaker) Close() {
	*b = Breaker{History: b.History, ChangedAfter: b.History.Sent}
	b.History.endRun()
}
