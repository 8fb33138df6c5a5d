package filter

import (
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// Envoy's router takes a turn of its loop between deciding on a pass and sending it. If a reply's headers reach it in
// that turn, it counts the pass as pending for ever, and so never tells the client when the reply is cut. A reply that
// has not ended therefore does not commit while a pass is due.

const (
	// turnsToRouter is the turns of the loop that a pass takes to reach the filter and headers take to go back, plus one.
	turnsToRouter = 4
	// usualTurn is the least that a turn is taken to last: a little more than a slice of a task.
	usualTurn = 12 * time.Millisecond
)

// nextPass is when the outer router will send a call's request again.
type nextPass struct {
	newest int // the pass that it follows
	dueAt  clock.Instant
}

// notePass records that the router's timer has started on a pass, and wakes a reply that waits for that pass.
func (c *call) notePass(pass int) {
	if pass >= c.nextPass.newest {
		c.nextPass = nextPass{pass, c.gateway.Now.Add(c.gateway.standbyInterval)}
	}
	if slices.ContainsFunc(c.running, func(a *Attempt) bool { return a.upstream.postponed }) {
		c.reviewRivals()
	}
}

// noteRetry records that a pass has asked for a retry, which the router grants only to its newest.
func (c *call) noteRetry(pass int) {
	if pass == c.nextPass.newest {
		c.nextPass.dueAt = c.gateway.Now
	}
}

// postpone holds a reply that could commit, if a pass is due and there is room to hold it. It reports whether it did.
func (u *upstream) postpone() bool {
	u.postponed = !u.reply.Ended && u.call.commitAt() > u.call.gateway.Now && u.keepHolding()
	return u.postponed
}

// commitAt returns when a reply that has not ended may commit, unless the pass comes sooner. The wait is bounded, since
// no pass follows an upload.
func (c *call) commitAt() clock.Instant {
	g, dueAt := c.gateway, c.nextPass.dueAt
	margin := min(turnsToRouter*max(usualTurn, g.Lag), g.standbyInterval/2)
	if g.Now < dueAt.Add(-margin) {
		return g.Now
	}
	return max(g.Now, dueAt.Add(margin))
}
