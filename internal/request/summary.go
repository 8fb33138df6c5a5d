// Package request reads what Outrigger needs from a client's request, and fits the request to a target.
package request

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/outline"
	"github.com/outrigger-dev/outrigger/internal/wire"
)

// MaxModel is the length of the longest model name.
const MaxModel = 512

// Why a body is refused.
var (
	ErrTooDeep = errors.New("the request nests deeper than " + strconv.Itoa(outline.MaxDepth) + " levels")
	ErrModel   = errors.New("the model name is longer than " + strconv.Itoa(MaxModel) + " bytes")
)

// Summary is what one pass over a body finds. It holds no reference to the body.
type Summary struct {
	Model  string
	Stream bool

	size      int
	shape     outline.Shape
	members   int
	choices   int
	models    []span // every one, since providers differ on which of several they take
	outputCap int
	capSlots  []slot // where the body states or would state it
	usage     slot   // stream_options.include_usage
	hasUsage  bool   // it is true already

	system, turns, cacheKey span
}

// span is where a value lies in the body.
type span struct{ start, end int }

func (s span) of(body []byte) gjson.Result { return wire.Parse(body[s.start:s.end]) }

// Read sums up a body. What is not JSON gives an empty summary, and what is malformed gives what could be read.
func Read(body []byte) (Summary, error) {
	s := Summary{size: len(body), choices: 1}
	if start := bytes.TrimLeft(body[:min(len(body), 4096)], " \t\r\n\ufeff"); len(start) > 0 && start[0] != '{' && start[0] != '[' {
		return s, nil
	}
	s.shape = outline.Scan(body, func(m outline.Member) { s.note(body, m) })
	if s.shape.TooDeep {
		return s, ErrTooDeep
	}
	if len(s.Model) > MaxModel {
		return s, ErrModel
	}
	return s, nil
}

// Readable reports whether the body is a whole JSON object, as far as one pass can tell.
func (s *Summary) Readable() bool { return s.shape.Open != 0 && s.shape.Closed }

func (s *Summary) note(body []byte, m outline.Member) {
	s.members++
	key, at := wire.View(m.Key), span{m.Start, m.End}
	if len(key) < 128 && strings.IndexByte(key, '\\') >= 0 {
		key = gjson.Parse(`"` + key + `"`).Str
	}
	switch key {
	case "model":
		s.Model, s.models = strings.Clone(at.of(body).Str), append(s.models, at)
	case "stream":
		s.Stream = at.of(body).Type == gjson.True
	case "n":
		s.choices = max(1, min(128, wire.Count(at.of(body))))
	case "max_tokens", "max_completion_tokens", "max_output_tokens":
		s.noteCap(slot{span: at}, at.of(body))
	case "generationConfig":
		s.noteCap(inside(body, at, "maxOutputTokens"))
	case "generation_config":
		s.noteCap(inside(body, at, "max_output_tokens"))
	case "stream_options":
		var asked gjson.Result
		s.usage, asked = inside(body, at, "include_usage")
		s.hasUsage = asked.Type == gjson.True
	case "system", "instructions", "systemInstruction":
		s.system = at
	case "messages", "input", "contents", "prompt":
		s.turns = at
	case "prompt_cache_key":
		s.cacheKey = at
	}
}

// noteCap records an output cap. One that is null gives way to one that is stated.
func (s *Summary) noteCap(at slot, value gjson.Result) {
	stated := wire.Count(value)
	if s.outputCap == 0 {
		s.capSlots = s.capSlots[:0]
	}
	if stated > 0 || s.outputCap == 0 {
		s.outputCap, s.capSlots = max(s.outputCap, stated), append(s.capSlots, at)
	}
}
