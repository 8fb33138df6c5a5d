package fake

import (
	"cmp"

	"github.com/tidwall/gjson"
)

var (
	chatRequest = shape{"model messages", `stream stream_options max_tokens max_completion_tokens temperature top_p n stop
		seed user safety_identifier tools tool_choice parallel_tool_calls response_format reasoning_effort verbosity
		presence_penalty frequency_penalty logprobs top_logprobs logit_bias store metadata service_tier prediction
		modalities audio prompt_cache_key web_search_options`}
	chatMessage = union{"role", map[string]shape{
		"system":    {"content", "name"},
		"developer": {"content", "name"},
		"user":      {"content", "name"},
		"assistant": {"", "content name refusal tool_calls audio"},
		"tool":      {"content tool_call_id", ""},
	}}
	chatPart = union{"type", map[string]shape{
		"text": {"text", ""}, "refusal": {"refusal", ""}, "image_url": {"image_url", ""},
		"file": {"file", ""}, "input_audio": {"input_audio", ""},
	}}
	chatTool         = union{"type", map[string]shape{"function": {"function", ""}}}
	chatFunction     = shape{"name", "description parameters strict"}
	chatCall         = union{"type", map[string]shape{"function": {"id function", ""}}}
	chatCallFunction = shape{"name arguments", ""}
)

const longestChatToolID = 40

func checkChat(hit Hit) error {
	body := gjson.ParseBytes(hit.Body)
	has := func(field string) bool { return body.Get(field).Exists() }
	var ledger toolLedger
	return cmp.Or(
		chatRequest.check(body),
		must(body.Get("messages.#").Int() > 0, "messages: at least one is required"),
		must(!has("stream_options") || hit.streamed(), "stream_options: only allowed when stream is true"),
		must(!has("max_tokens") || !has("max_completion_tokens"), "max_tokens: not allowed beside max_completion_tokens"),
		must(has("tools") || !has("tool_choice") && !has("parallel_tool_calls"), "tools: required by tool_choice and parallel_tool_calls"),
		must(body.Get("stop.#").Int() <= 4, "stop: at most 4 sequences"),
		each(body, "tools", func(tool gjson.Result) error {
			return cmp.Or(chatTool.check(tool), chatFunction.check(tool.Get("function")))
		}),
		each(body, "messages", ledger.checkChatMessage),
		ledger.settled(),
	)
}

func (l *toolLedger) checkChatMessage(message gjson.Result) error {
	if err := cmp.Or(chatMessage.check(message), each(message, "content", chatPart.check)); err != nil {
		return err
	}
	if message.Get("role").Str == "tool" {
		return l.answer(message.Get("tool_call_id").Str)
	}
	calls := message.Get("tool_calls")
	return cmp.Or(
		l.settled(),
		must(calls.Exists() || message.Get("content").Type != gjson.Null, "content: required without tool_calls"),
		must(!calls.Exists() || len(calls.Array()) > 0, "tool_calls: must not be empty"),
		each(message, "tool_calls", l.checkChatCall),
	)
}

func (l *toolLedger) checkChatCall(call gjson.Result) error {
	id := call.Get("id").Str
	return cmp.Or(
		chatCall.check(call),
		chatCallFunction.check(call.Get("function")),
		must(call.Get("function.arguments").Type == gjson.String, "arguments: must be a string"),
		must(id != "" && len(id) <= longestChatToolID, "id: must have 1 to 40 characters"),
		l.call(id),
	)
}
