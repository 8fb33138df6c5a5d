// Package reply reads a provider's reply as it arrives, and answers hold, commit or fail. It has a reader for each
// form that a reply can take: a whole document, a stream of events, and bytes that pass through unread.
//
// It does no I/O and keeps no time: the filter acts on its steps.
package reply

import (
	"bytes"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/filter/routing"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
)

// What is held of a reply has a cap, past which the call commits.
const (
	maxPreamble = 1 << 20           // a stream before its first token
	maxHeld     = plan.MaxHeldReply // a whole answer, or a stream held to its end
	// MaxError is how much of an error is read.
	MaxError = 64 << 10
	// MaxKeptError is the largest error body that a call keeps for later. Of a larger one it keeps the message.
	MaxKeptError = 16 << 10
)

// Buffer is what Envoy holds of the reply's body.
type Buffer interface {
	// Read returns a range of it, which is never nil, and is valid until the next Read.
	Read(from, to int) []byte
}

// Options say how a reply is to be read.
type Options struct {
	llm.Classifier // of the provider's protocol, with the reply's headers
	Request        *routing.Request
	Outbound       *routing.Outbound
	Key            string  // the gateway's, which an error may quote
	Scratch        *[]byte // memory that the worker's streams share

	HoldToEnd     bool // hold: complete
	Fallback      bool // it comes from a later stage of the route
	FailOnRefusal bool // an answer that a content filter ended counts as a failure
	Record        bool // a good answer is wanted for the cache
}

// Action is what the filter should do with what Envoy holds.
type Action uint8

// The actions.
const (
	Hold    Action = iota
	Forward        // commit the reply, or after that pass the piece on
	Fail           // the attempt has failed, before the commit
)

// Step is a reader's answer to a piece of the reply.
type Step struct {
	Action Action
	// Body is what was read, as the client should get it. If Changed, it takes the place of what Envoy holds.
	Body    []byte
	Changed bool
	// Progress says that the piece was more than a keep-alive.
	Progress bool
	// Deliverable is set on a Fail whose reply can go to the client as it is, should the call end with it.
	Deliverable bool
}

// reader is one form of reply.
type reader interface {
	// read takes all that Envoy holds. Before the commit that includes the earlier pieces.
	read(size int, end bool) Step
	// flush decides on what has come, since the reply may be held no longer.
	flush() Step
}

// Reply is one provider's reply.
type Reply struct {
	Options
	Status int

	// Result is how the reply has failed. Its Class is OK while it has not.
	Result llm.Classification
	Size   int  // of the body so far
	Ended  bool // the provider has sent all of it

	buffer   Buffer
	reader   reader
	events   *events // nil unless the reader is that
	usage    llm.Usage
	recorded []byte
}

// Open begins a reply with its headers. If they alone decide it, so does the step.
func (r *Reply) Open(status int, buffer Buffer, end bool) Step {
	r.Status, r.buffer, r.Ended = status, buffer, end
	r.reader = whole{r}
	switch {
	case !r.isReadable():
		r.reader = byHeaders{r}
		return r.Flush()
	case end:
		return whole{r}.classify([]byte{})
	case r.mayBeEvents():
		r.reader = undecided{r}
	}
	return Step{}
}

func (r *Reply) contentType() string { return strings.ToLower(r.Headers.Get("content-type")) }

func (r *Reply) mayBeEvents() bool {
	return r.Status == 200 && r.Request.Endpoint.Kind == llm.Generate && (r.Request.Streams || strings.Contains(r.contentType(), "event-stream"))
}

func (r *Reply) isReadable() bool {
	e := &r.Request.Endpoint
	switch {
	case r.Headers.Encoded():
		return false
	case r.Status != 200:
		return r.Status >= 400
	case e.Kind == llm.Compute:
		return !r.Request.Streams && (strings.HasPrefix(r.contentType(), "application/json") || strings.HasPrefix(r.contentType(), "text/html"))
	}
	return r.Request.UsesModel() || e.HasLink()
}

// Read takes the next piece. Size is all that Envoy holds.
func (r *Reply) Read(size int, end bool) Step {
	r.Ended = end
	return r.reader.read(size, end)
}

// Flush decides on what has come so far. It never answers Hold.
func (r *Reply) Flush() Step { return r.reader.flush() }

// Commit switches to reading what follows the commit.
func (r *Reply) Commit() {
	if r.events != nil {
		r.events.commit()
	} else {
		r.reader = passThrough{r}
	}
}

// Break returns the bytes that end a committed stream of events with an error. Any other reply has none.
func (r *Reply) Break(why llm.Classification) []byte {
	if r.events == nil {
		r.Result = why
		return nil
	}
	return r.events.interrupt(why)
}

