package request

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

const (
	chatPath      = "/v1/chat/completions"
	responsesPath = "/v1/responses"
	messagesPath  = "/v1/messages"
	geminiPath    = "/v1beta/models/m:generateContent"

	ceiling = 100
)

// fitting is what a target needs of a body.
type fitting struct {
	path         string // empty: chatPath
	vendor       plan.Vendor
	model        string
	capped, asks bool
}

func (f fitting) apply(body string) (string, error) {
	s, err := Read([]byte(body))
	if err != nil {
		return "", err
	}
	e := endpoint.Locate("POST", cmp.Or(f.path, chatPath), nil)
	dialect := plan.Rules{"": {e.API: vendors.Known.Rules(f.vendor, e.API)}}.Dialect("", e.API, s.Model)
	var edits Edits
	if f.model != "" {
		edits = s.SetModel(edits, f.model)
	}
	if f.capped {
		edits = s.CapOutput(edits, &e, dialect, ceiling)
	}
	if f.asks {
		edits, _ = s.AskUsage(edits, &e, dialect)
	}
	if len(edits) == 0 {
		return body, nil
	}
	pieces, replaces := edits.Apply([]byte(body))
	start := slices.Concat(pieces...)
	return string(start) + body[replaces:], nil
}

var (
	renamed   = fitting{model: "new"}
	capped    = fitting{capped: true}
	onOpenAI  = fitting{capped: true, vendor: "openai"}
	onGemini  = fitting{capped: true, path: geminiPath}
	asking    = fitting{asks: true}
	allAtOnce = fitting{model: "new", capped: true, asks: true}
)

