package access

import (
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
)

const start = clock.Instant(time.Hour)

func TestWhoACallerIs(t *testing.T) {
	secrets := map[plan.Secret]string{"ALL": "plain", "A": "a1,a2", "B": "b\n"}
	g := NewGuard(&plan.Plan{Access: plan.Access{ClientKeys: "ALL"}, Clients: []plan.Client{
		{Name: "a", Key: "A"}, {Name: "b", Key: "B"}, {Name: "agents", Principal: "cluster.local/ns/agents/*"},
	}}, func(s plan.Secret) string { return secrets[s] })
	now := start
	want := func(name, identity string, keys ...string) Caller {
		t.Helper()
		caller, problem := g.Admit(now, header.List{{header.Principal, identity}}, keys)
		if got := caller.Name(); problem != nil && name != "refused" || problem == nil && got != name {
			t.Errorf("%q with %q is %q (%v), want %q", identity, keys, got, problem, name)
		}
		return caller
	}
	const agent = "spiffe://cluster.local/ns/agents/sa/one"
	want("a", "", "a2")
	want("", "", "plain")
	want("b", agent, "b")
	want("agents", agent, "placeholder")
	want("refused", "spiffe://cluster.local/ns/agents-too/sa/one")
	want("refused", "", "", "stranger")
	before := want("a", "", "a provider's", "a1")

	secrets["A"], now = "a2 a3 b", now.Add(keysFresh)
	want("a", "", "a3")
	want("refused", "", "a1")
	want("refused", agent, "b")
	if !before.Owns("a1") || before.Owns("a provider's") {
		t.Error("a call under way no longer knows which of its keys a provider may see")
	}
}

func TestWhatTakesTheAccount(t *testing.T) {
	for request, allowed := range map[string]bool{
		"POST /v1/chat/completions": true, "POST /v1/messages/count_tokens": true, "POST /v1/audio/transcriptions": true,
		"GET /v1/models": true, "GET /v1beta/models/gemini?key=k": true, "GET /v1/responses/resp_1": true, "POST /v1/responses/resp_1/cancel": true,
		"GET /v1/files": false, "POST /v1/batches": false, "POST /v1/messages/batches": false, "POST /v1/fine_tuning/jobs": false,
		"DELETE /v1/models/ft:gpt": false, "GET /v1/chat/completions": false, "GET /v1/responses": false, "POST /upload/v1beta/files": false,
		"GET /v1/models/%2e%2e%2Ffiles": false, "GET /v1/models/%252e%252e/files": false, "GET /v1beta/models/veo/operations": false,
		"POST /v1beta/models/gemini:batchGenerateContent": false, "GET /v1/something/new": false,
	} {
		method, path, _ := strings.Cut(request, " ")
		e := endpoint.Locate(method, path, nil)
		plain, owner := Caller{Client: &plan.Client{}}, Caller{Client: &plan.Client{Account: true}}
		if got := plain.CheckEndpoint(&e) == nil; got != allowed || owner.CheckEndpoint(&e) != nil || new(Caller).CheckEndpoint(&e) != nil {
			t.Errorf("%s: allowed is %v", request, got)
		}
	}
}
