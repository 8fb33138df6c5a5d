package llm_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
)

func classify(f llm.Protocol, status int, head, body string) llm.Classification {
	buffer := append([]byte{}, body...)
	defer clear(buffer) // the verdict must not refer to it
	v, _ := llm.Classifier{Protocol: f, Headers: headers(head), Now: now}.Classify(status, buffer)
	return v
}

func TestStatusAlone(t *testing.T) {
	for want, statuses := range map[class.Class][]int{
		class.OK:             {101, 200, 201, 204, 304, 307},
		class.RateLimited:    {429},
		class.Overloaded:     {498, 503, 529},
		class.ServerError:    {409, 500, 502, 520, 521, 523, 525},
		class.Timeout:        {408, 504, 522, 524},
		class.QuotaExhausted: {402},
		class.Auth:           {401, 403},
		class.BadRequest:     {400, 405, 413, 422, 424, 499},
		class.NotFound:       {404},
	} {
		for _, status := range statuses {
			for _, body := range [][]byte{
				nil, []byte("<h1>prompt is too long</h1>"), []byte(`{"error":{"code":"insufficient_quota"`),
				[]byte(strings.Repeat("[", 1<<20)), []byte(strings.Repeat(`{"error":`, 20_000)),
			} {
				if status == 200 && body != nil {
					continue // a 200 has to hold an answer
				}
				if v, _ := (llm.Classifier{Protocol: chat.Protocol, Now: now}).Classify(status, body); v != (llm.Classification{Class: want, Status: status, KeyRefused: status == 401}) {
					t.Errorf("%d with %.30q: got %+v, want %v", status, body, v, want)
				}
			}
		}
	}
}

var refusals = []struct {
	status     int
	head, body string
	want       class.Class
}{
	{429, "", `{"error":{"type":"insufficient_quota","code":null}}`, class.QuotaExhausted},
	{429, "", coded("project_spend_limit_exceeded"), class.QuotaExhausted},
	{429, "", `{"type":"error","error":{"type":"rate_limit_error","details":{"error_code":"enforced_spend_limit_reached"}}}`, class.QuotaExhausted},
	{429, "", `[{"error":{"details":[{"violations":[{"quotaId":"APerMinute"},{"quotaId":"BPerDay"}]},{"retryDelay":"3s"}]}}]`, class.QuotaExhausted},
	{429, "", saying("Quota exceeded for metric: m, limit: 0, model: g"), class.QuotaExhausted},
	{429, "", `{"message":"Too many tokens per day, please wait."}`, class.QuotaExhausted},
	{429, "", saying("Rate limit exceeded: free-models-per-day"), class.QuotaExhausted},
	{400, "", saying("You have reached your specified workspace API usage limits."), class.QuotaExhausted},
	{400, "", coded("blocked_api_access"), class.QuotaExhausted},
	{400, "x-amzn-errortype: ServiceQuotaExceededException:http://internal", `{"message":"No."}`, class.QuotaExhausted},
	{400, "", saying("Unknown role 'Your credit balance is too low'."), class.BadRequest},
	{400, "", saying("Unknown role 'limit: 0, request too large'."), class.BadRequest},
	{429, "content-encoding: gzip", coded("insufficient_quota"), class.RateLimited},
	{429, "content-encoding: identity", coded("insufficient_quota"), class.QuotaExhausted},

	{429, "", saying("You exceeded your current quota, check your billing details. limit: 10"), class.RateLimited},
	{429, "", saying("Limit reached on tokens per day (TPD). See /settings/billing"), class.RateLimited},
	{429, "", `{"error":{"type":"invalid_request_error","message":"Slow."}}`, class.RateLimited},
	{429, "", `{"error":{"message":"Resource exhausted","details":[{"retryDelay":"3s"}]}}`, class.RateLimited},
	{402, "", `{"error":{"code":402,"metadata":{"limit_source":"openrouter_in_flight_budget"}}}`, class.RateLimited},

	{429, "", saying("Request too large for m on tokens per min: Limit 10, Requested 11."), class.TooLargeForLimit},
	{413, "", saying("Request too large for model m: Limit 10, Requested 11"), class.TooLargeForLimit},
	{413, "", saying("Request too large"), class.BadRequest},

	{429, "", coded("no_capacity"), class.Overloaded},
	{429, "", saying("Resource exhausted. Try later."), class.Overloaded},
	{429, "x-amzn-errortype: ModelNotReadyException", "", class.Overloaded},
	{424, "x-amzn-errortype: ModelStreamErrorException", "", class.ServerError},
	{500, "", `{"error":"model failed to load"}`, class.ServerError},

	{500, "", saying("image input is not supported - hint: provide the mmproj"), class.BadRequest},
	{500, "", saying("audio input is not supported"), class.BadRequest},
	{500, "", saying("Failed to parse messages: Missing 'role' in message: prompt is too long"), class.BadRequest},
	{500, "", saying("tool_choice param requires --jinja flag"), class.BadRequest},
	{500, "", saying("While executing CallExpression: Error: Jinja Exception: Roles must alternate"), class.BadRequest},
	{501, "", `{"error":{"code":501,"type":"not_supported_error"}}`, class.BadRequest},
	{500, "", saying("Failed to parse input at pos 7"), class.ServerError}, // the model's own output
	{500, "", saying("Failed to download image"), class.ServerError},

	{500, "", saying("input (291 tokens) is too large to process."), class.ContextLength},
	{400, "", coded("context_length_exceeded"), class.ContextLength},
	{400, "", saying("input length and max_tokens exceed context limit: 9 + 9 > 10"), class.ContextLength},
	{400, "", `{"message":"Input is too long for requested model."}`, class.ContextLength},
	{400, "", `{"error":{"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`, class.ContextLength},
	{403, "", saying("Tokens must be less than the context length."), class.ContextLength},
	{500, "", `{"error":{"code":500,"type":"exceed_context_size_error"}}`, class.ContextLength},

	{400, "", coded("invalid_prompt"), class.ContentFilter},
	{400, "", coded("image_content_policy_violation"), class.ContentFilter},
	{403, "", `{"error":{"code":403,"metadata":{"flagged_input":"x"}}}`, class.ContentFilter},
	{403, "", saying("Country not supported"), class.Unavailable},
	{400, "", `{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}`, class.Auth},
	{400, "", coded("model_not_found"), class.NotFound},
}

