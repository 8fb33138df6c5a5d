package schema

import (
	"math"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// References and unions can make a check endless, so one that goes past these fails.
const (
	maxCheckDepth = 128
	maxCheckBytes = 16 << 20
	stepCost      = 256 // in bytes
)

// Matches reports whether a value has the shape that a schema describes: its types, properties, items and choices. Bounds,
// patterns and formats are not checked, as with a vendor that does not take them.
func Matches(schema, value gjson.Result) bool {
	c := checker{root: schema, defined: definitions(schema)}
	return c.matches(schema, value, 0) && c.read <= maxCheckBytes
}

type checker struct {
	root    gjson.Result
	defined map[string]gjson.Result // by reference
	read    int                     // bytes
}

func (c *checker) target(ref string) gjson.Result {
	if _, known := c.defined[ref]; !known {
		c.defined[ref], c.read = resolve(c.root, ref), c.read+len(c.root.Raw)
	}
	return c.defined[ref]
}

func (c *checker) matches(schema, value gjson.Result, depth int) bool {
	if !schema.IsObject() {
		return c.read <= maxCheckBytes && (!schema.IsBool() || schema.Bool())
	}
	if c.read += stepCost + len(schema.Raw) + len(value.Raw); c.read > maxCheckBytes || depth > maxCheckDepth {
		c.read = maxCheckBytes + 1
		return false
	}
	if value.Type == gjson.Null && schema.Get("nullable").Bool() { // OpenAPI's keyword, which the model has read
		return true
	}
	fits := func(other gjson.Result) bool { return c.matches(other, value, depth+1) }
	// Any list or object is equal here to any other.
	equals := func(v gjson.Result) bool { return v.Type == value.Type && v.Str == value.Str && v.Num == value.Num }
	ok := !value.IsObject() || c.members(schema, value, depth+1)
	llm.Members(schema, func(key string, v gjson.Result) {
		switch {
		case !ok:
		case key == "type":
			ok = hasType(value, v.Str) || llm.Any(v, func(name gjson.Result) bool { return hasType(value, name.Str) })
		case key == "const":
			ok = equals(v)
		case key == "enum":
			ok = llm.Any(v, equals)
		case key == "$ref":
			ok = fits(c.target(v.Str))
		case key == "anyOf", key == "oneOf":
			ok = llm.Any(v, fits)
		case key == "allOf":
			ok = !llm.Any(v, func(part gjson.Result) bool { return !fits(part) })
		case key == "items" && value.IsArray() && !schema.Get("prefixItems").Exists():
			ok = !llm.Any(value, func(item gjson.Result) bool { return !c.matches(v, item, depth+1) })
		}
	})
	return ok
}

func (c *checker) members(schema, object gjson.Result, depth int) bool {
	properties, present, others := map[string]gjson.Result{}, map[string]bool{}, schema.Get("additionalProperties")
	llm.Members(schema.Get("properties"), func(name string, v gjson.Result) { properties[name] = v })
	if schema.Get("patternProperties").Exists() {
		others = gjson.Result{}
	}
	ok := true
	llm.Members(object, func(name string, v gjson.Result) {
		property, named := properties[name]
		if present[name] = true; !named {
			property = others
		}
		ok = ok && c.matches(property, v, depth)
	})
	return ok && !llm.Any(schema.Get("required"), func(name gjson.Result) bool { return !present[name.Str] })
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
