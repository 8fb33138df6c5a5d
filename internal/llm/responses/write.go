package responses

import (
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// ErrorEvent gives the error twice: flat, as the schema has it, and under "error", which is what makes the SDKs raise.
func (protocol) ErrorEvent(p llm.Problem) []byte {
	return sse.Append(nil, "error", []byte(`{"type":"error","code":`+chat.ErrorCode(p)+`,"message":`+llm.Quote(p.Message)+
		`,"param":null,"sequence_number":0,"error":`+chat.ErrorObject(p)+`}`))
}

func (protocol) Reply(text, model string, stream bool, now time.Time) []byte {
	const usage = `{"input_tokens":0,"input_tokens_details":{"cached_tokens":0},` +
		`"output_tokens":0,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":0}`
	id, quoted := llm.ReplyID(now), llm.Quote(text)
	part := func(quoted string) string { return `{"type":"output_text","text":` + quoted + `,"annotations":[]}` }
	item := func(status, content string) string {
		return `{"id":"msg_` + id + `","type":"message","status":"` + status + `","role":"assistant","content":[` + content + `]}`
	}
	response := func(status, output, usage string) string {
		return `{"id":"resp_` + id + `","object":"response","created_at":` + strconv.FormatInt(now.Unix(), 10) +
			`,"status":"` + status + `","error":null,"incomplete_details":null,"model":` + llm.Quote(model) +
			`,"output":[` + output + `],"parallel_tool_calls":true,"tool_choice":"auto","tools":[],"usage":` + usage + `}`
	}
	message := item("completed", part(quoted))
	whole := response("completed", message, usage)
	if !stream {
		return []byte(whole)
	}

	place := `"item_id":"msg_` + id + `","output_index":0,"content_index":0,`
	var out []byte
	for i, event := range [...]struct{ kind, members string }{
		{"response.created", `"response":` + response("in_progress", "", "null")},
		{"response.output_item.added", `"output_index":0,"item":` + item("in_progress", "")},
		{"response.content_part.added", place + `"part":` + part(`""`)},
		{"response.output_text.delta", place + `"logprobs":[],"delta":` + quoted},
		{"response.output_text.done", place + `"logprobs":[],"text":` + quoted},
		{"response.content_part.done", place + `"part":` + part(quoted)},
		{"response.output_item.done", `"output_index":0,"item":` + message},
		{"response.completed", `"response":` + whole},
	} {
		data := `{"type":"` + event.kind + `","sequence_number":` + strconv.Itoa(i) + `,` + event.members + `}`
		out = sse.Append(out, event.kind, []byte(data))
	}
	return out
}
