package schema_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm/schema"
)

func TestMatches(t *testing.T) {
	const tree = `{"type":"object","properties":{"n":{"type":"integer"},"kids":{"type":"array","items":{"$ref":"#"}}},"required":["n"],"additionalProperties":false}`
	for _, tt := range []struct {
		schema    string
		good, bad []string
	}{
		{tree, []string{`{"n":1}`, `{"n":1.0,"kids":[{"n":2,"kids":[]}]}`}, []string{`{}`, `[]`, `{"n":1.5}`, `{"n":1,"x":1}`, `{"n":1,"kids":[{"n":"2"}]}`}},
		{`{"additionalProperties":{"type":["string","null"]}}`, []string{`{"a":"b","c":null}`, `1`}, []string{`{"a":true}`}},
		{`{"patternProperties":{"^x":{}},"additionalProperties":false}`, []string{`{"x1":1}`}, nil},
		{`{"prefixItems":[{"type":"string"}],"items":false}`, []string{`["a"]`}, nil},
		{`{"items":{"enum":["é",1,null]}}`, []string{`["\u00e9",1,null]`}, []string{`["1"]`, `[false]`}},
		{`{"enum":[[1,"a"],{"a":[1],"b":2}]}`, []string{`[1.0, "a"]`, `{"b":2,"a":[1]}`}, []string{`[]`, `["a",1]`, `[1,"a",2]`, `{"0":1,"1":"a"}`, `{"a":[2],"b":2}`, `{"b":2}`}},
		{`{"oneOf":[{"const":true},{"$ref":"#/$defs/s"}],"$defs":{"s":{"type":"string"}}}`, []string{`true`, `"a"`}, []string{`false`}},
		{`{"allOf":[{"required":["a.b"]},{"required":["c"]}]}`, []string{`{"a.b":1,"c":1}`}, []string{`{"c":1}`}},
		{`{"properties":{"a/b":{"type":"string"},"c":{"$ref":"#/properties/a~1b"}}}`, []string{`{"c":"x"}`}, []string{`{"c":1}`}},
		{`{"items":{"type":"string","enum":["a"],"nullable":true}}`, []string{`["a",null]`}, []string{`[1]`}},
		{`{"$ref":"https://elsewhere.example/s"}`, []string{`{}`}, nil},
		{`{"anyOf":[{"$ref":"#"},{"$ref":"#"}]}`, nil, []string{`{}`}},
	} {
		for want, values := range map[bool][]string{true: tt.good, false: tt.bad} {
			for _, value := range values {
				if schema.Matches(gjson.Parse(tt.schema), gjson.Parse(value)) != want {
					t.Errorf("%s against %s is not %t", value, tt.schema, want)
				}
			}
		}
	}
}

func TestALongListOfALargeSchemaMatches(t *testing.T) {
	large := `{"items":{"description":"` + strings.Repeat("x", 20_000) + `","properties":{"a":{"type":"string"}}}}`
	for last, want := range map[string]bool{`{}`: true, `{"a":1}`: false} {
		if schema.Matches(gjson.Parse(large), gjson.Parse("["+strings.Repeat(`{"a":"b"},`, 5000)+last+"]")) != want {
			t.Errorf("a list that ends in %s is not %t", last, want)
		}
	}
}

func TestAValueTooDeepToCheckFails(t *testing.T) {
	if schema.Matches(gjson.Parse(`{"items":{"$ref":"#"}}`), gjson.Parse(strings.Repeat("[", 9000)+strings.Repeat("]", 9000))) {
		t.Error("it matches")
	}
}
