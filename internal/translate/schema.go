package translate

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// deepestSchema is more nesting than either vendor enforces. It bounds the survey's recursion and its rescans.
const deepestSchema = 16

// survey is what in a JSON Schema keeps a vendor from enforcing it.
type survey struct {
	open     []int // where the objects start that say nothing of additionalProperties
	extra    bool  // an object allows other properties in so many words
	optional bool  // a property is not required
	bounded  bool  // a keyword that only OpenAI enforces, such as minimum
	combined bool  // allOf, which only Anthropic enforces
	unusual  bool  // a keyword that neither enforces, or too much nesting
	unions   int   // how many values may have one of several types
}

func surveyOf(schema gjson.Result) *survey {
	s := &survey{}
	s.visit(gjson.Parse(schema.Raw), 0)
	return s
}

// strictOnChat holds once the open objects are closed.
func (s *survey) strictOnChat() bool { return !s.extra && !s.optional && !s.combined && !s.unusual }

// strictOnAnthropic holds once the open objects are closed.
func (s *survey) strictOnAnthropic() bool { return !s.extra && !s.bounded && !s.unusual }

func (s *survey) visit(schema gjson.Result, depth int) {
	if depth > deepestSchema {
		s.unusual = true
		return
	}
	visitAll := func(schemas gjson.Result) (count int64) {
		for child := range schemas.Values() {
			s.visit(child, depth+1)
			count++
		}
		return count
	}
	var isObject, stated bool
	var properties, required int64
	for key, v := range schema.All() {
		switch key.Str {
		case "type":
			isObject = strings.Contains(v.Raw, `"object"`)
			if v.IsArray() {
				s.unions++
			}
		case "properties":
			properties = visitAll(v)
		case "required":
			required = v.Get("#").Int()
		case "additionalProperties":
			stated, s.extra = true, s.extra || v.Type != gjson.False
		case "items":
			s.visit(v, depth+1)
		case "anyOf":
			s.unions++
			visitAll(v)
		case "allOf":
			s.combined = true
			visitAll(v)
		case "$defs", "definitions":
			visitAll(v)
		case "minItems":
			s.bounded = s.bounded || v.Num > 1
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems":
			s.bounded = true
		case "oneOf", "not", "if", "patternProperties", "propertyNames", "prefixItems", "uniqueItems", "contains":
			s.unusual = true
		}
	}
	s.optional = s.optional || required < properties
	if isObject && !stated {
		s.open = append(s.open, schema.Index)
	}
}

// closedSchema appends the schema with its open objects closed. Whatever matches that matches the original.
func (b *buffer) closedSchema(schema string, open []int) *buffer {
	from := 0
	for _, start := range slices.Sorted(slices.Values(open)) {
		b.raw(schema[from : start+1]).raw(`"additionalProperties":false,`)
		from = start + 1
	}
	return b.raw(schema[from:])
}

// toolSchema appends a tool's schema with the type that both APIs insist on and, if asked, with properties.
func (b *buffer) toolSchema(schema gjson.Result, needsProperties bool) {
	if !given(schema) {
		b.raw(`{"type":"object","properties":{}}`)
		return
	}
	b.raw("{")
	if !schema.Get("type").Exists() {
		b.next(`"type":"object"`)
	}
	if needsProperties && !schema.Get("properties").Exists() {
		b.next(`"properties":{}`)
	}
	if members := strings.TrimSpace(schema.Raw[1 : len(schema.Raw)-1]); members != "" {
		b.next(members)
	}
	b.raw("}")
}
