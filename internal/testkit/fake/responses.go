package fake

import (
	"fmt"
	"hash/crc32"
	"maps"
)

var responses = format{
	vendor: &openAI, whole: completedResponse, stream: responseStream, check: checkResponses,
	errorEvent: func(body object) string {
		return named("error", body) + named("response.failed", object{
			"response": object{"id": "resp_fake", "object": "response", "status": "failed", "error": body["error"]},
		})
	},
	ping: named("keepalive", object{}),
}

// stores reports whether the provider keeps the reply's items, as it does unless it is told otherwise.
func (h Hit) stores() bool { return h.JSON("store").Raw != "false" }

// account stands in the id of each item that the provider keeps, so that it knows them again with no memory.
func (h Hit) account() string { return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(h.provider))) }

// itemID returns KIND_ACCOUNT_REPLY_INDEX. REPLY begins with r if the reply has reasoning.
func itemID(hit Hit, a Answer, kind string, index int) string {
	account, reply := "unstored", fmt.Sprintf("%08x", crc32.ChecksumIEEE(hit.Body))
	if hit.stores() {
		account = hit.account()
	}
	if a.Reasons {
		reply = "r" + reply
	}
	return fmt.Sprintf("%s_%s_%s_%d", kind, account, reply, index)
}

// outputItems returns the reply's items as they are when done: reasoning, a message, and the calls.
func outputItems(hit Hit, a Answer) (items []object) {
	add := func(kind string, item object) {
		item["id"] = itemID(hit, a, kind, len(items))
		items = append(items, item)
	}
	if a.Reasons || a.Think > 0 && hit.streamed() {
		add("rs", object{"type": "reasoning", "summary": list{}})
		if hit.JSON(`include.#(=="reasoning.encrypted_content")`).Exists() {
			items[0]["encrypted_content"] = hit.seal()
		}
	}
	if a.Text != "" {
		add("msg", object{"type": "message", "role": "assistant", "status": "completed", "content": list{outputText(a.Text)}})
	}
	for _, call := range a.Tools {
		if call.Custom {
			add("ctc", object{"type": "custom_tool_call", "status": "completed", "call_id": call.ID, "name": call.Name, "input": call.Arguments})
		} else {
			add("fc", object{"type": "function_call", "status": "completed", "call_id": call.ID, "name": call.Name, "arguments": call.Arguments})
		}
	}
	return items
}

func openResponse(hit Hit) object {
	return object{
		"id": itemID(hit, Answer{}, "resp", 0), "object": "response", "created_at": created, "model": hit.JSON("model").Str,
		"status": "in_progress", "error": nil, "output": list{},
	}
}

func completedResponse(hit Hit, a Answer) object {
	return changed(openResponse(hit), object{"status": "completed", "output": outputItems(hit, a), "usage": object{
		"input_tokens": a.Usage.Input, "output_tokens": a.Usage.Output, "total_tokens": a.Usage.Input + a.Usage.Output,
		"input_tokens_details": object{"cached_tokens": 0}, "output_tokens_details": object{"reasoning_tokens": 0},
	}})
}

func responseStream(hit Hit, a Answer) events {
	e := events{preamble: named("response.created", object{"response": openResponse(hit)}) +
		named("response.in_progress", object{"response": openResponse(hit)})}
	// An item is done when the next thing starts, so that a stream can break inside one.
	opening, done, calls := &e.preamble, "", a.Tools
	for index, item := range outputItems(hit, a) {
		whole := func(name string, changes object) string {
			return named("response.output_item."+name, object{"output_index": index, "item": changed(item, changes)})
		}
		part := func(name, key string, value any) string {
			return named("response."+name, object{"item_id": item["id"], "output_index": index, "content_index": 0, key: value})
		}
		switch item["type"] {
		case "reasoning":
			e.preamble += whole("added", nil)
			e.afterThinking, opening = whole("done", nil), &e.afterThinking
		case "message":
			*opening += whole("added", object{"status": "in_progress", "content": list{}}) + part("content_part.added", "part", outputText(""))
			for _, word := range a.words() {
				e.tokens = append(e.tokens, part("output_text.delta", "delta", word))
			}
			done = part("output_text.done", "text", a.Text) + part("content_part.done", "part", outputText(a.Text)) + whole("done", nil)
		default:
			key, event := "arguments", "function_call_arguments"
			if calls[0].Custom {
				key, event = "input", "custom_tool_call_input"
			}
			e.tokens = append(e.tokens, done+whole("added", object{"status": "in_progress", key: ""}))
			for _, half := range calls[0].halves() {
				e.tokens = append(e.tokens, part(event+".delta", "delta", half))
			}
			done, calls = part(event+".done", key, item[key])+whole("done", nil), calls[1:]
		}
	}
	e.end = done + named("response.completed", object{"response": completedResponse(hit, a)})
	return e
}

func changed(o, changes object) object {
	o = maps.Clone(o)
	maps.Copy(o, changes)
	return o
}

func outputText(text string) object {
	return object{"type": "output_text", "text": text, "annotations": list{}}
}
