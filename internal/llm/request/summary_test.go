package request

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

func read(t *testing.T, body string) *Summary {
	t.Helper()
	s, err := Read([]byte(body))
	if err != nil {
		t.Fatal(err)
	}
	return &s
}

func TestRead(t *testing.T) {
	for _, tc := range []struct {
		body, model      string
		stream, readable bool
	}{
		{`{"model":"a\/b","stream":true}`, "a/b", true, true},
		{`{"model":"a","stream":true,"model":"b","stream":false}`, "b", false, true},
		{`{"model":1,"stream":"true","tools":[{"model":"a"}]}`, "", false, true},
		{"\ufeff\n" + `{"model":"a"}`, "a", false, true},
		{`{"model":"a","messages":[`, "a", false, false},
		{`--boundary {"model":"a"}`, "", false, false},
		{``, "", false, false},
	} {
		if s := read(t, tc.body); s.Model != tc.model || s.Stream != tc.stream || s.Readable() != tc.readable {
			t.Errorf("%+v: got %q, %v, %v", tc, s.Model, s.Stream, s.Readable())
		}
	}
}

func TestBodiesPastALimitAreRefused(t *testing.T) {
	for body, want := range map[string]error{
		`{"a":` + strings.Repeat("[", 12_000):                                        ErrTooDeep,
		`{"model":"` + strings.Repeat("m", MaxModel+1) + `"}`:                        ErrModel,
		`{"model":"` + strings.Repeat("m", MaxModel) + `"}`:                          nil,
		`{` + strings.Repeat(`"model":1,`, 10_000) + `"a":1}`:                        ErrRepeats,
		`{"generationConfig":{` + strings.Repeat(`"maxOutputTokens":1,`, 999) + `}}`: ErrRepeats,
	} {
		if s, err := Read([]byte(body)); !errors.Is(err, want) || len(s.models)+len(s.caps) > maxRepeats+1 {
			t.Errorf("%.30s: %v, want %v; %d places kept", body, err, want, len(s.models)+len(s.caps))
		}
	}
}

func TestASummaryOutlivesItsBody(t *testing.T) {
	body := []byte(`{"model":"a","max_tokens":null}`)
	s, _ := Read(body)
	if clear(body); s.Model != "a" || s.caps[0].key != maxTokens {
		t.Errorf("%+v", s)
	}
}

func counting(vendor plan.Vendor, api plan.API) plan.Counting {
	p := plan.Provider{Vendor: vendor}
	vendors.Known.Resolve(&p, plan.Base{API: api})
	return p.Counting
}

// sized returns a body of a thousand tokens with the given members.
func sized(members string) string {
	body := `{` + members + `"prompt":"`
	return body + strings.Repeat(" ", 1000*BytesPerToken-len(body)-2) + `"}`
}

func TestTheOutputCapCountsAsTheVendorCountsIt(t *testing.T) {
	for _, tc := range []struct {
		vendor  plan.Vendor
		api     plan.API
		members string
		ceiling int
		want    float64
	}{
		{"openai", plan.OpenAI, `"max_completion_tokens":300,`, 0, 1000},
		{"openai", plan.OpenAI, `"max_output_tokens":3000,`, 0, 3000},
		{"azure", plan.OpenAI, `"max_tokens":300,"n":2,`, 0, 1600},
		{"groq", plan.OpenAI, `"max_tokens":300,`, 0, 1300},
		{"mistral", plan.OpenAI, `"max_tokens":300,`, 0, 1000},
		{"anthropic", plan.Anthropic, `"max_tokens":3000,`, 0, 1000},
		{"", plan.Anthropic, `"max_tokens":3000,`, 0, 1000},
		{"", plan.Gemini, `"generationConfig":{"maxOutputTokens":3000},`, 0, 1000},
		{"", plan.OpenAI, ``, 0, 1000},
		{"", plan.OpenAI, `"max_tokens":null,`, 200, 1200},
		{"", plan.OpenAI, `"max_tokens":300,`, 200, 1200},
		{"", plan.OpenAI, `"max_tokens":100,`, 200, 1100},
	} {
		got := read(t, sized(tc.members)).Load(counting(tc.vendor, tc.api), tc.ceiling)
		if got != (limiter.Load{Calls: 1, Input: 1000, Tokens: tc.want}) {
			t.Errorf("%+v: got %+v", tc, got)
		}
	}
}

func TestMediaIsNotItsBase64(t *testing.T) {
	megabyte := strings.Repeat("AAAA", 250_000)
	for part, want := range map[string]float64{
		`{"image_url":{"url":"data:image/png;base64,` + megabyte + `"}}`:                    1000,
		`{"source":{"data":"` + megabyte + `"}},{"inlineData":{"data":"` + megabyte + `"}}`: 2000,
		`{"file":{"file_data":"data:application/pdf;base64,JVBER` + megabyte + `"}}`:        16_625,
		`{"text":"` + megabyte + `"}`: 250_000,
	} {
		if got := read(t, `{"messages":[`+part+`]}`).Load(plan.Counting{}, 0).Input; got < want || got > want+30 {
			t.Errorf("%.40s: %v tokens, want about %v", part, got, want)
		}
	}
}

