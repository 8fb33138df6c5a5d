package filter

import (
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/filter/cache"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/relay"
)

func (a *Attempt) startRelay() {
	w, c := a.worker, a.call
	a.shape, a.seen = events, 0
	a.relay = &relay.Relay{
		Stream: a.classifier().Stream(), Client: c.endpoint.Protocol,
		Exchange: a.exchange, DropUsage: a.askedUsage, Now: w.date(),
	}
}

// holdEvents reads a stream up to its first token, or with hold: complete to its end.
func (a *Attempt) holdEvents(end bool) Flow {
	w, r := a.worker, a.relay
	started := r.Stream.Started()
	var progress bool
	if a.out, progress = r.Feed(a.out, a.read(a.seen, a.held)); progress {
		a.progressAt = w.now
	}
	a.seen = a.held
	if end {
		a.out = r.Close(a.out)
	}
	if !started {
		a.noteStart()
	}

	// A token commits even if the provider's error follows it in the same read.
	due := r.Stream.Started() && (!a.holdsToEnd() || (r.Stream.Ended() && r.Stream.Finished()))
	if why, failed := r.Failure(); failed && !a.ripe && (!due || r.Garbled() || a.holdsToEnd()) {
		if a.refusedInProse(why) && a.movesOnRefusal() && !end && a.held < maxError {
			return Hold // the rest is needed, should this be the answer after all
		}
		if flow, final := a.failOrKeep(why, a.out); !final {
			return flow
		}
		due = true
	}
	limit := maxPreamble
	if a.holdsToEnd() {
		limit = maxHeld
	}
	if !due || a.holdsToEnd() {
		w.ringBy(&a.timer, a.heldUntil())
	}
	a.ripe = a.ripe || due || !a.mayHold(limit) || !w.keep(&a.kept, len(a.out)+r.Pending())
	switch {
	case end, a.ripe && a.pieces > 1:
		return a.commitEvents(end)
	case a.ripe:
		w.ringNow(&a.timer) // Envoy buffers a first piece only once this callback returns, too late for flowOn
	}
	return Hold
}

// noteStart follows a stream that had no token before its latest piece.
func (a *Attempt) noteStart() {
	w := a.worker
	if a.hasToken() {
		a.series().firstToken.Record(w.now.Sub(a.sentAt).Milliseconds())
	}
	if a.showsLife() && a.permit != nil {
		a.announce(a.permit.Alive(w.now))
	}
}

func (a *Attempt) holdsToEnd() bool {
	return a.call.options.HoldComplete || a.call.route.Policy.HoldComplete
}

// commitEvents commits a stream, with what has come of it so far.
func (a *Attempt) commitEvents(end bool) Flow {
	r := a.relay
	if a.out = a.redactFailed(a.out); !r.Verbatim() || r.Altered() || len(a.out) != a.held {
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
	a.passed += size
	if progress || !started { // before the first token, keep-alives show that the call waits its turn
		a.progressAt = now
	}
	if !started {
		a.noteStart()
	}
	if end {
		out = r.Close(out)
	}
	if out = a.redactFailed(out); a.call.cacheKey != nil {
		a.out = append(a.out, out...)
	}
	if len(a.out) > cache.MaxAnswer || !w.keep(&a.kept, len(a.out)+r.Pending()) {
		a.out, a.call.cacheKey = nil, nil
		if !w.keep(&a.kept, r.Pending()) && r.Pending() > maxError {
			return a.breakOff(size, out, llm.Classification{Class: class.ServerError, Message: "The gateway has no room for so large an event."})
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
	if a.pieces++; a.pieces == 1 { // the headers went out alone
		a.firstPieceHeld = true
		w.ringNow(&a.timer)
		return Hold
	}
	return a.flowOn()
}

// redactFailed redacts events once their stream has failed. A healthy one pays nothing for it.
func (a *Attempt) redactFailed(events []byte) []byte {
	if _, failed := a.relay.Failure(); failed {
		return a.redact(events)
	}
	return events
}

// flowOn lets what Envoy holds go to the client, but leaves the stream in the one state in which a timer can
// still add an error event to it.
func (a *Attempt) flowOn() Flow {
	a.stream.Resume(Response)
	return Hold
}
