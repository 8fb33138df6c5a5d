package cache

import (
	"strconv"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

func TestAMessageComesBackWholeOrNotAtAll(t *testing.T) {
	shared := &store.Memory{}
	for _, size := range []int{1, pieceSize - 1, pieceSize, pieceSize + 1, MaxMessage, MaxMessage + 1} {
		key, text := KeyOf(nil, strconv.Itoa(size)), strings.Repeat("abc", size)[:size]
		PutMessage(shared, start, key, text)
		if got := new(MessageReader).Get(shared, start, key); (size <= MaxMessage && string(got) != text) || (size > MaxMessage && got != nil) {
			t.Errorf("of %d bytes, %d came back", size, len(got))
		}
		piece(shared, key, size/pieceSize).Update(start, func(b *store.Blob) bool {
			b.Expires, b.Bytes = start.Add(MaxAge), []byte("another's")
			return true
		})
		if got := new(MessageReader).Get(shared, start, key); got != nil {
			t.Errorf("of %d bytes, %d came back without the last piece", size, len(got))
		}
	}
}

// metered counts the bytes that are read.
type metered struct {
	store.Memory
	read int
}

func (m *metered) Get(key string) ([]byte, uint32) {
	value, version := m.Memory.Get(key)
	m.read += len(value)
	return value, version
}

func TestManyMessagesCostOthersLittle(t *testing.T) {
	shared, question, text := &metered{}, KeyOf([]byte("question")), strings.Repeat("x", 20<<10)
	Put(shared, start, question, Answer{Body: []byte(text)})
	const count = pieceSlots / 4
	for i := range count {
		PutMessage(shared, start+clock.Instant(i), KeyOf(nil, strconv.Itoa(i)), text)
	}
	if _, found := Get(shared, start+count, question); !found {
		t.Error("they pushed an answer out")
	}
	for name, key := range map[string]Key{"the newest": KeyOf(nil, strconv.Itoa(count-1)), "a missing one": question} {
		var r MessageReader
		shared.read = 0
		for range 10_000 {
			r.Get(shared, start+count, key)
		}
		if shared.read == 0 || shared.read > 3<<20 {
			t.Errorf("asking for %s again and again read %d bytes", name, shared.read)
		}
	}
}
