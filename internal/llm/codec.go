package llm

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
)

// ClientCodec is implemented by a Protocol whose clients can be served by another API.
type ClientCodec interface {
	// DecodeRequest fills in d.Request from a JSON object. It drops hints, and refuses whatever else it cannot express.
	DecodeRequest(d *Decoder, body jsontree.Value)
	// NewReplyEncoder returns an encoder that reads reply as it is filled in. It must keep nothing of request,
	// whose Messages are gone by then.
	NewReplyEncoder(request *Request, reply *Reply) ReplyEncoder
}

// TargetCodec is implemented by a Protocol whose servers can serve the clients of another API.
type TargetCodec interface {
	// EncodeTurns writes the list of messages that package translate has fitted to the Syntax and the dialect. If the API
	// has a member of its own for the opening instructions, it returns those.
	EncodeTurns(b *Buffer, messages []Message, to plan.TurnRules) (instructions []Part)
	// EncodeRequest writes the rest of such a request, with TurnsMark in the place of that list.
	EncodeRequest(b *Buffer, r *Request, to *plan.Dialect) error
	// DecodeReply reads a whole reply, which is a JSON object. Each Delta is a whole part.
	DecodeReply(e *Event, body gjson.Result) error
	// DecodeEvent reads one event, whose data is a JSON object or "[DONE]". It sets e.Signal even if it fails.
	DecodeEvent(e *Event, name, data string) error
}

// TurnsMark stands for a conversation's turns, which are nearly all of a request, while the rest is worked on. No valid
// JSON holds it.
const TurnsMark = "[\x00]"

// Syntax is what translation must know of an API, whichever vendor serves it.
type Syntax struct {
	CallIDPrefix     string   // of the tool call ids that Outrigger makes up
	MaxCallID        int      // bytes
	MaxToolName      int      // bytes
	MaxStops         int      // 0 if there is no limit
	DefaultMaxTokens int      // 0 if a request needs no output cap
	NoBlankText      bool     // it rejects a text block or stop sequence of white space alone
	NoComments       bool     // its clients fail on a comment in a stream, so KeepAlive may come before Start
	OneGrammar       bool     // an output schema is always enforced, in one grammar with the strict tools
	CallsLast        bool     // in a request, tool calls go at the end of their message
	NoStops          bool     // it has no stop sequences, so Outrigger applies them
	PDFURLs          bool     // a request can name a PDF by its URL
	RepeatsOutput    bool     // a stream ends with the whole reply, so its encoder keeps that
	HeaderPrefixes   []string // of the headers that only this API uses

	// These are given by the first format of each API.
	RequestIDHeader string
	RequiredHeaders header.List
}

// Event is one event of a provider's stream, or its whole reply, in no particular API. It points into that.
type Event struct {
	Signal
	ID, Model Text
	Opens     bool // the answer has begun
	Alive     bool // the provider is at work on something that the client is not shown, such as reasoning
	Deltas    []Delta
	Stop      StopReason

	NewMessage bool // text from here on starts a paragraph
	Recap      bool // the Deltas are the whole reply again, and count only if none came before
}

// Delta is a piece of a reply's text or of a tool call.
type Delta struct {
	Kind     PartKind // TextPart or CallPart
	Text     Text     // for a call, a piece of its arguments
	Index    int64    // the provider's number for the call; -1 if it gave none
	ID, Name string
	Ends     bool // the provider says that no more of this Index follows
	Whole    bool // Text is all of the part, and counts only if no pieces came
}

// MaxParts bounds the tool calls and texts of one reply.
const MaxParts = 1024

// Add appends a delta, unless it is an empty text or the event has too many already and will be refused.
func (e *Event) Add(d Delta) {
	if (d.Kind == CallPart || d.Text != "") && len(e.Deltas) <= MaxParts {
		e.Deltas = append(e.Deltas, d)
	}
}

// StopReason is why an answer ended. Zero means that it has not.
type StopReason uint8

// The reasons. Decoders give only the first three, since providers disagree on when to say the others.
const (
	Finished StopReason = iota + 1
	OutOfTokens
	Refused
	CalledTools
	StopSequence
)

// Reply is what is known of a reply so far, apart from its parts.
type Reply struct {
	ID, Model Text
	Created   int    // in Unix seconds
	Nonce     uint64 // a random number, which tells two replies apart where a provider repeats its ids
	Stop      StopReason
	Sequence  string // of StopSequence
	Usage     Usage
}

// ReplyEncoder writes one reply for a client: with Whole, or else as a stream. A stream is Start, then Open, Delta and
// Close for one part after another, then End. Parts are texts and calls.
type ReplyEncoder interface {
	Whole(b *Buffer, parts []Part)
	Start(b *Buffer)
	Open(b *Buffer, p *Part)
	Delta(b *Buffer, p *Part, piece Text) // piece is valid only until Delta returns
	Close(b *Buffer, p *Part)             // a call has its Input by now, unless it Failed
	End(b *Buffer)
	KeepAlive(b *Buffer)
}

// KeepAliveComment is an event that every client ignores.
const KeepAliveComment = ": keep-alive\n\n"
