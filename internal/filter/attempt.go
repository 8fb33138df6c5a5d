package filter

import (
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

// phase is where an attempt stands.
type phase uint8

const (
	receiving  phase = iota // the request is coming in
	draining                // it is refused, and the rest of it is being thrown away
	standby                 // it keeps the request ready, for a race or a retry, while an attempt is under way
	waiting                 // for a backoff, a pause or a permit
	superseded              // a newer stream has the request, and this one is about to be dismissed
	sent                    // the provider has it
	holding                 // the reply's headers are held while its body is read
	relaying                // committed, and every event is read
	passing                 // committed, and nothing is read
	flushing                // the reply has ended, and Envoy holds its last bytes
	closing                 // an error has gone into the stream, which is about to be reset
	discarded               // another stream has ended the call, and Envoy is about to reset this one
	over
)

// Attempt is one stream through the filter. Its exported methods are Envoy's callbacks.
type Attempt struct {
	worker  *Worker
	gateway *Gateway
	stream  Stream
	call    *call
	phase   phase
	timer   timer.Timer
	kept    int // bytes in the VM

	inbound
	outbound
	reply
}

// NewAttempt returns the attempt for a new stream.
func (g *Gateway) NewAttempt(stream Stream) *Attempt {
	a := &Attempt{worker: g.worker, gateway: g, stream: stream}
	a.timer.Ringer = a
	g.worker.open++
	return a
}

// Ring is the attempt's one timer. It may ring early.
func (a *Attempt) Ring(clock.Instant) {
	defer a.Recover()
	a.stream.Enter()
	switch a.phase {
	case receiving, draining:
		a.inboundAlarm()
	case standby, waiting:
		if a.proceed() == Continue {
			a.stream.Resume(Request)
		}
	case superseded: // the outer router drops this reply, and sends nothing in its place
		a.answer(answer{status: 503, headers: header.List{{header.Retry, "1"}}})
	case sent, holding:
		a.heldAlarm()
	case relaying, passing:
		a.idleAlarm()
	case flushing:
		a.phase = over
		a.stream.Resume(Response)
	case closing, discarded:
		a.phase = over
		a.stream.Reset()
	case over:
	}
}

// Done is called when the stream is gone, for whatever reason.
func (a *Attempt) Done() {
	w := a.worker
	w.open--
	if a.phase < flushing && a.phase != superseded && a.call != nil {
		w.now = w.host.Now()
		a.interrupted(a.phase >= sent && a.stream.Cut())
	}
	a.stop()
}

// interrupted handles a stream that ended before the filter had ended it: cut by the provider, or else dropped by
// the client.
func (a *Attempt) interrupted(cut bool) {
	c := a.call
	switch {
	case a.phase >= relaying:
		a.endCommitted(cut)
	case cut:
		// Envoy skips the response callbacks, and marks a reply of its own. The next attempt decides.
		if f, disposition := a.record(a.cutVerdict(), nil); disposition == policy.Final {
			reply := c.lastWord(f, c.name(a.target), 0)
			c.final = &reply
		}
		a.stop()
		c.goOn()
	default:
		a.endCancelled()
		if a.stop(); len(c.running) == 0 && c.spare == nil {
			c.finish(metrics.Cancelled)
		}
	}
}

// stop ends the attempt's part in its call, and frees what it holds. It may be called again.
func (a *Attempt) stop() {
	a.enter(over)
	if a.call != nil {
		a.call.unlink(a)
	}
	a.worker.timers.Stop(&a.timer)
	a.worker.keep(&a.kept, 0)
	a.releaseReply()
}

func (a *Attempt) enter(next phase) {
	w := a.worker
	if a.phase == waiting {
		w.waiting--
	}
	if a.phase == draining {
		w.draining.Release(w.now, a.drainSize)
	}
	if a.phase = next; next == waiting {
		w.waiting++
	}
}

// answer ends the attempt with a reply of the filter's own. Envoy may show it to the response callbacks.
func (a *Attempt) answer(r answer) Flow {
	a.stop()
	a.stream.Answer(r.status, r.headers, r.body)
	return Hold
}

// answer is a whole reply that the filter sends itself.
type answer struct {
	status  int
	headers header.List
	body    []byte
}
