// Package anthropic is the wire format of Anthropic's Messages API.
package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Protocol is Messages.
var Protocol llm.Protocol = protocol{}

type protocol struct{}

func (f protocol) ReadAnswer(message gjson.Result) llm.Signal {
	var signal llm.Signal
	llm.Members(message, func(key string, value gjson.Result) {
		switch key {
		case "usage":
			signal.Usage = f.ReadUsage(value)
		case "error":
			signal.Fault = llm.Failed(value).Or(signal.Fault)
		case "stop_reason":
			signal.Fault = signal.Fault.Or(llm.Ending(value.Str))
		}
	})
	return signal
}

func (f protocol) ReadEvent(name, data string, started bool) llm.Signal {
	signal, _ := f.readEvent(llm.EventType(name, data), data, started)
	return signal
}

// readEvent also returns what it had to find in the event: the message, the block, or the stop reason.
func (f protocol) readEvent(kind, data string, started bool) (signal llm.Signal, found gjson.Result) {
	switch kind {
	case "content_block_delta":
		signal.Token = true
	case "ping":
		signal.KeepAlive = true
	case "content_block_start":
		found = gjson.Get(data, "content_block")
		signal = llm.Signal{Token: !started && hasContent(found), Thinks: found.Get("type").Str == "thinking", Closes: true}
	case "content_block_stop":
		signal.Closes = true
	case "message_start":
		found = gjson.Get(data, "message")
		signal.Usage = f.ReadUsage(found.Get("usage"))
		signal.Usage.Known = false // the output is yet to come
	case "message_delta":
		signal.Usage = f.ReadUsage(gjson.Get(data, "usage"))
		if found = gjson.Get(data, "delta.stop_reason"); found.Str != "" {
			signal.Answer(0, found.Str)
		}
	case "message_stop":
		signal.End = true
	case "error":
		signal.Fault = llm.Fault{Class: class.ServerError, Error: data}
	case "": // some gateways send their errors as Chat Completions does
		signal.Fault = llm.Failed(gjson.Get(data, "error"))
	}
	return signal, found
}

func (protocol) ReadEdges(_, _, _ string) llm.Signal { return llm.Signal{Token: true} }

// hasContent reports whether a block says something as it opens. Text and thinking open empty.
func hasContent(block gjson.Result) bool {
	switch kind := block.Get("type").Str; kind {
	case "text", "thinking":
		return llm.Present(block.Get(kind))
	default:
		return kind != ""
	}
}

func (protocol) ReadUsage(usage gjson.Result) llm.Usage {
	var u llm.Usage
	llm.Members(usage, func(key string, value gjson.Result) {
		switch key {
		case "input_tokens":
			u.Input = llm.Count(value)
		case "cache_creation_input_tokens":
			u.CacheWrite = llm.Count(value)
		case "cache_creation":
			u.CacheWriteHour = llm.Count(value.Get("ephemeral_1h_input_tokens"))
		case "output_tokens_details":
			u.Reasoning = llm.Count(value.Get("thinking_tokens"))
		case "cache_read_input_tokens":
			u.CacheRead = llm.Count(value)
		case "output_tokens":
			u.Output, u.Known = llm.Count(value), value.Type == gjson.Number
		}
	})
	u.Input += u.CacheRead + u.CacheWrite
	return u
}

func (protocol) SDKReadable(body gjson.Result) bool {
	return body.IsObject() && body.Get("type").Str == "error" && body.Get("error").IsObject()
}

func (protocol) Raises(name, data string) bool {
	return name == "error" && llm.Present(gjson.Get(data, "error"))
}
