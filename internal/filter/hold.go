package filter

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/relay"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// What is held of a reply has a cap, past which the call commits.
const (
	maxPreamble = 1 << 20           // a stream before its first token
	maxHeld     = plan.MaxHeldReply // a whole answer, or a stream held to its end
	maxError    = 64 << 10          // an error is judged by this much

	maxRead  = 1 << 20 // a longer answer is no error, and only its tail is read, for the usage
	tailSize = 8 << 10
)

// shape is how a held reply is read.
type shape uint8

const (
	undecided shape = iota // until its first bytes: content types lie
	whole
	events
)

// reply is the provider's answer to this attempt.
type reply struct {
	status       int
	replyHeaders header.List
	readings     limiter.Readings
	usage        llm.Usage
	shape        shape

	held     int   // bytes that Envoy holds
	seen     int   // how many of them have been read
	pieces   int   // how often Envoy has shown them
	buffered int64 // their share of max_buffered
	resumed  bool  // by a timer, since the last piece

	// Of a reply that is no stream, once it has committed.
	verdict llm.Classification
	ended   bool

	// Of a stream.
	ripe  bool // it is to commit at the next chance
	relay *relay.Relay
	out   []byte // what the client gets: until the commit, or all of it where it will be cached

	firstPieceHeld bool // a timer must let it go
	passed         int  // bytes that have gone to the client since the commit
	headersAt      clock.Instant
	progressAt     clock.Instant // when the reply last moved
}

// ResponseHeaders decides how a reply is read.
func (a *Attempt) ResponseHeaders(end bool) Flow {
	if a.phase == discarded {
		return Hold // it must not overtake the winner
	}
	if a.phase != sent {
		return Continue
	}
	w := a.worker
	w.now = w.host.Now()
	h := a.stream.Headers(Response)
	reused := strings.ContainsAny(h.Get(header.ConnectionAge), "0123456789")
	a.replyHeaders = slices.DeleteFunc(h, func(field [2]string) bool { return isInternal(field[0]) })
	status, _ := strconv.Atoi(a.replyHeaders.Get(":status"))
	if status >= 400 {
		if details := a.stream.Details(); details != "via_upstream" {
			v := unreached(details)
			a.stale = reused && v.Code != codeUnreachable
			a.blameless, a.call.stale = a.stale, a.call.stale || a.stale
			return a.fail(v)
		}
	}
	a.status, a.progressAt, a.headersAt = status, w.now, w.now
	a.readings = llm.Limits(a.replyHeaders, w.date())
	a.enter(holding)

	shape, readable := a.shapeOfReply()
	a.shape = shape
	switch {
	case end && readable:
		return a.judge([]byte{}, true)
	case !readable:
		return a.judge(nil, end)
	case status >= 400, shape == undecided:
		w.ringBy(&a.timer, a.heldUntil())
	}
	return Hold
}

// shapeOfReply goes by the headers. A reply that is not readable is judged by them alone.
func (a *Attempt) shapeOfReply() (s shape, readable bool) {
	c, h := a.call, a.replyHeaders
	if h.Encoded() {
		return whole, false
	}
	if a.status != 200 {
		return whole, a.status >= 400
	}
	switch contentType := strings.ToLower(h.Get("content-type")); {
	case c.endpoint.Kind == llm.Generate && (c.streams || strings.Contains(contentType, "event-stream")):
		return undecided, true
	case c.endpoint.HasLink():
		return whole, true
	case c.endpoint.Kind == llm.Compute:
		return whole, !c.streams && strings.HasPrefix(contentType, "application/json")
	}
	return whole, c.endpoint.Kind != llm.Read && c.endpoint.Kind != llm.Create
}

// ResponseBody is called with the size of all that Envoy holds of the reply.
func (a *Attempt) ResponseBody(size int, end bool) Flow {
	w := a.worker
	if end || !a.cruising() {
		w.now = w.host.Now()
	}
	flow, resumed := Continue, a.resumed
	a.resumed, a.firstPieceHeld = false, false
	switch a.phase {
	case holding:
		flow = a.hold(size, end)
	case relaying:
		flow = a.relayOn(size, end)
	case passing:
		flow = a.passOn(size, end)
	case closing, discarded:
		a.stream.Splice(Response, size, nil)
		return Hold // a clean end would make it look complete
	default:
	}
	if flow != Continue || !resumed {
		return flow
	}
	// After a timer has resumed a stream, Envoy still moves the next piece into its buffer, and Continue leaves it there.
	if !end {
		a.stream.Resume(Response)
		return Continue
	}
	a.phase = flushing
	w.ringNow(&a.timer)
	return Hold
}

// ResponseTrailers ends a reply whose last body callback did not.
func (a *Attempt) ResponseTrailers() Flow {
	if a.phase != holding {
		a.held = 0
	}
	return a.ResponseBody(a.held, true)
}

func (a *Attempt) hold(size int, end bool) Flow {
	a.held = size
	a.pieces++
	if a.shape == undecided {
		a.sniff()
	}
	if a.shape == events {
		return a.holdEvents(end)
	}
	switch {
	case a.status >= 400 && (end || size >= maxError):
		return a.judge(a.read(0, min(size, maxError)), end)
	case end && (size <= maxRead || a.exchange != nil):
		return a.judge(a.read(0, size), true)
	case end, !a.mayHold(maxHeld):
		return a.judge(nil, end)
	case a.call.endpoint.Streams && a.status == 200 && !a.holdsToEnd() && a.call.endpoint.ArrayAnswers(a.read(0, min(size, tailSize))):
		return a.judge(nil, false) // the stream is one JSON array
	}
	a.worker.ringBy(&a.timer, a.heldUntil())
	return Hold
}

// sniff tells events from a whole reply by the first byte that is not blank.
func (a *Attempt) sniff() {
	first := bytes.TrimLeft(a.read(a.seen, a.held), " \t\r\n")
	switch {
	case len(first) == 0:
		a.seen = a.held
	case first[0] == '{' || first[0] == '[' || first[0] == '<':
		a.shape = whole
	default:
		a.startRelay()
	}
}

// mayHold reports whether what Envoy holds of the reply is within its cap and within max_buffered.
func (a *Attempt) mayHold(limit int) bool {
	more := int64(a.held) - a.buffered
	if a.held > limit {
		return false
	}
	if a.held > maxError && more > 0 {
		if !a.worker.budget.Take(a.worker.now, more, a.call.plan.MaxBuffered) {
			return false
		}
		a.buffered += more
	}
	return true
}

func (a *Attempt) releaseReply() {
	if a.buffered > 0 {
		a.worker.budget.Release(a.worker.now, a.buffered)
		a.buffered = 0
	}
}

// read returns part of the held reply. It is never nil.
func (a *Attempt) read(from, to int) []byte {
	if from >= to {
		return []byte{}
	}
	return a.stream.Body(Response, from, to-from)
}
