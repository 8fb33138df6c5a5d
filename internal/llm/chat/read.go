// Package chat is the wire format of OpenAI's Chat Completions and the servers that copy it.
// It reads legacy completions and embeddings too.
package chat

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Format is Chat Completions.
var Format llm.Format = format{}

type format struct{}

func (format) ReadAnswer(body gjson.Result) llm.Signal { return read(body, false) }

func (format) ReadEvent(_, data string, started bool) llm.Signal {
	if strings.HasPrefix(data, "[DONE]") {
		return llm.Signal{End: true}
	}
	// An index past 0 may be a second choice, which must finish too. A flat error has a message, and a ping a type.
	if started && !llm.Sets(data, `"finish_reason"`, `"usage"`, `"error"`, `"index"`, `"message"`, `"type"`) {
		return llm.Signal{Seen: llm.Choice(0)}
	}
	return read(gjson.Parse(data), !started)
}

func (format) ReadEdges(_, _, _ string) llm.Signal { return llm.Signal{Token: true} }

// read reads an answer or a chunk, which have the same outline.
func read(doc gjson.Result, findToken bool) llm.Signal {
	signal := llm.Signal{Complete: true} // many compatible servers send no [DONE]
	var reported llm.Fault
	llm.Members(doc, func(key string, value gjson.Result) {
		switch key {
		case "choices":
			llm.Each(value, func(choice gjson.Result) { readChoice(&signal, choice, findToken) })
		case "usage":
			if value.IsObject() {
				signal.Usage = format{}.ReadUsage(value)
			}
		case "error":
			reported = llm.Failed(value).Or(reported)
		case "object", "type":
			signal.KeepAlive = signal.KeepAlive || value.Str == "ping" || value.Str == "keepalive"
			if value.Str == "error" {
				reported = reported.Or(llm.Failed(doc))
			}
		case "x_groq":
			reported = reported.Or(llm.Failed(value.Get("error")))
			if usage := value.Get("usage"); usage.IsObject() {
				signal.Usage = format{}.ReadUsage(usage)
			}
		}
	})
	signal.Fault = reported.Or(signal.Fault)
	return signal
}

func readChoice(signal *llm.Signal, choice gjson.Result, findToken bool) {
	var (
		index  int64
		reason string
	)
	llm.Members(choice, func(key string, value gjson.Result) {
		switch key {
		case "index":
			index = value.Int()
		case "finish_reason":
			reason = value.Str
		case "error":
			signal.Fault = signal.Fault.Or(llm.Failed(value))
		case "text":
			signal.Token = signal.Token || llm.Present(value)
		case "delta":
			signal.Token = signal.Token || findToken && hasToken(value)
		}
	})
	signal.Answer(index, reason)
}

func hasToken(delta gjson.Result) (found bool) {
	llm.Members(delta, func(key string, value gjson.Result) {
		switch key {
		case "content", "refusal", "reasoning", "reasoning_content", "reasoning_details",
			"tool_calls", "function_call", "audio", "images":
			found = found || llm.Present(value)
		}
	})
	return found
}

func (format) ReadUsage(usage gjson.Result) llm.Usage {
	var (
		u     llm.Usage
		total int
	)
	llm.Members(usage, func(key string, value gjson.Result) {
		switch key {
		case "prompt_tokens", "input_tokens":
			u.Input, u.Known = llm.Count(value), value.Type == gjson.Number
		case "completion_tokens", "output_tokens":
			u.Output = llm.Count(value)
		case "total_tokens":
			total = llm.Count(value)
		case "prompt_tokens_details", "input_tokens_details":
			u.CacheRead = max(u.CacheRead, llm.Count(value.Get("cached_tokens")))
		case "prompt_cache_hit_tokens":
			u.CacheRead = llm.Count(value)
		}
	})
	if !u.Known && total > 0 { // some embedding servers give nothing else
		u.Input, u.Known = max(total-u.Output, 0), true
	}
	u.Output = max(u.Output, total-u.Input) // some count reasoning in the total alone
	return u
}

func (format) Shaped(body gjson.Result) bool { return body.IsObject() && body.Get("error").IsObject() }

func (format) Raises(_, data string) bool { return llm.Present(gjson.Get(data, "error")) }
