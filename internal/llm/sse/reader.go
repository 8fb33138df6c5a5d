package sse

import "bytes"

// MaxEvent is how much of one event a Reader collects. A longer one is handed over in pieces.
const MaxEvent = 4 << 20

const (
	maxKept = 16 << 10 // a buffer larger than this is released after use
	maxName = 256      // of an event that is handed over in pieces
	bom     = "\xef\xbb\xbf"
)

// Reader cuts chunks into events. Every byte that it is fed appears in exactly one Event.Raw, in order.
// The zero value is ready to use.
type Reader struct {
	chunk  lines
	tail   []byte // the unfinished event, from earlier chunks
	joined []byte // the data of the last event, if it had several lines

	midLine bool // the last chunk ended inside a line
	afterCR bool // the last chunk ended in a CR inside an event, so an LF now is no blank line
	begun   bool // an event has been handed over, so no BOM can follow

	oversized bool   // the current event is being handed over in pieces
	name      []byte // its name
}

// Feed gives the Reader the next chunk. Call Next until it returns false; the chunk's memory is then free.
func (r *Reader) Feed(chunk []byte) { r.chunk = lines{text: chunk} }

// Next returns the next whole event, or the next piece of an oversized one.
func (r *Reader) Next() (Event, bool) {
	r.release()
	if r.chunk.done() {
		r.chunk = lines{}
		return Event{}, false
	}
	start := r.chunk.at
	whole := r.scan()
	raw := r.chunk.text[start:r.chunk.at]
	if r.oversized {
		r.oversized = !whole
		return Event{Name: r.name, Raw: raw, Partial: true, Unfinished: !whole}, true
	}
	if whole && len(r.tail) == 0 {
		return r.parse(raw), true
	}
	r.tail = append(r.tail, raw...)
	switch {
	case whole:
		return r.takeTail(), true
	case len(r.tail) > MaxEvent:
		return r.firstPiece(), true
	default:
		r.chunk = lines{}
		return Event{}, false
	}
}

// Pending returns the bytes of the unfinished event that have not been handed over.
func (r *Reader) Pending() []byte { return r.tail }

// Flush returns the unfinished event at the end of the stream, if there is one.
func (r *Reader) Flush() (Event, bool) {
	if len(r.tail) == 0 {
		return Event{}, false
	}
	r.midLine, r.afterCR = false, false
	ev := r.takeTail()
	ev.Unfinished = true
	return ev, true
}

// scan moves past the next blank line and reports true, or to the end of the chunk.
func (r *Reader) scan() bool {
	if r.afterCR && r.chunk.text[r.chunk.at] == '\n' {
		r.chunk.at++
	}
	r.afterCR = false
	for !r.chunk.done() {
		line, ended := r.chunk.next()
		if len(line) == 0 && !r.midLine {
			return true
		}
		r.midLine = !ended
	}
	r.afterCR = r.chunk.text[r.chunk.at-1] == '\r'
	return false
}

func (r *Reader) takeTail() Event {
	raw := r.tail
	r.tail = r.tail[:0]
	return r.parse(raw)
}

func (r *Reader) firstPiece() Event {
	ev := r.takeTail()
	r.oversized, r.name = true, append(r.name[:0], ev.Name[:min(len(ev.Name), maxName)]...)
	ev.Name, ev.Partial, ev.Unfinished = r.name, true, true
	return ev
}

func (r *Reader) release() {
	if len(r.tail) == 0 && cap(r.tail) > maxKept {
		r.tail = nil
	}
	if cap(r.joined) > maxKept {
		r.joined = nil
	}
}

// parse reads the fields of an event. Only data of several lines is copied.
func (r *Reader) parse(raw []byte) Event {
	ev, text := Event{Raw: raw}, raw
	if !r.begun {
		r.begun, text = true, bytes.TrimPrefix(raw, []byte(bom))
	}
	r.joined = r.joined[:0]
	for lines := (lines{text: text}); !lines.done(); {
		line, _ := lines.next()
		if value, ok := field(line, "data"); ok {
			ev.Data = r.join(ev.Data, value)
		} else if value, ok := field(line, "event"); ok {
			ev.Name = value
		}
	}
	return ev
}

func (r *Reader) join(data, line []byte) []byte {
	if data == nil {
		return line
	}
	if len(r.joined) == 0 {
		r.joined = append(r.joined, data...)
	}
	r.joined = append(append(r.joined, '\n'), line...)
	return r.joined
}

// field returns the value of a line that sets the named field.
func field(line []byte, name string) (value []byte, ok bool) {
	if len(line) < len(name) || string(line[:len(name)]) != name {
		return nil, false
	}
	value = line[len(name):]
	switch {
	case len(value) == 0:
		return value, true
	case value[0] != ':':
		return nil, false
	case len(value) > 1 && value[1] == ' ':
		return value[2:], true
	default:
		return value[1:], true
	}
}
