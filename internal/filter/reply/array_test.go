package reply_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/filter/reply"
	"github.com/outrigger-dev/outrigger/internal/filter/routing"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

func TestATranslatedArrayClosesOnlyWithItsAnswer(t *testing.T) {
	const (
		ping     = ": waiting\n\n"
		token    = `data: {"choices":[{"index":0,"delta":{"content":"hi"}}]}` + "\n\n"
		stop     = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"stop"}]}` + "\n\n"
		filtered = `data: {"choices":[{"index":0,"delta":{},"finish_reason":"content_filter"}]}` + "\n\n"
		done     = "data: [DONE]\n\n"
		failure  = `data: {"error":{"message":"Down.","type":"server_error"}}` + "\n\n"
		end      = "the provider ends"
		timeout  = "the filter gives up"
	)
	for name, tt := range map[string]struct {
		pieces []string // the reply commits after the first
		finish string   // empty if it breaks
	}{
		"whole":                       {[]string{token, ping, token, stop, done, end}, "STOP"},
		"committed before a token":    {[]string{ping, ping, token, stop + done, end}, "STOP"},
		"with no end marker":          {[]string{token, stop, end}, "STOP"},
		"cut after the end marker":    {[]string{token, stop, done}, "STOP"},
		"lingering":                   {[]string{token, stop, timeout}, "STOP"},
		"filtered and then lingering": {[]string{token, filtered, done, timeout}, "SAFETY"},
		"ended early":                 {[]string{token, end}, ""},
		"failed":                      {[]string{token, failure, done, end}, ""},
		"failed after a stop reason":  {[]string{token, stop, failure, end}, ""},
		"silent":                      {[]string{token, timeout}, ""},
		"silent before a token":       {[]string{ping, timeout}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			request := routing.Request{Endpoint: endpoint.Locate("POST", "/v1beta/models/m:streamGenerateContent", nil), Streams: true}
			to := translate.Target{From: request.Endpoint.Protocol, To: chat.Protocol, Streams: true}
			_, exchange, err := translate.Request([]byte(`{"contents":[{"parts":[{"text":"hi"}]}]}`), to)
			if err != nil {
				t.Fatal(err)
			}
			r := reply.Reply{Options: reply.Options{
				Classifier: llm.Classifier{Protocol: chat.Protocol, Headers: header.List{{"content-type", "text/event-stream"}}},
				Request:    &request, Outbound: &routing.Outbound{Exchange: exchange}, Scratch: new([]byte),
			}}
			held := piece(tt.pieces[0])
			r.Open(200, &held, false)
			r.Read(len(held), false)
			body := string(r.Flush().Body)
			r.Commit()
			for _, next := range tt.pieces[1:] {
				switch held = piece(next); next {
				case end:
					body += string(r.Read(0, true).Body)
				case timeout:
					body += string(r.Break(llm.Classification{Class: class.Timeout, Status: 504}))
				default:
					sent := r.Read(len(held), false).Body
					if body += string(sent); next == ping && (len(sent) == 0 || strings.TrimSpace(string(sent)) != "") {
						t.Errorf("a keep-alive became %q", sent)
					}
				}
			}
			if got := r.Headers.Get("content-type"); got != "application/json" {
				t.Errorf("the content type is %s", got)
			}
			if tt.finish == "" {
				if body += "]"; !gjson.Valid(body) || !gjson.Get(body, "@reverse.0.error").IsObject() || strings.Contains(body, "finishReason") {
					t.Errorf("want an open array that ends in an error, got %s", body[:len(body)-1])
				}
			} else if !gjson.Valid(body) || gjson.Get(body, "@reverse.0.candidates.0.finishReason").Str != tt.finish {
				t.Errorf("want an array that ends in %s, got %s", tt.finish, body)
			}
		})
	}
}
