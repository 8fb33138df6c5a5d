package sim

import (
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// recent is how many results a share of failures is taken over.
const recent = 64

// circuit is the books on one breaker.
type circuit struct {
	era     int  // rises at each opening and closing
	muddled bool // it has had a result from an attempt that raced with the era's start

	results []bool // true for a failure; the run is at the end
	run     int

	open     bool
	cause    class.Class
	openedAt clock.Instant
	failedAt clock.Instant // the opening, or the latest failed probe
	probedAt clock.Instant // the opening, or the start of the latest probe
	probe    *call         // the latest, while it is out
}

// anyEra is the era of an attempt that raced with a change of state.
const anyEra = -1

// probeDue reports whether an ordinary call may probe, a little later or, if grace is negative, earlier.
func (b *circuit) probeDue(w *world, grace time.Duration) bool {
	since := b.failedAt
	if b.probe != nil {
		since = max(since, b.probedAt)
	}
	return w.now.Sub(since)+grace >= w.breaker.Reset
}

// admit books an attempt, and checks it if it is a probe.
func (b *circuit) admit(w *world, c *call, hadChoice bool) {
	if c.era != b.era {
		c.era, b.muddled = anyEra, b.muddled || b.open
	}
	if !b.open || c.era == anyEra {
		return
	}
	if !b.muddled && !b.probeDue(w, blur) {
		w.require(w.now.Sub(b.probedAt) >= time.Second-blur || (w.raced() && b.probe == nil), Probes, "two probes went out within a second")
		w.require(!hadChoice, Probes, "a call probed early although another target was ready")
	}
	w.require((c.ProvenAt() == clock.Never) == (b.cause == class.Timeout), Probes, "silence must prove a probe unless timeouts opened the breaker")
	b.probe, b.probedAt = c, w.now
	w.tally[Probed]++
}

// record books an attempt's result, and checks what the breaker made of it.
func (b *circuit) record(w *world, c *call, result class.Class, blameless bool, got scheduler.Shift) {
	want := scheduler.Steady
	if b.probe == c {
		b.probe = nil
	}
	switch {
	case blameless || (result != class.OK && !outage(result)):
	case c.era == anyEra:
		b.muddled, want = true, got
	case c.era != b.era:
	case b.open && result == class.OK:
		want = scheduler.Closed
	case b.open:
		b.failedAt = w.now
	default:
		if b.count(result != class.OK); b.shouldOpen(w.breaker.Threshold) {
			want = scheduler.Opened
		}
	}
	w.require(got == want || (b.muddled && !b.open), Breaker, "it opened or closed against the results of its attempts")
	if got != scheduler.Steady {
		*b = circuit{era: b.era + 1, open: got == scheduler.Opened, cause: result, openedAt: w.now, failedAt: w.now, probedAt: w.now}
	}
	if got == scheduler.Opened {
		w.tally[Openings]++
	}
}

func (b *circuit) count(failed bool) {
	b.results = append(b.results, failed)
	if b.run++; !failed {
		b.run, b.results = 0, b.results[max(0, len(b.results)-recent):]
	}
}

func (b *circuit) shouldOpen(threshold int) bool {
	if b.run < threshold {
		return false
	}
	before, share := b.results[:len(b.results)-b.run], 0.0
	for _, failed := range before {
		if failed {
			share += 1 / float64(len(before))
		}
	}
	return len(before) < 20 || b.run >= 20 || math.Pow(share, float64(b.run)) < 1e-6
}

func outage(c class.Class) bool {
	return c == class.Overloaded || c == class.ServerError || c == class.Timeout || c == class.Connection
}
