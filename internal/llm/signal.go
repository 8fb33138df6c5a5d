package llm

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Reader is the part of a Protocol that Classifier and Stream use. Its arguments may be cut or malformed,
// and are views of memory that the caller reuses.
type Reader interface {
	// ReadAnswer reads the body of a 200 for its Usage and its Fault.
	ReadAnswer(body gjson.Result) Signal
	// ReadEvent reads one event of a stream. Once the stream has started, it need not look for a Token.
	ReadEvent(name, data string, started bool) Signal
	// ReadEdges reads an event that is too large to hold, from its first and last bytes. It need not look for Usage.
	ReadEdges(name, head, tail string) Signal
	// ReadUsage reads the value of the member that Spec.UsageKey names.
	ReadUsage(usage gjson.Result) Usage
	// SDKReadable reports whether the official SDKs can read body as an error.
	SDKReadable(body gjson.Result) bool
	// Raises reports whether the official SDKs take an event for an error.
	Raises(name, data string) bool
}

// Signal is what a Reader finds in an answer or an event. The zero value is an event of no consequence.
type Signal struct {
	KeepAlive bool    // it only shows that the connection lives
	Token     bool    // it carries model output
	Thinks    bool    // it opens a thinking block or reasoning item
	Closes    bool    // it closes the block or item that was open
	Seen      Choices // the answers that it speaks of
	Stopped   Choices // the answers whose finish reason it gives
	Complete  bool    // if every answer has stopped, the stream may close with no end marker
	End       bool    // it is the end marker
	Usage     Usage
	Fault     Fault
}

// Answer notes one of the reply's answers, and its finish reason if it has one.
func (s *Signal) Answer(index int64, reason string) {
	s.Seen |= Choice(index)
	if reason != "" {
		s.Stopped |= Choice(index)
		s.Fault = s.Fault.Or(Ending(reason))
	}
}

// Choices is a set of the answers in one reply, by index.
type Choices uint64

// Choice returns the set that holds one index. Indexes wrap around at 64.
func Choice(index int64) Choices { return 1 << (index & 63) }

// Fault is a failure inside a 200. The zero value is none.
type Fault struct {
	Class   class.Class // what it is if Error does not say
	Reason  string      // the finish reason that shows it, if one does
	Error   string      // the provider's error as JSON or text, if it sent one
	Pending bool        // the cause may follow in a later event
}

// Failed returns the Fault that an error member stands for: none if it is absent, null or empty.
func Failed(member gjson.Result) Fault {
	if !Present(member) {
		return Fault{}
	}
	return Fault{Class: class.ServerError, Error: member.Raw}
}

// Or returns f, or other if f is none.
func (f Fault) Or(other Fault) Fault {
	if f.Class == class.OK {
		return other
	}
	return f
}

// endings are the finish reasons that are failures, in lower case. One table serves every format, since relays pass on
// the reasons of the server behind them.
var endings = map[string]class.Class{
	"content_filter": class.ContentFilter, "refusal": class.ContentFilter, "sensitive": class.ContentFilter,
	"safety": class.ContentFilter, "recitation": class.ContentFilter, "prohibited_content": class.ContentFilter,
	"blocklist": class.ContentFilter, "spii": class.ContentFilter, "model_armor": class.ContentFilter,
	"escalation": class.ContentFilter, "image_safety": class.ContentFilter, "image_recitation": class.ContentFilter,
	"image_prohibited_content": class.ContentFilter,

	"error": class.ServerError, "abort": class.ServerError, "aborted": class.ServerError, "cancelled": class.ServerError,
	"network_error": class.ServerError, "server_error": class.ServerError, "timeout": class.ServerError,
	"malformed_response": class.ServerError, "malformed_function_call": class.ServerError,

	"insufficient_system_resource": class.Overloaded,
}

// Ending returns the Fault that a finish reason stands for, if any.
func Ending(reason string) Fault {
	if c, failed := endings[strings.ToLower(reason)]; failed {
		return Fault{Class: c, Reason: reason}
	}
	return Fault{}
}

// LastEnding is Ending for the last finish reason in the end of a document or event that is too large to read.
func LastEnding(tail string) Fault {
	for _, key := range [...]string{`"finish_reason"`, `"finishReason"`, `"stop_reason"`} {
		if value, found := lastValue(tail, key); found {
			return Ending(gjson.Parse(value).Str)
		}
	}
	return Fault{}
}
