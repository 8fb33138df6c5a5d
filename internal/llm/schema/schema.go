// Package schema finds what in a JSON Schema keeps a vendor from enforcing it, and writes schemas as vendors want them.
package schema

import (
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// ErrUnenforceable refuses a request whose output schema the target would reject.
var ErrUnenforceable = errors.New("the target cannot enforce the output schema")

// Features are the parts of a schema that some vendor's strict mode rejects.
type Features struct {
	Optional    int  // how many properties are not required
	Unions      int  // how many values may have one of several types
	Bounds      bool // a keyword such as minimum
	AllOf       bool
	URIFormat   bool
	RareFormat  bool // a string format other than uri and the commonFormats
	RefSiblings bool // a $ref beside another keyword
	ObjectRoot  bool
	Unusual     bool // what no vendor enforces: additional properties, a keyword such as oneOf, too much nesting

	raw  string
	open []int               // where the objects start that say nothing of additionalProperties
	refs map[string][]string // from the pointer of the root or a definition to those that it refers to
}

var commonFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

// Scan returns the features of a schema.
func Scan(schema gjson.Result) *Features {
	s := &Features{raw: schema.Raw, refs: map[string][]string{}}
	s.ObjectRoot = schema.Get("type").Str == "object" && !schema.Get("anyOf").Exists()
	s.visit(gjson.Parse(schema.Raw), "#", 0)
	return s
}

// Closed reports whether every object says if it allows additional properties.
func (s *Features) Closed() bool { return len(s.open) == 0 }

// Recursive reports whether the references form a cycle: what is left once all that nothing refers to is taken away.
func (s *Features) Recursive() bool {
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

// visit scans a schema that stands within the root or the definition that has the given pointer.
func (s *Features) visit(schema gjson.Result, within string, depth int) {
	if depth > 16 {
		s.Unusual = true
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
				s.Unions++
			}
		case "properties":
			properties = visitAll(v)
		case "required":
			required = int(v.Get("#").Int())
		case "additionalProperties":
			stated, s.Unusual = true, s.Unusual || v.Type != gjson.False
		case "items":
			s.visit(v, within, depth+1)
		case "anyOf":
			s.Unions++
			visitAll(v)
		case "allOf":
			s.AllOf = true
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
			s.Bounds = s.Bounds || v.Num > 1
		case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems":
			s.Bounds = true
		case "oneOf", "not", "if", "patternProperties", "propertyNames", "prefixItems", "uniqueItems", "contains",
			"minProperties", "maxProperties":
			s.Unusual = true
		}
	}
	s.Optional += max(0, properties-required)
	s.RefSiblings = s.RefSiblings || refers && keywords > 1
	switch {
	case !isString || format == "" || slices.Contains(commonFormats, format):
	case format == "uri":
		s.URIFormat = true
	default:
		s.RareFormat = true
	}
	if isObject && !stated {
		s.open = append(s.open, schema.Index)
	}
}

// Write appends the schema. With closed, its open objects allow no additional properties: what matches it then
// matches the original too.
func (s *Features) Write(b *llm.Buffer, closed bool) *llm.Buffer {
	if !closed {
		return b.Raw(s.raw)
	}
	from := 0
	for _, start := range slices.Sorted(slices.Values(s.open)) {
		b.Raw(s.raw[from : start+1]).Raw(`"additionalProperties":false,`)
		from = start + 1
	}
	return b.Raw(s.raw[from:])
}

// WriteTool appends a tool's name, its description and, under the key, its schema. That gets the type that every API
// insists on and, if asked, properties.
func WriteTool(b *llm.Buffer, t llm.Tool, key string, needsProperties bool) {
	b.Next(`"name":`).Quote(t.Name).TextMember("description", t.Description).Member(key, "{")
	if !t.Schema.Get("type").Exists() {
		b.Next(`"type":"object"`)
	}
	if !llm.Given(t.Schema) || needsProperties && !t.Schema.Get("properties").Exists() {
		b.Next(`"properties":{}`)
	}
	if llm.Present(t.Schema) {
		b.Next(t.Schema.Raw[1 : len(t.Schema.Raw)-1])
	}
	b.Raw("}")
}
