package translate

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// anthropicProvider reads Messages.
type anthropicProvider struct{}

func (p anthropicProvider) whole(root gjson.Result) (update, error) {
	content := root.Get("content")
	if !content.IsArray() {
		return update{}, errors.New("reply has no content")
	}
	u := p.head(root)
	var text buffer
	for block := range content.Values() {
		if err := p.block(&u, block, -1); err != nil {
			return u, err
		}
		text.raw(string(u.text))
		u.text = ""
	}
	var err error
	u.text = escaped(llm.View(text))
	u.stop, err = anthropicStopReason(root.Get("stop_reason").Str)
	return u, err
}

func (anthropicProvider) head(message gjson.Result) update {
	return update{opens: true, id: inside(message.Get("id")), model: inside(message.Get("model")), usage: message.Get("usage")}
}

func (p anthropicProvider) event(name, data []byte) (u update, err error) {
	root, ok := parseObject(data)
	if !ok {
		return u, errNotObject
	}
	switch cmp.Or(root.Get("type").Str, llm.View(name)) {
	case "message_start":
		u = p.head(root.Get("message"))
	case "content_block_start":
		err = p.block(&u, root.Get("content_block"), root.Get("index").Int())
	case "content_block_delta":
		err = p.delta(&u, root.Get("delta"), root.Get("index").Int())
	case "content_block_stop":
		u.calls = []callUpdate{{index: root.Get("index").Int(), ends: true}}
	case "message_delta":
		u.usage = root.Get("usage")
		u.stop, err = anthropicStopReason(root.Get("delta.stop_reason").Str)
	case "message_stop":
		u.done = true
	default: // a ping, or a new kind of event, which Anthropic asks clients to ignore
		u.alive = true
	}
	return u, err
}

func (anthropicProvider) block(u *update, block gjson.Result, index int64) error {
	switch kind := block.Get("type").Str; kind {
	case "text":
		u.text = inside(block.Get("text"))
	case "thinking", "redacted_thinking":
		u.alive = true
	case "tool_use":
		if len(u.calls) == maxCalls {
			return errTooManyCalls
		}
		piece := callUpdate{index: index, id: block.Get("id").Str, name: block.Get("name").Str}
		if piece.name == "" {
			return errNameless
		}
		if input := block.Get("input"); given(input) && !hollow(input) { // a stream opens a call with {}
			piece.arguments = escape(input.Raw)
		}
		u.calls = append(u.calls, piece)
	default:
		return fmt.Errorf("reply block %s has no equivalent", label(kind))
	}
	return nil
}

func (anthropicProvider) delta(u *update, delta gjson.Result, index int64) error {
	switch kind := delta.Get("type").Str; kind {
	case "text_delta":
		u.text = inside(delta.Get("text"))
	case "input_json_delta":
		u.calls = []callUpdate{{index: index, arguments: inside(delta.Get("partial_json"))}}
	case "thinking_delta", "signature_delta", "citations_delta":
		u.alive = true
	default:
		return fmt.Errorf("reply delta %s has no equivalent", label(kind))
	}
	return nil
}

func anthropicStopReason(reason string) (stopReason, error) {
	switch reason {
	case "":
		return running, nil
	case "end_turn", "stop_sequence", "tool_use":
		return finished, nil
	case "max_tokens", "model_context_window_exceeded":
		return outOfTokens, nil
	case "refusal":
		return refused, nil
	}
	return running, fmt.Errorf("stop_reason %s has no equivalent", label(reason))
}

// count keeps the latest of each count: they are cumulative, and an event may leave any of them out.
func (anthropicProvider) count(total *usage, reported gjson.Result) {
	total.input = cmp.Or(tokens(reported, "input_tokens"), total.input)
	total.cacheRead = cmp.Or(tokens(reported, "cache_read_input_tokens"), total.cacheRead)
	total.cacheWrite = cmp.Or(tokens(reported, "cache_creation_input_tokens"), total.cacheWrite)
	total.output = cmp.Or(tokens(reported, "output_tokens"), total.output)
	total.reasoning = cmp.Or(tokens(reported, "output_tokens_details.thinking_tokens"), total.reasoning)
}
