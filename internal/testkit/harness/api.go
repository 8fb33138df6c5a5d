package harness

import (
	"hash/crc32"

	"github.com/tidwall/gjson"
)

// API is how clients of one wire format write a request and read its answer.
type API struct {
	Name string

	path func(model string, stream bool) string
	// A body is opening, any number of rounds, and closing. A round takes a question, a tool call's id and the
	// tool's result; closing takes the last question, the model, and whether to stream.
	opening, round, closing string
	// These may stand in for a round. A talk takes a question and its answer, and a picture a PNG in base64.
	talk, picture string

	toolResults, wholeText, tokenText string // gjson paths
	isEnd                             func(event string) bool
}

const (
	system = `"You are a careful programmer.\nAnswer briefly."`
	schema = `{"type":"object","properties":{"path":{"type":"string"}}}`
	tool   = `"name":"read_file","description":"Read a file."`
	input  = `{"path":"cmd/main.go"}`
	quoted = `"{\"path\":\"cmd/main.go\"}"`
	talk   = `{"role":"user","content":%s},{"role":"assistant","content":%s},`
	ending = `"stream":%[3]t,"model":%[2]s}`
)

// The APIs.
var (
	Chat = &API{
		Name:    "chat",
		path:    fixed("/v1/chat/completions"),
		opening: `{"messages":[{"role":"system","content":` + system + `},`,
		round: `{"role":"user","content":%[1]s},` +
			`{"role":"assistant","content":null,"tool_calls":[{"id":%[2]s,"type":"function","function":{"name":"read_file","arguments":` + quoted + `}}]},` +
			`{"role":"tool","tool_call_id":%[2]s,"content":%[3]s},{"role":"assistant","content":"I have read it."},`,
		closing: `{"role":"user","content":%[1]s}],"max_completion_tokens":1024,` +
			`"tools":[{"type":"function","function":{` + tool + `,"parameters":` + schema + `}}],` + ending,
		talk:        talk,
		picture:     `{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}]},`,
		toolResults: `messages.#(role=="tool")#.content`,
		wholeText:   "choices.0.message.content",
		tokenText:   "choices.0.delta.content",
		isEnd:       func(event string) bool { return event == "[DONE]" },
	}
	Messages = &API{
		Name:    "messages",
		path:    fixed("/v1/messages"),
		opening: `{"max_tokens":1024,"system":` + system + `,"messages":[`,
		round: `{"role":"user","content":%[1]s},` +
			`{"role":"assistant","content":[{"type":"tool_use","id":%[2]s,"name":"read_file","input":` + input + `}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":%[2]s,"content":%[3]s}]},{"role":"assistant","content":"I have read it."},`,
		closing:     `{"role":"user","content":%[1]s}],"tools":[{` + tool + `,"input_schema":` + schema + `}],` + ending,
		talk:        talk,
		picture:     `{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"%s"}}]},`,
		toolResults: "messages.#.content.0.content",
		wholeText:   "content.0.text",
		tokenText:   "delta.text",
		isEnd:       has("type", "message_stop"),
	}
	Responses = &API{
		Name:    "responses",
		path:    fixed("/v1/responses"),
		opening: `{"instructions":` + system + `,"input":[`,
		round: `{"role":"user","content":%[1]s},{"type":"function_call","call_id":%[2]s,"name":"read_file","arguments":` + quoted + `},` +
			`{"type":"function_call_output","call_id":%[2]s,"output":%[3]s},`,
		closing:     `{"role":"user","content":%[1]s}],"tools":[{"type":"function",` + tool + `,"parameters":` + schema + `}],` + ending,
		talk:        talk,
		picture:     `{"role":"user","content":[{"type":"input_image","image_url":"data:image/png;base64,%s"}]},`,
		toolResults: "input.#.output",
		wholeText:   "output.0.content.0.text",
		tokenText:   "delta",
		isEnd:       has("type", "response.completed"),
	}
	Gemini = &API{
		Name:    "gemini",
		path:    geminiPath,
		opening: `{"systemInstruction":{"parts":[{"text":` + system + `}]},"contents":[`,
		round: `{"role":"user","parts":[{"text":%[1]s}]},{"role":"model","parts":[{"functionCall":{"id":%[2]s,"name":"read_file","args":` + input + `}}]},` +
			`{"role":"user","parts":[{"functionResponse":{"id":%[2]s,"name":"read_file","response":{"output":%[3]s}}}]},`,
		closing:     `{"role":"user","parts":[{"text":%[1]s}]}],"tools":[{"functionDeclarations":[{` + tool + `,"parameters":` + schema + `}]}]}`,
		talk:        `{"role":"user","parts":[{"text":%s}]},{"role":"model","parts":[{"text":%s}]},`,
		picture:     `{"role":"user","parts":[{"inlineData":{"mimeType":"image/png","data":"%s"}}]},`,
		toolResults: "contents.#.parts.0.functionResponse.response.output",
		wholeText:   "candidates.0.content.parts.0.text",
		tokenText:   "candidates.0.content.parts.0.text",
		isEnd:       has("candidates.0.finishReason", "STOP"),
	}
)

// Checksum sums the tool results in a request's body. They are nearly all of it, and a translation keeps them.
func (a *API) Checksum(body []byte) uint32 {
	var sum uint32
	for _, result := range gjson.GetBytes(body, a.toolResults).ForEach {
		sum = crc32.Update(sum, crc32.IEEETable, []byte(result.String()))
	}
	return sum
}

func fixed(path string) func(string, bool) string { return func(string, bool) string { return path } }

func geminiPath(model string, stream bool) string {
	if stream {
		return "/v1beta/models/" + model + ":streamGenerateContent?alt=sse"
	}
	return "/v1beta/models/" + model + ":generateContent"
}

func has(path, value string) func(string) bool {
	return func(event string) bool { return gjson.Get(event, path).Str == value }
}
