// Package anthropic is the wire format of Anthropic's Messages API.
package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Format is Messages.
var Format llm.Format = format{}

type format struct{}

func (f format) ReadAnswer(message gjson.Result) llm.Signal {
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

func (f format) ReadEvent(name, data string, started bool) llm.Signal {
	switch llm.EventType(name, data) {
	case "content_block_delta":
		return llm.Signal{Token: true}
	case "ping":
		return llm.Signal{KeepAlive: true}
	case "content_block_start":
		block := gjson.Get(data, "content_block")
		return llm.Signal{Token: !started && hasContent(block), Thinks: block.Get("type").Str == "thinking", Closes: true}
	case "content_block_stop":
		return llm.Signal{Closes: true}
	case "message_start":
		usage := f.ReadUsage(gjson.Get(data, "message.usage"))
		usage.Known = false // the output is yet to come
		return llm.Signal{Usage: usage}
	case "message_delta":
		return f.readDelta(data)
	case "message_stop":
		return llm.Signal{End: true}
	case "error":
		return llm.Signal{Fault: llm.Fault{Class: class.ServerError, Error: data}}
	case "": // some gateways send their errors as Chat Completions does
		return llm.Signal{Fault: llm.Failed(gjson.Get(data, "error"))}
	default:
		return llm.Signal{}
	}
}

func (f format) readDelta(data string) llm.Signal {
	signal := llm.Signal{Usage: f.ReadUsage(gjson.Get(data, "usage"))}
	if reason := gjson.Get(data, "delta.stop_reason").Str; reason != "" {
		signal.Stopped, signal.Fault = llm.Choice(0), llm.Ending(reason)
	}
	return signal
}

func (format) ReadEdges(_, _, _ string) llm.Signal { return llm.Signal{Token: true} }

// hasContent reports whether a block says something as it opens. Text and thinking open empty.
func hasContent(block gjson.Result) bool {
	switch kind := block.Get("type").Str; kind {
	case "text", "thinking":
		return llm.Present(block.Get(kind))
	default:
		return kind != ""
	}
}

func (format) ReadUsage(usage gjson.Result) llm.Usage {
	var u llm.Usage
	llm.Members(usage, func(key string, value gjson.Result) {
		switch key {
		case "input_tokens", "cache_creation_input_tokens":
			u.Input += llm.Count(value)
		case "cache_read_input_tokens":
			u.CacheRead = llm.Count(value)
		case "output_tokens":
			u.Output, u.Known = llm.Count(value), value.Type == gjson.Number
		}
	})
	u.Input += u.CacheRead
	return u
}

func (format) Shaped(body gjson.Result) bool {
	return body.IsObject() && body.Get("type").Str == "error" && body.Get("error").IsObject()
}

func (format) Raises(name, data string) bool {
	return name == "error" && llm.Present(gjson.Get(data, "error"))
}
