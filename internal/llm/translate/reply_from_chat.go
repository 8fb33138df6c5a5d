package translate

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// chatProvider reads Chat Completions. A chunk and a whole completion have nearly the same shape.
type chatProvider struct{}

func (p chatProvider) whole(root gjson.Result) (update, error) {
	u, err := p.read(root, "message")
	if err == nil && !u.opens {
		err = errors.New("reply has no message")
	}
	return u, err
}

func (p chatProvider) event(_, data []byte) (update, error) {
	if strings.HasPrefix(llm.View(data), "[DONE]") {
		return update{done: true}, nil
	}
	root, ok := parseObject(data)
	if !ok {
		return update{}, errNotObject
	}
	u, err := p.read(root, "delta")
	u.opens = u.opens || u.stop != running
	return u, err
}

// read takes the first choice, whose content is under the given key.
func (p chatProvider) read(root gjson.Result, contentKey string) (u update, err error) {
	var choice gjson.Result
	for key, v := range root.All() {
		switch key.Str {
		case "id":
			u.id = inside(v)
		case "model":
			u.model = inside(v)
		case "type", "object":
			u.alive = u.alive || v.Str == "ping" || v.Str == "keepalive"
		case "choices":
			choice = v.Get("0")
		case "usage":
			if v.IsObject() {
				u.usage = v
			}
		case "x_groq":
			if !u.usage.IsObject() {
				u.usage = v.Get("usage")
			}
		}
	}
	if u.stop, err = chatStopReason(choice.Get("finish_reason").Str); err != nil {
		return u, err
	}
	if message := choice.Get(contentKey); message.IsObject() {
		u.opens = true
		err = p.message(&u, message)
	}
	return u, err
}

func (p chatProvider) message(u *update, message gjson.Result) (err error) {
	var refusal escaped
	for key, v := range message.All() {
		if !given(v) || err != nil {
			continue
		}
		switch key.Str {
		case "content":
			err = p.content(u, v)
		case "refusal":
			refusal = inside(v)
		case "tool_calls":
			err = p.calls(u, v)
		case "reasoning", "reasoning_content", "reasoning_details":
			u.alive = true // unsigned thinking would make Anthropic refuse the conversation when it returns
		case "audio", "function_call", "images":
			if !hollow(v) {
				err = fmt.Errorf("reply field %s has no equivalent", key.Str)
			}
		}
	}
	if refusal != "" {
		u.text, u.stop = u.text+refusal, refused
	}
	return err
}

// content reads a string, or Mistral's array of chunks.
func (chatProvider) content(u *update, content gjson.Result) error {
	if content.Type == gjson.String {
		u.text = inside(content)
		return nil
	}
	var text buffer
	for chunk := range content.Values() {
		switch kind := chunk.Get("type").Str; kind {
		case "text":
			text.raw(string(inside(chunk.Get("text"))))
		case "thinking", "reference":
			u.alive = true
		default:
			return fmt.Errorf("reply part %s has no equivalent", label(kind))
		}
	}
	u.text = escaped(llm.View(text))
	return nil
}

func (chatProvider) calls(u *update, calls gjson.Result) error {
	for v := range calls.Values() {
		if kind := v.Get("type").Str; !v.IsObject() || kind != "" && kind != "function" {
			return fmt.Errorf("tool call %s has no equivalent", label(kind))
		}
		if len(u.calls) == maxCalls {
			return errTooManyCalls
		}
		function := v.Get("function")
		piece := callUpdate{index: -1, id: v.Get("id").Str, name: function.Get("name").Str}
		if index := v.Get("index"); index.Type == gjson.Number {
			piece.index = index.Int()
		}
		if arguments := function.Get("arguments"); arguments.Type == gjson.String {
			piece.arguments = inside(arguments)
		} else if given(arguments) { // some servers send the object itself
			piece.arguments = escape(arguments.Raw)
		}
		u.calls, u.alive = append(u.calls, piece), true
	}
	return nil
}

// chatStopReason takes a reason that it does not know, such as Together's "eos", for a natural end.
func chatStopReason(reason string) (stopReason, error) {
	switch reason {
	case "":
		return running, nil
	case "length", "model_length":
		return outOfTokens, nil
	case "content_filter":
		return refused, nil
	case "error", "abort", "insufficient_system_resource":
		return running, fmt.Errorf("finish_reason %s has no equivalent", reason)
	}
	return finished, nil
}

func (chatProvider) count(total *usage, reported gjson.Result) {
	details := reported.Get("prompt_tokens_details")
	total.cacheRead = max(tokens(details, "cached_tokens"), tokens(reported, "prompt_cache_hit_tokens"))
	total.cacheWrite = tokens(details, "cache_write_tokens")
	total.input = max(0, tokens(reported, "prompt_tokens")-total.cacheRead-total.cacheWrite)
	total.output = tokens(reported, "completion_tokens")
	total.reasoning = tokens(reported, "completion_tokens_details.reasoning_tokens")
}

// tokens reads a count, and keeps it within what can be added up.
func tokens(reported gjson.Result, path string) int64 {
	return int64(min(max(reported.Get(path).Num, 0), 1<<40))
}