var editCases = []struct {
	fitting
	body, want string // an empty want: unchanged
}{
	{renamed, `{"requests": [ {"model":"models/a"}, {"x":1, "model": "models/a"}]}`, `{"requests": [ {"model":"models/new"}, {"x":1, "model": "models/new"}]}`},
	{renamed, `{"generateContentRequest": {"model":"models/a"}}`, `{"generateContentRequest": {"model":"models/new"}}`},
	{fitting{capped: true, path: "/v1beta/interactions"}, `{}`, `{"generation_config":{"max_output_tokens":100}}`},
	{fitting{capped: true, path: "/v1beta/interactions"}, `{"generation_config":{}}`, `{"generation_config":{"max_output_tokens":100}}`},
	{renamed, `{ "a":1.0e0, "model" : "old" ,"b":"\u00e9" }`, `{ "a":1.0e0, "model" : "new" ,"b":"\u00e9" }`},
	{renamed, `{"model":"n\u0065w"}`, ``},
	{renamed, `{"model":"old","model":"new"}`, `{"model":"new","model":"new"}`},
	{renamed, `{"\u006dodel":"old"}`, `{"\u006dodel":"new"}`},
	{renamed, `{"a":{"model":"old"},"b":"\"model\":1"}`, ``},
	{renamed, `{"model":null}`, `{"model":"new"}`},
	{renamed, "\ufeff" + `{"model":"old"}`, "\ufeff" + `{"model":"new"}`},
	{fitting{model: `a"b\`}, `{"model":"old"}`, `{"model":"a\"b\\"}`},

	{capped, `{}`, `{"max_tokens":100}`},
	{capped, "\ufeff { }", "\ufeff {\"max_tokens\":100 }"},
	{capped, `{"a":1}`, `{"max_tokens":100,"a":1}`},
	{capped, `{"max_tokens":100}`, ``},
	{capped, `{"max_tokens": 1e3}`, `{"max_tokens": 100}`},
	{capped, `{"max_tokens":null}`, `{"max_tokens":100}`},
	{capped, `{"max_tokens":-1}`, `{"max_tokens":100}`},
	{capped, `{"max\u005ftokens":500}`, `{"max\u005ftokens":100}`},
	{capped, `{"max_tokens":500,"max_tokens":5}`, `{"max_tokens":100,"max_tokens":5}`},
	{capped, `{"max_tokens":5,"max_tokens":null}`, `{"max_tokens":5,"max_tokens":100}`},
	{capped, `{"max_tokens":5,"max_completion_tokens":500}`, `{"max_tokens":5,"max_completion_tokens":100}`},
	{capped, `{"max_tokens":null,"max_completion_tokens":500}`, `{"max_tokens":null,"max_completion_tokens":100}`},
	{capped, `{"max_tokens":null,"max_completion_tokens":null}`, `{"max_tokens":100,"max_completion_tokens":null}`},
	{capped, `{"a":1`, ``},
	{capped, `[{}]`, ``},
	{capped, `a=1`, ``},
	{onOpenAI, `{}`, `{"max_completion_tokens":100}`},
	{onOpenAI, `{"max_tokens":null}`, `{"max_completion_tokens":100,"max_tokens":null}`},
	{fitting{capped: true, vendor: "openai", path: "/v1/completions"}, `{}`, `{"max_tokens":100}`},
	{fitting{capped: true, vendor: "azure", path: messagesPath}, `{}`, `{"max_tokens":100}`},
	{fitting{capped: true, path: responsesPath}, `{}`, `{"max_output_tokens":100}`},
	{onGemini, `{}`, `{"generationConfig":{"maxOutputTokens":100}}`},
	{onGemini, `{"generationConfig":null}`, `{"generationConfig":{"maxOutputTokens":100}}`},
	{onGemini, `{"generation_config":{ }}`, `{"generation_config":{"max_output_tokens":100 }}`},
	{onGemini, `{"generationConfig":{"topK":1}}`, `{"generationConfig":{"maxOutputTokens":100,"topK":1}}`},
	{onGemini, `{"generationConfig":{"max_output_tokens":500}}`, `{"generationConfig":{"max_output_tokens":100}}`},
	{onGemini, `{"generationConfig":{"maxOutputTokens":5,"maxOutputTokens":500}}`, `{"generationConfig":{"maxOutputTokens":5,"maxOutputTokens":100}}`},

	{asking, `{"stream":true}`, `{"stream_options":{"include_usage":true},"stream":true}`},
	{asking, `{"stream":true,"stream_options":null}`, `{"stream":true,"stream_options":{"include_usage":true}}`},
	{asking, `{"stream":true,"stream_options":{}}`, `{"stream":true,"stream_options":{"include_usage":true}}`},
	{asking, `{"stream":true,"stream_options":{"a":1}}`, `{"stream":true,"stream_options":{"include_usage":true,"a":1}}`},
	{asking, `{"stream":true,"stream_options":{"include_usage": false}}`, `{"stream":true,"stream_options":{"include_usage": true}}`},
	{asking, `{"stream":true,"stream_options":{"include_usage":true}}`, ``},
	{asking, `{"stream":false}`, ``},
	{fitting{asks: true, vendor: "mistral"}, `{"stream":true}`, ``},
	{fitting{asks: true, path: messagesPath}, `{"stream":true}`, ``},
	{fitting{asks: true, path: responsesPath}, `{"stream":true}`, ``},

	{allAtOnce, `{"stream":true,"model":"old"}`, `{"max_tokens":100,"stream_options":{"include_usage":true},"stream":true,"model":"new"}`},
}

func TestEditsChangeNoOtherByte(t *testing.T) {
	for _, tc := range editCases {
		if got, err := tc.apply(tc.body); err != nil || got != cmp.Or(tc.want, tc.body) {
			t.Errorf("%+v\n got %s, %v", tc, got, err)
		}
	}
}

type object = map[string]any

func decode(body string) (doc object) {
	body = strings.TrimPrefix(body, "\ufeff")
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	if !json.Valid([]byte(body)) || decoder.Decode(&doc) != nil {
		return nil
	}
	return doc
}

// checkEdits edits any body, and compares a valid one before and after as encoding/json reads them.
func checkEdits(t *testing.T, body string) {
	t.Helper()
	_, _ = fitting{model: "new", capped: true, path: geminiPath}.apply(body)
	edited, err := allAtOnce.apply(body)
	before, after := decode(body), decode(edited)
	if err != nil || before == nil {
		return
	}
	if _, named := before["model"]; named {
		before["model"] = "new"
	}
	if options, _ := before["stream_options"].(object); before["stream"] == true {
		if options == nil {
			options = object{}
		}
		options["include_usage"], before["stream_options"] = true, options
	}
	for _, key := range []string{"requests", "generateContentRequest", "generate_content_request"} { // their models change too
		delete(before, key)
		delete(after, key)
	}
	hasCap := false
	for _, key := range []string{maxTokens, maxCompletionTokens, maxOutputTokens, generationConfig, "generation_config"} {
		number, _ := after[key].(json.Number)
		tokens, _ := number.Float64()
		if strings.HasPrefix(key, "generation") {
			hasCap = hasCap || after[key] != nil
		} else if hasCap = hasCap || tokens > 0; tokens >= ceiling+1 {
			t.Fatalf("%s\nhas a cap above the ceiling:\n%s", body, edited)
		}
		delete(before, key)
		delete(after, key)
	}
	if !hasCap || !reflect.DeepEqual(before, after) {
		t.Fatalf("%s\nbecame\n%s", body, edited)
	}
	if again, err := allAtOnce.apply(edited); err == nil && again != edited {
		t.Fatalf("%s\nis edited again, to\n%s", edited, again)
	}
}

func TestRandomBodiesKeepTheirMeaning(t *testing.T) {
	keys := []string{"model", `\u006dodel`, "stream", "stream_options", maxTokens, maxCompletionTokens, generationConfig, "messages", "x"}
	values := []string{
		`true`, `true`, `null`, `5`, `5000`, `"old"`, `"\"}"`, `{}`, `[{"model":1}]`, `{ "a":{"include_usage":true} }`,
		`{"include_usage":true,"include_usage":false}`, `{"include\u005fusage":null}`, `{"maxOutputTokens":500}`,
	}
	dice := rand.New(rand.NewPCG(1, 0))
	pick := func(from ...string) string { return from[dice.IntN(len(from))] }
	space := func() string { return pick("", "", " ", "\r\n\t") }
	for range 10_000 {
		members := make([]string, dice.IntN(7))
		for i := range members {
			members[i] = space() + `"` + pick(keys...) + `"` + space() + ":" + space() + pick(values...) + space()
		}
		checkEdits(t, pick("", "\ufeff")+space()+"{"+strings.Join(members, ",")+space()+"}"+space())
	}
}

func FuzzRequest(f *testing.F) {
	for _, tc := range editCases {
		f.Add([]byte(tc.body))
	}
	f.Add([]byte(`{"system":[{"text":"a"}],"n":2,"messages":[{"role":"user","content":[{"text":"b"}]},{}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		checkEdits(t, string(body))
		original := bytes.Clone(body)
		if s, err := Read(body); err == nil {
			s.Conversation(body)
			if load := s.Load(plan.Counting{}, 0); load.Input < 0 || load.Tokens < load.Input || !bytes.Equal(body, original) {
				t.Fatalf("%+v for %q", load, original)
			}
		}
	})
}
