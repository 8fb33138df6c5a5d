package fake

import (
	"cmp"
	"regexp"

	"github.com/tidwall/gjson"
)

var (
	messagesRequest = shape{"model messages max_tokens", `stream system temperature top_p top_k stop_sequences metadata
		tools tool_choice thinking output_config service_tier container cache_control`}
	messagesTurn  = union{"role", map[string]shape{"user": {"content", ""}, "assistant": {"content", ""}}}
	messagesBlock = union{"type", map[string]shape{
		"text":              {"text", "cache_control citations"},
		"image":             {"source", "cache_control"},
		"document":          {"source", "title context citations cache_control"},
		"thinking":          {"thinking signature", ""},
		"redacted_thinking": {"data", ""},
		"tool_use":          {"id name input", "cache_control caller"},
		"tool_result":       {"tool_use_id", "content is_error status cache_control"},
	}}
	messagesTool       = shape{"name input_schema", "type description strict cache_control defer_loading eager_input_streaming"}
	messagesToolChoice = union{"type", map[string]shape{
		"auto": {"", "disable_parallel_tool_use"}, "any": {"", "disable_parallel_tool_use"},
		"tool": {"name", "disable_parallel_tool_use"}, "none": {},
	}}
	betaTurn       = union{"role", map[string]shape{"system": {"", "content output_config clear_at"}}}
	messagesToolID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
)

// lastVersionWithSampling is the newest anthropic-version that takes temperature, top_p and top_k.
const lastVersionWithSampling = "2023-06-01"

func checkMessages(hit Hit) error {
	body, version := gjson.ParseBytes(hit.Body), hit.Header.Get("Anthropic-Version")
	samples := body.Get("[temperature,top_p,top_k].#").Int() > 0
	var choiceErr error
	if choice := body.Get("tool_choice"); choice.Exists() {
		choiceErr = messagesToolChoice.check(choice)
	}
	request, beta := messagesRequest, hit.Header.Get("Anthropic-Beta") != ""
	if beta {
		request = request.with("context_management safeguards")
	}
	var ledger toolLedger
	return cmp.Or(
		must(version != "", "anthropic-version: header is required"),
		request.check(body),
		must(!samples || version == lastVersionWithSampling, "temperature, top_p and top_k: not allowed in this version"),
		must(body.Get("temperature").Num <= 1, "temperature: at most 1"),
		must(body.Get("max_tokens").Num >= 1, "max_tokens: at least 1"),
		must(body.Get("messages.0.role").Str == "user", "messages: the first must have the role user"),
		each(body, "system", messagesBlock.check),
		each(body, "tools", messagesTool.check),
		choiceErr,
		each(body, "messages", func(turn gjson.Result) error {
			if beta && turn.Get("role").Str == "system" {
				return betaTurn.check(turn)
			}
			return cmp.Or(ledger.checkTurn(turn), each(turn, "content", hit.checkSignature))
		}),
		ledger.settled(),
	)
}

func (h Hit) checkSignature(block gjson.Result) error {
	return must(block.Get("type").Str != "thinking" || block.Get("signature").Str == h.seal(), "Invalid `signature` in `thinking` block")
}

func (l *toolLedger) checkTurn(turn gjson.Result) error {
	content := turn.Get("content")
	if err := cmp.Or(messagesTurn.check(turn), must(content.Str != "" || content.Get("0").Exists(), "content: must not be empty")); err != nil {
		return err
	}
	if turn.Get("role").Str == "assistant" {
		return cmp.Or(l.settled(), each(turn, "content", l.checkAssistantBlock))
	}
	return cmp.Or(each(turn, "content", l.checkUserBlock), l.settled())
}

func (l *toolLedger) checkAssistantBlock(block gjson.Result) error {
	kind, id := block.Get("type").Str, block.Get("id").Str
	if kind != "tool_use" {
		return cmp.Or(checkBlock(block), must(kind != "tool_result", "tool_result: only in user messages"))
	}
	return cmp.Or(
		checkBlock(block),
		must(messagesToolID.MatchString(id), "id: must match "+messagesToolID.String()),
		must(block.Get("input").IsObject(), "input: must be an object"),
		l.call(id),
	)
}

// checkUserBlock also sees to it that the results lead their message.
func (l *toolLedger) checkUserBlock(block gjson.Result) error {
	kind := block.Get("type").Str
	if kind == "tool_result" {
		return cmp.Or(checkBlock(block), l.answer(block.Get("tool_use_id").Str))
	}
	return cmp.Or(checkBlock(block), must(kind != "tool_use", "tool_use: only in assistant messages"), l.settled())
}

func checkBlock(block gjson.Result) error {
	return cmp.Or(messagesBlock.check(block), must(block.Get("type").Str != "text" || block.Get("text").Str != "", "text: must not be empty"))
}
