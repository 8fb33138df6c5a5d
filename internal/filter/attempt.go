package filter

import (
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// phase is where an attempt stands.
type phase uint8

const (
	receiving phase = iota // the request is coming in
	draining               // it is refused, and the rest of it is being thrown away
	standby                // it keeps the request ready, for a race or a retry, while another attempt or a task is under way
	waiting                // for a backoff, a pause or a permit
	sent                   // the provider has the request
	holding                // the reply's headers are held back while its body is read
	committed              // the client has the reply's headers, so nothing is retried
	done
)

// Attempt is one stream through the filter. This file has Envoy's callbacks, and transitions.go what they lead to.
type Attempt struct {
	gateway  *Gateway
	conn     conn
	call     *call
	phase    phase
	timer    timer.Timer
	intake   intake
	upstream *upstream // nil until it is sent
}

// NewAttempt returns the attempt for a new stream.
func (g *Gateway) NewAttempt(stream Stream) *Attempt {
	a := &Attempt{gateway: g}
	a.conn, a.timer.Handler = conn{Stream: stream, attempt: a}, a
	g.Streams++
	return a
}

// setPhase is the only place where the phase changes. It keeps the accounts that depend on it.
func (a *Attempt) setPhase(next phase) {
	g := a.gateway
	switch a.phase {
	case waiting:
		g.Waiting--
	case draining:
		g.Memory.Draining.Release(g.Now, a.intake.drainSize)
	default:
	}
	a.phase = next
	switch next {
	case waiting:
		g.Waiting++
	case done:
		g.Stop(&a.timer)
		if a.upstream != nil {
			a.upstream.releaseMemory()
		}
		if a.call != nil {
			a.call.remove(a)
		}
	default:
	}
}

// RequestHeaders is the first callback.
func (a *Attempt) RequestHeaders(end bool) Flow {
	g, h := a.gateway, a.conn.Headers(Request)
	g.ReadClock()
	a.tagOpened()
	if path, _, _ := strings.Cut(h.Get(":path"), "?"); path == "/healthz" && (h.Get(":method") == "GET" || h.Get(":method") == "HEAD") {
		return a.reply(g.health())
	}
	a.intake = newIntake(a.conn.Stream, h, end, g.Now)
	known := g.calls[h.Get(header.Call)]
	if known == nil && a.intake.pass > 0 && g.hasEnded(h.Get(header.Call)) {
		return a.abandon()
	}
	if known != nil && (a.intake.pass > 0 || known.orphan) && known.rejoin(a) {
		a.call = known
	} else {
		var refusal *llm.Problem
		if a.call, refusal = g.newCall(h, a.intake.standby); refusal != nil {
			return a.refuse(refusal)
		}
	}
	a.call.notePass(a.intake.pass)
	return a.receive()
}

// RequestBody is called with the size of all that Envoy holds of the body.
func (a *Attempt) RequestBody(size int, end bool) Flow {
	a.gateway.ReadClock()
	a.intake.heardAt, a.intake.complete = a.gateway.Now, end
	if end && a.intake.pass == 0 && a.call != nil {
		a.call.notePass(0)
	}
	switch {
	case a.phase == receiving:
		a.intake.size = size
		return a.receive()
	case a.phase == waiting:
		return Throttle // an upload
	case a.upstream != nil:
		return Continue
	}
	a.conn.Splice(Request, size, nil) // it is refused, or a copy of an upload, which is never sent twice
	if a.phase == draining && end {
		return a.reply(a.intake.refusal)
	}
	return Hold
}

// RequestTrailers ends a request whose last body callback did not.
func (a *Attempt) RequestTrailers() Flow { return min(a.RequestBody(a.intake.size, true), Hold) }

// ResponseHeaders is also called for Envoy's own replies, and for the filter's.
func (a *Attempt) ResponseHeaders(end bool) Flow {
	if a.conn.muted {
		return Hold
	}
	if a.phase != sent {
		return Continue
	}
	a.gateway.ReadClock()
	a.conn.ended = end
	a.setPhase(holding)
	return a.follow(a.upstream.open(&a.conn, end))
}

// ResponseBody is called with the size of all that Envoy holds of the reply.
func (a *Attempt) ResponseBody(size int, end bool) Flow {
	reads := a.phase == holding || a.phase == committed
	if !reads && !a.conn.muted {
		return Continue
	}
	var readAgain func()
	if a.conn.pieces == 0 {
		readAgain = func() { a.readPiece() }
	}
	if !a.conn.piece(size, end, reads && a.upstream.reply.MayBeEvents(), readAgain) {
		return Hold
	}
	return a.readPiece()
}

// ResponseTrailers ends a reply whose last body callback did not.
func (a *Attempt) ResponseTrailers() Flow { return a.ResponseBody(a.conn.held, true) }

// OnTimer is the attempt's one timer. It may fire early.
func (a *Attempt) OnTimer(clock.Instant) { a.conn.runInTimer(a.checkDeadlines) }

// Done is called when the stream is gone, for whatever reason.
func (a *Attempt) Done() {
	g := a.gateway
	g.Streams--
	g.Stop(&a.conn.timer)
	if a.phase != done {
		g.ReadClock()
		a.interrupt(a.upstream != nil && a.conn.Cut())
	}
}

// Recover must be deferred by every callback. After a panic it fails this call alone.
func (a *Attempt) Recover() {
	reason := recover()
	if reason == nil {
		return
	}
	ReportPanic(a.gateway.Host, reason)
	defer func() { _ = recover() }() // the state that caused one panic may cause another
	c, was := a.call, a.phase
	if c != nil && was != done {
		defer c.finish(metrics.Failed)
		defer a.upstream.cancel()
	}
	if c == nil || was >= committed {
		a.setPhase(done)
		a.conn.Reset()
	} else {
		a.reply(c.ownError(llm.Problem{Class: class.ServerError, Status: 500, Message: "internal error; see the gateway's log"}))
	}
}
