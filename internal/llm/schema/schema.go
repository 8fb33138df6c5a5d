// Package schema rewrites the JSON Schemas of tools and answers into the forms that vendors take.
package schema

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Anthropic compiles a request's strict schemas into one grammar, and refuses a request with more than this.
const (
	maxStrictTools     = 20
	maxStrictUnions    = 16
	maxStrictOptionals = 24
)

// Fit rewrites a request's schemas for a target, and says of each whether it is to be enforced. A keyword that the target
// would reject moves to the description. The error is for an output schema to which no right answer could come.
func Fit(r *llm.Request, syntax *llm.Syntax, to *plan.Dialect) error {
	f := fitter{anthropic: syntax.OneGrammar, known: to.StrictSchemas, openAI: to.OpenAISchemas}
	if llm.Given(r.Schema) {
		r.Schema, r.Enforce = f.fit(r.Schema, true)
		switch root := r.Schema.Get("type").Str; {
		case f.openAI && root != "object":
			return errors.New("the target takes no output schema whose root is not an object")
		case f.anthropic && f.known && !r.Enforce:
			return errors.New("the target cannot enforce the output schema: " + f.obstacle)
		}
	}
	strictTools := 0
	for i := range r.Tools {
		t := &r.Tools[i]
		if t.Strict = t.Strict && llm.Given(t.Schema) && (!f.anthropic || strictTools < maxStrictTools); llm.Given(t.Schema) {
			t.Schema, t.Strict = f.fit(t.Schema, t.Strict)
		}
		if t.Strict {
			strictTools++
		}
	}
	return nil
}

// fitter fits the schemas of one request.
type fitter struct {
	anthropic bool // Anthropic's rules apply, and not those of OpenAI's strict mode
	known     bool // the server is known to have those rules
	openAI    bool

	unions, optional int    // in the strict schemas so far
	obstacle         string // why the last schema cannot be enforced
}

// fit returns the schema to send, and whether it is strict.
func (f *fitter) fit(schema gjson.Result, wantStrict bool) (gjson.Result, bool) {
	loose := rewrite(schema, newDocument(schema).repair)
	if !wantStrict {
		return gjson.Parse(loose), false
	}
	s := strict{document: newDocument(schema), fitter: f}
	tight := s.rewrite(schema)
	f.obstacle = s.obstacle

	// A local server enforces an output schema without being told to, and so loses nothing by getting all of it.
	if s.obstacle != "" || !f.known && !f.anthropic && tight != loose {
		return gjson.Parse(loose), false
	}
	f.unions, f.optional = f.unions+s.unions, f.optional+s.optional
	return gjson.Parse(tight), true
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
