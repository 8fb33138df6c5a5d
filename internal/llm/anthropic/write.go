package anthropic

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// statuses are Anthropic's for each class.
var statuses = [class.Count]int{
	class.OK:               500,
	class.RateLimited:      429,
	class.Overloaded:       529,
	class.ServerError:      500,
	class.Timeout:          504,
	class.Connection:       502,
	class.QuotaExhausted:   402,
	class.TooLargeForLimit: 429,
	class.ContextLength:    400,
	class.ContentFilter:    400,
	class.Auth:             401,
	class.BadRequest:       400,
	class.NotFound:         404,
	class.Unavailable:      503,
}

// errorType is the type that Anthropic gives to an error status.
func errorType(status int) string {
	switch status {
	case 401:
		return "authentication_error"
	case 402:
		return "billing_error"
	case 403:
		return "permission_error"
	case 404:
		return "not_found_error"
	case 408, 504:
		return "timeout_error"
	case 409:
		return "conflict_error"
	case 413:
		return "request_too_large"
	case 429:
		return "rate_limit_error"
	case 503, 529:
		return "overloaded_error"
	}
	if status >= 500 {
		return "api_error"
	}
	return "invalid_request_error"
}

func (format) Error(p llm.Problem) (int, []byte) {
	status := p.StatusOr(statuses[p.Class])
	details := ""
	if p.Code != "" {
		details = `,"details":{"error_code":` + llm.Quote(p.Code) + `}`
	}
	return status, []byte(`{"type":"error","error":{"type":"` + errorType(status) + `","message":` + llm.Quote(p.Message) + details + `}}`)
}

func (f format) ErrorEvent(p llm.Problem) []byte {
	_, body := f.Error(p)
	return sse.Append(nil, "error", body)
}

func (format) Reply(text, model string, stream bool, now time.Time) []byte {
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
