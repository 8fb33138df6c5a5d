package fake

import "encoding/json"

var messages = format{
	vendor: &anthropic, whole: wholeMessage, stream: messageStream,
	errorEvent: func(body object) string { return named("error", body) },
	ping:       named("ping", object{}),
	check:      checkMessages,
}

var tokenCount = format{vendor: &anthropic, whole: func(_ Hit, a Answer) object {
	return object{"input_tokens": a.Usage.Input}
}}

func wholeMessage(hit Hit, a Answer) object {
	content := list{}
	if a.Reasons {
		content = append(content, object{"type": "thinking", "thinking": "", "signature": hit.seal()})
	}
	if a.Text != "" {
		content = append(content, textBlock(a.Text))
	}
	for _, call := range a.Tools {
		content = append(content, toolBlock(call, call.Arguments))
	}
	return message(hit, content, stopReason(a), a.Usage)
}

func messageStream(hit Hit, a Answer) events {
	index := 0
	start := func(block object) string {
		return named("content_block_start", object{"index": index, "content_block": block})
	}
	delta := func(delta object) string {
		return named("content_block_delta", object{"index": index, "delta": delta})
	}
	e := events{preamble: named("message_start", object{"message": message(hit, list{}, nil, Usage{a.Usage.Input, 1})})}
	// A block stops when the next thing starts, so that a stream can break inside one.
	stop := ""
	closeBlock := func() {
		stop = named("content_block_stop", object{"index": index})
		index++
	}

	opening := &e.preamble
	if a.Think > 0 || a.Reasons {
		e.preamble += start(object{"type": "thinking", "thinking": "", "signature": ""})
		e.afterThinking = delta(object{"type": "signature_delta", "signature": hit.seal()})
		closeBlock()
		e.afterThinking, stop, opening = e.afterThinking+stop, "", &e.afterThinking
	}
	if a.Text != "" {
		*opening += start(textBlock(""))
		for _, word := range a.words() {
			e.tokens = append(e.tokens, delta(object{"type": "text_delta", "text": word}))
		}
		closeBlock()
	}
	*opening += named("ping", object{})
	for _, call := range a.Tools {
		e.tokens = append(e.tokens, stop+start(toolBlock(call, "{}")))
		for _, half := range call.halves() {
			e.tokens = append(e.tokens, delta(object{"type": "input_json_delta", "partial_json": half}))
		}
		closeBlock()
	}
	e.end = stop + named("message_delta", object{
		"delta": object{"stop_reason": stopReason(a), "stop_sequence": nil},
		"usage": object{"output_tokens": a.Usage.Output},
	}) + named("message_stop", object{})
	return e
}

func message(hit Hit, content list, stop any, u Usage) object {
	return object{
		"id": "msg_fake", "type": "message", "role": "assistant", "model": hit.JSON("model").Str, "content": content,
		"stop_reason": stop, "stop_sequence": nil, "usage": object{"input_tokens": u.Input, "output_tokens": u.Output},
	}
}

func textBlock(text string) object { return object{"type": "text", "text": text} }

func toolBlock(call ToolCall, input string) object {
	return object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": json.RawMessage(input)}
}

func stopReason(a Answer) string {
	if len(a.Tools) > 0 {
		return "tool_use"
	}
	return "end_turn"
}
