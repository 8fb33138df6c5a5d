// Package store keeps expiring records in Envoy's shared data, so that all workers see one state.
//
// Shared data cannot delete. So what the configuration names has a key of its own, and what clients choose
// (models, keys, requests) is hashed into a fixed number of slots, each marked with its owner's fingerprint.
package store

import (
	"strconv"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// prefix holds the version of every record's layout. Modules of two versions can share one Envoy's data.
const prefix = "outrigger.7."

// maxTries bounds one update. Each lost race is another worker's progress, so a few tries are the rule.
const maxTries = 1000

// Shared is Envoy's shared data.
type Shared interface {
	// Get returns a value and its version, or version 0 if there is none. The value may change at the next Get.
	Get(key string) (value []byte, version uint32)
	// Set stores a copy of value if the key is still at that version, and reports whether it was.
	Set(key string, value []byte, version uint32) bool
}

// Record is a value that can be stored.
type Record interface {
	// Decode replaces the record with a copy of data. Empty data stands for a record that is absent.
	Decode(data []byte, now clock.Instant)
	// Encode appends the record to dst.
	Encode(dst []byte) []byte
	// KeepUntil says when the record, written now, may be forgotten. Of two in the way, the sooner yields.
	KeepUntil(now clock.Instant) clock.Instant
}

// Place is where a record lives: one key, or either of two slots.
type Place struct {
	keys  [2]string
	owner Fingerprint
}

// Own returns a place that no other record can take. Its fingerprint must come from the configuration alone.
func Own(kind string, owner Fingerprint) Place {
	return Place{keys: [2]string{prefix + kind + "=" + owner.String()}, owner: owner}
}

// Slot returns a place among the given number of slots, at least two. Its own two are never the same one,
// or it would evict whatever is there, however precious.
func Slot(kind string, slots uint64, owner Fingerprint) Place {
	key := func(n uint64) string { return prefix + kind + "." + strconv.FormatUint(n%slots, 36) }
	first, step := owner.Spread()%slots, 1+(owner.Spread()>>32)%(slots-1)
	return Place{keys: [2]string{key(first), key(first + step)}, owner: owner}
}

// label stands before every stored record.
type label struct {
	Owner     Fingerprint
	KeepUntil clock.Instant
}

// Entry is one worker's handle on a record. It reads shared data once for each value of now.
type Entry[R Record] struct {
	Value R // valid after Read and inside Update

	shared  Shared
	place   Place
	key     string // the key that holds the record, or that it would take
	version uint32
	readAt  clock.Instant
	current bool
	encoded []byte
}

// Open returns a handle that decodes into value.
func Open[R Record](shared Shared, place Place, value R) *Entry[R] {
	return &Entry[R]{Value: value, shared: shared, place: place}
}

// Read returns the record as of now.
func (e *Entry[R]) Read(now clock.Instant) R {
	if !e.current || e.readAt != now {
		e.Value.Decode(e.find(now), now)
		e.readAt, e.current = now, true
	}
	return e.Value
}

// Update stores the record if change, which may run several times, reports that it changed it.
// It reports whether the record was stored.
func (e *Entry[R]) Update(now clock.Instant, change func(R) bool) bool {
	for range maxTries {
		if !change(e.Read(now)) {
			return false
		}
		e.current = false
		e.encoded = e.Value.Encode(Append(e.encoded[:0], &label{e.place.owner, e.Value.KeepUntil(now)}))
		if e.shared.Set(e.key, e.encoded, e.version) {
			return true
		}
	}
	return false
}

// find returns the record's bytes, and notes where the next write goes.
func (e *Entry[R]) find(now clock.Instant) []byte {
	soonest := clock.Never
	for i, key := range e.place.keys {
		if key == "" {
			break
		}
		data, version := e.shared.Get(key)
		var found label
		data = Take(data, &found)
		if found.Owner == e.place.owner || i == 0 || found.KeepUntil < soonest {
			e.key, e.version, soonest = key, version, found.KeepUntil
		}
		if found.Owner == e.place.owner && now < found.KeepUntil {
			return data
		}
		if found.Owner == e.place.owner || version == 0 { // the second slot is used only once the first is taken
			break
		}
	}
	return nil
}
