package fake

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Answer is the Step that replies 200: whole, or as a stream if the request asks. Its zero value succeeds at once.
type Answer struct {
	Text   string     // streamed a word to a token; empty, with no Tools: the provider's Greeting
	Tools  []ToolCall // each streams as three tokens, but as one from Gemini
	Finish string     // Chat only: the finish reason, in place of the usual one
	Usage  Usage      // a zero field is counted from the request or the text

	// Reasons puts hidden reasoning first, in a form that only this provider can read back: see Strict. Chat has none.
	Reasons bool

	// Think is the time before the first token. A whole reply is silent for it. A stream sends keep-alives, inside
	// an open thinking block or reasoning item where its API has them.
	Think time.Duration
	Gap   time.Duration   // after each token
	Gate  <-chan struct{} // if set, a stream stops after each token until it can receive from this

	Fault Fault       // how the answer breaks off
	After int         // the tokens that a stream sends before its Fault
	Class class.Class // of an ErrorEvent; zero: overloaded
}

// ToolCall is the model's wish to run a tool.
type ToolCall struct {
	ID, Name  string
	Arguments string // a JSON object, or the text for a custom tool
	Custom    bool   // Responses only
}

// Usage counts the tokens of a call.
type Usage struct{ Input, Output int }

// Fault is a way to fail after the status has said 200.
type Fault uint8

// The faults. A whole reply suffers them in the middle of its JSON.
const (
	NoFault    Fault = iota
	ErrorEvent       // an error in the stream, or as the body
	Cut              // the connection breaks
	EarlyEnd         // the transfer ends in good order, but the answer has not
	Pings            // nothing but keep-alives, until the caller hangs up
	Silence          // nothing at all, until the caller hangs up
)

// Faults lists every fault.
var Faults = []Fault{ErrorEvent, Cut, EarlyEnd, Pings, Silence}

func (f Fault) String() string {
	return [...]string{"no_fault", "error_event", "cut", "early_end", "pings", "silence"}[f]
}

const pingInterval = 100 * time.Millisecond

// Greeting is what the provider of that name says by default.
func Greeting(name string) string { return "hello from " + name }

// Play implements Step.
func (a Answer) Play(x *Exchange) {
	if a.Text == "" && len(a.Tools) == 0 {
		a.Text = Greeting(x.provider)
	}
	a.Usage.Input = cmp.Or(a.Usage.Input, x.inputTokens())
	a.Usage.Output = cmp.Or(a.Usage.Output, len(a.words())+len(a.Tools))
	a.Class = cmp.Or(a.Class, class.Overloaded)
	if x.format.stream != nil && x.streamed() {
		a.playStream(x)
	} else if x.Sleep(a.Think) {
		a.playWhole(x)
	}
}

func (a Answer) playWhole(x *Exchange) {
	body := marshal(x.format.whole(x.Hit, a))
	switch a.Fault {
	case NoFault:
		x.Send(http.StatusOK, jsonType, body)
	case ErrorEvent:
		x.Send(http.StatusOK, jsonType, marshal(x.format.vendor.body(a.Class)))
	case Pings:
		x.Begin(http.StatusOK, jsonType)
		a.breakOff(x, "\n")
	default:
		x.Begin(http.StatusOK, jsonType)
		x.Write(body[:len(body)/2])
		a.breakOff(x, "")
	}
}

func (a Answer) playStream(x *Exchange) {
	events := x.format.stream(x.Hit, a)
	if a.Fault != NoFault {
		events.tokens = events.tokens[:min(a.After, len(events.tokens))]
	}
	x.Begin(http.StatusOK, streamType)
	x.Write(events.preamble)
	for end := time.Now().Add(a.Think); time.Now().Before(end); x.Write(x.format.ping) {
		if !x.Sleep(min(time.Until(end), max(pingInterval, a.Think/20))) {
			return
		}
	}
	x.Write(events.afterThinking)
	for _, token := range events.tokens {
		x.Write(token)
		if a.Gate != nil && !x.Await(a.Gate) || !x.Sleep(a.Gap) {
			return
		}
	}
	switch a.Fault {
	case NoFault:
		x.Write(events.end)
	case ErrorEvent:
		x.Write(x.format.errorEvent(x.format.vendor.body(a.Class)))
	default:
		a.breakOff(x, x.format.ping)
	}
}

func (a Answer) breakOff(x *Exchange, ping string) {
	switch a.Fault {
	case Cut:
		x.Reset()
	case Pings:
		for ok := true; ok; ok = x.Sleep(pingInterval) {
			x.Write(ping)
		}
	case Silence:
		x.Await(nil)
	default: // returning is the early end
	}
}

func (a Answer) words() []string {
	if a.Text == "" {
		return nil
	}
	return strings.SplitAfter(a.Text, " ")
}

// halves splits the arguments between two characters, as a model's tokens would.
func (c ToolCall) halves() [2]string {
	runes := []rune(c.Arguments)
	return [2]string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// inputTokens counts four bytes of the request as a token.
func (h Hit) inputTokens() int { return max(1, len(h.Body)/4) }
