package policy

import (
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// selector picks among a call's targets at one moment. It asks for each target's availability once at most.
type selector struct {
	*Call
	Situation
	now clock.Instant
}

func (c *Call) selector(now clock.Instant, state Situation) selector {
	for i := range c.targets {
		c.targets[i].asked = false
	}
	return selector{c, state, now}
}

// option is a target, and when the call could send to it.
type option struct {
	Availability
	target int
	at     clock.Instant
}

func (o option) open() bool { return o.target != NoTarget && o.at != clock.Never }

var nothing = option{target: NoTarget, at: clock.Never}

// purpose is what a target is picked for. It decides when a target that is down counts as ready.
type purpose uint8

const (
	forTraffic    purpose = iota // never
	forProbe                     // at its next probe, if the call may wait for that
	forWaitOut                   // at its next probe, if the failure is transient
	forRetryAfter                // when a refused client should come back
)

func (s selector) option(target int, p purpose) option {
	t := &s.targets[target]
	if t.notBefore == clock.Never || t.running || (t.noRetries && p != forWaitOut) || !s.Eligible(target) {
		return nothing
	}
	if !t.asked {
		t.availability, t.asked = s.Availability(target), true
	}
	o := option{Availability: t.availability, target: target, at: max(s.now, t.notBefore, t.availability.ReadyAt)}
	if o.Down {
		o.at = max(o.at, o.ProbeAt)
		switch {
		case p == forTraffic, p == forProbe && o.at > s.now && (!o.InBlip || s.HasResort()), p == forWaitOut && !o.Why.Transient():
			o.at = clock.Never
		case p == forRetryAfter:
			o.at = max(o.at, o.RetryAt)
		}
	}
	return o
}

// best returns the pick of a stage's equals: the soonest, then the least tried, then the highest score.
func (s selector) best(stage int, p purpose) option {
	best := nothing
	for i := range s.targets {
		if s.targets[i].stage != stage {
			continue
		}
		if o := s.option(i, p); o.target != NoTarget && (best.target == NoTarget || s.better(o, best)) {
			best = o
		}
	}
	return best
}

func (s selector) better(a, b option) bool {
	if refused := a.Why == class.Auth; refused != (b.Why == class.Auth) {
		return !refused // a key that never worked says nothing of how its stage is doing
	}
	if a.at != b.at {
		return a.at < b.at
	}
	if a.Stalled != b.Stalled {
		return b.Stalled
	}
	if tries, others := s.targets[a.target].attempts, s.targets[b.target].attempts; tries != others {
		return tries < others
	}
	return a.Score > b.Score
}

// staysWith reports whether the call stays with this option of its own stage even if another stage is ready.
func (s selector) staysWith(o option) bool {
	retry := s.justFailed && s.targets[o.target].attempts > 0
	if (retry && o.MostlyFailing) || o.Stalled {
		return false
	}
	if o.at <= s.now && !retry {
		return true
	}
	return o.at.Sub(s.arrivedAt) <= s.rules.Retry.Patience && s.fits(s.now, o.at)
}

// nextReady returns the first other stage that is ready now: the later ones in order, then the earlier ones.
// A stalled one comes last.
func (s selector) nextReady() option {
	stalled := nothing
	for step := 1; step < s.stages; step++ {
		stage := (s.stage + step) % s.stages
		if !s.reaches(stage) {
			continue
		}
		if o := s.best(stage, forTraffic); o.at <= s.now && s.affords(stage) {
			if !o.Stalled {
				return o
			}
			stalled = o
		}
	}
	return stalled
}

func (s selector) soonest(p purpose) option {
	soonest := nothing
	for stage := range s.stages {
		if !s.reaches(stage) {
			continue
		}
		if o := s.best(stage, p); o.at < soonest.at && s.affords(stage) {
			soonest = o
		}
	}
	return soonest
}

// lastReason explains a call that may make no more attempts. One that has met only the refusals of fallbacks has
// no failure to show, so it tells what keeps it from its primary.
func (s selector) lastReason() option {
	if s.kept.class == class.OK && s.primary != unsettled {
		if o := s.best(s.primary, forRetryAfter); o.target != NoTarget && (o.Down || o.at > s.now) {
			return o
		}
	}
	return option{target: NoTarget, Availability: Availability{Why: class.ServerError}}
}

// reaches reports whether the fallback whitelist lets the call be at a stage.
func (s selector) reaches(stage int) bool {
	if stage == s.primary || stage == s.stage {
		return true
	}
	cause := s.kept.class
	if cause == class.OK || (cause == class.Auth && !s.rules.FallbackOn.Has(cause)) {
		cause = s.best(s.primary, forRetryAfter).Why
	}
	return stage > s.primary && s.rules.FallbackOn.Has(cause)
}

// affords reports whether one more attempt on a stage leaves one for each fallback that could still serve.
func (s selector) affords(stage int) bool {
	spare := s.rules.Retry.MaxAttempts - s.attempts - 1
	if spare >= s.stages-1-stage || !s.tried(stage) {
		return true
	}
	for later := stage + 1; later < s.stages; later++ {
		if !s.tried(later) && s.reaches(later) && s.fits(s.now, s.best(later, forTraffic).at) {
			spare--
		}
	}
	return spare >= 0
}
