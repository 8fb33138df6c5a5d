package filter

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

const (
	// tailTime is how long the rest of an error, or what follows a whole answer, is waited for.
	tailTime = 2 * time.Second
	// flushTime lets an error event reach the client before its stream is reset.
	flushTime = 100 * time.Millisecond
)

const wentSilent = "The provider's stream went silent for longer than timeouts.idle."

// firmDeadline is when the call must have its answer's first token, by the route or by the caller's own word.
func (c *call) firmDeadline() clock.Instant {
	deadline := c.began.Add(c.route.Policy.Timeouts.Total)
	if c.upload {
		deadline = clock.Never
	}
	if c.wishes.Timeout > 0 {
		deadline = min(deadline, c.began.Add(c.wishes.Timeout))
	}
	return deadline
}

// sdkDeadline is when the client's SDK must hear something. It is a little early, since an SDK whose own timer
// fires first sees no answer, and sends the call again.
func (c *call) sdkDeadline() clock.Instant {
	timeout := c.wishes.SDKTimeout
	if timeout == 0 || c.upload {
		return clock.Never
	}
	return c.began.Add(timeout - min(timeout/20, 250*time.Millisecond))
}

// heldUntil returns when an attempt that has not committed next needs its timer.
func (a *Attempt) heldUntil() clock.Instant {
	at := min(a.attemptEnd(), a.call.dispatch.Deadline(), a.stalledAt())
	if a.status < 400 {
		at = min(at, a.call.dispatch.ProvenAt())
	}
	if a.awaitsToken() {
		at = min(at, a.firstTokenAt)
	}
	return at
}

// attemptEnd counts from the last byte of an upload, so that no size is too large.
func (a *Attempt) attemptEnd() clock.Instant {
	return max(a.sentAt, a.heardAt).Add(a.call.route.Policy.Timeouts.Attempt)
}

func (a *Attempt) stalledAt() clock.Instant {
	switch {
	case a.status >= 400, a.hasWholeAnswer():
		return a.progressAt.Add(tailTime)
	case a.hasToken():
		return a.progressAt.Add(a.call.route.Policy.Timeouts.Idle)
	}
	return clock.Never
}

func (a *Attempt) hasToken() bool { return a.relay != nil && a.relay.Stream.Started() }

func (a *Attempt) hasWholeAnswer() bool { return a.hasToken() && a.relay.Stream.Finished() }

// flows reports whether a held stream has moved in the latter half of its time.
func (a *Attempt) flows() bool {
	return a.hasToken() && a.progressAt.Sub(a.sentAt) > a.worker.now.Sub(a.progressAt)
}

func (a *Attempt) awaitsToken() bool {
	return a.call.streams && a.status < 400 && a.shape != whole && !a.hasToken()
}

// heldAlarm is the timer of an attempt that has been sent and has not committed.
func (a *Attempt) heldAlarm() {
	w, c := a.worker, a.call
	if w.now >= c.dispatch.ProvenAt() && a.status < 400 {
		a.announce(c.dispatch.Prove(w.now))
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
	case outOfTime && a.flows(): // no timer cuts it
		a.commitEvents(false)
	case w.now >= a.attemptEnd():
		a.fail(timedOut("The provider did not answer within timeouts.attempt."))
	case outOfTime && w.now < c.firmDeadline() && a.shape == events && a.awaitsToken():
		a.commitEvents(false) // without Outrigger the SDK would have had these events, and gone on waiting
	case outOfTime:
		a.blameless = !a.suspiciouslySilent()
		a.fail(timedOut("The provider did not answer within the call's deadline."))
	case a.awaitsToken() && w.now >= a.firstTokenAt:
		a.tokenOverdue()
	}
	a.resumed = a.phase == relaying || a.phase == passing
	if a.phase == sent || a.phase == holding {
		w.ringBy(&a.timer, a.heldUntil())
	}
}

// tokenOverdue drops a stream with no token if another target is ready. If none is, a slow answer beats none.
func (a *Attempt) tokenOverdue() {
	w, c := a.worker, a.call
	if c.dispatch.OtherReady(w.now) {
		a.abandoned, a.blameless = true, a.phase == holding
		a.fail(timedOut("The provider sent no token within timeouts.first_token."))
		return
	}
	a.firstTokenAt = w.now.Add(c.route.Policy.Timeouts.FirstToken)
	if a.shape == events && !a.holdsToEnd() {
		a.commitEvents(false)
	}
}

// idleAlarm is the timer of a committed attempt. Keep-alives do not put it off: a stalled stream sends them too.
func (a *Attempt) idleAlarm() {
	w := a.worker
	at := a.progressAt.Add(a.call.route.Policy.Timeouts.Idle)
	why := wentSilent
	deadline := a.call.firmDeadline()
	if a.phase == relaying && !a.hasToken() && deadline < at {
		at, why = deadline, "The provider sent no token within the call's deadline."
	}
	if at > w.now {
		w.ringBy(&a.timer, at)
		return
	}
	a.blameless = at == deadline
	a.breakOff(0, nil, timedOut(why))
}

// breakOff ends a committed reply that its provider will not finish. Envoy holds size bytes, which become out.
func (a *Attempt) breakOff(size int, out []byte, why llm.Verdict) Flow {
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

func timedOut(message string) llm.Verdict {
	return llm.Verdict{Class: class.Timeout, Status: 504, Message: message}
}
