package request

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/store"
	"github.com/outrigger-dev/outrigger/internal/wire"
)

const (
	// sample is how much of each end of a text tells it from others.
	sample = 1024
	// cachedFrom is the size of the shortest prompt that providers cache.
	cachedFrom = 1024 * BytesPerToken
)

// Conversation identifies a conversation by its opening: the instructions and the first turn of the user.
// Only their text counts, since clients move cache markers from turn to turn. Fleeting reports a first turn
// that is too short for any provider to cache.
func (s *Summary) Conversation(body []byte) (id store.Fingerprint, fleeting bool) {
	if key := s.cacheKey.of(body); wire.Present(key) {
		return withText(0, key), false
	}
	id = withText(0, s.system.of(body))
	turns := s.turns.of(body)
	if !turns.IsArray() {
		return withText(id, turns), s.size < cachedFrom
	}
	opened, continued := false, false
	turns.ForEach(func(_, turn gjson.Result) bool {
		if continued = opened; !continued {
			role := turn.Get("role").Str
			id, opened = withText(id, turn), role != "system" && role != "developer"
		}
		return !continued
	})
	return id, !continued && s.size < cachedFrom
}

// withText adds the text of a string, a list of parts, or a turn that holds either.
func withText(id store.Fingerprint, value gjson.Result) store.Fingerprint {
	if value.IsObject() {
		wire.Members(value, func(key string, member gjson.Result) {
			if key == "content" || key == "parts" {
				value = member
			}
		})
	}
	add := func(text gjson.Result) {
		if raw := text.Raw; text.Type == gjson.String {
			id = id.With(raw[:min(len(raw), sample)]).With(raw[max(0, len(raw)-sample):])
		}
	}
	add(value)
	wire.Each(value, func(part gjson.Result) { add(part.Get("text")) })
	return id
}
