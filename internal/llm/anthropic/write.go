package anthropic

import (
	"cmp"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

var statuses = map[class.Class]int{class.Overloaded: 529, class.QuotaExhausted: 402}

var errorTypes = map[int]string{
	401: "authentication_error", 402: "billing_error", 403: "permission_error", 404: "not_found_error", 408: "timeout_error",
	409: "conflict_error", 413: "request_too_large", 429: "rate_limit_error", 500: "api_error", 501: "api_error",
	502: "api_error", 503: "overloaded_error", 504: "timeout_error", 529: "overloaded_error",
}

func (protocol) Error(p llm.Problem) (int, []byte) {
	status := p.HTTPStatus(statuses)
	kind := cmp.Or(errorTypes[status], "invalid_request_error")
	details := ""
	if p.Code != "" {
		details = `,"details":{"error_code":` + llm.Quote(p.Code) + `}`
	}
	return status, []byte(`{"type":"error","error":{"type":"` + kind + `","message":` + llm.Quote(p.Worded("prompt is too long")) + details + `}}`)
}

func (f protocol) ErrorEvent(p llm.Problem) []byte {
	_, body := f.Error(p)
	return sse.Append(nil, "error", body)
}

func (protocol) Reply(text, model string, stream bool, now time.Time) []byte {
	message := func(content, stopReason string) string {
		return `{"id":"msg_` + llm.ReplyID(now) + `","type":"message","role":"assistant","model":` + llm.Quote(model) +
			`,"content":[` + content + `],"stop_reason":` + stopReason + `,"stop_sequence":null,"usage":{"input_tokens":0,"output_tokens":0}}`
	}
	if !stream {
		return []byte(message(`{"type":"text","text":`+llm.Quote(text)+`}`, `"end_turn"`))
	}
	var out []byte
	for _, event := range [...]struct{ kind, members string }{
		{"message_start", `,"message":` + message("", "null")},
		{"content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`},
		{"content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":` + llm.Quote(text) + `}`},
		{"content_block_stop", `,"index":0`},
		{"message_delta", `,"delta":{"stop_reason":"end_turn","stop_sequence":null},"usage":{"output_tokens":0}`},
		{"message_stop", ""},
	} {
		out = sse.Append(out, event.kind, []byte(`{"type":"`+event.kind+`"`+event.members+`}`))
	}
	return out
}
