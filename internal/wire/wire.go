// Package wire says what a provider's reply means, whatever its status claims: its class, the wait that it names,
// its usage and, in a stream, the first real token and the end.
//
// What providers share is here, with their quirks as rows in quirks.go. What differs between wire formats is behind
// Format, with a subpackage for each.
package wire

import (
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/class"
)

// Verdict is what a reply means. It holds no reference to the reply's body.
type Verdict struct {
	Class  class.Class
	Status int // the reply's; for a failure inside a 200, the error status that stands for it

	Wait     time.Duration // as the provider names it, rounded up to a millisecond
	HasWait  bool
	WaitText string        // the wait as it was sent
	Margin   time.Duration // to add to Wait where the provider rounds down

	Message, Code string // the provider's own, cut to a sane length

	// UnknownID says that the provider does not know an id that the request refers to, which another account may.
	UnknownID bool
	// Shaped says that the body is an error that the format's official SDKs can read, so it can go on as it is.
	Shaped bool
}

// Usage is the tokens that a provider reports.
type Usage struct {
	Input     int // all input, cache reads and writes included
	CacheRead int
	Output    int  // reasoning included
	Known     bool // these are the final figures
}

// Problem is an error to write in a client's format.
type Problem struct {
	Class   class.Class
	Status  int // optional: kept if it is an error status that the format's clients know
	Message string
	Code    string // optional
}

// Traits are what a request's body says about repeating it, moving it, or answering it with prose.
type Traits struct {
	AccountState   bool // it refers to something that only one account holds
	Acts           bool // it acts or appends, so a repeat may do so twice
	NeedsStructure bool // prose would be wrong: structured output, JSON mode, a forced tool
}

// Format is one wire format.
type Format interface {
	Reader

	// Inspect reads a request, whose depth the caller has checked.
	Inspect(body []byte) Traits
	// Error writes a problem as the API would. The status is always an error status.
	Error(p Problem) (status int, body []byte)
	// ErrorEvent writes the event that ends a committed stream so that the official SDKs raise.
	ErrorEvent(p Problem) []byte
	// Reply writes a whole answer, or a whole stream, that says text.
	Reply(text, model string, stream bool, now time.Time) []byte
}

// Reader is the part of a Format that Judge and Stream use. Its arguments may be cut or malformed,
// and are views of memory that the caller reuses.
type Reader interface {
	// ReadAnswer reads the body of a 200 for its Usage and its Fault.
	ReadAnswer(body gjson.Result) Signal
	// ReadEvent reads one event of a stream. Once the stream has started, it need not look for a Token.
	ReadEvent(name, data string, started bool) Signal
	// EndsStream reports whether an event too large to read ends its stream, given its first and last bytes.
	EndsStream(name, head, tail string) bool
	// UsageKey names the member that holds usage.
	UsageKey() string
	// ReadUsage reads the value of that member.
	ReadUsage(usage gjson.Result) Usage
	// Shaped reports whether the official SDKs can read body as an error.
	Shaped(body gjson.Result) bool
}

// Signal is what a Reader finds in an answer or an event. The zero value is an event of no consequence.
type Signal struct {
	KeepAlive bool    // it only shows that the connection lives
	Token     bool    // it carries model output
	Seen      Choices // the answers that it speaks of
	Stopped   Choices // the answers whose finish reason it gives
	Complete  bool    // if every answer has stopped, the stream may close with no end marker
	End       bool    // it is the end marker
	Usage     Usage
	Fault     Fault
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

// Endings lists the finish reasons of a format that are failures.
type Endings map[string]class.Class

// Fault returns the Fault that a finish reason stands for, if any.
func (e Endings) Fault(reason string) Fault {
	if c, failed := e[reason]; failed {
		return Fault{Class: c, Reason: reason}
	}
	return Fault{}
}
