package chat

import (
	"cmp"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// spellings say how OpenAI writes each class.
var spellings = [class.Count]struct {
	status     int
	kind, code string
}{
	class.OK:               {500, "server_error", "server_error"},
	class.RateLimited:      {429, "rate_limit_error", "rate_limit_exceeded"},
	class.Overloaded:       {503, "service_unavailable_error", "server_is_overloaded"},
	class.ServerError:      {500, "server_error", "server_error"},
	class.Timeout:          {504, "server_error", "timeout"},
	class.Connection:       {502, "server_error", "connection_error"},
	class.QuotaExhausted:   {429, "insufficient_quota", "insufficient_quota"},
	class.TooLargeForLimit: {429, "tokens", "rate_limit_exceeded"},
	class.ContextLength:    {400, "invalid_request_error", "context_length_exceeded"},
	class.ContentFilter:    {400, "invalid_request_error", "content_filter"},
	class.Auth:             {401, "invalid_request_error", "invalid_api_key"},
	class.BadRequest:       {400, "invalid_request_error", "invalid_request"},
	class.NotFound:         {404, "invalid_request_error", "model_not_found"},
	class.Unavailable:      {503, "service_unavailable_error", "unavailable"},
}

func (format) Error(p llm.Problem) (int, []byte) {
	return p.StatusOr(spellings[p.Class].status), []byte(`{"error":` + ErrorObject(p) + `}`)
}

// ErrorObject writes what OpenAI puts under "error".
func ErrorObject(p llm.Problem) string {
	return `{"message":` + llm.Quote(p.Message) + `,"type":"` + spellings[p.Class].kind + `","param":null,"code":` + ErrorCode(p) + `}`
}

// ErrorCode writes the problem's code, or OpenAI's for its class, as a JSON string.
func ErrorCode(p llm.Problem) string { return llm.Quote(cmp.Or(p.Code, spellings[p.Class].code)) }

func (f format) ErrorEvent(p llm.Problem) []byte {
	_, body := f.Error(p)
	return sse.Append(nil, "", body)
}

func (format) Reply(text, model string, stream bool, now time.Time) []byte {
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
