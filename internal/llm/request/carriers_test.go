package request

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
)

const withCarrier = `{"input": [{"id": "outrigger-text:msg_outrigger1_0:a\\"}], "model": "m"}`

func TestOnlyABodyWithACarrierIsExpanded(t *testing.T) {
	for body, want := range map[string]bool{
		withCarrier:                      true,
		withCarrier[:len(withCarrier)-1]: false,
		`{"input":[{"id":"msg_outrigger1_0","role":"assistant","content":"outrigger-text:a"}]}`: false,
		`{"input":"\"id\":\"outrigger-text:a\""}`:                                               false,
	} {
		summary, _ := Read([]byte(body))
		if got := summary.Expander(responses.Protocol, nil) != nil; got != want || summary.Expander(chat.Protocol, nil) != nil {
			t.Errorf("%s is expanded: %t, want %t and never as Chat", body, got, want)
		}
	}
}

func TestOnlyAnExplicitFalseIsStateless(t *testing.T) {
	for body, want := range map[string]bool{`{"store":false}`: true, `{"store":true}`: false, `{"store":null}`: false, `{}`: false} {
		if summary, _ := Read([]byte(body)); summary.Stateless != want {
			t.Errorf("%s is stateless: %t", body, summary.Stateless)
		}
	}
}

func FuzzExpansionKeepsABodyValidAndBounded(f *testing.F) {
	f.Add([]byte(withCarrier))
	f.Add([]byte(`{"input":[{"id":"_outrigger"},{"id":"outrigger-text:_outrigger"},[],"a"]}`))
	f.Add([]byte(`{"input":"a","metadata":{"id":"outrigger-text:a"}}`))
	f.Add([]byte(`{"input":[{"type":"item_reference","id":"msg_outrigger"},{"id":"outrigger-text:ctc_outrigger:{}"}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		summary, err := Read(body)
		if expand := summary.Expander(responses.Protocol, func(string) llm.Text { return "" }); err == nil && expand != nil {
			if got := expand(body); len(got) > 3*len(body) || gjson.ValidBytes(body) && !gjson.ValidBytes(got) {
				t.Errorf("%s became %s", body, got)
			}
		}
	})
}
