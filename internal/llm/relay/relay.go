// Package relay turns a provider's stream into the client's, event by event, and makes sure that a broken one
// ends in an error that the client's SDK raises.
package relay

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// Relay is one stream on its way. Only whole events go out, so an error can always follow cleanly.
type Relay struct {
	Stream    *llm.Stream         // follows the provider's side
	Client    llm.Protocol        // writes errors
	Exchange  *translate.Exchange // nil unless the two sides speak different APIs
	DropUsage bool                // the client did not ask for the usage that the stream reports
	Now       time.Time

	reader       sse.Reader
	failure      llm.Classification // its Class is OK while nothing has failed
	clientRaises bool               // the client's SDK will raise
	errorSent    bool               // the error was ours, and nothing may follow it
	garbled      bool               // it could not be translated as far as its first token
	tokenOut     bool               // an earlier event had a token
	midEvent     bool               // the client has part of an event

	// An event that ends in CRLF is whole at its CR, and a read may end there.
	readCR, wroteCR bool
}

// Verbatim reports whether a healthy stream goes out exactly as it came.
func (r *Relay) Verbatim() bool { return r.Exchange == nil && !r.DropUsage }

// Pending returns the size of the unfinished event that is being kept back.
func (r *Relay) Pending() int { return len(r.reader.Pending()) }

// Altered reports whether an error of Outrigger's own has gone into the stream.
func (r *Relay) Altered() bool { return r.errorSent }

// Garbled reports whether the stream could not be translated as far as its first token.
func (r *Relay) Garbled() bool { return r.garbled }

// Failure returns how the stream has failed, if it has.
func (r *Relay) Failure() (llm.Classification, bool) { return r.failure, r.failure.Class != class.OK }

// Feed takes the provider's next bytes and appends the client's to dst. Progress is anything but a keep-alive.
func (r *Relay) Feed(dst, chunk []byte) (out []byte, progress bool) {
	r.reader.Feed(chunk)
	for ev, ok := r.reader.Next(); ok; ev, ok = r.reader.Next() {
		progress = r.observe(ev) || progress
		dst = r.pass(dst, ev)
		r.tokenOut = r.Stream.Started()
	}
	return dst, progress
}

// observe shows an event to the Stream. One that is to be translated is parsed once, for both.
func (r *Relay) observe(ev sse.Event) (progress bool) {
	if r.Exchange == nil {
		return r.Stream.Observe(ev)
	}
	return r.Stream.ObserveDecoded(ev, r.Exchange.Decode(ev))
}

// Close appends what the client is still owed once the provider has closed the stream.
func (r *Relay) Close(dst []byte) []byte {
	if ev, ok := r.reader.Flush(); ok {
		dst = r.passLast(dst, ev)
	}
	if end := r.Stream.End(); end.Class != class.OK && r.failure.Class == class.OK {
		return r.Break(dst, end)
	}
	if r.Exchange == nil || r.errorSent {
		return dst
	}
	return r.translated(r.Exchange.Finish(dst))
}

// passLast handles an event that the stream ended in.
func (r *Relay) passLast(dst []byte, ev sse.Event) []byte {
	needed := !r.Stream.Finished()
	r.observe(ev)
	if _, failed := r.Stream.Failure(); failed {
		return r.pass(dst, ev)
	}
	if !r.Stream.Finished() || !intact(ev) {
		return dst
	}
	if dst = r.pass(dst, ev); needed {
		return r.endEvent(dst) // or the SDK would drop the end of the answer without a word
	}
	return dst
}

// endEvent appends what the client lacks of a terminator.
func (r *Relay) endEvent(dst []byte) []byte {
	if dst = r.endLine(dst); r.midEvent {
		dst, r.midEvent = append(dst, "\n\n"...), false
	}
	return dst
}

// endLine appends the LF of a CRLF, if the client has its CR. Some SDKs end no line without it.
func (r *Relay) endLine(dst []byte) []byte {
	if r.wroteCR {
		dst, r.wroteCR = append(dst, '\n'), false
	}
	return dst
}

// intact reports whether an event with no terminator is whole all the same.
func intact(ev sse.Event) bool {
	return len(ev.Data) == 0 || bytes.HasPrefix(ev.Data, []byte("[DONE]")) || json.Valid(ev.Data)
}

// Break ends the stream with an error, unless the client has had one.
func (r *Relay) Break(dst []byte, why llm.Classification) []byte {
	if r.clientRaises {
		return dst
	}
	r.failure, r.clientRaises, r.errorSent = why, true, true
	return append(r.endEvent(dst), r.Client.ErrorEvent(why.Problem())...)
}

func (r *Relay) pass(dst []byte, ev sse.Event) []byte {
	if r.errorSent {
		return dst
	}
	afterCR := r.readCR
	if r.readCR = endsInCR(ev.Raw); afterCR && string(ev.Raw) == "\n" {
		return r.endLine(dst)
	}
	if r.failure.Class == class.OK {
		if why, failed := r.Stream.Failure(); failed {
			return r.passFailure(dst, ev, why)
		}
	}
	return r.write(dst, ev)
}

// passFailure handles the event in which the provider reports a failure.
func (r *Relay) passFailure(dst []byte, ev sse.Event, why llm.Classification) []byte {
	r.failure = why
	isError := llm.Present(gjson.Get(llm.View(ev.Data), "error"))
	switch {
	case why.Class == class.ContentFilter && !isError:
		return r.write(dst, ev) // a proper ending, with its own finish reason
	case r.Exchange != nil || ev.Unfinished:
	case r.Client.Raises(string(ev.Name), llm.View(ev.Data)):
		r.clientRaises = true
		return r.write(dst, ev)
	case strings.HasSuffix(llm.EventType(string(ev.Name), llm.View(ev.Data)), ".failed"):
		dst = r.write(dst, ev) // the API's own report, in which agents look for the cause
	}
	// Any other event is replaced: a client may take a finish reason, whatever it says, for a clean end.
	return r.Break(dst, why)
}

func (r *Relay) write(dst []byte, ev sse.Event) []byte {
	if r.Exchange != nil {
		return r.translated(r.Exchange.Encode(dst, r.Now))
	}
	before := len(dst)
	if r.DropUsage {
		dst = r.Client.(llm.UsageOptIn).WithoutUsage(dst, ev)
	} else {
		dst = append(dst, ev.Raw...)
	}
	r.midEvent, r.wroteCR = ev.Unfinished, endsInCR(dst[before:])
	return dst
}

func endsInCR(text []byte) bool { return len(text) > 0 && text[len(text)-1] == '\r' }

func (r *Relay) translated(dst []byte, err error) []byte {
	if err != nil {
		r.garbled = !r.tokenOut
		return r.Break(dst, Untranslatable(err))
	}
	return dst
}

// Untranslatable is the failure of an attempt whose reply cannot be put into the client's format.
func Untranslatable(err error) llm.Classification {
	return llm.Classification{
		Class: class.ServerError, Status: 502, Message: "The provider's reply cannot be translated: " + err.Error(),
		RequestOnly: errors.Is(err, translate.ErrUnmet),
	}
}
