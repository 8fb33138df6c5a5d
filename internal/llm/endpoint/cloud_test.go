package endpoint_test

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
)

func TestMessagesMoveBetweenEnvelopes(t *testing.T) {
	const (
		vertexModels = "/v1/projects/p/locations/l/publishers/anthropic/models/"
		theirs       = "/v1/projects/x/locations/y/publishers/anthropic/models/"
		invoked      = `{"anthropic_version":"bedrock-2023-05-31","anthropic_beta":["b"]}`
	)
	var (
		vertex  = plan.Base{API: plan.Anthropic, Layout: plan.Publisher, Path: "/v1/projects/p/locations/l", Publisher: "anthropic"}
		bedrock = plan.Base{API: plan.Anthropic, Layout: plan.Versioned, Path: "/anthropic", Invoke: true}
	)
	for _, tc := range []struct {
		path, version, body string
		to                  plan.Base
		want                string // the path, the body if it changes, and the beta flags
	}{
		{"/v1/messages?beta=true", "2023-06-01", `{"model":"m"}`, vertex, vertexModels + `m:rawPredict {"anthropic_version":"vertex-2023-10-16"}`},
		{"/v1/messages", "2026-10-21", `{"model":"m"}`, vertex, vertexModels + `m:rawPredict {"anthropic_version":"2026-10-21"}`},
		{"/v1/messages/count_tokens", "", `{"model":"m"}`, vertex, vertexModels + `count-tokens:rawPredict {"model":"m","anthropic_version":"vertex-2023-10-16"}`},
		{theirs + "claude:streamRawPredict", "", `{}`, vertex, vertexModels + "m:streamRawPredict"},
		{theirs + "count-tokens:rawPredict", "", `{"model":"m","anthropic_version":"vertex-2023-10-16"}`, bedrock, `/anthropic/v1/messages/count_tokens {"model":"m"}`},
		{"/model/anthropic.claude-v1:0/invoke", "", invoked, bedrock, "/model/m/invoke"},
		{
			"/model/anthropic.claude/invoke-with-response-stream", "", invoked, vertex,
			vertexModels + `m:streamRawPredict {"stream":true,"anthropic_version":"vertex-2023-10-16"} b`,
		},
	} {
		h := header.List{{"anthropic-version", tc.version}}
		e := endpoint.Locate("POST", tc.path, h)
		body := e.Address(tc.to, &h, func() []byte { return []byte(tc.body) }, "m", e.Streams, false)
		if got := strings.TrimSpace(h.Get(":path") + " " + string(body) + " " + h.Get("anthropic-beta")); got != tc.want {
			t.Errorf("%s:\n got %s\nwant %s", tc.path, got, tc.want)
		}
	}
}

func TestADatedVersionStaysWithClassicPaths(t *testing.T) {
	const classic = "/openai/deployments/d/chat/completions?api-version="
	for _, tc := range []struct {
		path string
		to   plan.Base
		want string
	}{
		{classic + "2024-10-21", plan.Base{Layout: plan.Deployments}, classic + "2024-10-21"},
		{classic + "2024-10-21", plan.Base{Path: "/openai/v1"}, "/openai/v1/chat/completions"},
		{classic + "preview", plan.Base{Path: "/openai/v1"}, "/openai/v1/chat/completions?api-version=preview"},
	} {
		if got := endpoint.Locate("POST", tc.path, nil).PathOn(tc.to, "", false); got != tc.want {
			t.Errorf("%s on %s: got %s, want %s", tc.path, tc.to.Path, got, tc.want)
		}
	}
}
