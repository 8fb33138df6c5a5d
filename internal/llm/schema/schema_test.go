package schema_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/schema"
)

type target struct {
	syntax  llm.Syntax
	dialect plan.Dialect
}

var (
	local     = target{}
	openAI    = target{dialect: plan.Dialect{StrictSchemas: true, OpenAISchemas: true}}
	anthropic = target{llm.Syntax{OneGrammar: true}, plan.Dialect{StrictSchemas: true}}
)

func (to target) output(text string) (fitted string, enforced bool, err error) {
	r := llm.Request{Schema: gjson.Parse(text)}
	err = schema.Fit(&r, &to.syntax, &to.dialect)
	return r.Schema.Raw, r.Enforce, err
}

func (to target) tool(text string) string {
	r := llm.Request{Tools: []llm.Tool{{Schema: gjson.Parse(text)}}}
	_ = schema.Fit(&r, &to.syntax, &to.dialect) // only an output schema can fail
	return r.Tools[0].Schema.Raw
}

func sameJSON(t *testing.T, got, want string) {
	t.Helper()
	var a, b any
	if json.Unmarshal([]byte(got), &a) != nil || json.Unmarshal([]byte(want), &b) != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func noted(keywords string) string {
	return `"description":` + llm.Quote("It must also match {"+keywords+"}")
}

const (
	text   = `{"type":"string"}`
	withB  = `{"type":"object","properties":{"b":` + text + `},"required":["b"]}`
	closed = `{"type":"object","properties":{"b":` + text + `},"required":["b"],"additionalProperties":false}`
	toB    = `{"$ref":"#/$defs/B"}`
)

// holding is an object with the one property a, and the definition B.
func holding(property string) string {
	return `{"type":"object","required":["a"],"properties":{"a":` + property + `},"$defs":{"B":` + withB + `}}`
}

var enforced = []struct{ property, openAI, anthropic string }{ // an empty result is the same as the one before it
	{`{"type":"integer","minimum":1}`, "", `{"type":"integer",` + noted(`"minimum":1`) + `}`},
	{`{"type":"string","minLength":1,"description":"d"}`, "", `{"type":"string","description":"d\n\nIt must also match {\"minLength\":1}"}`},
	{`{"type":"string","format":"uuid","pattern":"^a"}`, "", ""},
	{`{"type":"string","format":"uri"}`, `{"type":"string",` + noted(`"format":"uri"`) + `}`, `{"type":"string","format":"uri"}`},
	{`{"type":"string","pattern":"(?!a)"}`, `{"type":"string",` + noted(`"pattern":"(?!a)"`) + `}`, ""},
	{`{"type":"array","items":` + text + `,"uniqueItems":true}`, `{"type":"array","items":` + text + "," + noted(`"uniqueItems":true`) + `}`, ""},
	{`{"type":"array","items":[` + text + `]}`, `{"type":"array","items":{"anyOf":[` + text + `]},` + noted(`"prefixItems":[`+text+`]`) + `}`, ""},
	{`{"$ref":"#/$defs/B","description":"d"}`, `{"anyOf":[` + toB + `],"description":"d"}`, `{"$ref":"#/$defs/B","description":"d"}`},
	{`{"allOf":[` + toB + `]}`, toB, ""},
	{`{"allOf":[` + toB + `,{"properties":{"b":` + text + `}}]}`, closed, ""},
	{`{"oneOf":[` + withB + "," + text + `]}`, `{"anyOf":[` + closed + "," + text + `]}`, ""},
	{`{"type":"string","anyOf":[{"minLength":2}]}`, `{"type":"string",` + noted(`"anyOf":[{"minLength":2}]`) + `}`, ""},
	{`{"$ref":"#/$defs/B/properties/b"}`, text, ""},
}

func TestWhatAVendorCannotEnforceMovesToTheDescription(t *testing.T) {
	for _, tt := range enforced {
		want := tt.property
		for i, to := range []target{openAI, anthropic} {
			if next := []string{tt.openAI, tt.anthropic}[i]; next != "" {
				want = next
			}
			got, strict, err := to.output(holding(tt.property))
			if sameJSON(t, gjson.Get(got, "properties.a").Raw, want); !strict || err != nil {
				t.Errorf("%s is not enforced: %v", tt.property, err)
			}
		}
		if got, strict, _ := local.output(holding(tt.property)); strict || strings.Contains(got, "must also") {
			t.Errorf("a local server is sent %s", got)
		}
	}
}

func TestOnlyWhatWouldMakeAWrongAnswerIsRefused(t *testing.T) {
	for _, tt := range []struct{ schema, openAI, anthropic string }{
		{`{"type":"object","properties":{"a":` + text + `}}`, "loose", "strict"},
		{holding(`{"type":"object","additionalProperties":` + text + `}`), "loose", "free keys"},
		{holding(`{"type":"object"}`), "loose", "free keys"},
		{holding(`{"type":"array"}`), "loose", "no type"},
		{holding(`{"$ref":"https://example.com/s"}`), "loose", "leads nowhere"},
		{holding(`{"type":"array","items":{"$ref":"#"}}`), "strict", "recursive"},
		{holding(`{"$ref":"#/properties/a"}`), "loose", "leads nowhere"},
		{holding(strings.Repeat(`{"type":"array","items":`, 12) + text + strings.Repeat("}", 12)), "loose", "strict"},
		{`{"type":"array","items":` + text + `}`, "root is not an object", "strict"},
		{`{"anyOf":[` + withB + `,{"type":"null"}]}`, "strict", "strict"},
		{`{"$ref":"#/$defs/B","$defs":{"B":` + withB + `}}`, "strict", "strict"},
	} {
		for i, to := range []target{openAI, anthropic} {
			_, strict, err := to.output(tt.schema)
			got := map[bool]string{true: "strict", false: "loose"}[strict]
			if err != nil {
				got = err.Error()
			}
			if want := []string{tt.openAI, tt.anthropic}[i]; !strings.Contains(got, want) {
				t.Errorf("%s: %q, want %q", tt.schema, got, want)
			}
		}
	}
}

func TestAToolsSchemaIsMendedForEveryServer(t *testing.T) {
	const union = `"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2}},"required":["k"]}]`
	const either = `"anyOf":[{"required":["b"]},{"required":["c"]}]`
	for given, want := range map[string]string{
		holding(`{"type":"array"}`):                         holding(`{"type":"array","items":{}}`),
		holding(`{"pattern":"\\p{L}"}`):                     holding(`{` + noted(`"pattern":"\\p{L}"`) + `}`),
		holding(`{"default":{"type":"array"},"not":{}}`):    holding(`{"default":{"type":"array"},"not":{}}`),
		`{` + union + `}`:                                   `{"type":"object","properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{}},"required":["k"],` + noted(union) + `}`,
		`{"properties":{"b":{},"c":{}},` + either + `}`:     `{"type":"object","properties":{"b":{},"c":{}},"required":[],` + noted(either) + `}`,
		`{"allOf":[` + withB + `,{"properties":{"c":{}}}]}`: `{"type":"object","properties":{"b":` + text + `,"c":{}},"required":["b"]}`,
	} {
		for _, to := range []target{local, openAI, anthropic} {
			sameJSON(t, to.tool(given), want)
		}
	}
}

func TestGooglesSpellings(t *testing.T) {
	for given, want := range map[string]string{
		`{"type":"ARRAY","min_items":"1","items":{"type":"STRING","format":"enum","enum":["A"],"nullable":true},"title":null}`: `{"type":"array","minItems":1,"items":{"type":["string","null"],"enum":["A",null]}}`,
		`{"type":6,"properties":{"a":{"type":5,"items":{"type":1}},"b":{"type":0}}}`:                                           `{"type":"object","properties":{"a":{"type":"array","items":{"type":"string"}},"b":{}}}`,
		`{"type":"INTEGER","enum":["1"],"example":1}`:                                                                          `{"type":"integer","enum":[1],"examples":[1]}`,
		`{"properties":{"ref":{"ref":"#/defs/A","nullable":true}},"propertyOrdering":[]}`:                                      `{"properties":{"ref":{"anyOf":[{"$ref":"#/$defs/A"},{"type":"null"}]}}}`,
		`{"defs":{"A":{"any_of":[{"type":"NUMBER"}]}},"default":{"type":"KEPT"}}`:                                              `{"$defs":{"A":{"anyOf":[{"type":"number"}]}},"default":{"type":"KEPT"}}`,
	} {
		sameJSON(t, schema.FromGoogle(gjson.Parse(given)).Raw, want)
	}
}

// random makes a schema of structure alone, since bounds are only described.
func random(r *rand.Rand, depth int) string {
	switch kind := r.IntN(7); {
	case depth == 0 || kind == 0:
		return []string{text, `{"type":["integer","null"]}`, `{"enum":["x"]}`, toB, `{"$ref":"#/$defs/B","title":"t"}`}[r.IntN(5)]
	case kind == 1:
		return `{"type":"array","items":` + random(r, depth-1) + `}`
	case kind == 2:
		return `{"oneOf":[` + object(r, depth, "p") + `,{"type":"boolean"}]}`
	case kind == 3:
		return `{"allOf":[` + object(r, depth, "p") + "," + object(r, depth, "q") + "," + toB + `]}`
	}
	return object(r, depth, "p")
}

func object(r *rand.Rand, depth int, stem string) string {
	return fmt.Sprintf(`{"type":"object","properties":{"%[1]s1":%[2]s,"%[1]s2":%[3]s},"required":["%[1]s1","%[1]s2"]}`, stem, random(r, depth-1), random(r, depth-1))
}

// answer is what a model might write under a strict schema. It fails the test on what strict mode rejects.
func answer(t *testing.T, r *rand.Rand, root, s gjson.Result) any {
	t.Helper()
	oneOf := func(v gjson.Result) gjson.Result { return v.Array()[r.IntN(len(v.Array()))] }
	switch {
	case s.Get("$ref").Exists():
		return answer(t, r, root, root.Get("$defs.B"))
	case s.Get("anyOf").Exists():
		return answer(t, r, root, oneOf(s.Get("anyOf")))
	case s.Get("enum").Exists():
		return oneOf(s.Get("enum")).Value()
	case s.Get("items").Exists():
		return []any{answer(t, r, root, s.Get("items"))}
	case s.Get("oneOf").Exists() || s.Get("allOf").Exists() || s.Get("properties").Exists() && s.Get("additionalProperties").Raw != "false":
		t.Fatalf("strict mode rejects %s", s.Raw)
	case s.Get("properties").Exists():
		members := map[string]any{}
		for name, inner := range s.Get("properties").All() {
			members[name.Str] = answer(t, r, root, inner)
		}
		return members
	}
	return map[string]any{"string": "s", "integer": 1, "boolean": true}[oneOf(s.Get("type")).Str]
}

func TestAnAnswerToTheStrictSchemaFitsTheOriginal(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 1))
		original, compiler := holding(random(r, 3)), jsonschema.NewCompiler()
		if err := compiler.AddResource("urn:s", gjson.Parse(original).Value()); err != nil {
			t.Fatal(err)
		}
		validator := compiler.MustCompile("urn:s")
		fitted, strict, err := openAI.output(original)
		if !strict || err != nil {
			t.Fatalf("seed %d: %s is not enforced: %v", seed, original, err)
		}
		if err := validator.Validate(answer(t, r, gjson.Parse(fitted), gjson.Parse(fitted))); err != nil {
			t.Fatalf("seed %d: %s became %s: %v", seed, original, fitted, err)
		}
	}
}

func FuzzFit(f *testing.F) {
	for _, tt := range enforced {
		f.Add(holding(tt.property))
	}
	f.Add(`{"allOf":[{"$ref":"#/allOf/1"},{"anyOf":[{"$ref":"#/allOf/1"},{"$ref":"#/allOf/1"}],"nullable":true}]}`)
	f.Add(`{"properties":{"a":{"properties":{"b":{"$ref":"#/properties/a"},"c":{"$ref":"#/properties/a"}}}}}`)
	f.Fuzz(func(t *testing.T, given string) {
		if !llm.IsObject(given) {
			return
		}
		for _, to := range []target{local, openAI, anthropic} {
			fitted, _, _ := to.output(schema.FromGoogle(gjson.Parse(given)).Raw)
			if !llm.IsObject(fitted) || len(fitted) > 1000*len(given) {
				t.Fatalf("%s became %s", given, fitted)
			}
		}
	})
}