// MayBeEvents reports whether the reply is a stream of events, or has not yet shown that it is not.
func (r *Reply) MayBeEvents() bool {
	_, isUndecided := r.reader.(undecided)
	return r.events != nil || isUndecided
}

// IsEvents reports whether the reply is read as a stream of events.
func (r *Reply) IsEvents() bool { return r.events != nil }

// CanCommitEarly reports whether the reply could go to the client before it has proved good.
func (r *Reply) CanCommitEarly() bool {
	isStream := r.events != nil || (r.MayBeEvents() && strings.Contains(r.contentType(), "event-stream"))
	return r.Status == 200 && (isStream || (r.Size > 0 && r.Outbound.Exchange == nil))
}

// HasToken reports whether a stream has had its first token.
func (r *Reply) HasToken() bool { return r.events != nil && r.events.Stream.Started() }

// ShowsLife reports whether a stream has had a token, or its model is thinking.
func (r *Reply) ShowsLife() bool {
	return r.HasToken() || (r.events != nil && r.events.Stream.Thinking())
}

// Complete reports whether the answer is whole, even if its connection lingers.
func (r *Reply) Complete() bool {
	if r.events != nil {
		return r.events.Stream.Finished()
	}
	return r.Ended || r.Status == 101 // a WebSocket is Envoy's alone from here on
}

// Usage returns the tokens that the provider has reported, and an estimate of the output for where it has not.
func (r *Reply) Usage() (reported llm.Usage, outputEstimate int) {
	if r.events != nil {
		return r.events.Stream.Usage(), r.events.Stream.Events()
	}
	return r.usage, r.Size / request.BytesPerToken
}

// Kept returns how many bytes the reply keeps in the VM between callbacks.
func (r *Reply) Kept() int {
	if r.events == nil {
		return 0
	}
	kept := len(r.events.held) + r.events.pending() + len(r.recorded)
	if x := r.events.Exchange; x != nil {
		kept += x.Kept()
	}
	return kept
}

// StopRecording gives up the copy for the cache.
func (r *Reply) StopRecording() { r.Record, r.recorded = false, nil }

// Recorded returns the whole of a good answer, if Record is set. It is valid until the callback returns.
func (r *Reply) Recorded() []byte {
	owesEvents := r.events != nil && r.events.Exchange != nil && !r.events.Exchange.Ended()
	if r.Result.Class != class.OK || !r.Complete() || owesEvents {
		return nil
	}
	return r.recorded
}

// RefusedInProse reports whether the reply is a well-formed answer that a content filter ended.
func (r *Reply) RefusedInProse() bool {
	return r.Result.Class == class.ContentFilter && r.Status < 400 && !r.Result.SDKReadable
}

// failed reports whether the result counts as a failure of the attempt.
func (r *Reply) failed() bool {
	return r.Result.Class != class.OK && (!r.RefusedInProse() || (r.FailOnRefusal && r.Size <= MaxKeptError))
}

// Redact takes the gateway's key out of an error that quotes it.
func (r *Reply) Redact(text []byte) []byte {
	const shortestKey = 8
	text = request.WithoutSessionToken(text)
	if len(r.Key) < shortestKey || !bytes.Contains(text, []byte(r.Key)) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(r.Key), []byte("***"))
}

// RedactedHeaders returns the headers of a failed reply, less the gateway's key.
func (r *Reply) RedactedHeaders() header.List {
	for i, field := range r.Headers {
		r.Headers[i][1] = string(r.Redact([]byte(field[1])))
	}
	return r.Headers
}

// undecided waits for the first byte that is not blank, since content types lie.
type undecided struct{ *Reply }

func (u undecided) read(size int, end bool) Step {
	first := bytes.TrimLeft(u.buffer.Read(u.Size, size), " \t\r\n")
	switch {
	case len(first) == 0 && !end && size <= maxPreamble:
		u.Size = size
		return Step{}
	case len(first) == 0, first[0] == '{', first[0] == '[', first[0] == '<':
		u.reader = whole(u)
	default:
		u.readEvents()
	}
	return u.reader.read(size, end)
}

func (u undecided) flush() Step {
	if !strings.Contains(u.contentType(), "event-stream") {
		return whole(u).flush()
	}
	size := u.Size
	u.readEvents().read(size, false)
	return u.reader.flush()
}

// byHeaders is a reply that its status and headers decide, until it commits.
type byHeaders struct{ *Reply }

func (b byHeaders) read(size int, _ bool) Step {
	b.Size = size
	return b.flush()
}

func (b byHeaders) flush() Step { return whole(b).classify(nil) }

// passThrough counts the bytes of a committed reply that is not read.
type passThrough struct{ *Reply }

func (p passThrough) read(size int, _ bool) Step {
	p.Size += size
	return p.flush()
}

func (passThrough) flush() Step { return Step{Action: Forward, Progress: true} }
