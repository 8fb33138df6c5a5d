package request

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	// sample is how much of each end of a long text or an image, with its length, tells it from others.
	sample = 32 << 10
	// cachedFrom is the size of the shortest prompt that providers cache.
	cachedFrom = 1024 * BytesPerToken
)

// Conversation identifies a conversation by its opening: the instructions and the first turn of the user.
// Fleeting reports a first turn that is too short for any provider to cache.
func (s *Summary) Conversation(body []byte) (id store.Fingerprint, fleeting bool) {
	var o opening
	if key := s.cacheKey.of(body); llm.Present(key) {
		o.add(key)
		return o.id, false
	}
	o.add(s.system.of(body))
	turns := s.turns.of(body)
	if !turns.IsArray() {
		o.addFirstTurn(turns)
		return o.id, s.size < cachedFrom
	}
	opened, continued := false, false
	turns.ForEach(func(_, turn gjson.Result) bool {
		if continued = opened; continued {
			return false
		}
		role := turn.Get("role").Str
		if opened = role != "system" && role != "developer"; opened {
			o.addFirstTurn(turn)
		} else {
			o.add(turn)
		}
		return true
	})
	return o.id, !continued && s.size < cachedFrom
}

// ReusesCache reports whether a conversation has a cache marker and an earlier answer, whose turn may have filled the cache.
func (s *Summary) ReusesCache(body []byte) bool {
	return bytes.Contains(body[s.turns.start:s.turns.end], []byte(`"assistant"`)) && bytes.Contains(body, []byte(`"cache_control"`))
}

// opening is the fingerprint of text and media, whatever holds them: a string on one turn may be a part on the next.
type opening struct {
	id     store.Fingerprint
	marked store.Fingerprint // the id at the last cache marker; 0 if there was none
}

// addFirstTurn forgets the instructions after their last cache marker, where clients put what changes, such as
// the time. The turn's own markers say nothing, since they move on to later turns.
func (o *opening) addFirstTurn(turn gjson.Result) {
	o.id = cmp.Or(o.marked, o.id)
	o.add(turn)
}

// add adds a string, a list of parts, or a turn that holds either.
func (o *opening) add(value gjson.Result) {
	if value.IsObject() {
		llm.Members(value, func(key string, member gjson.Result) {
			if key == "content" || key == "parts" {
				value = member
			}
		})
	}
	o.addText(value)
	llm.Each(value, o.addPart)
}

func (o *opening) addPart(part gjson.Result) {
	marked := false
	llm.Members(part, func(key string, member gjson.Result) {
		switch key {
		case "text":
			o.addText(member)
		case "source", "image_url", "input_audio", "video_url", "file", "file_id", "file_url",
			"file_data", "fileData", "inline_data", "inlineData":
			if llm.Present(member) {
				o.addSample(member.Raw)
			}
		case "cache_control":
			marked = llm.Present(member)
		}
	})
	if marked {
		o.marked = o.id
	}
}

func (o *opening) addText(text gjson.Result) {
	if escaped, isString := strings.CutPrefix(text.Raw, `"`); isString {
		o.addSample(llm.TrimBillingHeader(escaped))
	}
}

func (o *opening) addSample(raw string) {
	if len(raw) > 2*sample {
		o.id = o.id.With(raw[:sample]).Mix(store.Fingerprint(len(raw)))
		raw = raw[len(raw)-sample:]
	}
	o.id = o.id.With(raw)
}