func TestRefusals(t *testing.T) {
	for _, c := range refusals {
		for _, f := range formats {
			if v := classify(f, c.status, c.head, c.body); v.Class != c.want || v.Status != c.status {
				t.Errorf("%d %s %s: got %v (%d), want %v", c.status, c.head, c.body, v.Class, v.Status, c.want)
			}
		}
	}
}

var answers = []struct {
	format llm.Protocol
	body   string
	want   class.Class
	status int
}{
	{chat.Protocol, "", class.ServerError, 500},
	{chat.Protocol, "\n \r\n", class.Timeout, 504},
	{chat.Protocol, "\n\n" + `{"error":{"code":"429"}}`, class.RateLimited, 429},
	{chat.Protocol, coded("insufficient_quota"), class.QuotaExhausted, 429},
	{chat.Protocol, `{"error":"broken"}`, class.ServerError, 500},
	{chat.Protocol, `{"object":"error","message":"Rate limit exceeded","type":"invalid_request_error"}`, class.RateLimited, 429},
	{chat.Protocol, `{"choices":[{"finish_reason":"error"}]}`, class.ServerError, 500},
	{chat.Protocol, `{"choices":[{"finish_reason":"error","error":{"code":503}}]}`, class.Overloaded, 503},
	{chat.Protocol, `{"choices":[{"finish_reason":"insufficient_system_resource"}]}`, class.Overloaded, 503},
	{chat.Protocol, `{"choices":[{"finish_reason":"content_filter"}]}`, class.ContentFilter, 400},
	{chat.Protocol, `{"error":null,"choices":[{"message":{"content":"{\"error\":{}}"},"content_filter_results":{"error":{"code":"x"}}}]}`, class.OK, 200},
	{responses.Protocol, `{"status":"failed","error":null}`, class.ServerError, 500},
	{responses.Protocol, `{"status":"failed","error":{"code":"invalid_image_url"}}`, class.BadRequest, 400},
	{responses.Protocol, `{"status":"incomplete","incomplete_details":{"reason":"content_filter"}}`, class.ContentFilter, 400},
	{responses.Protocol, `{"status":"completed","error":null,"output":[{"status":"failed","error":"tool broke"}]}`, class.OK, 200},
	{anthropic.Protocol, `{"type":"error","error":{"type":"overloaded_error"}}`, class.Overloaded, 529},
	{anthropic.Protocol, `{"stop_reason":"refusal"}`, class.ContentFilter, 400},
	{anthropic.Protocol, `{"content":[{"input":{"error":1,"stop_reason":"refusal"}}],"stop_reason":"tool_use"}`, class.OK, 200},
	{gemini.Protocol, `{"candidates":[{"finishReason":"RECITATION"}]}`, class.ContentFilter, 400},
	{gemini.Protocol, `{"candidates":[{"finishReason":4}]}`, class.ContentFilter, 400},
	{gemini.Protocol, `{"promptFeedback":{"blockReason":4}}`, class.ContentFilter, 400},
	{gemini.Protocol, `[{"candidates":[]},{"error":{"code":503}}]`, class.Overloaded, 503},
	{chat.Protocol, "<!DOCTYPE html><p>Down", class.ServerError, 500},
	{chat.Protocol, "upstream failed", class.ServerError, 500},
	{chat.Protocol, `{}`, class.ServerError, 500},
	{chat.Protocol, `{"choices":[]}`, class.ServerError, 500},
	{chat.Protocol, `{"choices":[{"message":{"content":"}]}"}`, class.ServerError, 500},
	{chat.Protocol, `{"choices":[{"finish_reason":"abort"}]}`, class.ServerError, 500},
	{chat.Protocol, `{"choices":null,"base_resp":{"status_code":1008,"status_msg":"insufficient balance"}}`, class.QuotaExhausted, 429},
	{chat.Protocol, "\ufeff" + `{"choices":[{"logprobs":NaN}]}`, class.OK, 200},
	{chat.Protocol, `{"content":[{"type":"text"}]}`, class.OK, 200},
	{chat.Protocol, `{"message":{"content":"insufficient balance"}}`, class.OK, 200},
	{chat.Protocol, `{"error":{"type":"invalid_request_error","message":"Unknown role 'out of credits'."}}`, class.BadRequest, 400},
	{chat.Protocol, `{"request_id":"r"}`, class.OK, 200},
	{chat.Protocol, word + stop, class.OK, 200},
	{anthropic.Protocol, `{"content":[],"stop_reason":"end_turn"}`, class.OK, 200},
	{responses.Protocol, `{"status":"queued","output":[]}`, class.OK, 200},
	{responses.Protocol, `{"status":"failed","error":{"code":"cyber_policy"}}`, class.ContentFilter, 400},
	{responses.Protocol, `{"status":"failed","error":{"code":"empty_image_file"}}`, class.BadRequest, 400},
	{gemini.Protocol, `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`, class.ServerError, 500},
	{gemini.Protocol, `{"candidates":[{"finishReason":"MODEL_ARMOR"}]}`, class.ContentFilter, 400},
	{llm.Expecting(chat.Protocol, llm.Document), `{"data":[{"embedding":[1]}]}`, class.OK, 200},
	{llm.Expecting(chat.Protocol, llm.Document), `{"data":[{"embedding":[1]}`, class.ServerError, 500},
	{llm.Expecting(chat.Protocol, llm.Document), `<html>`, class.ServerError, 500},
	{llm.Expecting(chat.Protocol, llm.NoError), "ID3\x04{", class.OK, 200},
	{llm.Expecting(chat.Protocol, llm.NoError), coded("server_error"), class.ServerError, 500},
	{llm.Expecting(chat.Protocol, llm.Anything), coded("server_error"), class.OK, 200},
	{llm.Expecting(chat.Protocol, llm.Anything), "", class.OK, 200},
}

