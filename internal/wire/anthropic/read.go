// Package anthropic is the wire format of Anthropic's Messages API.
package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/class"
	"github.com/outrigger-dev/outrigger/internal/wire"
)

// Format is Messages.
var Format wire.Format = format{}

type format struct{}

var endings = wire.Endings{"refusal": class.ContentFilter}

func (f format) ReadAnswer(message gjson.Result) wire.Signal {
	var signal wire.Signal
	wire.Members(message, func(key string, value gjson.Result) {
		switch key {
		case "usage":
			signal.Usage = f.ReadUsage(value)
		case "error":
			signal.Fault = wire.Failed(value).Or(signal.Fault)
		case "stop_reason":
			signal.Fault = signal.Fault.Or(endings.Fault(value.Str))
		}
	})
	return signal
}

func (f format) ReadEvent(name, data string, started bool) wire.Signal {
	switch wire.EventType(name, data) {
	case "content_block_delta":
		return wire.Signal{Token: true}
	case "ping":
		return wire.Signal{KeepAlive: true}
	case "content_block_start":
		return wire.Signal{Token: !started && hasContent(gjson.Get(data, "content_block"))}
	case "message_start":
		usage := f.ReadUsage(gjson.Get(data, "message.usage"))
		usage.Known = false // the output is yet to come
		return wire.Signal{Usage: usage}
	case "message_delta":
		return f.readDelta(data)
	case "message_stop":
		return wire.Signal{End: true}
	case "error":
		return wire.Signal{Fault: wire.Fault{Class: class.ServerError, Error: data}}
	case "": // some gateways send their errors as Chat Completions does
		return wire.Signal{Fault: wire.Failed(gjson.Get(data, "error"))}
	default:
		return wire.Signal{}
	}
}

func (f format) readDelta(data string) wire.Signal {
	signal := wire.Signal{Usage: f.ReadUsage(gjson.Get(data, "usage"))}
	if reason := gjson.Get(data, "delta.stop_reason").Str; reason != "" {
		signal.Stopped, signal.Fault = wire.Choice(0), endings.Fault(reason)
	}
	return signal
}

func (format) ReadEdges(_, _, _ string) wire.Signal { return wire.Signal{Token: true} }

// hasContent reports whether a block says something as it opens. Text and thinking open empty.
func hasContent(block gjson.Result) bool {
	switch kind := block.Get("type").Str; kind {
	case "text", "thinking":
		return wire.Present(block.Get(kind))
	default:
		return kind != ""
	}
}

func (format) UsageKey() string { return "usage" }

func (format) ReadUsage(usage gjson.Result) wire.Usage {
	var u wire.Usage
	wire.Members(usage, func(key string, value gjson.Result) {
		switch key {
		case "input_tokens", "cache_creation_input_tokens":
			u.Input += wire.Count(value)
		case "cache_read_input_tokens":
			u.CacheRead = wire.Count(value)
		case "output_tokens":
			u.Output, u.Known = wire.Count(value), value.Type == gjson.Number
		}
	})
	u.Input += u.CacheRead
	return u
}

func (format) Shaped(body gjson.Result) bool {
	return body.IsObject() && body.Get("type").Str == "error" && body.Get("error").IsObject()
}
