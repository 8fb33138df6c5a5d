package gemini_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

var (
	toChat     = translate.Target{From: gemini.Protocol, To: chat.Protocol, Model: "m"}
	toMessages = translate.Target{From: gemini.Protocol, To: anthropic.Protocol, Model: "m", Dialect: plan.Dialect{StrictSchemas: true}}
)

func request(t testing.TB, body string, to translate.Target) (string, *translate.Exchange) {
	t.Helper()
	out, x, err := translate.Request([]byte(body), to)
	if err != nil {
		t.Fatalf("%s: %v", body, err)
	}
	return string(out), x
}

func sameJSON(t testing.TB, got, want string) {
	t.Helper()
	var a, b any
	if json.Unmarshal([]byte(got), &a) != nil || json.Unmarshal([]byte(want), &b) != nil || !reflect.DeepEqual(a, b) {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func hi(members string) string     { return `{"contents":{"parts":{"text":"hi"}},` + members + `}` }
func config(members string) string { return hi(`"generationConfig":{` + members + `}`) }
func says(parts string) string     { return `{"contents":[{"parts":[` + parts + `]}]}` }

// agentTurn has the shape of what Gemini CLI sends.
const agentTurn = `{"contents":[{"role":"user","parts":[{"text":"go"}]},
	{"role":"model","parts":[{"text":"hm","thought":true},{"text":"I will"},{"text":" "}]},{"role":"model","parts":[{"text":"look."},
		{"functionCall":{"id":"ls-1","name":"ls","args":{"dir":"."}},"thoughtSignature":"c2ln"},{"text":""}]},
	{"role":"user","parts":[{"functionResponse":{"id":"ls-1","name":"ls","response":{"output":"a.go"}}}]}],
	"systemInstruction":{"role":"user","parts":[{"text":"rules"}]},
	"tools":[{"functionDeclarations":[{"name":"ls","description":"Lists.","parametersJsonSchema":{"type":"object","properties":{"dir":{"type":"string"}}}}]}],
	"generationConfig":{"temperature":1,"topP":0.95,"topK":64,"thinkingConfig":{"includeThoughts":true,"thinkingLevel":"HIGH"}}}`

func TestAnAgentsTurnNeedsNoSetting(t *testing.T) {
	to := toChat
	to.Streams = true
	got, _ := request(t, agentTurn, to)
	sameJSON(t, got, `{"model":"m","messages":[{"role":"system","content":"rules"},{"role":"user","content":"go"},
		{"role":"assistant","content":"I will look.","tool_calls":[{"id":"ls-1","type":"function","function":{"name":"ls","arguments":"{\"dir\":\".\"}"}}]},
		{"role":"tool","tool_call_id":"ls-1","content":"a.go"}],
		"tools":[{"type":"function","function":{"name":"ls","description":"Lists.","parameters":{"type":"object","properties":{"dir":{"type":"string"}}}}}],
		"stream":true,"stream_options":{"include_usage":true},"temperature":1,"top_p":0.95,"reasoning_effort":"high"}`)
}

const twoTools = `"tools":{"function_declarations":[{"name":"f"},{"name":"g","parameters":{"type":"OBJECT"}}]}`

func answers(response string) string {
	return `{"contents":[{"parts":{"text":"go"}},{"role":"model","parts":{"function_call":{"name":"f"}}},
		{"role":"function","parts":{"function_response":{"name":"f",` + response + `}}}]}`
}

var translated = []struct{ body, path, want string }{
	{hi(`"generation_config":{"max_output_tokens":"9","stop_sequences":"x","candidate_count":1}`), "[max_tokens,stop_sequences]", `[9,["x"]]`},
	{hi(`"system_instruction":{"parts":{"text":"s"}},"safetySettings":[{}],"cachedContent":null`), "system", `"s"`},
	{config(`"thinkingConfig":{"thinkingBudget":8192}`), "output_config.effort", `"medium"`},
	{config(`"thinking_config":{"thinking_budget":-1}`), "[output_config]", `[]`},
	{
		config(`"responseMimeType":"application/json","responseJsonSchema":{"type":"OBJECT","properties":{"type":{"type":"STRING"}},"required":["type"]}`),
		"output_config.format.schema", `{"type":"object","properties":{"type":{"type":"string"}},"required":["type"],"additionalProperties":false}`,
	},
	{config(`"responseFormat":[{"text":{"mimeType":"APPLICATION_JSON","schema":{"type":"STRING"}}}]`), "output_config.format.schema", `{"type":"string"}`},
	{hi(twoTools + `,"tool_config":{"function_calling_config":{"mode":"any","allowed_function_names":["g"]}}`), "[tools.#.name,tool_choice.type]", `[["g"],"any"]`},
	{hi(twoTools + `,"toolConfig":{"functionCallingConfig":{"mode":"NONE"}}`), "[tools.#.name,tool_choice.type]", `[["f","g"],"none"]`},
	{hi(twoTools + `,"toolConfig":{"functionCallingConfig":{"mode":2}},"generationConfig":{"responseModalities":[1]}`), "tool_choice.type", `"any"`},
	{says(`{"inline_data":{"mime_type":"image/PNG","data":"a-_"}}`), "messages.0.content.0.source", `{"type":"base64","media_type":"image/png","data":"a+/="}`},
	{says(`{"inlineData":{"mimeType":"application/pdf","data":"JVBE"}}`), "messages.0.content.0.type", `"document"`},
	{says(`{"inlineData":{"mimeType":"text/csv","data":"YSwiYiI"}}`), "messages.0.content", `"a,\"b\""`},
	{says(`{"fileData":{"mimeType":"image/png","fileUri":"https://x.example/a"}}`), "messages.0.content.0.source.url", `"https://x.example/a"`},
	{answers(`"response":{"error":"no"}`), "messages.2.content.0.[content,is_error]", `["no",true]`},
	{answers(`"response":{"output":"a","more":1}`), "messages.2.content.0.[content,is_error]", `["{\"output\":\"a\",\"more\":1}"]`},
	{answers(`"response":{"output":"a"},"parts":[{"inlineData":{"mimeType":"image/png","data":"AAAA"}}]`), "messages.2.content.0.content.#.type", `["text","image"]`},
}

func TestRequestsInEverySpelling(t *testing.T) {
	for _, tt := range translated {
		got, _ := request(t, tt.body, toMessages)
		sameJSON(t, gjson.Get(got, tt.path).Raw, tt.want)
	}
}

func TestWhatCannotBeSaidIsRefusedByName(t *testing.T) {
	for body, want := range map[string]string{
		hi(`"novel":1`): "field novel", hi(`"cached_content":"c"`): "field cachedContent", hi(`"tools":[{"googleSearch":{}}]`): "tool googleSearch",
		config(`"candidateCount":2`): "candidateCount", config(`"responseModalities":["IMAGE"]`): "responseModalities",
		config(`"responseMimeType":"text/x.enum"`): "responseMimeType",
		config(`"temperature":"hot"`):              "temperature is malformed", says(`{"executableCode":{}}`): "part executableCode",
		says(`{"inlineData":{"mimeType":"audio/wav","data":"AAAA"}}`):                          "media other than",
		says(`{"fileData":{"mimeType":"image/png","fileUri":"https://g.example/v1/files/a"}}`): "fileData",
		says(`{"fileData":{"mimeType":"application/pdf","fileUri":"gs://bucket/a"}}`):          "fileData",
		says(`{"fileData":{"mimeType":"video/mp4","fileUri":"https://x.example/a"}}`):          "fileData",
		says(`{"functionResponse":{"name":"f"}}`):                                              "answers no call",
		says(`{"functionCall":{"name":"f"}}`):                                                  "part functionCall",
	} {
		if _, _, err := translate.Request([]byte(body), toChat); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", body, err, want)
		}
	}
}

// Results with ids come in any order. Without them, only those of one function keep the order of its calls.
func TestEveryResultFindsItsCall(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 1))
		callIDs, resultIDs, count := r.IntN(2) == 0, r.IntN(2) == 0, 1+r.IntN(6)
		var calls, results []string
		byName := make([][]string, 3)
		for n := range count {
			name := r.IntN(len(byName))
			id := map[bool]string{true: fmt.Sprintf(`"id":"c%d",`, n)}
			calls = append(calls, fmt.Sprintf(`{"functionCall":{%s"name":"f%d","args":{"n":"%d"}}}`, id[callIDs], name, n))
			byName[name] = append(byName[name], fmt.Sprintf(`{"functionResponse":{%s"name":"f%d","response":{"output":"%d"}}}`, id[resultIDs], name, n))
		}
		for _, name := range r.Perm(len(byName)) {
			results = append(results, byName[name]...)
		}
		if callIDs && resultIDs {
			r.Shuffle(count, func(i, j int) { results[i], results[j] = results[j], results[i] })
		}
		got, _ := request(t, `{"contents":[{"parts":{"text":"go"}},{"role":"model","parts":[`+strings.Join(calls, ",")+`]},{"parts":[`+strings.Join(results, ",")+`]}]}`, toMessages)
		for n := range count {
			id := gjson.Get(got, fmt.Sprintf("messages.1.content.%d.id", n)).Raw
			if text := gjson.Get(got, "messages.2.content.#(tool_use_id=="+id+").content").Str; text != fmt.Sprint(n) {
				t.Fatalf("seed %d: call %d is answered by %q in %s", seed, n, text, got)
			}
		}
	}
}

