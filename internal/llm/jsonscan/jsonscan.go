// Package jsonscan finds the top-level members of a JSON object, its depth and its inline media, in one pass.
//
// It is the only code that reads every byte of a healthy call's request. It decodes nothing, allocates nothing
// and does not recurse. It does not validate either: a malformed request is the provider's to refuse.
package jsonscan

import (
	"bytes"

	"github.com/outrigger-dev/outrigger/internal/core/task"
)

// MaxDepth is the deepest nesting that a request may have. Recursive readers are safe below it.
const MaxDepth = 256

// How the ids that Outrigger makes begin.
const (
	CarrierPrefix = "outrigger-text:" // a carrier, which holds the content of the item that it names
	MessagePrefix = "msg_outrigger"   // a message's plain id
)

// Member is a top-level member: its key as written, without the quotes, and where its value lies.
type Member struct {
	Key        []byte
	Start, End int
}

// Shape is what Scan learns of a body besides its members.
type Shape struct {
	Open    int  // just after the object's opening brace; 0 if the body is no object
	Closed  bool // the object's closing brace was found
	TooDeep bool
	// MayRefer says that some key is one under which a conversation can refer to a file or audio by its id.
	MayRefer bool
	// HasCarrier and HasOwnMessage say that the value of some "id" has the CarrierPrefix or the MessagePrefix.
	HasCarrier, HasOwnMessage bool

	// Base64 data, which costs far fewer tokens than its length suggests.
	Media      int // how many pieces
	MediaBytes int
	PDFBytes   int // the part of MediaBytes that is documents
}

// mediaSize is the length from which a string is checked for being base64 data.
const mediaSize = 256

// stride is how many bytes are read between two checkpoints.
const stride = 32 << 10

// Scan calls visit for each top-level member of body, in order.
func Scan(body []byte, visit func(Member)) Shape {
	var shape Shape
	var member Member
	var lastString []byte
	depth, counted := 0, 0
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			end := stringEnd(body, i+1)
			if end-i > mediaSize {
				shape.countMedia(lastString, body[i+1:end])
			}
			lastString, i = body[i+1:end], end
		case '{', '[':
			if depth == 0 && shape.Open == 0 && body[i] == '{' {
				shape.Open = i + 1
			}
			if depth++; depth > MaxDepth {
				shape.TooDeep = true
				return shape
			}
		case ':':
			switch string(lastString) {
			case "audio", "file_id", "fileUri", "file_uri":
				shape.MayRefer = true
			case "id":
				shape.HasCarrier = shape.HasCarrier || valueBegins(body[i+1:], `"`+CarrierPrefix)
				shape.HasOwnMessage = shape.HasOwnMessage || valueBegins(body[i+1:], `"`+MessagePrefix)
			}
			if depth == 1 && shape.Open != 0 && !shape.Closed {
				member = Member{Key: lastString, Start: i + 1}
			}
		case ',':
			if depth == 1 {
				member.end(body, i, visit)
			}
		case '}', ']':
			if depth = max(0, depth-1); depth == 0 {
				member.end(body, i, visit)
				shape.Closed = true
			} else if i-counted > stride {
				task.Checkpoint(i - counted)
				counted = i
			}
		}
	}
	member.end(body, len(body), visit)
	return shape
}

// end reports the member, if one is open, with its value ending before the given offset.
func (m *Member) end(body []byte, offset int, visit func(Member)) {
	if m.Start == 0 {
		return
	}
	m.End = offset
	for m.Start < m.End && body[m.Start] <= ' ' {
		m.Start++
	}
	for m.Start < m.End && body[m.End-1] <= ' ' {
		m.End--
	}
	visit(*m)
	m.Start = 0
}

// valueBegins reports whether the first value in rest has the given start.
func valueBegins(rest []byte, start string) bool {
	for len(rest) > 0 && rest[0] <= ' ' {
		rest = rest[1:]
	}
	return len(rest) > len(start) && string(rest[:len(start)]) == start
}

// countMedia counts value if it is a data URL, or base64 under the key that every API uses for that.
func (s *Shape) countMedia(key, value []byte) {
	start := value[:mediaSize/2]
	if _, data, found := cutDataURL(start); found {
		start = data
	} else if (string(key) != "data" && string(key) != "file_data") || !isBase64(start) {
		return
	}
	s.Media++
	s.MediaBytes += len(value)
	if bytes.HasPrefix(start, []byte("JVBER")) { // "%PDF"
		s.PDFBytes += len(value)
	}
}

// isBase64 reports whether text has only what either base64 alphabet, and a JSON escape in it, is written with.
func isBase64(text []byte) bool {
	for _, c := range text {
		alphanumeric := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9'
		if !alphanumeric && c != '+' && c != '/' && c != '-' && c != '_' && c != '\\' {
			return false
		}
	}
	return true
}

func cutDataURL(text []byte) (mediaType, data []byte, found bool) {
	if !bytes.HasPrefix(text, []byte("data:")) {
		return nil, nil, false
	}
	return bytes.Cut(text, []byte(";base64,"))
}