func TestWhatAnAttemptUsed(t *testing.T) {
	openAI, anthropic := counting("openai", plan.OpenAI), counting("anthropic", plan.Anthropic)
	cached := llm.Usage{Input: 900, CacheRead: 800, Output: 20, Known: true}
	for name, use := range map[string][2]limiter.Usage{
		"cache reads count":      {Used(openAI, cached, 1000, 50), {Input: 900, Output: 20, Reported: true}},
		"cache reads are free":   {Used(anthropic, cached, 1000, 50), {Input: 100, FreeInput: 800, Output: 20, Reported: true}},
		"nothing reported":       {Used(openAI, llm.Usage{}, 1000, 50), {Input: 1000, Output: 50}},
		"cut after its start":    {Used(anthropic, llm.Usage{Input: 900, CacheRead: 900, Output: 1}, 1000, 50), {FreeInput: 900, Output: 50}},
		"a refusal that counts":  {UsedByRefusal(openAI, 1000), {Input: 1000}},
		"a refusal that is free": {UsedByRefusal(anthropic, 1000), {}},
	} {
		if use[0] != use[1] {
			t.Errorf("%s: %+v, want %+v", name, use[0], use[1])
		}
	}
}

func TestAConversationKeepsItsIdentity(t *testing.T) {
	// Each is the turns of one conversation, with a place for its instructions and one for its first question.
	for _, turns := range [][]string{
		{
			`{"messages":[{"role":"system","content":%q},{"role":"user","content":%q}]}`,
			`{"stream":true,"messages":[{"role":"system","content":%q},{"content":%q,"role":"user"},{"role":"assistant","content":"a"}]}`,
		}, {
			`{"system":%q,"messages":[{"role":"user","content":[{"type":"text","text":%q,"cache_control":{"type":"ephemeral"}}]}]}`,
			`{"system":[{"type":"text","text":%q}],"messages":[{"role":"user","content":%q},{"role":"assistant","content":"a"}]}`,
		}, {
			`{"instructions":%q,"input":%q}`,
			`{"instructions":%q,"input":[{"role":"user","content":%q},{"type":"function_call"}]}`,
		}, {
			`{"systemInstruction":{"parts":[{"text":%q}]},"contents":[{"parts":[{"text":%q}]}]}`,
			`{"system_instruction":{"parts":[{"text":%q}]},"contents":[{"parts":[{"text":%q}]},{"role":"model"}]}`,
		},
	} {
		seen, long := map[store.Fingerprint]bool{}, strings.Repeat("x", 10_000)
		for _, opening := range [][2]string{{"a", "b"}, {"a", "c"}, {"c", "b"}, {"a", long + "1"}, {"a", long + "2"}, {"a", "1" + long}} {
			first, second := fmt.Sprintf(turns[0], opening[0], opening[1]), fmt.Sprintf(turns[1], opening[0], opening[1])
			id, fleeting := read(t, first).Conversation([]byte(first))
			later, laterFleeting := read(t, second).Conversation([]byte(second))
			if id != later || seen[id] || fleeting != (len(first) < cachedFrom) || laterFleeting {
				t.Errorf("%.120s: %v then %v; seen before: %v; fleeting: %v then %v", first, id, later, seen[id], fleeting, laterFleeting)
			}
			seen[id] = true
		}
	}
}

func TestAPromptCacheKeyNamesTheConversation(t *testing.T) {
	identify := func(key, input string) store.Fingerprint {
		body := fmt.Sprintf(`{"prompt_cache_key":%q,"input":%q}`, key, input)
		id, _ := read(t, body).Conversation([]byte(body))
		return id
	}
	if identify("k", "a") != identify("k", "b") || identify("k", "a") == identify("l", "a") || identify("", "a") == identify("", "b") {
		t.Error("the key does not decide, or an empty one does")
	}
}

func TestOnlyAMarkedConversationWithAnAnswerReusesACache(t *testing.T) {
	for body, want := range map[string]bool{
		`{"system":[{"cache_control":{}}],"messages":[{"role":"user"},{"role":"assistant"},{"role":"user"}]}`: true,
		`{"system":[{"cache_control":{}}],"messages":[{"role":"user"}]}`:                                      false,
		`{"messages":[{"content":"say \"cache_control\""},{"role":"assistant"},{"role":"user"}]}`:             false,
		`{"cache_control":{}}`: false,
	} {
		if got := read(t, body).ReusesCache([]byte(body)); got != want {
			t.Errorf("%s: %t", body, got)
		}
	}
}
