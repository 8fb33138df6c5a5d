package reply

import (
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/frames"
	"github.com/outrigger-dev/outrigger/internal/llm/relay"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
	"github.com/outrigger-dev/outrigger/internal/state/cache"
)

// events reads a stream: it holds it up to its first token, or with hold: complete to its end, and then relays it.
type events struct {
	relay.Relay
	reply     *Reply
	held      []byte // what the client gets at the commit
	committed bool

	framesIn  *frames.Reader // nil unless the provider sends frames
	framesOut *frames.Writer // nil unless the client expects them
	arrayOut  *sse.Array     // nil unless a translation goes to a client that expects one JSON array
}

func (u undecided) readEvents() *events {
	u.events = &events{reply: u.Reply, Relay: relay.Relay{
		Stream: u.Stream(), Client: u.Request.Endpoint.Protocol,
		Exchange: u.Outbound.Exchange, DropUsage: u.Outbound.AskedUsage, Now: u.Now,
	}}
	if strings.HasPrefix(u.contentType(), frames.ContentType) {
		u.events.framesIn = &frames.Reader{}
	}
	if framing := u.Request.Endpoint.Framing; framing != llm.TextEvents {
		u.events.framesOut = &frames.Writer{Chunks: framing == llm.ChunkFrames}
		u.Headers.Set("content-type", frames.ContentType)
	}
	if u.Request.Endpoint.ArrayStream && u.Outbound.Exchange != nil {
		u.events.arrayOut = &sse.Array{}
		u.Headers.Set("content-type", "application/json")
	}
	u.reader, u.Size = u.events, 0
	return u.events
}

func (e *events) read(size int, end bool) Step {
	if e.committed {
		return e.relay(size, end)
	}
	r := e.reply
	var progress bool
	e.held, progress = e.feed(e.held, r.buffer.Read(r.Size, size), end)
	r.Size = size

	limit := maxPreamble
	if r.HoldToEnd {
		limit = maxHeld
	}
	toEnd := r.HoldToEnd || (e.Exchange != nil && e.Exchange.InDoubt()) // another target may do as it is told
	due := e.Stream.Started() && (!toEnd || (e.Stream.Ended() && e.Stream.Finished()))
	failed := r.Result.Class != class.OK && (!due || e.Garbled() || toEnd) // a token commits even if an error follows it at once
	step := Step{Progress: progress}
	switch {
	case failed && r.RefusedInProse() && r.failed() && !end: // the rest is needed, should this be the answer after all
	case failed && r.failed():
		step = e.flush()
		step.Action, step.Deliverable = Fail, e.Exchange == nil
	case failed, due, end, size > limit:
		step = e.flush()
	}
	return step
}

func (e *events) flush() Step {
	e.held = e.redactIfFailed(e.held)
	return Step{Action: Forward, Body: e.held, Changed: !e.Verbatim() || e.framed() || e.Altered() || len(e.held) != e.reply.Size, Progress: true}
}

func (e *events) commit() {
	e.reply.Headers.Delete("content-length")
	e.record(e.held)
	e.held, e.committed = nil, true
}

// relay passes on the next bytes of a committed stream. This is the hot path of streams.
func (e *events) relay(size int, end bool) Step {
	r, hadTornEvent := e.reply, e.Pending() > 0
	out, progress := e.feed((*r.Scratch)[:0], r.buffer.Read(0, size), end)
	if cap(out) <= MaxError {
		*r.Scratch = out
	}
	r.Size += size
	out = e.redactIfFailed(out)
	e.record(out)
	return Step{Action: Forward, Body: out, Changed: len(out) != size || hadTornEvent || e.Exchange != nil || e.framed() || e.Altered(), Progress: progress}
}

func (e *events) feed(dst, piece []byte, end bool) (out []byte, progress bool) {
	if e.framesIn != nil {
		piece = e.framesIn.Read(piece, end)
	}
	if out, progress = e.Feed(dst, piece); end {
		out = e.Close(out)
	}
	e.noteFailure()
	return e.frame(out, len(dst)), progress
}

func (e *events) framed() bool { return e.framesIn != nil || e.framesOut != nil }

// frame turns the events from an offset on into frames or an array, if the client expects that. A frame's checksum rules
// out any later change, so the key is taken out here.
func (e *events) frame(out []byte, from int) []byte {
	if e.arrayOut != nil {
		return append(out[:from], e.arrayOut.Write(nil, out[from:], e.Exchange.Ended())...)
	}
	if e.framesOut == nil {
		return out
	}
	return append(out[:from], e.framesOut.Write(nil, e.redactIfFailed(out[from:]))...)
}

// pending returns the size of the unfinished event or frame that is being kept back.
func (e *events) pending() int {
	if e.framesIn != nil {
		return e.Pending() + e.framesIn.Pending()
	}
	return e.Pending()
}

func (e *events) noteFailure() {
	if why, failed := e.Failure(); failed {
		e.reply.Result = why
	}
}

func (e *events) interrupt(why llm.Classification) []byte {
	defer e.noteFailure()
	if e.Stream.Finished() { // the answer is whole, and only the connection lingers
		return e.frame(e.Close(nil), 0)
	}
	return e.frame(e.Break(nil, why), 0)
}

func (e *events) record(out []byte) {
	if r := e.reply; r.Record {
		if r.recorded = append(r.recorded, out...); len(r.recorded) > cache.MaxAnswer {
			r.StopRecording()
		}
	}
}

// redactIfFailed spares a healthy stream the search for the key.
func (e *events) redactIfFailed(out []byte) []byte {
	if e.reply.Result.Class != class.OK {
		return e.reply.Redact(out)
	}
	return out
}
