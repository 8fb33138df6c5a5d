package fake

import "cmp"

const created = 1767225600

var chat = format{
	vendor: &openAI, whole: chatCompletion, stream: chatStream, errorEvent: data, ping: ": keep-alive\n\n",
	check: checkChat,
}

func chatCompletion(hit Hit, a Answer) object {
	message := object{"role": "assistant", "content": nil, "refusal": nil}
	if a.Text != "" {
		message["content"] = a.Text
	}
	var calls []object
	for _, call := range a.Tools {
		calls = append(calls, chatToolCall(call, call.Arguments))
		message["tool_calls"] = calls
	}
	return object{
		"id": "chatcmpl-fake", "object": "chat.completion", "created": created, "model": hit.JSON("model").Str,
		"choices": list{object{"index": 0, "message": message, "finish_reason": finishReason(a)}},
		"usage":   chatUsage(a.Usage),
	}
}

func chatStream(hit Hit, a Answer) events {
	model, wantsUsage := hit.JSON("model").Str, hit.JSON("stream_options.include_usage").Bool()
	chunk := func(choices list, usage any) string {
		fields := object{"id": "chatcmpl-fake", "object": "chat.completion.chunk", "created": created, "model": model, "choices": choices}
		if wantsUsage {
			fields["usage"] = usage
		}
		return data(fields)
	}
	delta := func(delta object, finish any) string {
		return chunk(list{object{"index": 0, "delta": delta, "finish_reason": finish}}, nil)
	}
	toolDelta := func(index int, call object) string {
		call["index"] = index
		return delta(object{"tool_calls": list{call}}, nil)
	}

	e := events{preamble: delta(object{"role": "assistant", "content": ""}, nil), end: delta(object{}, finishReason(a))}
	for _, word := range a.words() {
		e.tokens = append(e.tokens, delta(object{"content": word}, nil))
	}
	for i, call := range a.Tools {
		e.tokens = append(e.tokens, toolDelta(i, chatToolCall(call, "")))
		for _, half := range call.halves() {
			e.tokens = append(e.tokens, toolDelta(i, object{"function": object{"arguments": half}}))
		}
	}
	if wantsUsage {
		e.end += chunk(list{}, chatUsage(a.Usage))
	}
	e.end += "data: [DONE]\n\n"
	return e
}

func chatToolCall(call ToolCall, arguments string) object {
	return object{"id": call.ID, "type": "function", "function": object{"name": call.Name, "arguments": arguments}}
}

func finishReason(a Answer) string {
	if len(a.Tools) > 0 {
		return cmp.Or(a.Finish, "tool_calls")
	}
	return cmp.Or(a.Finish, "stop")
}

func chatUsage(u Usage) object {
	return object{"prompt_tokens": u.Input, "completion_tokens": u.Output, "total_tokens": u.Input + u.Output}
}

var embeddings = format{vendor: &openAI, whole: func(hit Hit, a Answer) object {
	return object{
		"object": "list", "model": hit.JSON("model").Str,
		"data":  list{object{"object": "embedding", "index": 0, "embedding": list{0.25, -0.5, 0.125}}},
		"usage": object{"prompt_tokens": a.Usage.Input, "total_tokens": a.Usage.Input},
	}
}}
