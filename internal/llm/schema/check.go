package schema

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// References and unions can make a check endless, so one that goes past these fails.
const (
	maxCheckDepth = 128
	maxCheckBytes = 16 << 20
	stepCost      = 128 // in bytes
)

// Matches reports whether a value has the shape that a schema describes: its types, properties, items and choices. Bounds,
// patterns and formats are not checked, as with a vendor that does not take them.
func Matches(schema, value gjson.Result) bool {
	c := checker{root: schema, targets: map[string]*rule{}}
	for ref, definition := range definitions(schema) {
		c.targets[ref] = &rule{schema: definition}
	}
	return c.matches(c.targets["#"], value, 0) && c.read <= maxCheckBytes
}

type checker struct {
	root    gjson.Result
	targets map[string]*rule // by reference
	read    int              // bytes
}

// rule is a schema that is parsed when it is first needed, and only once for all the items of a list. Nil allows anything.
type rule struct {
	schema           gjson.Result
	parsed, nullable bool
	types, required  []gjson.Result
	choices          [][]gjson.Result // a value equals one of each list
	branches         [][]*rule        // and matches one of each list
	properties       map[string]*rule
	others, items    *rule
}

func (c *checker) parse(r *rule) {
	r.parsed, r.properties, c.read = true, map[string]*rule{}, c.read+len(r.schema.Raw)
	keywords := parse(r.schema)
	for _, k := range keywords {
		switch v := k.value; k.name {
		case "nullable": // OpenAPI's keyword, which the model has read
			r.nullable = v.Bool()
		case "type":
			r.types = v.Array()
		case "required":
			llm.Each(v, func(name gjson.Result) { r.required = append(r.required, name) })
		case "const":
			r.choices = append(r.choices, []gjson.Result{v})
		case "enum":
			r.choices = append(r.choices, v.Array())
		case "$ref":
			r.branches = append(r.branches, []*rule{c.target(v.Str)})
		case "anyOf", "oneOf":
			var union []*rule
			llm.Each(v, func(branch gjson.Result) { union = append(union, &rule{schema: branch}) })
			r.branches = append(r.branches, union)
		case "allOf":
			llm.Each(v, func(part gjson.Result) { r.branches = append(r.branches, []*rule{{schema: part}}) })
		case "properties":
			llm.Members(v, func(name string, property gjson.Result) { r.properties[name] = &rule{schema: property} })
		}
	}
	if !keywords.has("patternProperties") {
		r.others = &rule{schema: keywords.get("additionalProperties")}
	}
	if !keywords.has("prefixItems") {
		r.items = &rule{schema: keywords.get("items")}
	}
}

func (c *checker) target(ref string) *rule {
	if c.targets[ref] == nil && c.read <= maxCheckBytes {
		c.targets[ref], c.read = &rule{schema: resolve(c.root, ref)}, c.read+len(c.root.Raw)
	}
	return c.targets[ref]
}

// affords counts a step over so many bytes, and reports whether the check may go on.
func (c *checker) affords(size, depth int) bool {
	if c.read += stepCost + size; depth > maxCheckDepth {
		c.read = maxCheckBytes + 1
	}
	return c.read <= maxCheckBytes
}

func (c *checker) equal(a, b gjson.Result, depth int) bool {
	if a.Type != gjson.JSON || b.Type != gjson.JSON {
		return a.Type == b.Type && a.Str == b.Str && a.Num == b.Num
	}
	same := func(x, y gjson.Result) bool { return c.equal(x, y, depth+1) }
	switch {
	case a.IsArray() != b.IsArray() || !c.affords(len(a.Raw)+len(b.Raw), depth):
		return false
	case a.IsArray():
		return slices.EqualFunc(a.Array(), b.Array(), same)
	}
	return maps.EqualFunc(a.Map(), b.Map(), same)
}

func (c *checker) matches(r *rule, value gjson.Result, depth int) bool {
	if !c.affords(len(value.Raw), depth) {
		return false
	}
	if r == nil || !r.schema.IsObject() {
		return r == nil || r.schema.Type != gjson.False
	}
	if !r.parsed {
		c.parse(r)
	}
	if r.nullable && value.Type == gjson.Null {
		return true
	}
	c.read += len(r.types) + len(r.required)
	ok := len(r.types) == 0 || slices.ContainsFunc(r.types, func(name gjson.Result) bool { return hasType(value, name.Str) })
	for _, choices := range r.choices {
		c.read += len(choices)
		ok = ok && slices.ContainsFunc(choices, func(v gjson.Result) bool { return c.equal(v, value, depth) })
	}
	for i := 0; ok && i < len(r.branches); i++ {
		ok = slices.ContainsFunc(r.branches[i], func(branch *rule) bool { return c.matches(branch, value, depth+1) })
	}
	return ok && (!value.IsObject() || c.members(r, value, depth+1)) &&
		!llm.Any(value, func(item gjson.Result) bool { return !c.matches(r.items, item, depth+1) })
}

func (c *checker) members(r *rule, object gjson.Result, depth int) bool {
	ok, present := true, map[string]bool{}
	llm.Members(object, func(name string, v gjson.Result) {
		present[name], ok = true, ok && c.matches(cmp.Or(r.properties[name], r.others), v, depth)
	})
	return ok && !slices.ContainsFunc(r.required, func(name gjson.Result) bool { return !present[name.Str] })
}

func hasType(value gjson.Result, name string) bool {
	switch value.Type {
	case gjson.String:
		return name == "string"
	case gjson.Number:
		return name == "number" || name == "integer" && value.Num == math.Trunc(value.Num)
	case gjson.True, gjson.False:
		return name == "boolean"
	case gjson.JSON:
		return name == "object" && value.IsObject() || name == "array" && value.IsArray()
	default:
		return name == "null"
	}
}
