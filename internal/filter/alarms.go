package filter

import (
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

const (
	// tailTime is how long the rest of an error, or what follows a whole answer, is waited for.
	tailTime = 2 * time.Second
	// flushTime lets an error event reach the client before its stream is reset.
	flushTime = 100 * time.Millisecond
	// Load balancers cut a call after 60 s of silence, and clients give up after 300.
	balancerPatience = 44 * time.Second
	clientPatience   = 289 * time.Second
	// unreadFrom is less than Envoy's buffers for one reply hold.
	unreadFrom = 512 << 10
)

const wentSilent = "The provider's stream went silent for longer than timeouts.idle."

// firmDeadline is when the call must have its answer's first token, by the route or by the caller's own word.
func (c *call) firmDeadline() clock.Instant {
	deadline := c.began.Add(c.route.Policy.Timeouts.Total)
	if c.upload {
		deadline = clock.Never
	}
	if c.options.Timeout > 0 {
		deadline = min(deadline, c.began.Add(c.options.Timeout))
	}
	return deadline
}

// sdkDeadline is when the client's SDK must hear something. It is a little early, since an SDK whose own timer
// fires first sees no answer, and sends the call again.
func (c *call) sdkDeadline() clock.Instant {
	timeout := c.options.SDKTimeout
	if timeout == 0 || c.upload {
		return clock.Never
	}
	return c.began.Add(timeout - min(timeout/20, 250*time.Millisecond))
}

// heldUntil returns when an attempt that has not committed next needs its timer.
func (a *Attempt) heldUntil() clock.Instant {
	at := min(a.attemptEnd(), a.call.dispatch.Deadline(), a.stalledAt(), a.uploadStalledAt())
	if a.status < 400 && a.permit != nil {
		at = min(at, a.permit.ProvenAt())
	}
	if commitAt := a.commitsBy(); commitAt != clock.Never {
		at = min(at, max(commitAt, a.worker.now.Add(tailTime/2))) // one that yields looks again
	}
	return at
}

// commitsBy returns when a 200 must go to the client although it holds no answer yet, or Never if it cannot. Without
// the gateway, the client would be hearing the provider's keep-alives.
func (a *Attempt) commitsBy() clock.Instant {
	if a.status != 200 || (!a.isEventStream() && (a.held == 0 || a.exchange != nil)) {
		return clock.Never
	}
	patience := balancerPatience
	if a.holdsToEnd() {
		patience = clientPatience
	}
	return max(a.call.began.Add(patience), a.headersAt.Add(tailTime))
}

func (a *Attempt) isEventStream() bool {
	return a.shape == events || (a.shape == undecided && strings.Contains(a.replyHeaders.Get("content-type"), "event-stream"))
}

// commitEarly commits a reply before it has proved good.
func (a *Attempt) commitEarly() {
	switch {
	case a.shape == events:
		a.commitEvents(false)
	case a.isEventStream():
		a.startRelay()
		a.out, _ = a.relay.Feed(nil, a.read(0, a.held))
		a.commitEvents(false)
	default:
		a.commitWhole(llm.Classification{}, nil, false, false)
		a.stream.Resume(Response)
	}
}

// uploadStalledAt is when a body that streams through has stopped coming. That of a WebSocket may rest.
func (a *Attempt) uploadStalledAt() clock.Instant {
	if a.complete || a.status != 0 || a.headers.Get("upgrade") != "" {
		return clock.Never
	}
	return max(a.sentAt, a.heardAt).Add(stallTime)
}

// attemptEnd counts from the last byte of an upload, so that no size is too large.
func (a *Attempt) attemptEnd() clock.Instant {
	return max(a.sentAt, a.heardAt).Add(a.call.route.Policy.Timeouts.Attempt)
}

func (a *Attempt) stalledAt() clock.Instant {
	switch {
	case a.status >= 400, a.hasWholeAnswer():
		return a.progressAt.Add(tailTime)
	case a.showsLife():
		return a.progressAt.Add(a.call.route.Policy.Timeouts.Idle)
	}
	return clock.Never
}

func (a *Attempt) hasToken() bool { return a.relay != nil && a.relay.Stream.Started() }

func (a *Attempt) hasWholeAnswer() bool { return a.hasToken() && a.relay.Stream.Finished() }

// flows reports whether a held stream has moved in the latter half of its time.
func (a *Attempt) flows() bool {
	return a.showsLife() && a.progressAt.Sub(a.sentAt) > a.worker.now.Sub(a.progressAt)
}

func (a *Attempt) showsLife() bool {
	return a.hasToken() || (a.relay != nil && a.relay.Stream.Thinking())
}

// heldAlarm is the timer of an attempt that has been sent and has not committed.
func (a *Attempt) heldAlarm() {
	w, c := a.worker, a.call
	if a.permit != nil && w.now >= a.permit.ProvenAt() && a.status < 400 {
		a.announce(a.permit.Prove(w.now))
	}
	outOfTime := w.now >= min(a.attemptEnd(), c.dispatch.Deadline())
	switch {
	case a.ripe, a.hasWholeAnswer() && (outOfTime || w.now >= a.stalledAt()):
		a.commitEvents(false)
	case a.status >= 400 && (outOfTime || w.now >= a.stalledAt()):
		if a.judge(a.read(0, a.held), false) == Continue {
			a.stream.Resume(Response)
		}
	case w.now >= a.stalledAt():
		a.fail(timedOut(wentSilent))
	case a.replaced && !a.showsLife():
		a.fail(timedOut("The provider sent no token within timeouts.first_token."))
	case w.now >= a.uploadStalledAt():
		a.end(c.problem(stalledRequest), metrics.Cancelled)
	case outOfTime && a.flows(): // no timer cuts it
		a.commitEvents(false)
	case w.now >= a.attemptEnd():
		a.fail(timedOut("The provider did not answer within timeouts.attempt."))
	case outOfTime && w.now < c.firmDeadline() && a.commitsBy() != clock.Never && !a.yields():
		a.commitEarly() // without Outrigger the SDK would have had these bytes, and gone on waiting
	case outOfTime:
		a.blameless = !a.permit.Hung(w.now)
		a.fail(timedOut("The provider did not answer within the call's deadline."))
	case w.now >= a.commitsBy() && !a.yields():
		a.commitEarly()
	}
	a.resumed = a.phase == relaying || a.phase == passing
	if a.phase == sent || a.phase == holding {
		w.ringBy(&a.timer, a.heldUntil())
	}
}

// mayBeUnread reports whether enough has gone out to fill the buffers on the way to the client. A filter cannot see
// back-pressure, so from then on silence may be the client's doing.
func (a *Attempt) mayBeUnread() bool { return a.passed > unreadFrom }

// idleAlarm is the timer of a committed attempt. After the first token, keep-alives put it off only while the model
// thinks: a stalled stream sends them too.
func (a *Attempt) idleAlarm() {
	w, idle := a.worker, a.call.route.Policy.Timeouts.Idle
	if a.firstPieceHeld {
		a.firstPieceHeld, a.resumed = false, true
		a.stream.Resume(Response)
	}
	if a.mayBeUnread() {
		idle = max(idle, plan.ReaderPatience)
	}
	at, why := a.progressAt.Add(idle), wentSilent
	deadline := min(a.call.firmDeadline(), a.attemptEnd())
	if a.phase == relaying && a.permit != nil && !a.permit.IsAlive() && deadline < at {
		at, why = deadline, "The provider sent no token within the call's deadline."
	}
	if at > w.now {
		w.ringBy(&a.timer, at)
		return
	}
	a.blameless = at == deadline && a.permit != nil && !a.permit.Hung(w.now)
	a.breakOff(0, nil, timedOut(why))
}

// breakOff ends a committed reply that its provider will not finish. Envoy holds size bytes, which become out.
func (a *Attempt) breakOff(size int, out []byte, why llm.Classification) Flow {
	if a.phase == passing {
		a.verdict = why
	} else {
		if a.relay.Stream.Finished() { // the answer is whole, and only the connection lingers
			out = a.relay.Close(out)
		} else {
			out = a.relay.Break(out, why)
		}
		a.stream.Splice(Response, size, out)
		a.stream.Resume(Response)
	}
	a.endCommitted(false)
	a.phase = closing
	a.worker.ringBy(&a.timer, a.worker.now.Add(flushTime))
	return Hold
}

func timedOut(message string) llm.Classification {
	return llm.Classification{Class: class.Timeout, Status: 504, Message: message}
}
