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
	c := checker{defined: definitions(schema)}
	return c.matches(schema, value, 0) && c.read <= maxCheckBytes
}

type checker struct {
	defined map[string]gjson.Result
	read    int // bytes
}

func (c *checker) matches(schema, value gjson.Result, depth int) bool {
	if !schema.IsObject() {
		return !schema.IsBool() || schema.Bool()
	}
	if c.read += stepCost + len(schema.Raw) + len(value.Raw); c.read > maxCheckBytes || depth > maxCheckDepth {
		c.read = maxCheckBytes + 1
		return false
	}
	fits := func(other gjson.Result) bool { return c.matches(other, value, depth+1) }
	// Lists and objects are equal here to any of their kind.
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
			ok = fits(c.defined[v.Str])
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
