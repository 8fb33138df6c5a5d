package endpoint

import (
	"net/url"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/bedrock"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/interactions"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

func TestLocate(t *testing.T) {
	var (
		talk     = Endpoint{API: plan.OpenAI, Protocol: chat.Protocol, Translatable: true, FixedReply: true}
		messages = Endpoint{API: plan.Anthropic, Protocol: anthropic.Protocol, Translatable: true, FixedReply: true}
		first    = map[plan.API]llm.Protocol{plan.OpenAI: chat.Protocol, plan.Anthropic: anthropic.Protocol, plan.Gemini: gemini.Protocol}
		other    = func(api plan.API, kind llm.Kind) Endpoint {
			return Endpoint{API: api, Protocol: llm.Expecting(first[api], llm.Anything), Kind: kind}
		}
	)
	// A request is a method, a path and perhaps the name of a header.
	for request, want := range map[string]Endpoint{
		"POST /v1/chat/completions?a=b x-api-key":        talk,
		"POST /chat/completions":                         talk,
		"POST /openai/v1/chat/completions":               talk,
		"POST /v1beta/openai/chat/completions":           talk,
		"POST /v1/account/gateway/groq/chat/completions": talk,
		"POST /v1/messages?beta=true":                    messages,
		"POST /anthropic/v1/messages":                    messages,
		"POST /v1/account/gateway/anthropic/v1/messages": messages,

		"POST /v1/agents/completions":                {API: plan.OpenAI, Protocol: chat.Protocol},
		"POST /v1beta/interactions":                  {API: plan.Gemini, Protocol: interactions.Protocol, Background: true},
		"POST /v1/ocr":                               {API: plan.OpenAI, Protocol: llm.Expecting(chat.Protocol, llm.NoError), Kind: llm.Compute},
		"POST /v1/decisions":                         {API: plan.OpenAI, Protocol: llm.Expecting(chat.Protocol, llm.NoError), Kind: llm.Compute},
		"POST /v1beta/decisions":                     {API: plan.Gemini, Protocol: llm.Expecting(gemini.Protocol, llm.NoError), Kind: llm.Compute},
		"POST /v1beta/tunedModels/t:generateContent": {API: plan.Gemini, Protocol: gemini.Protocol, FixedReply: true, Model: "tunedModels/t", OwnModel: true},
		"POST /v1/completions":                       {API: plan.OpenAI, Protocol: chat.Protocol},
		"POST /v1/responses":                         {API: plan.OpenAI, Protocol: responses.Protocol, Translatable: true, FixedReply: true, Background: true},
		"POST /openai/responses?api-version=1":       {API: plan.OpenAI, Protocol: responses.Protocol, Translatable: true, FixedReply: true, Background: true},
		"POST /openai/deployments/v2/embeddings":     {API: plan.OpenAI, Protocol: llm.Expecting(chat.Protocol, llm.Document), Kind: llm.Embed, Model: "v2"},
		"POST /v1/messages/count_tokens":             {API: plan.Anthropic, Protocol: llm.Expecting(anthropic.Protocol, llm.Document), Kind: llm.CountTokens},
		"POST /v1/images/generations":                {API: plan.OpenAI, Protocol: llm.Expecting(chat.Protocol, llm.NoError), Kind: llm.Compute},
		"POST /api/embed":                            {API: plan.OpenAI, Protocol: llm.Expecting(chat.Protocol, llm.NoError), Kind: llm.Embed},
		"POST /model/a.b%3A0/converse":               {API: plan.OpenAI, Protocol: bedrock.Converse, Model: "a.b:0", Cloud: llm.Bedrock},
		"POST /v1beta/models/g:generateContent":      {API: plan.Gemini, Protocol: gemini.Protocol, Translatable: true, FixedReply: true, Model: "g"},
		"POST /v1beta/models/g:batchEmbedContents":   {API: plan.Gemini, Protocol: llm.Expecting(gemini.Protocol, llm.Document), Kind: llm.Embed, Model: "g"},

		"POST /v1/models/g:streamGenerateContent?alt=sse":    {API: plan.Gemini, Protocol: gemini.Protocol, Translatable: true, FixedReply: true, Model: "g", Streams: true},
		"POST /v1/models/g:streamGenerateContent":            {API: plan.Gemini, Protocol: gemini.Protocol, Translatable: true, FixedReply: true, Model: "g", Streams: true, ArrayStream: true},
		"POST /v1/models/g:streamGenerateContent?%24alt=sse": {API: plan.Gemini, Protocol: gemini.Protocol, Translatable: true, FixedReply: true, Model: "g", Streams: true},

		"POST /v1/messages/batches":                  other(plan.Anthropic, llm.Create),
		"POST /v1/threads/t/messages":                other(plan.OpenAI, llm.Create),
		"POST /v1/chat/completions/c":                other(plan.OpenAI, llm.Create),
		"POST /v1/responses/r/cancel":                other(plan.OpenAI, llm.Create),
		"POST /v1/collections/docs/embeddings":       other(plan.OpenAI, llm.Create),
		"POST /v1/agents/helpdesk/chat/completions":  other(plan.OpenAI, llm.Create),
		"POST /v1/files?next=/chat/completions":      other(plan.OpenAI, llm.Create),
		"POST /v1beta/models/g:batchGenerateContent": other(plan.Gemini, llm.Create),
		"DELETE /v1/responses":                       {API: plan.OpenAI, Protocol: llm.Expecting(responses.Protocol, llm.Anything), Kind: llm.Create},
		"GET /v1/realtime upgrade":                   other(plan.OpenAI, llm.Create),
		"GET /v1/chat/completions":                   other(plan.OpenAI, llm.Read),
		"GET /v1/models":                             other(plan.OpenAI, llm.Read),
		"GET /v1beta/openai/models":                  other(plan.OpenAI, llm.Read),
		"GET /v1/models anthropic-version":           other(plan.Anthropic, llm.Read),
		"HEAD /v1/files x-api-key":                   other(plan.Anthropic, llm.Read),
		"GET /v1/models x-goog-api-key":              other(plan.Gemini, llm.Read),
		"GET /v1/models?key=k":                       other(plan.Gemini, llm.Read),
	} {
		words := append(strings.Fields(request), "accept")
		got := Locate(words[0], words[1], header.List{{words[2], "1"}}, "/v1/account/gateway/groq")
		got.address = address{}
		if got != want {
			t.Errorf("%s: got %+v, want %+v", request, got, want)
		}
	}
}

// baseAt returns the base that the host resolves for the path and query of a URL.
func baseAt(api plan.API, location string) plan.Base {
	var p plan.Provider
	path, query, _ := strings.Cut(location, "?")
	vendors.Known.Resolve(&p, plan.Base{API: api, Path: path, Query: query})
	return p.Bases[0]
}

func TestPathOn(t *testing.T) {
	const classic = "/openai/deployments/d/chat/completions?api-version=1"
	for _, c := range []struct{ path, base, model, want string }{
		{"/v1/chat/completions", "/openai/v1", "m", "/openai/v1/chat/completions"},
		{"/openai/v1/chat/completions?a=b", "/v1", "", "/v1/chat/completions?a=b"},
		{"/chat/completions", "/v1beta/openai", "", "/v1beta/openai/chat/completions"},
		{"/v1beta/openai/embeddings", "", "", "/embeddings"},
		{"/v1/files/f/content", "/api/v1", "", "/api/v1/files/f/content"},
		{"/v1/a/b/openai/files", "/v1/a/b/openai", "", "/v1/a/b/openai/files"},
		{"/v1beta/openai/files", "/v1", "", "/v1/files"},
		{"/api/chat", "/v1", "", "/api/chat"},
		{"/model/a%3A0/converse", "/openai/v1", "", "/model/a%3A0/converse"},

		{classic, "/openai", "", classic},
		{classic, "/openai?api-version=2", "e f", "/openai/deployments/e%20f/chat/completions?api-version=2"},
		{classic, "/v1", "m", "/v1/chat/completions?api-version=1"},
		{"/v1/chat/completions", "/openai/deployments/d?api-version=1", "m", classic},
		{"/v1/chat/completions", "?api-version=1", "d", classic},
		{"/v1/responses", "/openai/deployments/d?api-version=1", "m", "/openai/responses?api-version=1"},

		{"/v1/messages?beta=true", "", "m", "/v1/messages?beta=true"},
		{"/v1/messages", "/api/v1", "", "/api/v1/messages"},
		{"/anthropic/v1/messages/batches", "/proxy", "", "/proxy/v1/messages/batches"},

		{"/v1beta/models/g:generateContent?key=k&alt=sse&%6bey=k", "", "", "/v1beta/models/g:generateContent?alt=sse"},
		{"/v1beta/models/g:countTokens", "/v1", "models/h", "/v1/models/h:countTokens"},
		{"/v1beta/models/g:countTokens", "", "../x?y#\r\n", "/v1beta/models/..%2Fx%3Fy%23%0D%0A:countTokens"},
		{"/v1beta/models/g:countTokens", "/v1/projects/p/locations/l", "", "/v1/projects/p/locations/l/publishers/google/models/g:countTokens"},
		{"/v1/collections/docs/embeddings", "/v1", "m", "/v1/collections/docs/embeddings"},
		{"/v1beta/interactions", "", "m", "/v1beta/interactions"},
		{"/v1beta/tunedModels/t:generateContent", "", "m", "/v1beta/tunedModels/t:generateContent"},
		{"/v1/projects/p/locations/l/endpoints/1:generateContent", "/v1/projects/p/locations/l", "", "/v1/projects/p/locations/l/endpoints/1:generateContent"},
		{"/v1/projects/q/locations/l/endpoints/1:generateContent", "/v1/projects/p/locations/l", "m", "/v1/projects/p/locations/l/endpoints/1:generateContent"},
		{"/upload/v1beta/files", "", "", "/upload/v1beta/files"},
	} {
		e := Locate("POST", c.path, nil)
		if got := e.PathOn(baseAt(e.API, c.base), c.model, false); got != c.want {
			t.Errorf("%s on %q as %q: got %s, want %s", c.path, c.base, c.model, got, c.want)
		}
	}
}

func TestKeyIsKeptOnRequest(t *testing.T) {
	const path = "/v1beta/models?key=k"
	if got := Locate("GET", path, nil).PathOn(baseAt(plan.Gemini, ""), "", true); got != path {
		t.Errorf("got %s", got)
	}
}

func TestLocateDoesNotAllocate(t *testing.T) {
	if allocs := testing.AllocsPerRun(10, func() { Locate("POST", "/v1/messages?beta=true", nil) }); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func FuzzLocate(f *testing.F) {
	for _, path := range []string{
		"/v1/chat/completions", "/openai/deployments/d/embeddings?api-version=1", "/v1beta/models/g%2:generateContent?key=k", "*", "",
	} {
		f.Add(path, "m")
	}
	f.Fuzz(func(t *testing.T, path, model string) {
		e := Locate("POST", path, nil)
		for _, base := range []string{"", "/v1", "/openai", "/openai/deployments/d"} {
			got := e.PathOn(baseAt(e.API, base), model, false)
			_, query, _ := strings.Cut(got, "?")
			params, _ := url.ParseQuery(query)
			if e.Protocol == nil || params.Has("key") || strings.ContainsAny(got, "\r\n #") && !strings.ContainsAny(path, "\r\n #") {
				t.Errorf("on %q: %q", base, got)
			}
		}
	})
}

func TestWhatTheFilterAsksOfAnEndpoint(t *testing.T) {
	batch := Locate("GET", "/v1/messages/batches/b", nil)
	edited, changed := batch.RelativeLink([]byte(`{"results_url": "https://provider.test/v1/messages/batches/b/results"}`))
	if !batch.HasLink() || !changed || string(edited) != `{"results_url": "/v1/messages/batches/b/results"}` {
		t.Errorf("the batch became %s", edited)
	}
	for _, path := range []string{"/v1/messages/batches/b/results", "/v1/models"} {
		if e := Locate("GET", path, nil); e.HasLink() {
			t.Errorf("%s has a link", path)
		}
	}
	resumable := header.List{{"x-goog-upload-command", "start"}}
	if e := Locate("POST", "/upload/v1/files", resumable); !e.IsUpload(resumable) || e.IsUpload(nil) {
		t.Error("a resumable upload is not told by its header")
	}
	if e := Locate("POST", "/v1/models/g:streamGenerateContent", nil); !e.ArrayAnswers([]byte(`[{"candidates":`)) || e.ArrayAnswers([]byte(`[{"error":`)) {
		t.Error("an array's answer is not told from its error")
	}
	if Variant(header.List{{"anthropic-beta", "a"}}) == Variant(header.List{{"openai-beta", "a"}}) {
		t.Error("two different headers give one variant")
	}
}
