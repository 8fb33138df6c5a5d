package gemini

import (
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// spellings say how Google writes each class.
var spellings = [class.Count]struct {
	status int
	name   string
}{
	class.OK:               {500, "INTERNAL"},
	class.RateLimited:      {429, "RESOURCE_EXHAUSTED"},
	class.Overloaded:       {503, "UNAVAILABLE"},
	class.ServerError:      {500, "INTERNAL"},
	class.Timeout:          {504, "DEADLINE_EXCEEDED"},
	class.Connection:       {502, "UNAVAILABLE"},
	class.QuotaExhausted:   {429, "RESOURCE_EXHAUSTED"},
	class.TooLargeForLimit: {429, "RESOURCE_EXHAUSTED"},
	class.ContextLength:    {400, "INVALID_ARGUMENT"},
	class.ContentFilter:    {400, "INVALID_ARGUMENT"},
	class.Auth:             {401, "UNAUTHENTICATED"},
	class.BadRequest:       {400, "INVALID_ARGUMENT"},
	class.NotFound:         {404, "NOT_FOUND"},
	class.Unavailable:      {503, "UNAVAILABLE"},
}

func (format) Error(p llm.Problem) (int, []byte) {
	status, name := p.StatusOr(spellings[p.Class].status), spellings[p.Class].name
	if status == 403 {
		name = "PERMISSION_DENIED"
	}
	details := ""
	if p.Code != "" {
		details = `,"details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":` + llm.Quote(p.Code) + `}]`
	}
	return status, []byte(`{"error":{"code":` + strconv.Itoa(status) + `,"message":` + llm.Quote(p.Message) +
		`,"status":"` + name + `"` + details + `}}`)
}

// ErrorEvent is a data event. Google's own is bare JSON, which its Node SDK skips unless it fills a read by itself.
func (f format) ErrorEvent(p llm.Problem) []byte {
	_, body := f.Error(p)
	return sse.Append(nil, "", body)
}

func (format) Reply(text, model string, stream bool, now time.Time) []byte {
	answer := []byte(`{"candidates":[{"content":{"parts":[{"text":` + llm.Quote(text) + `}],"role":"model"},"finishReason":"STOP","index":0}],` +
		`"usageMetadata":{"promptTokenCount":0,"candidatesTokenCount":0,"totalTokenCount":0},` +
		`"modelVersion":` + llm.Quote(model) + `,"responseId":"` + llm.ReplyID(now) + `"}`)
	if stream {
		return sse.Append(nil, "", answer)
	}
	return answer
}
