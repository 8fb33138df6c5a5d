// Package cache keeps the last good answer to each request, for when every provider has failed, and the
// messages that a client may refer to although no provider holds them.
package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	// MaxAnswer is the size of the largest answer that is kept.
	MaxAnswer = 512 << 10
	// MaxAge is how long an answer is kept.
	MaxAge = time.Hour
)

// shelves bound the cache at 64 MiB. Small answers do not each take the room of a large one.
var shelves = [...]struct {
	name  string
	slots uint64
	size  int
}{{"small", 2048, 16 << 10}, {"large", 64, MaxAnswer}}

// Key identifies a request and who sent it. A collision would give one client another's answer, hence SHA-256.
type Key [sha256.Size]byte

// KeyOf returns the key of a body and of everything else that bears on its answer.
func KeyOf(body []byte, parts ...string) Key {
	var framed []byte
	for _, part := range parts {
		framed = append(binary.AppendUvarint(framed, uint64(len(part))), part...)
	}
	digest := sha256.New()
	for chunk := range task.Chunks(body) {
		digest.Write(chunk)
	}
	return sha256.Sum256(digest.Sum(framed))
}

// Answer is the body of a 200, in the client's format.
type Answer struct {
	ContentType string
	Body        []byte
}

// Put keeps an answer, unless it is too large. It takes the place of the oldest that is in its way.
func Put(shared store.Shared, now clock.Instant, key Key, answer Answer) {
	for _, shelf := range shelves {
		if len(answer.Body) <= shelf.size {
			key.entry(shared, shelf.name, shelf.slots).Update(now, func(b *store.Blob) bool {
				b.Expires = now.Add(MaxAge)
				b.Bytes = append(append(b.Bytes[:0], key[:]...), answer.ContentType+"\n"...)
				b.Bytes = append(b.Bytes, answer.Body...)
				return true
			})
			return
		}
	}
}

// Get returns the newest answer under the key.
func Get(shared store.Shared, now clock.Instant, key Key) (answer Answer, found bool) {
	var newest clock.Instant
	for _, shelf := range shelves {
		blob := key.entry(shared, shelf.name, shelf.slots).Read(now)
		if rest, ours := bytes.CutPrefix(blob.Bytes, key[:]); ours && blob.Expires > newest {
			contentType, body, _ := bytes.Cut(rest, []byte("\n"))
			answer, newest = Answer{string(contentType), body}, blob.Expires
		}
	}
	return answer, newest != 0
}

func (k Key) entry(shared store.Shared, shelf string, slots uint64) *store.Entry[*store.Blob] {
	owner := store.Fingerprint(binary.LittleEndian.Uint64(k[:]))
	return store.Open(shared, store.Slot("cache."+shelf, slots, owner), &store.Blob{})
}
