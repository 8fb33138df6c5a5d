package anthropic

import (
	"errors"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

func (f protocol) DecodeReply(e *llm.Event, message gjson.Result) error {
	content := message.Get("content")
	if !content.IsArray() {
		return errors.New("reply has no content")
	}
	e.ID, e.Model, e.Usage = llm.TextOf(message.Get("id")), llm.TextOf(message.Get("model")), f.ReadUsage(message.Get("usage"))
	for block := range content.Values() {
		if err := decodeBlock(e, block, -1); err != nil {
			return err
		}
	}
	return decodeStop(e, message.Get("stop_reason").Str)
}

func (f protocol) DecodeEvent(e *llm.Event, name, data string) error {
	var content gjson.Result
	kind := llm.EventType(name, data)
	e.Signal, content = f.readEvent(kind, data, false)
	switch kind {
	case "message_start":
		e.Opens, e.ID, e.Model = true, llm.TextOf(content.Get("id")), llm.TextOf(content.Get("model"))
	case "content_block_start":
		return decodeBlock(e, content, gjson.Get(data, "index").Int())
	case "content_block_delta":
		return decodeBlock(e, gjson.Get(data, "delta"), gjson.Get(data, "index").Int())
	case "content_block_stop":
		e.Add(llm.Delta{Kind: llm.CallPart, Index: gjson.Get(data, "index").Int(), Ends: true})
	case "message_delta":
		return decodeStop(e, content.Str)
	default: // a ping, or a new kind of event, which Anthropic asks clients to ignore
		e.Alive = true
	}
	return nil
}

// decodeBlock reads a block, or a delta of one.
func decodeBlock(e *llm.Event, block gjson.Result, index int64) error {
	switch kind := block.Get("type").Str; kind {
	case "text", "text_delta":
		e.Add(llm.Delta{Text: llm.TextOf(block.Get("text"))})
	case "tool_use":
		call := llm.Delta{Kind: llm.CallPart, Index: index, ID: block.Get("id").Str, Name: block.Get("name").Str}
		if input := block.Get("input"); llm.Present(input) { // a stream opens a call with {}
			call.Text = llm.Escape(input.Raw)
		}
		e.Add(call)
	case "input_json_delta":
		e.Add(llm.Delta{Kind: llm.CallPart, Index: index, Text: llm.TextOf(block.Get("partial_json"))})
	case "thinking", "redacted_thinking", "thinking_delta", "signature_delta", "citations_delta":
		e.Alive = true
	default:
		return llm.Unsupported("reply block", kind)
	}
	return nil
}

func decodeStop(e *llm.Event, reason string) error {
	switch reason {
	case "":
	case "end_turn", "stop_sequence", "tool_use":
		e.Stop = llm.Finished
	case "max_tokens", "model_context_window_exceeded":
		e.Stop = llm.OutOfTokens
	case "refusal":
		e.Stop = llm.Refused
	default:
		return llm.Unsupported("stop_reason", reason)
	}
	return nil
}
