// Package chat is the wire format of OpenAI's Chat Completions and the servers that copy it.
// It reads legacy completions and embeddings too.
package chat

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Protocol is Chat Completions.
var Protocol llm.Protocol = protocol{}

type protocol struct{}

func (protocol) ReadAnswer(body gjson.Result) llm.Signal { return read(body, false).Signal }

func (protocol) ReadEvent(_, data string, started bool) llm.Signal {
	if strings.HasPrefix(data, "[DONE]") {
		return llm.Signal{End: true}
	}
	// An index past 0 may be a second choice, which must finish too. A flat error has a message, and a ping a type.
	if started && !llm.Sets(data, `"finish_reason"`, `"usage"`, `"error"`, `"index"`, `"message"`, `"type"`) {
		return llm.Signal{Seen: llm.Choice(0)}
	}
	return read(gjson.Parse(data), !started).Signal
}

func (protocol) ReadEdges(_, _, _ string) llm.Signal { return llm.Signal{Token: true} }

// chunk is what one pass finds in a chunk or a whole answer, which have the same outline.
type chunk struct {
	llm.Signal
	id, model      llm.Text
	message, delta gjson.Result // of the last choice, like the reason
	reason         string
}

func read(doc gjson.Result, findToken bool) (c chunk) {
	c.Complete = true // many compatible servers send no [DONE]
	var reported llm.Fault
	llm.Members(doc, func(key string, value gjson.Result) {
		switch key {
		case "id":
			c.id = llm.TextOf(value)
		case "model":
			c.model = llm.TextOf(value)
		case "choices":
			llm.Each(value, func(choice gjson.Result) { c.readChoice(choice, findToken) })
		case "usage":
			if value.IsObject() {
				c.Usage = protocol{}.ReadUsage(value)
			}
		case "error":
			reported = llm.Failed(value).Or(reported)
		case "object", "type":
			c.KeepAlive = c.KeepAlive || value.Str == "ping" || value.Str == "keepalive"
			if value.Str == "error" {
				reported = reported.Or(llm.Failed(doc))
			}
		case "x_groq":
			reported = reported.Or(llm.Failed(value.Get("error")))
			if usage := value.Get("usage"); usage.IsObject() {
				c.Usage = protocol{}.ReadUsage(usage)
			}
		}
	})
	c.Fault = reported.Or(c.Fault)
	return c
}

func (c *chunk) readChoice(choice gjson.Result, findToken bool) {
	var index int64
	c.reason = ""
	llm.Members(choice, func(key string, value gjson.Result) {
		switch key {
		case "index":
			index = value.Int()
		case "finish_reason":
			c.reason = value.Str
		case "error":
			c.Fault = c.Fault.Or(llm.Failed(value))
		case "text":
			c.Token = c.Token || llm.Present(value)
		case "message":
			c.message = value
		case "delta":
			c.delta, c.Token = value, c.Token || findToken && hasToken(value)
		}
	})
	c.Answer(index, c.reason)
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

func (protocol) ReadUsage(usage gjson.Result) llm.Usage {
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
			u.CacheRead, u.CacheWrite = max(u.CacheRead, llm.Count(value.Get("cached_tokens"))), llm.Count(value.Get("cache_write_tokens"))
		case "completion_tokens_details", "output_tokens_details":
			u.Reasoning = llm.Count(value.Get("reasoning_tokens"))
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

func (protocol) SDKReadable(body gjson.Result) bool {
	return body.IsObject() && body.Get("error").IsObject()
}

func (protocol) Raises(_, data string) bool { return llm.Present(gjson.Get(data, "error")) }
