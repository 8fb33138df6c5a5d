// Package sse cuts a stream of server-sent events into events, however the network splits it, and writes events.
// It loses no byte, so that a proxy can pass on exactly what it read.
package sse

import "bytes"

// Event is one block of lines up to a blank one. Its bytes are valid until the next call of its Reader.
type Event struct {
	Name []byte // the value of the event field
	Data []byte // the data fields, joined by LF; nil if there is none, as in a comment or a stray blank line
	Raw  []byte // the exact bytes, terminator included

	// Partial marks each piece of an event past MaxEvent. Every piece has the Name; only the first has Data.
	Partial bool
	// Unfinished says that the terminator has not come: more pieces follow, or the stream ended without it.
	Unfinished bool
}

// Append writes one event to dst. An empty name writes no event field.
func Append(dst []byte, name string, data []byte) []byte {
	if name != "" {
		dst = append(append(append(dst, "event: "...), name...), '\n')
	}
	for lines := (lines{text: data}); ; {
		line, ended := lines.next()
		dst = append(append(append(dst, "data: "...), line...), '\n')
		if !ended {
			return append(dst, '\n')
		}
	}
}

// lines cuts text at LF, CRLF and CR. It remembers how far each of the two bytes is known to be absent,
// which keeps it linear on text that uses only one of them.
type lines struct {
	text       []byte
	at         int
	noLF, noCR int // text[at:noLF] has no LF, and text[at:noCR] no CR
}

// next returns the next line without its ending, and whether it had one.
func (l *lines) next() (line []byte, ended bool) {
	l.noLF, l.noCR = l.seek('\n', l.noLF), l.seek('\r', l.noCR)
	end := min(l.noLF, l.noCR)
	line, l.at = l.text[l.at:end], end
	if end == len(l.text) {
		return line, false
	}
	l.at++
	if l.noLF == l.at && l.at < len(l.text) {
		l.at++
	}
	return line, true
}

func (l *lines) seek(b byte, known int) int {
	from := max(known, l.at)
	if from == len(l.text) || l.text[from] == b {
		return from
	}
	if i := bytes.IndexByte(l.text[from:], b); i >= 0 {
		return from + i
	}
	return len(l.text)
}

func (l *lines) done() bool { return l.at == len(l.text) }
