package policy

import (
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// view is a call looking at its targets at one moment. It asks for each outlook once at most.
type view struct {
	*Call
	Situation
	now clock.Instant
}

func (c *Call) view(now clock.Instant, s Situation) view {
	for i := range c.targets {
		c.targets[i].asked = false
	}
	return view{c, s, now}
}

// option is a target, and when the call could send to it.
type option struct {
	Outlook
	target int
	at     clock.Instant
}

func (o option) open() bool { return o.target != NoTarget && o.at != clock.Never }

var nothing = option{target: NoTarget, at: clock.Never}

// mood says how a target with an open breaker is seen.
type mood uint8

const (
	calm     mood = iota // as closed to the call
	urgent               // as ready at its next probe, if the call may wait for that
	patient              // as ready at its next probe, if the failure is one that passes: for waiting out an outage
	hopeless             // as ready when a refused client should come back
)

func (v view) option(target int, m mood) option {
	t := &v.targets[target]
	if t.notBefore == clock.Never || t.running || (t.used && m != patient) || !v.Eligible(target) {
		return nothing
	}
	if !t.asked {
		t.outlook, t.asked = v.Outlook(target), true
	}
	o := option{Outlook: t.outlook, target: target, at: max(v.now, t.notBefore, t.outlook.ReadyAt)}
	if o.Down {
		o.at = max(o.at, o.ProbeAt)
		switch {
		case m == calm, m == urgent && o.at > v.now && (!o.InBlip || v.HasResort()), m == patient && !o.Why.Transient():
			o.at = clock.Never
		case m == hopeless:
			o.at = max(o.at, o.RetryAt)
		}
	}
	return o
}

// best returns the pick of a stage's equals: the soonest, then the least tried, then the most appealing.
func (v view) best(stage int, m mood) option {
	best := nothing
	for i := range v.targets {
		if v.targets[i].stage != stage {
			continue
		}
		if o := v.option(i, m); o.target != NoTarget && (best.target == NoTarget || v.better(o, best)) {
			best = o
		}
	}
	return best
}

func (v view) better(a, b option) bool {
	if refused := a.Why == class.Auth; refused != (b.Why == class.Auth) {
		return !refused // a key that never worked says nothing of how its stage is doing
	}
	if a.at != b.at {
		return a.at < b.at
	}
	if a.Stalled != b.Stalled {
		return b.Stalled
	}
	if tries, others := v.targets[a.target].attempts, v.targets[b.target].attempts; tries != others {
		return tries < others
	}
	return a.Appeal > b.Appeal
}

// content reports whether the call stays with this option of its own stage even if another stage is ready.
func (v view) content(o option) bool {
	retry := v.justFailed && v.targets[o.target].attempts > 0
	if (retry && o.Browned) || o.Stalled {
		return false
	}
	if o.at <= v.now && !retry {
		return true
	}
	return o.at.Sub(v.arrivedAt) <= v.rules.Retry.Patience && v.fits(v.now, o.at)
}

// nextReady returns the first other stage that is ready now: the later ones in order, then the earlier ones.
// A stalled one comes last.
func (v view) nextReady() option {
	stalled := nothing
	for step := 1; step < v.stages; step++ {
		stage := (v.stage + step) % v.stages
		if !v.reaches(stage) {
			continue
		}
		if o := v.best(stage, calm); o.at <= v.now && v.affords(stage) {
			if !o.Stalled {
				return o
			}
			stalled = o
		}
	}
	return stalled
}

func (v view) soonest(m mood) option {
	soonest := nothing
	for stage := range v.stages {
		if !v.reaches(stage) {
			continue
		}
		if o := v.best(stage, m); o.at < soonest.at && v.affords(stage) {
			soonest = o
		}
	}
	return soonest
}

// lastReason explains a call that may make no more attempts. One that has met only the refusals of fallbacks has
// no failure to show, so it tells what keeps it from its primary.
func (v view) lastReason() option {
	if v.cause == class.OK && v.primary != unsettled {
		if o := v.best(v.primary, hopeless); o.target != NoTarget && (o.Down || o.at > v.now) {
			return o
		}
	}
	return option{target: NoTarget, Outlook: Outlook{Why: class.ServerError}}
}

// reaches reports whether the fallback whitelist lets the call be at a stage.
func (v view) reaches(stage int) bool {
	if stage == v.primary || stage == v.stage {
		return true
	}
	cause := v.cause
	if cause == class.OK || (cause == class.Auth && !v.rules.FallbackOn.Has(cause)) {
		cause = v.best(v.primary, hopeless).Why
	}
	return stage > v.primary && v.rules.FallbackOn.Has(cause)
}

// affords reports whether one more attempt on a stage leaves one for each fallback that could still serve.
func (v view) affords(stage int) bool {
	spare := v.rules.Retry.MaxAttempts - v.attempts - 1
	if spare >= v.stages-1-stage || !v.tried(stage) {
		return true
	}
	for later := stage + 1; later < v.stages; later++ {
		if !v.tried(later) && v.reaches(later) && v.fits(v.now, v.best(later, calm).at) {
			spare--
		}
	}
	return spare >= 0
}
