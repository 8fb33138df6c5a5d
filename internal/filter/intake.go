package filter

import (
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// stallTime is how long a request may send nothing. Meanwhile it holds room that others may need.
const stallTime = 25 * time.Second

// Many clients cannot read a reply until they have sent their request, so the rest of a refused one is drained: read
// and thrown away, within these bounds.
const (
	drainTime  = 10 * time.Second
	drainQuiet = 500 * time.Millisecond
	// The outer router keeps a copy meanwhile, so all of them together may be this many times max_buffered, which
	// is about what the accepted ones cost.
	drainFactor = 3
	leastDrain  = 256 << 20
)

var (
	noRoom  = llm.Problem{Class: class.ServerError, Status: 503, Message: "the gateway holds as many requests as max_buffered allows; try again"}
	tooSlow = llm.Problem{Class: class.Timeout, Status: 408, Message: "the request stopped arriving, or did not arrive within timeouts.total"}
)

// intake is the request as it arrives on one stream.
type intake struct {
	stream   Stream
	size     int   // of the body that Envoy holds
	declared int64 // content-length, or 0
	complete bool
	endless  bool          // it is a WebSocket
	heardAt  clock.Instant // when the latest bytes came

	pass    int  // how often the outer router has sent it before
	standby bool // it was sent while an earlier pass was still open

	// While it drains:
	refusal    localReply
	drainSize  int64
	drainUntil clock.Instant
}

func newIntake(stream Stream, h header.List, end bool, now clock.Instant) intake {
	declared, _ := strconv.ParseInt(h.Get("content-length"), 10, 64)
	count, _ := strconv.Atoi(h.Get(header.AttemptCount))
	return intake{
		stream: stream, declared: declared, complete: end, endless: h.Get("upgrade") != "", heardAt: now,
		pass: max(0, count-1), standby: h.Get(header.Standby) == "true",
	}
}

// Len implements routing.Buffer.
func (in *intake) Len() int { return in.size }

// Read implements routing.Buffer.
func (in *intake) Read(from, size int) []byte { return in.stream.Body(Request, from, size) }

// admit takes room for what has arrived of a call's body. It reports whether the call can go on without the rest, or
// why it is refused.
func (in *intake) admit(c *call) (ready bool, refusal *llm.Problem) {
	body, size, limit := &c.request.Body, int64(in.size), c.gateway.table.Plan.MaxBody
	tooLarge := size > limit || (in.declared > limit && !body.Form) // the start of a form may name its model
	switch {
	case body.Upload && !body.Form:
		return true, nil
	case tooLarge && (body.Form || c.request.Endpoint.Kind == llm.Create):
		body.StreamThrough()
		return true, nil
	case tooLarge:
		return false, c.request.TooLarge()
	case !c.reservation.Grow(size):
		return false, &noRoom
	}
	return in.complete, nil
}

// stalledAt returns when the request counts as stalled, unless more of it comes. Later passes come from the outer
// router's own copy.
func (in *intake) stalledAt() clock.Instant {
	if in.complete || in.endless || in.pass > 0 {
		return clock.Never
	}
	return in.heardAt.Add(stallTime)
}

// startDrain reports whether the rest of a refused request is worth waiting for, and there is room for it.
func (in *intake) startDrain(g *Gateway, refusal localReply) bool {
	p := g.table.Plan
	in.refusal, in.heardAt, in.drainUntil, in.drainSize = refusal, g.Now, g.Now.Add(drainTime), p.MaxBody // past about max_body, the outer router keeps nothing
	if in.declared > 0 {
		in.drainSize = min(in.drainSize, in.declared)
	}
	return !in.complete && !in.endless && g.Memory.Draining.Take(g.Now, in.drainSize, max(leastDrain, drainFactor*p.MaxBuffered))
}

func (in *intake) drainedAt() clock.Instant { return min(in.drainUntil, in.heardAt.Add(drainQuiet)) }
