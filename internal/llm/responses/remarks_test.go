package responses_test

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

func TestOnlyARemarkBeforeACallMayBeLeftOut(t *testing.T) {
	items := strings.NewReplacer(
		"user", `{"role":"user","content":"hi"}`,
		"thought", `{"type":"item_reference","id":"rs_1"}`,
		"text", `{"type":"item_reference","id":"msg_1"}`,
		"translated", `{"type":"item_reference","id":"msg_outrigger1_0"}`,
		"call", `{"type":"function_call","call_id":"c","name":"f","arguments":"{}"},{"type":"function_call_output","call_id":"c","output":"1"}`,
	)
	for history, moves := range map[string]bool{
		"user,thought,text,call":      true,
		"user,translated,call":        true,
		"user,thought,text,user":      false,
		"user,thought,text,user,call": false,
		"user,translated,user":        false,
		"user,text,call":              false,
		"user,thought,call,text,call": false,
	} {
		body := []byte(`{"input":[` + items.Replace(history) + `]}`)
		_, _, err := translate.Request(body, translate.Target{From: responses.Protocol, To: chat.Protocol})
		request, sealer := llm.ParseObject(llm.Parse(body)), responses.Protocol.(llm.Sealer)
		sealer.DropSeals(request, len(sealer.Seals(request)))
		stored, kept := responses.Protocol.Inspect(body).AccountState, strings.Contains(request.String(), "msg_")
		if stored == moves || kept == moves || (err == nil) != moves {
			t.Errorf("%s: tied to its account %t, kept after a refusal %t, translated with the error %v", history, stored, kept, err)
		}
	}
}
