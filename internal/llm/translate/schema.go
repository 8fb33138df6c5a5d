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
	optional int   // how many properties are not required
	bounded  bool  // a keyword that only OpenAI enforces, such as minimum
	combined bool  // allOf, which only Anthropic enforces
	unusual  bool  // a keyword that neither enforces, or too much nesting
	unions   int   // how many values may have one of several types

	uri             bool // the one string format that only Anthropic knows
	otherFormat     bool // a string format that neither knows
	refWithSiblings bool
	objectRoot      bool
	refs            map[string][]string // from the pointer of the root or a definition to those that it refers to
}

// commonFormats are the string formats that both vendors know.
var commonFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

func surveyOf(schema gjson.Result) *survey {
	s := &survey{refs: map[string][]string{}}
	s.objectRoot = schema.Get("type").Str == "object" && !schema.Get("anyOf").Exists()
	s.visit(gjson.Parse(schema.Raw), "#", 0)
	return s
}

// strictOnChat holds once the open objects are closed.
func (s *survey) strictOnChat(to *dialect) bool {
	if to.OpenAISchemas && (!s.objectRoot || s.refWithSiblings || s.uri || s.otherFormat) {
		return false
	}
	return !s.extra && s.optional == 0 && !s.combined && !s.unusual
}

// strictOnAnthropic holds once the open objects are closed. Anthropic's documents rule out minLength and maxLength
// as well, but its API is reported to take them.
func (s *survey) strictOnAnthropic() bool {
	return !s.extra && !s.bounded && !s.unusual && !s.otherFormat && s.optional <= mostStrictOptionals && !s.recursive()
}

// recursive reports whether the references form a cycle: what is left once all that nothing refers to is taken away.
func (s *survey) recursive() bool {
	referrers := map[string]int{}
	for _, targets := range s.refs {
		for _, target := range targets {
			referrers[target]++
		}
	}
	var free []string
	for pointer := range s.refs {
		if referrers[pointer] == 0 {
			free = append(free, pointer)
		}
	}
	for i := 0; i < len(free); i++ {
		for _, target := range s.refs[free[i]] {
			if referrers[target]--; referrers[target] == 0 {
				delete(referrers, target)
				free = append(free, target)
			}
		}
	}
	return len(referrers) > 0
}

// visit surveys a schema that stands within the root or the definition that has the given pointer.
func (s *survey) visit(schema gjson.Result, within string, depth int) {
	if depth > deepestSchema {
		s.unusual = true
		return
	}
	visitAll := func(schemas gjson.Result) (count int) {
		for child := range schemas.Values() {
			s.visit(child, within, depth+1)
			count++
		}
		return count
	}
	var isObject, isString, stated, refers bool
	var keywords, properties, required int
	var format string
	for key, v := range schema.All() {
		keywords++
		switch key.Str {
		case "type":
			isObject, isString = strings.Contains(v.Raw, `"object"`), strings.Contains(v.Raw, `"string"`)
			if v.IsArray() {
				s.unions++
			}
		case "properties":
			properties = visitAll(v)
		case "required":
			required = int(v.Get("#").Int())
		case "additionalProperties":
			stated, s.extra = true, s.extra || v.Type != gjson.False
		case "items":
			s.visit(v, within, depth+1)
		case "anyOf":
			s.unions++
			visitAll(v)
		case "allOf":
			s.combined = true
			visitAll(v)
		case "$defs", "definitions":
			for name, definition := range v.All() {
				s.visit(definition, "#/"+key.Str+"/"+name.Str, depth+1)
			}
		case "$ref":
			refers, s.refs[within] = true, append(s.refs[within], v.Str)
		case "format":
			format = v.Str
		case "minItems":
			s.bounded = s.bounded || v.Num > 1
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems":
			s.bounded = true
		case "oneOf", "not", "if", "patternProperties", "propertyNames", "prefixItems", "uniqueItems", "contains",
			"minProperties", "maxProperties":
			s.unusual = true
		}
	}
	s.optional += max(0, properties-required)
	s.refWithSiblings = s.refWithSiblings || refers && keywords > 1
	switch {
	case !isString || format == "" || slices.Contains(commonFormats, format):
	case format == "uri":
		s.uri = true
	default:
		s.otherFormat = true
	}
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
