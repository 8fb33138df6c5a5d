package filter

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
)

// streams are a call's open streams.
type streams struct {
	running  []*Attempt  // sent and not ended, oldest first
	spare    *Attempt    // it holds the request for the next attempt; nil until Envoy brings one
	expiry   timer.Timer // ends a call that has neither
	ticks    int         // of expiry, since it was set
	nextPass nextPass

	orphan   bool // the call began with a standby, so another VM may still have an attempt under way
	decided  bool // one reply is the call's, or it has finished
	finished bool
}

// rejoin takes a later pass of the call's request, and reports whether the call is still open for it.
func (c *call) rejoin(next *Attempt) bool {
	if n := len(c.running); n > 0 && !next.intake.standby && c.running[n-1].intake.pass == next.intake.pass-1 {
		c.running[n-1].interrupt(true) // as cut: Envoy has retried it, and not yet said that its stream is gone
	}
	c.gateway.Stop(&c.expiry)
	return !c.finished
}

// setSpare makes a stream whose request has come in the call's spare, in place of an older one.
func (c *call) setSpare(a *Attempt) {
	if old := c.spare; old != nil {
		old.setPhase(done)
		old.conn.dismiss()
	}
	c.spare = a
}

func (c *call) remove(a *Attempt) {
	if c.running = slices.DeleteFunc(c.running, func(other *Attempt) bool { return other == a }); c.spare == a {
		c.spare = nil
	}
}

// noteRace records that a new attempt joins the running ones. Those past timeouts.first_token are dropped for it, but
// only if this is the call's first try on its target: a target that has just failed is no better bet than a slow one.
func (c *call) noteRace(newest *upstream, firstTry bool) {
	if len(c.running) == 0 {
		return
	}
	rival := c.running[len(c.running)-1].upstream
	rival.target.Races.Record(1)
	c.log.event(journal.Raced, rival.label, newest.label, "")
	for _, a := range c.running {
		a.upstream.replaced = a.upstream.replaced || (firstTry && c.gateway.Now >= a.upstream.permit.ExpiresAt())
	}
	c.reviewRivals()
}

// reviewRivals has the running attempts look at their deadlines again, which depend on one another.
func (c *call) reviewRivals() {
	for _, a := range c.running {
		c.gateway.ScheduleNow(&a.timer)
	}
}

// hasBetterAttempt reports whether, if a silent stream must commit, a newer attempt should do so in place of this one.
func (c *call) hasBetterAttempt(u *upstream) bool {
	newest := c.running[len(c.running)-1].upstream
	return newest != u && !u.reply.ShowsLife() && newest.reply.CanCommitEarly()
}

// resume continues the call after an attempt has failed: on its spare, or on the stream that Envoy now brings.
func (c *call) resume(failed *Attempt) {
	c.noteRetry(failed.intake.pass)
	if len(c.running) > 0 {
		c.log.next(journal.Race, "", nil)
		c.reviewRivals()
	}
	if c.spare != nil {
		c.gateway.ScheduleNow(&c.spare.timer)
	} else if len(c.running) == 0 { // to the filter, a retry and a client that has hung up look the same
		c.ticks = 0
		c.OnTimer(c.gateway.Now)
	}
}

// OnTimer ends a call whose next attempt never came.
func (c *call) OnTimer(now clock.Instant) {
	if c.ticks++; c.ticks > lingerSteps {
		c.finish(metrics.Cancelled)
	} else {
		c.gateway.Schedule(&c.expiry, now.Add(lingerTime/lingerSteps))
	}
}

// decideFor makes one attempt's reply the call's, or with nil none's, and lets go of all that only another could use.
func (c *call) decideFor(winner *Attempt) {
	c.decided, c.failure = true, nil
	c.reservation.Release()
	c.stopWork()
	if c.spare != nil {
		c.spare.abandon()
	}
	for i := 0; i < len(c.running); { // abandon takes an attempt off the list
		switch a := c.running[i]; {
		case a == winner:
			i++
		case winner != nil:
			a.upstream.lose(winner.upstream)
			a.abandon()
		default:
			a.upstream.cancel()
			a.abandon()
		}
	}
}
