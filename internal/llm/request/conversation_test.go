package request

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// identifyWith identifies the request that has the text in place of each $.
func identifyWith(t *testing.T, template, text string) store.Fingerprint {
	t.Helper()
	body := strings.ReplaceAll(template, "$", text)
	id, _ := read(t, body).Conversation([]byte(body))
	return id
}

const (
	markedRules = `{"cache_control":{"type":"ephemeral"},"type":"text","text":"Rules"}`
	firstTurn   = `{"role":"user","content":"Go"}`
)

func instructed(system string) string {
	return `{"system":` + system + `,"messages":[` + firstTurn + `]}`
}

func opensWith(parts string) string {
	return `{"messages":[{"role":"user","content":[` + parts + `]}]}`
}

func TestWhatChangesOnEveryTurnLeavesAConversationAlone(t *testing.T) {
	for _, template := range []string{
		instructed(`[{"type":"text","text":"x-anthropic-billing-header: cch=$;"},` + markedRules + `]`),
		instructed(`"x-anthropic-billing-header: cch=$;\nRules"`),
		instructed(`[` + markedRules + `,{"type":"text","text":"It is $ o'clock","cache_control":null}]`),
		`{"messages":[{"role":"system","content":[` + markedRules + `]},{"role":"system","content":"$"},` + firstTurn + `]}`,
		opensWith(`{"type":"image","source":{"data":"iVBO"},"cache_control":{"ttl":"$h"}}`),
	} {
		if identifyWith(t, template, "1") != identifyWith(t, template, "2") {
			t.Errorf("$ tells two conversations apart in %s", template)
		}
	}
}

func TestUnrelatedCallsAreToldApart(t *testing.T) {
	page := strings.Repeat("x", 5000)
	for _, template := range []string{
		instructed(`"x-anthropic-billing-header: cch=1;\n$"`),
		instructed(`[{"text":"Rules"},{"text":"$"}]`),
		instructed(`[` + markedRules + `,{"text":"$"},` + markedRules + `]`),
		opensWith(markedRules + `,{"text":"$"}`),
		opensWith(`{"text":"` + page + `$` + page + `"}`),
		opensWith(`{"type":"image","source":{"type":"base64","data":"$"}}`),
		opensWith(`{"type":"image_url","image_url":{"url":"$"}}`),
		opensWith(`{"type":"input_audio","input_audio":{"data":"$"}}`),
		opensWith(`{"type":"file","file":{"file_data":"$"}}`),
		`{"input":[{"role":"user","content":[{"type":"input_file","file_id":"$"}]}]}`,
		`{"contents":[{"parts":[{"inlineData":{"data":"$"}}]}]}`,
	} {
		if identifyWith(t, template, "1") == identifyWith(t, template, "2") {
			t.Errorf("$ makes no difference in %.200s", template)
		}
	}

	end := strings.Repeat("x", sample)
	long := opensWith(`{"text":"` + end + `$` + end + `"}`)
	if identifyWith(t, long, "1") == identifyWith(t, long, "12") {
		t.Error("the length of a long text makes no difference")
	}
}
