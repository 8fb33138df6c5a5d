package request

import (
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/endpoint"
	"github.com/outrigger-dev/outrigger/internal/wire"
	"github.com/outrigger-dev/outrigger/internal/wire/responses"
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

// Apply returns the edited start of the body, and how many of the body's bytes it replaces. Envoy can replace the
// start of a buffer, but not its middle.
func (e Edits) Apply(body []byte) (start []byte, replaces int) {
	slices.SortStableFunc(e, func(a, b edit) int { return a.start - b.start })
	start = make([]byte, 0, e[len(e)-1].end+128)
	for _, change := range e {
		start = append(start, body[replaces:change.start]...)
		start = append(append(append(start, change.before...), change.value...), change.after...)
		replaces = change.end
	}
	return start, replaces
}

// SetModel adds the edits that name another model.
func (s *Summary) SetModel(edits Edits, model string) Edits {
	if model != s.Model || len(s.models) > 1 {
		for _, at := range s.models {
			edits = append(edits, edit{slot{span: at}, wire.Quote(model)})
		}
	}
	return edits
}

// CapOutput adds the edits that make ceiling the output cap, unless the request has a lower one.
func (s *Summary) CapOutput(edits Edits, e *endpoint.Endpoint, vendor plan.Vendor, ceiling int) Edits {
	if !s.Readable() || (s.outputCap > 0 && s.outputCap <= ceiling) {
		return edits
	}
	slots := s.capSlots
	if len(slots) == 0 {
		slots = []slot{s.newCap(e, vendor)}
	}
	for _, at := range slots {
		edits = append(edits, edit{at, strconv.Itoa(ceiling)})
	}
	return edits
}

func (s *Summary) newCap(e *endpoint.Endpoint, vendor plan.Vendor) slot {
	switch {
	case e.API == plan.Gemini:
		return s.newMember(`"generationConfig":{"maxOutputTokens":`, "}")
	case e.Format == responses.Format:
		return s.newMember(`"max_output_tokens":`, "")
	case e.Conversation && (vendor == "openai" || vendor == "azure"): // their reasoning models refuse the older name
		return s.newMember(`"max_completion_tokens":`, "")
	}
	return s.newMember(`"max_tokens":`, "")
}

// AskUsage adds the edit that makes a Chat stream report its usage, and reports whether one was needed.
func (s *Summary) AskUsage(edits Edits, e *endpoint.Endpoint, vendor plan.Vendor) (Edits, bool) {
	chat := e.Conversation && e.API == plan.OpenAI
	if !chat || !s.Stream || !s.Readable() || s.hasUsage || vendor == "mistral" { // it always reports, and refuses to be asked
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

// inside returns the slot and the value of a member of the object at the span, whether or not it has one.
func inside(body []byte, at span, key string) (slot, gjson.Result) {
	object, name := at.of(body), `"`+key+`":`
	if !object.IsObject() {
		return slot{at, "{" + name, "}"}, gjson.Result{}
	}
	if value := gjson.Get(object.Raw, key); value.Exists() {
		start := at.start + value.Index
		return slot{span: span{start, start + len(value.Raw)}}, value
	}
	front := slot{span{at.start + 1, at.start + 1}, name, ""}
	wire.Members(object, func(string, gjson.Result) { front.after = "," })
	return front, gjson.Result{}
}