func TestFailuresInsideA200(t *testing.T) {
	for _, c := range answers {
		v := classify(c.format, 200, "", c.body)
		if v.Class != c.want || v.Status != c.status || (v.Message == "") != (c.want == class.OK) {
			t.Errorf("%q: got %+v, want %v (%d)", c.body, v, c.want, c.status)
		}
	}
}

func TestALargeReplyIsClassifiedByItsEnds(t *testing.T) {
	text := strings.Repeat(`\"finish_reason\":\"abort\" `, 1000)
	for body, want := range map[string]class.Class{
		`{"choices":[{"text":"` + text + `","finish_reason":"stop"}]}` + "\n": class.OK,
		`{"choices":[{"finish_reason":"stop","text":"` + text + `"}]}`:        class.OK,
		`{"choices":[{"text":"` + text + `","finish_reason":"abort"}]}`:       class.ServerError,
		`{"choices":[{"finish_reason":"abort","text":"` + text + `"}]}`:       class.ServerError,
		`{"choices":[{"text":"` + text:                                        class.ServerError,
		`<html>` + text + `</html>`:                                           class.ServerError,
	} {
		if v, _ := (llm.Classifier{Protocol: chat.Protocol}).ClassifyLarge([]byte(body[:8<<10]), []byte(body[len(body)-8<<10:])); v.Class != want {
			t.Errorf("%.40s…%s: got %+v", body, body[len(body)-40:], v)
		}
	}
}

