package filter

import (
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// orphanWait is how long a standby of an unknown call is left alone. Its call may just have ended, and then Envoy
// resets it within milliseconds.
const orphanWait = time.Second

// adopt makes a stream whose request has come in the call's spare, in place of an older one.
func (c *call) adopt(a *Attempt) {
	if old := c.spare; old != nil {
		old.enter(superseded)
		c.worker.ringNow(&old.timer)
	}
	c.spare = a
}

func (c *call) unlink(a *Attempt) {
	if c.running = slices.DeleteFunc(c.running, func(other *Attempt) bool { return other == a }); c.spare == a {
		c.spare = nil
	}
}

// goOn continues the call after an attempt has failed: on its spare, or on the stream that Envoy now brings.
func (c *call) goOn() {
	if len(c.running) > 0 {
		c.say(journal.Race, "", nil)
	}
	if c.spare != nil {
		c.Wake()
	} else if len(c.running) == 0 {
		c.expiry.Ringer = c
		c.worker.ringBy(&c.expiry, c.worker.now.Add(restTime))
	}
}

// noteRace is told that the newest attempt races the others. It replaces those that are past timeouts.first_token,
// unless its own target has failed the call before: that is no reason to drop one that is merely slow.
func (c *call) noteRace(newest *Attempt) {
	w, rival := c.worker, c.running[len(c.running)-1]
	line := c.line(journal.Raced, rival.target)
	line.To = c.name(newest.target)
	w.log(line)
	rival.series().races.Record(1)
	for _, a := range c.running {
		if a.replaced = w.now >= a.permit.ExpiresAt() && c.dispatch.AttemptsOn(newest.target) == 1; a.replaced {
			w.ringNow(&a.timer)
		}
	}
}

// decideFor makes one attempt's reply the call's.
func (c *call) decideFor(winner *Attempt) {
	c.committed = true
	c.discardStreams(winner)
}

// discardStreams ends the part of every stream but the winner, which may be nil. Envoy resets them once it has the
// call's reply.
func (c *call) discardStreams(winner *Attempt) {
	for _, a := range append(slices.Clone(c.running), c.spare) {
		switch {
		case a == nil || a == winner:
			continue
		case winner != nil && a.permit != nil && a.permit.Overdue():
			a.loseTo(winner)
		case winner != nil:
			a.blameless = true
			a.settle(llm.Classification{}, a.series().cancelled)
		default:
			a.endCancelled()
		}
		a.discard()
	}
}

func (a *Attempt) loseTo(winner *Attempt) {
	c, v := a.call, timedOut("Another target answered first.")
	a.report(v)
	a.settle(v, a.series().attempts[class.Timeout])
	c.trail = append(c.trail, step{target: c.name(a.target), result: v.Class.String()})
	c.say(journal.Fallback, c.name(winner.target), nil)
}

func (a *Attempt) discard() Flow {
	a.stop()
	a.enter(discarded)
	a.worker.ringBy(&a.timer, a.worker.now.Add(restTime))
	return Hold
}

// yields reports whether a newer attempt has the better claim to commit with no answer yet.
func (a *Attempt) yields() bool {
	newest := a.call.running[len(a.call.running)-1]
	return newest != a && !a.showsLife() && newest.commitsBy() != clock.Never
}
