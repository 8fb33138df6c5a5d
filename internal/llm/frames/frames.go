// Package frames turns the binary frames of Bedrock's streams into server-sent events, and back. So they are read like
// any other stream.
package frames

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// ContentType is that of a stream of frames.
const ContentType = "application/vnd.amazon.eventstream"

const (
	leastFrame = 16
	maxFrame   = 24 << 20 // Bedrock's own limit
)

// Reader turns frames into events, however the network splits them.
type Reader struct {
	pending []byte
	broken  bool
}

// Pending returns the size of the unfinished frame.
func (r *Reader) Pending() int { return len(r.pending) }

// Read takes the stream's next bytes, and returns the events that they complete. A damaged frame ends in an error event.
func (r *Reader) Read(piece []byte, end bool) (events []byte) {
	if r.broken {
		return nil
	}
	rest := append(r.pending, piece...) //nolint:gocritic // what is left of it goes back below
	for len(rest) >= leastFrame {
		size := binary.BigEndian.Uint32(rest)
		if size >= leastFrame && size <= maxFrame && int(size) > len(rest) {
			break
		}
		if size < leastFrame || size > maxFrame {
			return r.fail(events)
		}
		frame, err := eventstream.NewDecoder().Decode(bytes.NewReader(rest[:size]), nil)
		if err != nil {
			return r.fail(events)
		}
		events, rest = appendEvent(events, frame), rest[size:]
	}
	if r.pending = rest; len(rest) == 0 {
		r.pending = nil
	} else if end {
		return r.fail(events)
	}
	return events
}

func (r *Reader) fail(events []byte) []byte {
	r.broken, r.pending = true, nil
	return AppendError(events, "internalServerException", "The provider's stream has a damaged frame.")
}

func appendEvent(dst []byte, frame eventstream.Message) []byte {
	field := func(name string) string {
		if value := frame.Headers.Get(name); value != nil {
			return strings.Join(strings.Fields(value.String()), " ") // it must not break the event's line
		}
		return ""
	}
	payload := llm.Parse(frame.Payload)
	switch name := field(":event-type"); {
	case field(":message-type") != "event":
		message := cmp.Or(payload.Get("message").Str, payload.Get("Message").Str, field(":error-message"))
		return AppendError(dst, cmp.Or(field(":exception-type"), field(":error-code")), message)
	case name == "chunk": // one event of the model's own format
		data, err := base64.StdEncoding.DecodeString(payload.Get("bytes").Str)
		if err != nil {
			return AppendError(dst, "internalServerException", "The provider's stream has a damaged chunk.")
		}
		return sse.Append(dst, strings.Join(strings.Fields(llm.Parse(data).Get("type").Str), " "), data)
	default:
		return sse.Append(dst, name, frame.Payload)
	}
}

// AppendError appends the event that stands for an exception.
func AppendError(dst []byte, kind, message string) []byte {
	return sse.Append(dst, "error", []byte(`{"type":"error","error":{"type":`+llm.Quote(kind)+`,"message":`+llm.Quote(message)+`}}`))
}

// Writer turns events into frames.
type Writer struct {
	Chunks bool // each event goes into a chunk, as InvokeModel has it; else into a frame of its name

	reader sse.Reader
	large  []byte // an event that is arriving in pieces
}

// Write appends the frames of the given events to dst.
func (w *Writer) Write(dst, events []byte) []byte {
	out := bytes.NewBuffer(dst)
	w.reader.Feed(events)
	for ev, ok := w.reader.Next(); ok; ev, ok = w.reader.Next() {
		data := ev.Data
		if ev.Partial {
			if w.large = append(w.large, ev.Raw...); ev.Unfinished {
				continue
			}
			_, data, _ = bytes.Cut(w.large, []byte("data:"))
			data, w.large = bytes.TrimSpace(data), nil
		}
		if len(data) > 0 {
			_ = eventstream.NewEncoder().Encode(out, w.frame(string(ev.Name), data)) // a buffer takes any frame
		}
	}
	return out.Bytes()
}

func (w *Writer) frame(name string, data []byte) eventstream.Message {
	kind := "event"
	switch {
	case name == "error":
		fault := gjson.Get(llm.View(data), "error")
		kind, name, data = "exception", Exception(fault.Get("type").Str), []byte(`{"message":`+llm.Quote(fault.Get("message").Str)+`}`)
	case w.Chunks:
		name, data = "chunk", append(base64.StdEncoding.AppendEncode([]byte(`{"bytes":"`), data), `"}`...)
	}
	frame := eventstream.Message{Payload: data}
	frame.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	frame.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	frame.Headers.Set(":message-type", eventstream.StringValue(kind))
	return frame
}

var streamExceptions = map[string]string{
	"rate_limit_error": "throttlingException", "overloaded_error": "serviceUnavailableException", "invalid_request_error": "validationException",
}

// Exception names an error, which may be one of Messages, as Bedrock's streams do.
func Exception(kind string) string {
	if strings.HasSuffix(kind, "Exception") {
		return kind
	}
	return cmp.Or(streamExceptions[kind], "internalServerException")
}
