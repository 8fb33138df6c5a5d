package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// googleNames are the keywords that Google spells in a way of its own.
var googleNames = map[string]string{
	"ref": "$ref", "defs": "$defs", "any_of": "anyOf", "additional_properties": "additionalProperties",
	"min_items": "minItems", "max_items": "maxItems", "min_length": "minLength", "max_length": "maxLength",
	"min_properties": "minProperties", "max_properties": "maxProperties", "property_ordering": "propertyOrdering",
}

// googleTypes are in the order of their numbers, which Google's generated REST clients send in place of names.
var googleTypes = [...]string{"type_unspecified", "string", "number", "integer", "boolean", "array", "object", "null"}

// FromGoogle returns as JSON Schema a schema in Google's form of OpenAPI, or in any mix of the two.
func FromGoogle(schema gjson.Result) gjson.Result {
	return gjson.Parse(rewrite(schema, func(n *node, _ int) {
		*n = slices.DeleteFunc(*n, func(k keyword) bool { return !llm.Given(k.value) && k.name != "const" && k.name != "default" })
		for i := range *n {
			respell(&(*n)[i])
		}
		n.take("propertyOrdering")
		if n.is("type_unspecified") {
			n.take("type")
		}
		if n.get("format").Str == "enum" {
			n.take("format")
		}
		if example := n.take("example"); example.Exists() {
			n.set("examples", plus(n.get("examples"), example.Raw))
		}
		if n.has("enum") && (n.is("integer") || n.is("number")) && !n.is("string") { // Google lists only strings
			n.set("enum", mapList(n.get("enum"), unquoteNumber))
		}
		if n.take("nullable").Bool() {
			n.allowNull()
		}
	}))
}

func respell(k *keyword) {
	if name, found := googleNames[k.name]; found {
		k.name = name
	}
	switch k.name {
	case "type":
		k.value = gjson.Parse(lowerType(k.value))
	case "$ref":
		if name, found := strings.CutPrefix(k.value.Str, "#/defs/"); found {
			k.value = gjson.Parse(llm.Quote("#/$defs/" + name))
		}
	case "minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties": // 64-bit numbers come as strings
		k.value = gjson.Parse(unquoteNumber(k.value))
	}
}

func lowerType(v gjson.Result) string {
	switch {
	case v.IsArray():
		return mapList(v, func(t gjson.Result) string { return llm.Quote(strings.ToLower(t.Str)) })
	case v.Type == gjson.String:
		return llm.Quote(strings.ToLower(v.Str))
	case v.Type == gjson.Number && v.Num >= 0 && v.Num < float64(len(googleTypes)):
		return llm.Quote(googleTypes[int(v.Num)])
	}
	return v.Raw
}

func unquoteNumber(v gjson.Result) string {
	if number := gjson.Parse(v.Str); number.Type == gjson.Number && gjson.Valid(v.Str) {
		return number.Raw
	}
	return v.Raw
}

// allowNull makes null a valid value.
func (n *node) allowNull() {
	const null = `{"type":"null"}`
	if enum := n.get("enum"); enum.IsArray() && !llm.Any(enum, func(v gjson.Result) bool { return !llm.Given(v) }) {
		n.set("enum", plus(enum, "null"))
	}
	switch types := n.get("type"); {
	case n.is("null"):
	case types.IsArray():
		n.set("type", plus(types, `"null"`))
	case types.Exists():
		n.set("type", "["+types.Raw+`,"null"]`)
	}
	if n.has("anyOf") {
		n.set("anyOf", plus(n.get("anyOf"), null))
	} else if n.has("$ref") {
		n.set("anyOf", `[{"$ref":`+n.take("$ref").Raw+"},"+null+"]")
	}
}
