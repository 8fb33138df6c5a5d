package llm

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// edge is how much is kept of each end of an event that is too large to read.
const edge = 4 << 10

// Stream follows one streamed 200. It keeps no reference to the events that it is shown.
type Stream struct {
	classifier Classifier

	started       bool
	events        int     // since the first token
	seen, stopped Choices // the answers that have begun, and those with a finish reason
	complete      bool    // no end marker is needed once all have stopped
	ended         bool    // the end marker came
	active        bool    // something other than a keep-alive came
	pinged        bool    // a keep-alive came
	thinking      bool    // a thinking block or reasoning item is open

	usage  Usage
	totals bool // the last usage had every figure, so it is final once the end marker comes

	failure Classification // its Class is OK while nothing has failed
	pending bool           // the failure's cause may still come

	head, tail []byte // of an event that is arriving in pieces
}

// Stream returns a Stream that follows the reply.
func (c Classifier) Stream() *Stream { return &Stream{classifier: c} }

// Observe takes the next event, and reports whether it is progress: comments, pings and keep-alives are none,
// unless the model is Thinking.
func (s *Stream) Observe(ev sse.Event) (progress bool) { return s.ObserveDecoded(ev, nil) }

// ObserveDecoded is Observe for an event whose Signal the caller may have read already.
func (s *Stream) ObserveDecoded(ev sse.Event, decoded *Signal) (progress bool) {
	signal := s.read(ev, decoded)
	if signal.KeepAlive {
		s.pinged = true
		return s.Thinking()
	}
	if s.started {
		s.events++
	}
	s.active = true
	if !s.ended {
		s.apply(&signal)
	}
	return true
}

// Started reports whether a real token came before any failure.
func (s *Stream) Started() bool { return s.started }

// Thinking reports whether a thinking block or reasoning item is open. Hidden thinking sends only pings, for minutes.
func (s *Stream) Thinking() bool {
	return s.thinking && s.stopped == 0 && !s.ended && s.failure.Class == class.OK
}

// Finished reports whether the answer is whole and nothing has failed. Usage may still follow.
func (s *Stream) Finished() bool {
	return s.failure.Class == class.OK && (s.ended || s.complete && s.allStopped())
}

// Ended reports whether the end marker has come.
func (s *Stream) Ended() bool { return s.ended }

// Failure returns the failure that the stream has reported, once its cause is known.
func (s *Stream) Failure() (Classification, bool) {
	if s.failure.Class == class.OK || s.pending {
		return Classification{}, false
	}
	return s.failure, true
}

// End classifies the stream once it has closed and its last event, finished or not, has been observed.
func (s *Stream) End() Classification {
	switch {
	case s.failure.Class != class.OK:
		return s.failure
	case s.Finished():
		return Classification{Status: 200}
	case !s.active:
		return s.classifier.classifyEmpty(s.pinged)
	default:
		return s.classifier.classifyFault(Fault{Class: class.ServerError}, "The provider's stream ended early.")
	}
}

// Usage returns the tokens reported so far.
func (s *Stream) Usage() Usage { return s.usage }

// Events returns how many events with progress came after the first token.
func (s *Stream) Events() int { return s.events }

func (s *Stream) read(ev sse.Event, decoded *Signal) (signal Signal) {
	data := View(ev.Data)
	switch {
	case ev.Partial:
		return s.readPiece(ev)
	case len(ev.Data) == 0 && string(ev.Name) != "error":
		return readStray(View(ev.Raw))
	case ev.Unfinished && !jsontree.Valid(data) && !strings.HasPrefix(data, "[DONE]"):
		return Signal{} // cut short, so what it seems to say cannot be trusted
	case decoded != nil:
		signal = *decoded
	default:
		signal = s.classifier.Protocol.ReadEvent(View(ev.Name), data, s.started)
	}
	if string(ev.Name) == "error" {
		signal.Fault = signal.Fault.Or(Fault{Class: class.ServerError, Error: data})
	}
	// Clients drop an event with no terminator, so its token is no reason to commit.
	signal.Token = signal.Token && !ev.Unfinished
	return signal
}

// readStray reads lines that are no event. Some servers send an error as bare JSON, or as an error field.
func readStray(text string) Signal {
	for text = skipSpace(text); strings.HasPrefix(text, ":"); {
		_, text, _ = strings.Cut(text, "\n")
		text = skipSpace(text)
	}
	if cause, ok := strings.CutPrefix(text, "error:"); ok {
		return Signal{Fault: Fault{Class: class.ServerError, Error: strings.TrimSpace(cause)}}
	}
	if strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[") {
		return Signal{Fault: bareError(text)}
	}
	field, _, _ := strings.Cut(text, ":")
	return Signal{KeepAlive: isEventField(field)}
}

// isEventField reports whether a line of an event stream may open with the name. A comment has none.
func isEventField(name string) bool {
	return name == "" || name == "event" || name == "data" || name == "id" || name == "retry"
}

func bareError(text string) Fault {
	if !jsontree.Valid(text) {
		return Fault{}
	}
	doc := gjson.Parse(text)
	return Failed(doc.Get("error")).Or(Failed(doc.Get("0.error")))
}

// readPiece keeps both ends of an oversized event, and reads them when it is over.
func (s *Stream) readPiece(ev sse.Event) Signal {
	if s.head == nil {
		s.head = append([]byte{}, ev.Data[:min(len(ev.Data), edge)]...)
	}
	s.tail = append(s.tail, ev.Raw[max(len(ev.Raw)-edge, 0):]...)
	if len(s.tail) > 2*edge {
		s.tail = append(s.tail[:0], s.tail[len(s.tail)-edge:]...)
	}
	if ev.Unfinished {
		return Signal{}
	}
	signal := s.classifier.Protocol.ReadEdges(View(ev.Name), View(s.head), View(s.tail))
	signal.Usage = TailUsage(s.classifier.Protocol, s.tail)
	s.head, s.tail = nil, nil
	return signal
}

func (s *Stream) apply(signal *Signal) {
	healthy := s.failure.Class == class.OK
	s.started = s.started || signal.Token && healthy
	s.thinking = signal.Thinks || s.thinking && !signal.Closes
	s.seen |= signal.Seen
	s.stopped |= signal.Stopped
	s.complete = s.complete || signal.Complete
	if signal.Usage != (Usage{}) {
		s.usage, s.totals = s.usage.Merge(signal.Usage), signal.Usage.Known
		s.usage.Known = s.totals && s.allStopped() // figures that come while an answer is open are not final
	}
	if signal.Fault.Class != class.OK && (healthy || s.pending) {
		s.failure, s.pending = s.classifier.classifyFault(signal.Fault, unexplained), signal.Fault.Pending
	}
	if signal.End {
		s.end()
	}
}

func (s *Stream) end() {
	s.ended, s.pending, s.usage.Known = true, false, s.totals
	if s.failure.Class == class.OK && !s.started && s.stopped == 0 {
		s.failure = s.classifier.classifyEmpty(false)
	}
}

func (s *Stream) allStopped() bool { return s.stopped != 0 && s.seen&^s.stopped == 0 }