const (
	usage = `"usage":{"prompt_tokens":10,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":4},"completion_tokens_details":{"reasoning_tokens":2}}`
	used  = `"usageMetadata":{"promptTokenCount":10,"candidatesTokenCount":5,"thoughtsTokenCount":2,"cachedContentTokenCount":4,"totalTokenCount":17}`
	call  = `{"functionCall":{"id":"c","name":"f","args":{"a":1}},"thoughtSignature":"skip_thought_signature_validator"}`
)

func TestAWholeReply(t *testing.T) {
	_, x := request(t, agentTurn, toChat)
	got, err := x.Reply([]byte(`{"id":"r","model":"served","choices":[{"finish_reason":"tool_calls","message":{"content":"so",
		"tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\":1}"}}]}}],`+usage+`}`), time.Time{})
	if err != nil {
		t.Fatal(err)
	}
	sameJSON(t, string(got), `{"candidates":[{"content":{"role":"model","parts":[{"text":"so"},`+call+`]},"index":0,"finishReason":"STOP"}],`+
		used+`,"modelVersion":"served","responseId":"r"}`)
}

// stream translates Chat deltas and returns the parts and the last chunk. Each line must be blank or a whole chunk.
func stream(t testing.TB, reason string, deltas ...string) (parts string, last gjson.Result, err error) {
	t.Helper()
	_, x := request(t, agentTurn, toChat)
	events := []string{""}
	for _, delta := range deltas {
		events = append(events, `{"choices":[{"delta":`+delta+`}]}`)
	}
	var out []byte
	for _, data := range append(events, `{"choices":[{"delta":{},"finish_reason":"`+reason+`"}],`+usage+`}`, "[DONE]") {
		x.Decode(sse.Event{Data: []byte(data)})
		out, err = x.Encode(out, time.Time{})
	}
	var all []string
	for _, line := range strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' || r == '\r' }) {
		data, isData := strings.CutPrefix(line, "data: ")
		if !isData || !json.Valid([]byte(data)) || last.Get("candidates.0.finishReason").Exists() {
			t.Fatalf("a client would fail on %q", line)
		}
		last = gjson.Parse(data)
		all = append(all, last.Get("candidates.0.content.parts.0").Raw)
	}
	return "[" + strings.Join(all, ",") + "]", last, err
}

