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
			key.at(shared, shelf.name, shelf.slots).write(now, []byte(answer.ContentType+"\n"), answer.Body)
			return
		}
	}
}

// Get returns the newest answer under the key.
func Get(shared store.Shared, now clock.Instant, key Key) (answer Answer, found bool) {
	var newest clock.Instant
	for _, shelf := range shelves {
		if data, expires := key.at(shared, shelf.name, shelf.slots).read(now); expires > newest {
			contentType, body, _ := bytes.Cut(data, []byte("\n"))
			answer, newest = Answer{string(contentType), body}, expires
		}
	}
	return answer, newest != 0
}

// slot is a key's place on a shelf. What it holds begins with the whole key, since another may have the same fingerprint.
type slot struct {
	*store.Entry[*store.Blob]
	key Key
}

func (k Key) at(shared store.Shared, shelf string, slots uint64) slot {
	owner := store.Fingerprint(binary.LittleEndian.Uint64(k[:]))
	return slot{store.Open(shared, store.Slot("cache."+shelf, slots, owner), &store.Blob{}), k}
}

func (s slot) write(now clock.Instant, parts ...[]byte) {
	s.Update(now, func(b *store.Blob) bool {
		b.Expires, b.Bytes = now.Add(MaxAge), append(b.Bytes[:0], s.key[:]...)
		for _, part := range parts {
			b.Bytes = append(b.Bytes, part...)
		}
		return true
	})
}

// read returns a zero time if the slot holds nothing under its key.
func (s slot) read(now clock.Instant) (data []byte, expires clock.Instant) {
	blob := s.Read(now)
	if data, ours := bytes.CutPrefix(blob.Bytes, s.key[:]); ours {
		return data, blob.Expires
	}
	return nil, 0
}
