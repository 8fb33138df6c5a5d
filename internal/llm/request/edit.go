package request

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/jsonscan"
)

// slot is where a value can be written: over a span, with the text that makes it a member if it is a new one.
type slot struct {
	span
	before, after string
}

// Edits are the changes that one target needs. Every other byte of the body stays as it is.
type Edits []edit

type edit struct {
	slot
	value string
}

// Apply returns the edited start of the body in pieces, and how many of the body's bytes they replace. Envoy can
// replace the start of a buffer, but not its middle. Pieces that are unchanged are parts of body, not copies.
func (e Edits) Apply(body []byte) (pieces [][]byte, replaces int) {
	slices.SortStableFunc(e, func(a, b edit) int { return a.start - b.start })
	for _, change := range e {
		pieces = append(pieces, body[replaces:change.start], []byte(change.before+change.value+change.after))
		replaces = change.end
	}
	return pieces, replaces
}

// SetTurnsAside adds the edit that puts llm.TurnsMark in the place of a conversation's turns, and returns them. They are
// nearly all of a body, so the rest is cheap to take apart.
func (s *Summary) SetTurnsAside(edits Edits, body []byte) (Edits, []byte) {
	if s.turns == (span{}) {
		return edits, nil
	}
	return append(edits, edit{slot{span: s.turns}, llm.TurnsMark}), body[s.turns.start:s.turns.end]
}

// SetModel adds the edits that name another model.
func (s *Summary) SetModel(edits Edits, model string) Edits {
	for _, at := range s.nested {
		edits = append(edits, edit{slot{span: at}, llm.Quote("models/" + strings.TrimPrefix(model, "models/"))})
	}
	if model != s.Model || len(s.models) > 1 {
		if !s.form {
			model = llm.Quote(model)
		}
		for _, at := range s.models {
			edits = append(edits, edit{slot{span: at}, model})
		}
	}
	return edits
}

// CapOutput adds the edits that make ceiling the output cap, unless the request has a lower one.
func (s *Summary) CapOutput(edits Edits, e *endpoint.Endpoint, dialect plan.Dialect, ceiling int) Edits {
	if !s.Readable() {
		return edits
	}
	// A cap that is left open is filled only under a key in use, since providers refuse two names for it.
	path := e.Protocol.Spec().CapPath
	key, stated := path[0], s.StatedCap() > 0
	if len(path) > 1 {
		key = generationConfig
	} else if e.Translatable && dialect.Need.MaxCompletionTokens {
		key = maxCompletionTokens
	}
	inUse := func(open outputCap) bool {
		if !stated {
			return open.key == key
		}
		return slices.ContainsFunc(s.caps, func(c outputCap) bool { return c.key == open.key && c.tokens > 0 })
	}
	before, value := len(edits), strconv.Itoa(ceiling)
	for _, c := range s.caps {
		if c.tokens > ceiling || (c.tokens == 0 && inUse(c)) {
			edits = append(edits, edit{c.slot, value})
		}
	}
	switch {
	case stated || len(edits) > before:
		return edits
	case len(path) > 1:
		return append(edits, edit{s.newMember(`"`+path[0]+`":{"`+path[1]+`":`, "}"), value})
	}
	return append(edits, edit{s.newMember(`"`+key+`":`, ""), value})
}

// AskUsage adds the edit that makes a stream report its usage, and reports whether one was needed.
func (s *Summary) AskUsage(edits Edits, e *endpoint.Endpoint, dialect plan.Dialect) (Edits, bool) {
	_, optIn := e.Protocol.(llm.UsageOptIn)
	if !optIn || !e.Translatable || !s.Stream || !s.Readable() || s.hasUsage || dialect.Omit.StreamOptions {
		return edits, false
	}
	at := s.usage
	if at == (slot{}) {
		at = s.newMember(`"stream_options":{"include_usage":`, "}")
	}
	return append(edits, edit{at, "true"}), true
}

// newMember returns a slot at the front of the body, where an edit is cheapest.
func (s *Summary) newMember(before, after string) slot {
	if s.members > 0 {
		after += ","
	}
	return slot{span{s.shape.Open, s.shape.Open}, before, after}
}

// inside visits each member of the object at the span that has one of the keys. If there is none, it visits the slot
// where one with the first key can be written.
func inside(body []byte, at span, visit func(slot, gjson.Result), keys ...string) {
	front, found := slot{span: span{at.start + 1, at.start + 1}}, false
	isObject := at.of(body).IsObject()
	if isObject {
		jsonscan.Scan(body[at.start:at.end], func(m jsonscan.Member) {
			if front.after = ","; slices.Contains(keys, keyOf(m)) {
				value := span{at.start + m.Start, at.start + m.End}
				visit(slot{span: value}, value.of(body))
				found = true
			}
		})
	}
	if found {
		return
	}
	if front.before = `"` + keys[0] + `":`; !isObject {
		front = slot{at, "{" + front.before, "}"}
	}
	visit(front, gjson.Result{})
}