func TestWhatARefusalIsAbout(t *testing.T) {
	var (
		spent   = llm.Classification{Class: class.QuotaExhausted}
		tooDear = llm.Classification{Class: class.QuotaExhausted, RequestOnly: true}
		key     = llm.Classification{Class: class.Auth, KeyRefused: true}
		model   = llm.Classification{Class: class.NotFound, UnknownModel: true}
		gateway = llm.Classification{Class: class.Unavailable}
		mistake = llm.Classification{Class: class.BadRequest}
	)
	for _, c := range []struct {
		status     int
		head, body string
		want       llm.Classification
	}{
		{429, "", coded("contract_spend_limit_reached"), spent},
		{403, "", saying("Key limit exceeded (monthly limit)."), spent},
		{403, "", saying("You've reached your weekly (7-day) usage limit."), spent},
		{429, "", saying("[1310][Weekly/Monthly Limit Exhausted.]"), spent},
		{400, "", saying("Unknown role 'insufficient balance'."), mistake},
		{402, "", saying("This request requires more credits, or fewer max_tokens."), tooDear},
		{402, "", `{"error":{"type":"billing_error","details":{"error_code":"linked_organization_billing_unavailable"}}}`, tooDear},
		{429, "", coded("schema_compilation_rate_limit_exceeded"), llm.Classification{Class: class.RateLimited, RequestOnly: true}},
		{429, "", coded("resource_unavailable"), llm.Classification{Class: class.Overloaded, RequestOnly: true}},
		{401, "", saying("No."), key},
		{400, "", saying("API key expired. Please renew the API key."), key},
		{403, "", saying("Consumer 'x' has been suspended."), key},
		{403, "", saying("Forbidden."), llm.Classification{Class: class.Auth}},
		{401, "", saying("Insufficient permissions. Missing scopes: api.files.read"), llm.Classification{Class: class.Auth, RequestOnly: true}},
		{404, "", saying("model: old"), model},
		{404, "", `{"error":"model 'old' not found"}`, model},
		{400, "", coded("model_decommissioned"), model},
		{400, "", saying("a/old is not a valid model ID"), model},
		{400, "", saying("Unknown role: x is not a valid model ID"), mistake},
		{404, "", saying("This is not a chat model and thus not supported in the v1/chat/completions endpoint."), llm.Classification{Class: class.NotFound}},
		{404, "", saying("No endpoints found that support tool use."), llm.Classification{Class: class.NotFound}},
		{403, "cf-mitigated: challenge", "<html>", gateway},
		{403, "server: cloudflare", "error code: 1009", gateway},
		{403, "server: cloudflare", "<html>You have been blocked", llm.Classification{Class: class.Unavailable, RequestOnly: true}},
		{403, "server: nginx", "<html>Forbidden", llm.Classification{Class: class.Auth}},
		{401, "", coded("ip_not_authorized"), gateway},
		{400, "", saying("User location is not supported for the API use."), gateway},
		{500, "x-should-retry: false", "", llm.Classification{Class: class.ServerError, NoRetry: true}},
	} {
		got := classify(chat.Protocol, c.status, c.head, c.body)
		got.Status, got.Message, got.Code, got.SDKReadable, got.UnknownID = 0, "", "", false, false
		if got != c.want {
			t.Errorf("%d %s %s: got %+v", c.status, c.head, c.body, got)
		}
	}
}

func TestMessageAndCodeAreBoundedCopies(t *testing.T) {
	if v := classify(chat.Protocol, 400, "", `{"error":{"code":"bad","message":"Wrong.","type":"vague"}}`); v.Message != "Wrong." || v.Code != "bad" {
		t.Errorf("got %+v", v)
	}
	if v := classify(chat.Protocol, 400, "", saying("x"+strings.Repeat("é", 1<<16))); len(v.Message) > 2048 || !utf8.ValidString(v.Message) {
		t.Errorf("a message of %d bytes", len(v.Message))
	}
}

