package attempt

import (
	"errors"
	"strconv"

	"github.com/outrigger-dev/outrigger/internal/cache"
	"github.com/outrigger-dev/outrigger/internal/class"
	"github.com/outrigger-dev/outrigger/internal/translate"
	"github.com/outrigger-dev/outrigger/internal/wire"
)

// commit sends the reply's headers to the client. From here on nothing is retried.
func (a *Attempt) commit(next phase, c class.Class) {
	w, call := a.worker, a.call
	h := a.replyHeaders
	if a.exchange != nil {
		translate.ReplyHeaders(&h, call.endpoint.API)
	}
	if a.permitted {
		if len(call.trail) > 0 {
			call.trail = append(call.trail, step{target: call.name(a.target), result: c.String()})
		}
		a.announce(call.dispatch.Commit(w.now))
	}
	if a.status >= 400 && call.dispatch.Attempts() > 1 {
		h.Set("x-should-retry", "false")
	}
	call.stamp(&h, call.name(a.target))
	a.replyHeaders = h
	a.stream.SetHeaders(Response, h)
	call.releaseRequest()
	a.releaseReply()
	a.enter(next)
	a.progressAt = w.now
}

// commitWhole commits a reply that is no stream. If changed, body takes the place of what Envoy holds.
func (a *Attempt) commitWhole(verdict wire.Verdict, body []byte, changed, end bool) Flow {
	if changed {
		a.stream.Splice(Response, a.held, body)
		a.replyHeaders.Set("content-length", strconv.Itoa(len(body)))
	}
	a.verdict = verdict
	a.commit(passing, verdict.Class)
	if end && verdict.Class == class.OK && a.status == 200 && wire.Parse(body).IsObject() {
		a.remember(body)
	}
	if a.ended = end || a.status == 101; a.ended { // a WebSocket holds no permit, and Envoy alone times it
		a.endCommitted(false)
	} else {
		a.hear()
		a.idleAlarm()
	}
	return Continue
}

var errUnread = errors.New("it is compressed, too large, or not the answer that was asked for")

func (a *Attempt) translateWhole(body []byte) ([]byte, error) {
	if body == nil || a.call.streams {
		return nil, errUnread
	}
	a.replyHeaders.Set("content-type", "application/json")
	return a.exchange.Reply(body, a.worker.date())
}

// commitEvents commits a stream, with what has come of it so far.
func (a *Attempt) commitEvents(end bool) Flow {
	r := a.relay
	if !r.Verbatim() || r.Altered() || len(a.out) != a.held {
		a.stream.Splice(Response, a.held, a.out)
	}
	a.replyHeaders.Delete("content-length")
	why, _ := r.Failure()
	a.commit(relaying, why.Class)
	if a.call.cacheKey == nil {
		a.out = nil
	}
	if end {
		a.endCommitted(false)
		return Continue
	}
	a.hear()
	a.idleAlarm()
	return a.flowOn()
}

// cruising reports whether a stream can do without the clock, which costs a host call for each event. The time of
// the next tick then stands in for it, and so idle may come up to a second late.
func (a *Attempt) cruising() bool {
	return a.phase == relaying && a.hasToken() && a.call.route.Policy.Timeouts.Idle >= 10*tendEvery
}

// relayOn passes the next bytes of a committed stream through the relay. This is the hot path of streams.
func (a *Attempt) relayOn(size int, end bool) Flow {
	w, r := a.worker, a.relay
	started, torn, now := r.Stream.Started(), r.Pending() > 0, w.now
	if a.cruising() {
		now = w.tickAt
	}
	out, progress := r.Feed(w.scratch[:0], a.read(0, size))
	if progress {
		a.progressAt = now
	}
	if !started && r.Stream.Started() {
		a.series().firstToken.Record(w.now.Sub(a.sentAt).Milliseconds())
		a.idleAlarm()
	}
	if end {
		out = r.Close(out)
	}
	if a.call.cacheKey != nil {
		a.out = append(a.out, out...)
	}
	if len(a.out) > cache.MaxAnswer || !w.keep(&a.kept, len(a.out)+r.Pending()) {
		a.out, a.call.cacheKey = nil, nil
		if !w.keep(&a.kept, r.Pending()) && r.Pending() > maxError {
			return a.breakOff(size, out, wire.Verdict{Class: class.ServerError, Message: "The gateway has no room for so large an event."})
		}
	}
	if len(out) != size || torn || r.Exchange != nil || r.Altered() {
		a.stream.Splice(Response, size, out)
	}
	if cap(out) <= maxError {
		w.scratch = out
	}
	if end {
		a.endCommitted(false)
		return Continue
	}
	return a.flowOn()
}

// flowOn lets what Envoy holds go to the client, but leaves the stream in the one state in which a timer can
// still add an error event to it.
func (a *Attempt) flowOn() Flow {
	a.stream.Resume(Response)
	return Hold
}

// passOn lets the next bytes of a committed reply go by unread.
func (a *Attempt) passOn(size int, end bool) Flow {
	a.progressAt = a.worker.now
	a.held += size
	if a.ended = end; end {
		a.endCommitted(false)
	}
	return Continue
}

// remember keeps a good answer, on a route that has a cache.
func (a *Attempt) remember(body []byte) {
	if key := a.call.cacheKey; key != nil {
		cache.Put(a.worker.host, a.worker.now, *key, cache.Answer{ContentType: a.replyHeaders.Get("content-type"), Body: body})
	}
}
