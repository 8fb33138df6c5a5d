package request

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
)

func TestSkippingTheTurnsHidesNoTrait(t *testing.T) {
	long := `{"role":"user","content":"` + strings.Repeat("file_id ", 100) + `"}`
	for _, test := range []struct {
		path, members, turn string
		want                llm.Traits
	}{
		{"/v1/chat/completions", ``, long, llm.Traits{}},
		{"/v1/chat/completions", `,"tool_choice":"required"`, long, llm.Traits{NeedsStructure: true}},
		{"/v1/chat/completions", ``, `{"role":"user","content":[{"type":"file","file":{"file_id" : "f"}}]}`, llm.Traits{AccountState: true}},
		{"/v1/chat/completions", ``, `{"role":"assistant","audio":{"id":"a"}}`, llm.Traits{AccountState: true}},
		{"/v1/messages", `,"mcp_servers":[{"name":"m"}]`, long, llm.Traits{HasSideEffects: true}},
		{"/v1/messages", ``, `{"role":"user","content":[{"type":"image","source":{"file_id":"f"}}]}`, llm.Traits{AccountState: true}},
	} {
		body := []byte(`{"model":"m","messages":[` + long + `,` + test.turn + `]` + test.members + `}`)
		summary, err := Read(body)
		e := endpoint.Locate("POST", test.path, nil)
		if got := summary.Inspect(body, &e); err != nil || got != test.want {
			t.Errorf("%s with %.60s%s: %+v (%v), want %+v", test.path, test.turn, test.members, got, err, test.want)
		}
	}
}

func TestAKeyInTheQueryIsDecoded(t *testing.T) {
	if got := ReadCredentials(nil, "/v1beta/models?monkey=1&key=a%2Bb%3D", nil).Keys; !slices.Equal(got, []string{"a+b="}) {
		t.Errorf("the keys are %q", got)
	}
}