func TestUnknownID(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
		want   bool
	}{
		{400, coded("previous_response_not_found"), true},
		{404, saying("Item with id 'msg_1' not found."), true},
		{404, saying("Item with id 'rs_1' not found."), false}, // reasoning can be left out
		{404, saying("No batch found."), true},
		{403, saying("CachedContent not found (or permission denied)"), true},
		{404, saying("The model `ft:m:org::1` does not exist"), true},
		{404, saying("model: nothing"), false},
		{404, coded("DeploymentNotFound"), false},
		{404, "<html>", false},
		{400, saying("Bad temperature."), false},
		{500, saying("file not found"), false},
	} {
		if got := classify(chat.Protocol, c.status, "", c.body).UnknownID; got != c.want {
			t.Errorf("%d %s: got %v", c.status, c.body, got)
		}
	}
}

func TestSDKReadable(t *testing.T) {
	for body, want := range map[string][4]bool{
		saying("x"): {true, true, false, true},
		`{"type":"error","error":{"type":"api_error"}}`: {true, true, true, true},
		"[" + saying("x") + "]":                         {},
		`{"object":"error","message":"x"}`:              {},
		`{"error":"x"}`:                                 {},
	} {
		for i, f := range formats {
			if got := classify(f, 500, "", body).SDKReadable; got != want[i] {
				t.Errorf("%T, %s: got %v", f, body, got)
			}
		}
	}
}

func TestUsage(t *testing.T) {
	want := llm.Usage{Input: 30, CacheRead: 20, CacheWrite: 6, Output: 7, Reasoning: 4, Known: true}
	for i, member := range []string{
		`"usage":{"prompt_tokens":30,"completion_tokens":7,"total_tokens":37,"prompt_tokens_details":{"cached_tokens":20,"cache_write_tokens":6},"completion_tokens_details":{"reasoning_tokens":4}}`,
		`"usage": {"input_tokens":30,"input_tokens_details":{"cached_tokens":20,"cache_write_tokens":6},"output_tokens":7,"output_tokens_details":{"reasoning_tokens":4}}`,
		`"usage":{"input_tokens":4,"cache_creation_input_tokens":6,"cache_read_input_tokens":20,"output_tokens":7,"output_tokens_details":{"thinking_tokens":4}}`,
		`"usageMetadata" : {"promptTokenCount":30,"cachedContentTokenCount":20,"candidatesTokenCount":3,"thoughtsTokenCount":4}`,
	} {
		if strings.Contains(member, "usageMetadata") {
			want.CacheWrite = 0 // Gemini reports none
		}
		f, body := formats[i], []byte(`{"id":"1",`+member+`,"note":"\"usage\":{\"prompt_tokens\":1}","kind":"usage"}`)
		if _, got := (llm.Classifier{Protocol: f, Now: now}).Classify(200, body); got != want {
			t.Errorf("%T: got %+v", f, got)
		}
		if got := llm.TailUsage(f, body[6:]); got != want {
			t.Errorf("%T, from the tail: got %+v", f, got)
		}
		if got := llm.TailUsage(f, []byte(`0.25],"usage":null}`)); got != (llm.Usage{}) {
			t.Errorf("%T, with none: got %+v", f, got)
		}
	}
}

func FuzzClassify(f *testing.F) {
	for _, c := range refusals {
		f.Add(uint16(c.status), c.head, c.body)
	}
	for _, c := range answers {
		f.Add(uint16(200), "", c.body)
	}
	f.Add(uint16(200), "", `{"usage":{"input_tokens":NaN,"output_tokens":1e99}}`)
	f.Fuzz(func(t *testing.T, status uint16, head, body string) {
		for _, format := range formats {
			v, usage := llm.Classifier{Protocol: format, Headers: headers(head), Now: now}.Classify(int(status), []byte(body))
			checkClassification(t, v, usage)
			checkClassification(t, v, llm.TailUsage(format, []byte(body)))
			format.Inspect([]byte(body))
		}
	})
}

func checkClassification(t *testing.T, v llm.Classification, u llm.Usage) {
	t.Helper()
	if (v.Class == class.OK) != (v.Status < 400) || v.Wait < 0 || v.Margin < 0 || v.Class == class.OK && v.HasWait ||
		!utf8.ValidString(v.Message+v.Code+v.WaitText) || u.Input < 0 || u.Output < 0 || u.CacheRead < 0 {
		t.Errorf("%+v, %+v", v, u)
	}
}

func BenchmarkClassifyHealthy(b *testing.B) {
	body := chat.Protocol.Reply(strings.Repeat("A line.\n", 100), "m", false, now)
	for b.Loop() {
		llm.Classifier{Protocol: chat.Protocol, Now: now}.Classify(200, body)
	}
}
