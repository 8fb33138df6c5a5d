package gemini

import (
	"cmp"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

var statusNames = map[int]string{
	401: "UNAUTHENTICATED", 403: "PERMISSION_DENIED", 404: "NOT_FOUND", 408: "DEADLINE_EXCEEDED", 409: "ABORTED",
	429: "RESOURCE_EXHAUSTED", 500: "INTERNAL", 501: "UNIMPLEMENTED", 502: "UNAVAILABLE", 503: "UNAVAILABLE", 504: "DEADLINE_EXCEEDED",
}

func (protocol) Error(p llm.Problem) (int, []byte) {
	status := p.HTTPStatus(nil)
	name := cmp.Or(statusNames[status], "INVALID_ARGUMENT")
	message, details := p.Worded("The input token count exceeds the maximum number of tokens allowed"), ""
	if p.Code != "" {
		details = `,"details":[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":` + llm.Quote(p.Code) + `}]`
	}
	return status, []byte(`{"error":{"code":` + strconv.Itoa(status) + `,"message":` + llm.Quote(message) +
		`,"status":"` + name + `"` + details + `}}`)
}

// ErrorEvent is a data event. Google's own is bare JSON, which its Node SDK skips unless it fills a read by itself.
func (f protocol) ErrorEvent(p llm.Problem) []byte {
	_, body := f.Error(p)
	return sse.Append(nil, "", body)
}

func (protocol) Reply(text, model string, stream bool, now time.Time) []byte {
	answer := []byte(`{"candidates":[{"content":{"parts":[{"text":` + llm.Quote(text) + `}],"role":"model"},"finishReason":"STOP","index":0}],` +
		`"usageMetadata":{"promptTokenCount":0,"candidatesTokenCount":0,"totalTokenCount":0},` +
		`"modelVersion":` + llm.Quote(model) + `,"responseId":"` + llm.ReplyID(now) + `"}`)
	if stream {
		return sse.Append(nil, "", answer)
	}
	return answer
}
