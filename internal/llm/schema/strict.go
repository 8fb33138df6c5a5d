package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// OpenAI's bounds on a strict schema.
const (
	maxStrictDepth      = 10
	maxStrictProperties = 5000
)

var commonFormats = []string{"date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

// rareRegexps are the lookarounds, backreferences and word boundaries that no vendor's grammar has.
var rareRegexps = []string{"(?=", "(?!", "(?<", `\1`, `\b`, `\B`}

// strict rewrites one schema into the subset that a vendor enforces.
type strict struct {
	*document
	fitter  *fitter
	defined map[string]gjson.Result // the root and its definitions, by pointer

	unions, optional, properties int
	obstacle                     string
}

func (s *strict) fail(failed bool, obstacle string) {
	if failed && s.obstacle == "" {
		s.obstacle = obstacle
	}
}

func (s *strict) rewrite(schema gjson.Result) string {
	s.defined = definitions(schema)
	tight := rewrite(schema, s.edit)
	if f := s.fitter; f.anthropic {
		s.fail(f.optional+s.optional > maxStrictOptionals || f.unions+s.unions > maxStrictUnions, "too many optional values")
		s.fail(s.obstacle == "" && recursive(gjson.Parse(tight)), "it is recursive")
	} else {
		s.fail(s.optional > 0 || s.properties > maxStrictProperties, "optional or too many properties")
		s.fail(f.openAI && gjson.Get(tight, "type").Str != "object", "its root is no object")
	}
	return tight
}

func (s *strict) edit(n *node, depth int) {
	s.fail(depth >= maxDepth-1 || !s.fitter.anthropic && depth > maxStrictDepth, "it is too deep")
	s.repair(n, depth)
	s.combinations(n)
	if tuple := n.get("prefixItems"); llm.Present(tuple) && !llm.Present(n.get("items")) {
		n.set("items", `{"anyOf":`+tuple.Raw+"}")
	}
	if n.isObject() {
		s.object(n)
	}
	var rejected []string
	for _, k := range *n {
		if !s.takes(n, k) {
			rejected = append(rejected, k.name)
		}
	}
	n.describe(rejected...)
	s.reference(n)
	if n.has("anyOf") || n.get("type").IsArray() {
		s.unions++
	}
	s.fail(!n.typed() || n.get("items").IsBool() || llm.Any(n.get("anyOf"), gjson.Result.IsBool), "a value has no type")
}

// combinations leaves anyOf as the only one, and no type beside it.
func (s *strict) combinations(n *node) {
	if _, defined := s.defined[n.get("$ref").Str]; !defined {
		s.inline(n)
	}
	if all := n.get("allOf"); all.Get("#").Int() == 1 && all.Get("0.$ref").Exists() && !n.typed() {
		n.set("$ref", n.take("allOf").Get("0.$ref").Raw)
	}
	if n.has("allOf") || n.has("properties") && (n.has("anyOf") || n.has("oneOf") || n.has("$ref")) {
		s.flatten(n, 0)
	}
	if n.has("oneOf") && !n.has("anyOf") {
		n.set("anyOf", n.take("oneOf").Raw)
	}
	switch untyped := func(v gjson.Result) bool { branch := parse(v); return !branch.typed() }; {
	case !n.has("anyOf") || !n.has("type"):
	case llm.Any(n.get("anyOf"), untyped):
		n.describe("anyOf")
	default:
		n.describe("type")
	}
}

// object closes an object: what matches it then matches the original too. A map would be left with no keys at all.
func (s *strict) object(n *node) {
	extra := n.get("additionalProperties")
	isMap := extra.Type != gjson.False && !llm.Present(n.get("properties")) && (extra.Exists() || !n.has("properties"))
	s.fail(isMap || n.has("patternProperties"), "an object has free keys")
	if !n.has("type") {
		n.set("type", `"object"`)
	}
	if !n.has("properties") {
		n.set("properties", "{}")
	}
	n.set("additionalProperties", "false")

	required := map[string]bool{}
	llm.Each(n.get("required"), func(name gjson.Result) { required[name.Str] = true })
	llm.Members(n.get("properties"), func(name string, v gjson.Result) {
		if s.properties++; !required[name] {
			s.optional++
		}
		delete(required, name)
		s.fail(!v.IsObject(), "a value has no type")
	})
	s.fail(len(required) > 0, "a required property has no schema")
}

// takes reports whether the vendor enforces a keyword, or lets it pass.
func (s *strict) takes(n *node, k keyword) bool {
	switch k.name {
	case "type", "properties", "required", "additionalProperties", "items", "anyOf", "$ref", "$defs", "definitions", "$schema",
		"description", "title", "default":
		return true
	case "enum", "const":
		return k.value.Type != gjson.JSON || k.name == "enum" && !llm.Any(k.value, func(v gjson.Result) bool { return v.Type == gjson.JSON })
	case "format":
		return n.is("string") && (slices.Contains(commonFormats, k.value.Str) || k.value.Str == "uri" && !s.fitter.openAI)
	case "pattern":
		return !slices.ContainsFunc(rareRegexps, func(rare string) bool { return strings.Contains(k.value.Str, rare) })
	case "minItems":
		return k.value.Num <= 1 || !s.fitter.anthropic
	case "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "maxItems", "minLength", "maxLength":
		return k.value.Type == gjson.Number && !s.fitter.anthropic
	}
	return false
}

// reference checks a reference. OpenAI takes no keyword beside one, so there it becomes a union of one.
func (s *strict) reference(n *node) {
	if ref := n.get("$ref"); ref.Exists() {
		_, defined := s.defined[ref.Str]
		if s.fail(!defined, "a reference leads nowhere"); len(*n) > 1 && s.fitter.openAI {
			n.set("anyOf", `[{"$ref":`+n.take("$ref").Raw+"}]")
		}
	}
}

func definitions(root gjson.Result) map[string]gjson.Result {
	defined := map[string]gjson.Result{"#": root}
	for _, key := range []string{"$defs", "definitions"} {
		llm.Members(root.Get(key), func(name string, v gjson.Result) { defined["#/"+key+"/"+name] = v })
	}
	return defined
}

// recursive reports whether the references form a cycle: what is left once all that nothing refers to is taken away.
func recursive(root gjson.Result) bool {
	refs, referrers := map[string][]string{}, map[string]int{}
	for pointer, definition := range definitions(root) {
		rewrite(definition, func(n *node, _ int) {
			n.take("$defs")
			n.take("definitions")
			if target := n.get("$ref").Str; target != "" {
				refs[pointer] = append(refs[pointer], target)
				referrers[target]++
			}
		})
	}
	var free []string
	for pointer := range refs {
		if referrers[pointer] == 0 {
			free = append(free, pointer)
		}
	}
	for i := 0; i < len(free); i++ {
		for _, target := range refs[free[i]] {
			if referrers[target]--; referrers[target] == 0 {
				delete(referrers, target)
				free = append(free, target)
			}
		}
	}
	return len(referrers) > 0
}
