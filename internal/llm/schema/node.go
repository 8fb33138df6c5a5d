package schema

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// maxDepth is more nesting than any vendor enforces. What lies deeper is copied unread, which bounds the rescans.
const maxDepth = 32

// maxKeywords is more than JSON Schema has. It bounds the work of merging two schemas.
const maxKeywords = 128

// node is one schema's keywords, in their order.
type node []keyword

type keyword struct {
	name  string
	value gjson.Result
}

func parse(schema gjson.Result) (n node) {
	llm.Members(schema, func(name string, value gjson.Result) { n = append(n, keyword{name, value}) })
	return n
}

func (n *node) index(name string) int {
	return slices.IndexFunc(*n, func(k keyword) bool { return k.name == name })
}

func (n *node) has(name string) bool { return n.index(name) >= 0 }

func (n *node) get(name string) gjson.Result {
	if i := n.index(name); i >= 0 {
		return (*n)[i].value
	}
	return gjson.Result{}
}

func (n *node) set(name, json string) {
	if i := n.index(name); i >= 0 {
		(*n)[i].value = gjson.Parse(json)
	} else {
		*n = append(*n, keyword{name, gjson.Parse(json)})
	}
}

// take removes a keyword and returns its value.
func (n *node) take(name string) gjson.Result {
	value := n.get(name)
	*n = slices.DeleteFunc(*n, func(k keyword) bool { return k.name == name })
	return value
}

// is reports whether the type is, or includes, the given one.
func (n *node) is(kind string) bool {
	types := n.get("type")
	return types.Str == kind || llm.Any(types, func(t gjson.Result) bool { return t.Str == kind })
}

func (n *node) isObject() bool { return n.is("object") || n.has("properties") && !n.has("type") }

// typed reports whether the node says what kind of value it allows.
func (n *node) typed() bool {
	return slices.ContainsFunc([]string{"type", "properties", "enum", "const", "anyOf", "oneOf", "$ref"}, n.has)
}

// fill adds the keywords of another node that this one lacks.
func (n *node) fill(other node) {
	for _, k := range other {
		if len(*n) < maxKeywords && !n.has(k.name) {
			*n = append(*n, k)
		}
	}
}

// describe moves keywords to the description, where the model still reads them.
func (n *node) describe(names ...string) {
	if len(names) == 0 {
		return
	}
	moving := map[string]bool{}
	for _, name := range names {
		moving[name] = true
	}
	text, moved := n.get("description").Str, llm.Buffer("{")
	*n = slices.DeleteFunc(*n, func(k keyword) bool {
		if moving[k.name] {
			moved.Next("").Quote(k.name).Raw(":").Raw(k.value.Raw)
		}
		return moving[k.name]
	})
	if text != "" {
		text += "\n\n"
	}
	n.set("description", llm.View(*new(llm.Buffer).Quote(text + "It must also match " + llm.View(moved) + "}")))
}

// The keywords that hold schemas: one or a list of them, or one for each name.
var (
	holdSchemas = []string{
		"items", "prefixItems", "contains", "additionalProperties", "propertyNames", "anyOf", "oneOf", "allOf", "not", "if", "then", "else",
	}
	nameSchemas = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
)

// editor changes one schema, before those inside it are visited.
type editor func(n *node, depth int)

// rewrite returns a schema with it and every schema inside it edited. Names of properties, and data such as defaults,
// are never taken for keywords.
func rewrite(schema gjson.Result, edit editor) string {
	b := make(llm.Buffer, 0, len(schema.Raw)+64)
	edit.write(&b, schema, 0)
	return llm.View(b)
}

func (edit editor) write(b *llm.Buffer, schema gjson.Result, depth int) {
	switch {
	case depth > maxDepth || schema.Type != gjson.JSON:
		b.Raw(schema.Raw)
	case schema.IsArray():
		b.Raw("[")
		llm.Each(schema, func(inner gjson.Result) { edit.write(b.Next(""), inner, depth+1) })
		b.Raw("]")
	default:
		n := parse(schema)
		edit(&n, depth)
		b.Raw("{")
		for _, k := range n {
			edit.writeValue(b.Next("").Quote(k.name).Raw(":"), k, depth+1)
		}
		b.Raw("}")
	}
}

func (edit editor) writeValue(b *llm.Buffer, k keyword, depth int) {
	switch {
	case slices.Contains(holdSchemas, k.name):
		edit.write(b, k.value, depth)
	case slices.Contains(nameSchemas, k.name) && k.value.IsObject():
		b.Raw("{")
		for name, inner := range k.value.All() {
			edit.write(b.Next(name.Raw).Raw(":"), inner, depth)
		}
		b.Raw("}")
	default:
		b.Raw(k.value.Raw)
	}
}

// mapList returns an array with the JSON of each element changed.
func mapList(list gjson.Result, change func(gjson.Result) string) string {
	b := llm.Buffer("[")
	llm.Each(list, func(v gjson.Result) { b.Next(change(v)) })
	return llm.View(*b.Raw("]"))
}

// plus returns an array with one more element.
func plus(list gjson.Result, json string) string {
	b := llm.Buffer("[")
	llm.Each(list, func(v gjson.Result) { b.Next(v.Raw) })
	return llm.View(*b.Next(json).Raw("]"))
}