func arguments(piece string) string {
	return `{"tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":` + llm.Quote(piece) + `}}]}`
}

func TestAStreamHasWholeCallsAndEndsWithUsage(t *testing.T) {
	parts, last, err := stream(t, "tool_calls", `{"reasoning":"hm"}`, `{"content":"s"}`, `{"content":"o"}`, arguments("{\r\n\"a\""), arguments(":1}"))
	sameJSON(t, parts, `[{"text":"s"},{"text":"o"},`+call+`,{"text":""}]`)
	sameJSON(t, last.Get("{usageMetadata}").Raw, "{"+used+"}")
	if reason := last.Get("candidates.0.finishReason").Str; reason != "STOP" || err != nil {
		t.Errorf("it ends with %q, %v", reason, err)
	}
}

func TestHalfACallIsLeftOut(t *testing.T) {
	for _, half := range []string{"", `{"a"`} {
		parts, last, _ := stream(t, "length", arguments(half))
		sameJSON(t, "["+parts+","+last.Get("candidates.0.finishReason").Raw+"]", `[[{"text":""}],"MAX_TOKENS"]`)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(agentTurn)
	for _, tt := range translated {
		f.Add(tt.body)
	}
	f.Fuzz(func(t *testing.T, body string) {
		if strings.Count(body, "[")+strings.Count(body, "{") > 256 {
			return // depth is the caller's to check
		}
		for _, to := range []translate.Target{toChat, toMessages} {
			if out, _, err := translate.Request([]byte(body), to); err == nil && !json.Valid(out) || err != nil && len(err.Error()) > 100 {
				t.Fatalf("%s, %v", out, err)
			}
		}
	})
}

func FuzzStream(f *testing.F) {
	f.Add("a\n\ndata: b", "{\"a\":\n", "[1]}")
	f.Fuzz(func(t *testing.T, text, first, second string) {
		parts, _, err := stream(t, "stop", `{"content":`+llm.Quote(text)+`}`, arguments(first), arguments(second))
		if err == nil && !gjson.Get(parts, "#.functionCall.args|0").IsObject() {
			t.Fatalf("the call is lost: %s", parts)
		}
	})
}
