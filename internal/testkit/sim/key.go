package sim

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// clients is how many keys call the provider that takes its clients' own.
const clients = 2

// key is the books on one key at one site.
type key struct {
	drawn   float64 // from the provider's own bucket
	drawnAt clock.Instant

	line      line
	learned   bool // the provider has spoken of its limits, so the limiter may pace calls as it sees fit
	refusedAt clock.Instant
	frees     int

	heldUntil clock.Instant // it is surely paused until then, or parked if that is Never
	// It may be parked, or paused for long enough to be tested, in this span.
	longSince, longUntil clock.Instant
	testedAt             clock.Instant
}

// refuse books a refusal around tell, which passes it on to the product.
func (k *key) refuse(w *world, r *reply, tell func()) {
	until, frees := w.now.Add(r.wait), k.frees
	if r.class == class.QuotaExhausted {
		until = clock.Never
	}
	k.learned, k.refusedAt = k.learned || r.class == class.RateLimited, w.now
	switch {
	case k.mayBeLong(w.now):
		k.longUntil = max(k.longUntil, until)
	case until.Sub(w.now) > time.Minute-blur:
		k.longSince, k.longUntil = w.now, until
	}
	tell()
	if frees == k.frees {
		k.heldUntil = max(k.heldUntil, until)
	}
}

func (k *key) mayBeLong(now clock.Instant) bool { return now < k.longUntil.Add(blur) }

// admit checks an attempt against the pause that held when its call began to decide.
func (k *key) admit(w *world, heldUntil clock.Instant) {
	if w.now.Add(blur) >= min(heldUntil, k.heldUntil) {
		return
	}
	w.require(k.mayBeLong(w.now), Pauses, "an attempt went out during a pause")
	w.require(w.now.Sub(max(k.longSince, k.testedAt)) >= time.Minute-blur, Pauses, "a pause was tested twice in a minute")
	k.testedAt = w.now
	w.tally[Tests]++
}

// free books the success of what may have been a test around tell, which passes it on to the product.
func (k *key) free(sentAt clock.Instant, tell func()) {
	k.frees++
	k.heldUntil = 0
	tell()
	k.heldUntil = 0
	if k.refusedAt.Add(blur) < sentAt {
		k.longUntil = 0
	}
}

// plain reports whether the provider has surely given no reason to hold a call back.
func (k *key) plain(now clock.Instant) bool { return !k.learned && !k.mayBeLong(now) }

// surelyPaused reports whether a pause holds that no test can pass.
func (k *key) surelyPaused(now clock.Instant) bool {
	return now.Add(blur) < k.heldUntil && !k.mayBeLong(now)
}
