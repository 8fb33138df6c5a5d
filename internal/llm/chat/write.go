package chat

import (
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// errorNames are the type and the code of each class.
var errorNames = [class.Count]struct{ kind, code string }{
	class.OK:               {"server_error", "server_error"},
	class.RateLimited:      {"rate_limit_error", "rate_limit_exceeded"},
	class.Overloaded:       {"service_unavailable_error", "server_is_overloaded"},
	class.ServerError:      {"server_error", "server_error"},
	class.Timeout:          {"server_error", "timeout"},
	class.Connection:       {"server_error", "connection_error"},
	class.QuotaExhausted:   {"insufficient_quota", "insufficient_quota"},
	class.TooLargeForLimit: {"tokens", "rate_limit_exceeded"},
	class.ContextLength:    {"invalid_request_error", "context_length_exceeded"},
	class.ContentFilter:    {"invalid_request_error", "content_filter"},
	class.Auth:             {"invalid_request_error", "invalid_api_key"},
	class.BadRequest:       {"invalid_request_error", "invalid_request"},
	class.NotFound:         {"invalid_request_error", "model_not_found"},
	class.Unavailable:      {"service_unavailable_error", "unavailable"},
}

func (protocol) Error(p llm.Problem) (int, []byte) {
	return p.HTTPStatus(nil), []byte(`{"error":` + ErrorObject(p) + `}`)
}

// ErrorObject writes what goes under "error".
func ErrorObject(p llm.Problem) string {
	message := p.Worded("Your input exceeds the context window of this model")
	return `{"message":` + llm.Quote(message) + `,"type":"` + errorNames[p.Class].kind + `","param":null,"code":` + ErrorCode(p) + `}`
}

// ErrorCode writes the problem's code, or the usual one for its class, as a JSON string. An overflow always has
// OpenAI's code, by which clients know it.
func ErrorCode(p llm.Problem) string {
	if p.Code == "" || p.Class == class.ContextLength {
		return llm.Quote(errorNames[p.Class].code)
	}
	return llm.Quote(p.Code)
}

func (f protocol) ErrorEvent(p llm.Problem) []byte {
	_, body := f.Error(p)
	return sse.Append(nil, "", body)
}

func (protocol) Reply(text, model string, stream bool, now time.Time) []byte {
	const usage = `"usage":{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}`
	open := `{"id":"chatcmpl-` + llm.ReplyID(now) + `","created":` + strconv.FormatInt(now.Unix(), 10) + `,"model":` + llm.Quote(model)
	message := `{"role":"assistant","content":` + llm.Quote(text) + `,"refusal":null}`
	if !stream {
		return []byte(open + `,"object":"chat.completion","choices":[{"index":0,"message":` + message +
			`,"logprobs":null,"finish_reason":"stop"}],` + usage + `}`)
	}
	open += `,"object":"chat.completion.chunk","choices":[{"index":0,"delta":`
	out := sse.Append(nil, "", []byte(open+message+`,"finish_reason":null}]}`))
	out = sse.Append(out, "", []byte(open+`{},"finish_reason":"stop"}],`+usage+`}`))
	return sse.Append(out, "", []byte("[DONE]"))
}
