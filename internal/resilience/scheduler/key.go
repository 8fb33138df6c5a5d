package scheduler

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// answerWait is how long attempts under way may take to show that a key still works.
const answerWait = 30 * time.Second

// keyHistory is how a provider has answered one of the gateway's keys.
type keyHistory struct {
	Worked bool

	RefusedSince  clock.Instant  // the first refusal since the latest answer
	RefusedCaller breaker.Caller // of the latest refusal
}

type keyRecord = store.Plain[keyHistory, struct{}]

func (p *Permit) updateKey(now clock.Instant, change func(*keyHistory)) {
	const year = 365 * 24 * time.Hour
	t := &p.call.Route.Targets[p.Target]
	keep := func(*keyHistory, clock.Instant) time.Duration { return year }
	store.Open(p.call.worker.shared, store.Own("key", t.provider.Mix(t.keySource())), &keyRecord{Keep: keep}).Update(now, func(r *keyRecord) bool {
		change(&r.State)
		return true
	})
}

func (p *Permit) noteKeyWorks(now clock.Instant) {
	if t := &p.call.Route.Targets[p.Target]; !t.keyWorked && t.Server.HoldsKey() {
		t.keyWorked = true
		p.updateKey(now, func(k *keyHistory) { k.Worked = true })
	}
}

// ClassifyRefusal says what a provider's refusal of the gateway's key means. A key that has worked is unavailable
// now. One that never has is a mistake in the configuration, and stays auth.
//
// Unless it is certain, a refusal may be about one request, such as its beta feature. It then concerns other calls
// only if it is the second with no answer between, no attempt under way may yet bring one, and it is not merely one
// caller's while others are served.
func (p *Permit) ClassifyRefusal(now clock.Instant, certain bool) (c class.Class, requestOnly bool) {
	var before keyHistory
	caller, h := p.call.terms.Caller, p.state.breaker.Read(now).State
	p.updateKey(now, func(k *keyHistory) {
		if before, k.RefusedCaller = *k, caller; k.RefusedSince <= h.Hedge.AnsweredAt {
			k.RefusedSince = now
		}
	})
	mayAnswer := h.Breaker.History.Running > 1 && now.Sub(before.RefusedSince) < answerWait
	repeated := before.RefusedSince > h.Hedge.AnsweredAt && !mayAnswer &&
		(before.RefusedCaller != caller || !h.Breaker.History.HasOtherCallers(now, caller))
	switch {
	case !before.Worked:
		return class.Auth, !certain && !repeated
	case !certain && h.Hedge.AnsweredAt == 0: // the key works, but not for this model
		return class.Auth, true
	}
	return class.Unavailable, !certain && !repeated
}
