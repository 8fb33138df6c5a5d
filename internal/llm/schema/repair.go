package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

var combinators = []string{"allOf", "anyOf", "oneOf"}

// document is a whole schema, in which references are looked up.
type document struct {
	root   gjson.Result
	budget int // the bytes that references may yet expand to, so that a cycle ends
}

func newDocument(root gjson.Result) *document { return &document{root, 4*len(root.Raw) + 4096} }

// repair is the editor that mends what some vendor rejects even in a schema that it is not asked to enforce.
func (d *document) repair(n *node, depth int) {
	if depth == 0 {
		d.plainRoot(n)
	}
	if first, _, _ := strings.Cut(strings.TrimPrefix(n.get("$ref").Str, "#/"), "/"); slices.Contains(combinators, first) {
		d.inline(n) // it points into what plainRoot has merged
	}
	if n.get("items").IsArray() { // the older spelling of a tuple
		n.set("prefixItems", n.take("items").Raw)
	}
	if n.is("array") && !n.has("items") {
		n.set("items", "{}")
	}
	if pattern := n.get("pattern").Str; strings.Contains(pattern, `\p{`) || strings.Contains(pattern, `\P{`) {
		n.describe("pattern")
	}
}

// plainRoot makes the root one object, if all that it allows are objects.
func (d *document) plainRoot(n *node) {
	if d.flatten(n, 0); n.isObject() {
		n.set("type", `"object"`)
	}
}

// inline puts what a reference points to in its place. The keywords beside the reference win.
func (d *document) inline(n *node) {
	ref := n.get("$ref").Str
	if !strings.HasPrefix(ref, "#/") || d.budget <= 0 {
		return
	}
	target := resolve(d.root, ref)
	if d.budget -= len(target.Raw) + len(d.root.Raw)/32; target.IsObject() { // the search has its cost too
		n.take("$ref")
		n.fill(parse(target))
	}
}

// resolve returns what a reference points to, or nothing if that is not a part of the root.
func resolve(root gjson.Result, ref string) gjson.Result {
	pointer, local := strings.CutPrefix(ref, "#/")
	if !local {
		return gjson.Result{}
	}
	for step := range strings.SplitSeq(pointer, "/") {
		root = root.Get(gjson.Escape(unescapeStep(step)))
	}
	return root
}

var unescapeStep = strings.NewReplacer("~1", "/", "~0", "~").Replace

// flatten merges the schemas that a node combines into it: all of allOf, and the objects of a union, which is then
// stated in the description. A union of anything else stays.
func (d *document) flatten(n *node, depth int) {
	if depth > maxDepth {
		return
	}
	d.inline(n)
	for _, key := range combinators {
		var branches []node
		llm.Each(n.get(key), func(v gjson.Result) {
			branch := parse(v)
			if d.flatten(&branch, depth+4); branch.get("type").Str != "null" {
				branches = append(branches, branch)
			}
		})
		other := func(b node) bool { return b.has("$ref") || key != "allOf" && !b.isObject() }
		switch {
		case len(branches) == 0 || slices.ContainsFunc(branches, other) && !n.isObject():
		case key == "allOf":
			n.take(key)
			n.merge(branches, key)
			for _, branch := range branches {
				n.fill(branch)
			}
		default:
			n.describe(key)
			n.merge(branches, "anyOf")
			n.set("type", `"object"`)
		}
	}
}

// merge gives a node the properties of the branches, joined by allOf or anyOf where they differ.
func (n *node) merge(branches []node, join string) {
	var names []string
	schemas, requiredBy := map[string][]string{}, map[string]int{}
	own := map[string]bool{} // what the node itself says of a property holds in every branch of a union
	for i, branch := range append([]node{*n}, branches...) {
		llm.Members(branch.get("properties"), func(name string, v gjson.Result) {
			known := schemas[name]
			if known == nil {
				names, own[name] = append(names, name), i == 0 && join == "anyOf"
			}
			if known == nil || !own[name] && known[0] != v.Raw && known[len(known)-1] != v.Raw {
				schemas[name] = append(known, v.Raw)
			}
		})
		llm.Each(branch.get("required"), func(name gjson.Result) {
			if requiredBy[name.Str]++; i == 0 || join == "allOf" {
				requiredBy[name.Str] = len(branches)
			}
		})
	}
	if len(names) == 0 {
		return
	}
	properties, required := llm.Buffer("{"), llm.Buffer("[")
	for _, name := range names {
		if properties.Next("").Quote(name).Raw(":"); len(schemas[name]) == 1 {
			properties.Raw(schemas[name][0])
		} else {
			properties.Raw(`{"` + join + `":[` + strings.Join(schemas[name], ",") + "]}")
		}
		if requiredBy[name] >= len(branches) {
			required.Next("").Quote(name)
		}
	}
	n.set("properties", llm.View(*properties.Raw("}")))
	n.set("required", llm.View(*required.Raw("]")))
}
