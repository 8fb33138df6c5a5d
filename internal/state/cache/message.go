package cache

import (
	"strconv"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Messages have a shelf of their own, of 32 MiB, so that they never push an answer out. They lie there in small pieces,
// because one request may look for many, and each look copies whatever its slots hold.
const (
	pieceSize  = 2 << 10
	pieceSlots = 16 << 10
	// MaxMessage is the size of the largest message that is kept.
	MaxMessage = 256 << 10
	// maxLooks bounds the time and the text that one request can ask for.
	maxLooks = 512
)

// PutMessage keeps a message's text, unless it is too large. Its last piece is the only one that is not full.
func PutMessage(shared store.Shared, now clock.Instant, key Key, text string) {
	for i := 0; len(text) <= MaxMessage && i*pieceSize <= len(text); i++ {
		piece(shared, key, i).write(now, []byte(text[i*pieceSize:min((i+1)*pieceSize, len(text))]))
	}
}

// MessageReader reads the messages of one request. Its zero value is ready to use.
type MessageReader struct{ looks int }

// Get returns a message's text, or nil if any of it is gone or the request has asked for too much.
func (r *MessageReader) Get(shared store.Shared, now clock.Instant, key Key) (text []byte) {
	for i := 0; r.looks < maxLooks; i++ {
		r.looks++
		part, expires := piece(shared, key, i).read(now)
		if expires == 0 {
			break
		}
		if text = append(text, part...); len(part) < pieceSize {
			return text
		}
	}
	return nil
}

func piece(shared store.Shared, message Key, i int) slot {
	return KeyOf(message[:], strconv.Itoa(i)).at(shared, "message", pieceSlots)
}
