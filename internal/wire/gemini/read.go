// Package gemini is the wire format of Google's generateContent, on the Gemini API and on Vertex.
package gemini

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/class"
	"github.com/outrigger-dev/outrigger/internal/wire"
)

// Format is generateContent.
var Format wire.Format = format{}

type format struct{}

var endings = wire.Endings{
	"SAFETY":                   class.ContentFilter,
	"RECITATION":               class.ContentFilter,
	"PROHIBITED_CONTENT":       class.ContentFilter,
	"BLOCKLIST":                class.ContentFilter,
	"SPII":                     class.ContentFilter,
	"IMAGE_SAFETY":             class.ContentFilter,
	"IMAGE_RECITATION":         class.ContentFilter,
	"IMAGE_PROHIBITED_CONTENT": class.ContentFilter,
}

// ReadAnswer also reads a stream that was asked for without alt=sse, which is one array of chunks.
func (format) ReadAnswer(body gjson.Result) wire.Signal {
	var signal wire.Signal
	readChunk(&signal, body, false)
	wire.Each(body, func(chunk gjson.Result) { readChunk(&signal, chunk, false) })
	return signal
}

// ReadEvent parses every chunk, since each carries the usage so far. They are few, with many tokens in each.
func (format) ReadEvent(_, data string, started bool) wire.Signal {
	signal := wire.Signal{Complete: true} // there is no end marker
	readChunk(&signal, gjson.Parse(data), !started)
	return signal
}

// ReadEdges reads a chunk with an image in it, which is often the last.
func (format) ReadEdges(_, _, tail string) wire.Signal {
	signal := wire.Signal{Token: true, Complete: true}
	if wire.Sets(tail, `"finishReason"`) {
		signal.Stopped = wire.Choice(0)
	}
	return signal
}

func readChunk(signal *wire.Signal, chunk gjson.Result, findToken bool) {
	wire.Members(chunk, func(key string, value gjson.Result) {
		switch key {
		case "candidates":
			wire.Each(value, func(candidate gjson.Result) { readCandidate(signal, candidate, findToken) })
		case "usageMetadata":
			signal.Usage = format{}.ReadUsage(value)
		case "error":
			signal.Fault = wire.Failed(value).Or(signal.Fault)
		case "promptFeedback":
			if reason := value.Get("blockReason").Str; reason != "" {
				signal.Stopped |= wire.Choice(0)
				signal.Fault = signal.Fault.Or(wire.Fault{Class: class.ContentFilter, Reason: reason})
			}
		}
	})
}

func readCandidate(signal *wire.Signal, candidate gjson.Result, findToken bool) {
	var (
		index  int64
		reason string
	)
	wire.Members(candidate, func(key string, value gjson.Result) {
		switch key {
		case "index":
			index = value.Int()
		case "finishReason":
			reason = value.Str
		case "content":
			signal.Token = signal.Token || findToken && wire.Present(value.Get("parts"))
		}
	})
	signal.Answer(index, reason, endings)
}

func (format) UsageKey() string { return "usageMetadata" }

func (format) ReadUsage(usage gjson.Result) wire.Usage {
	var u wire.Usage
	wire.Members(usage, func(key string, value gjson.Result) {
		switch key {
		case "promptTokenCount", "toolUsePromptTokenCount":
			u.Input, u.Known = u.Input+wire.Count(value), true
		case "cachedContentTokenCount":
			u.CacheRead = wire.Count(value)
		case "candidatesTokenCount", "thoughtsTokenCount":
			u.Output += wire.Count(value)
		}
	})
	return u
}

func (format) Shaped(body gjson.Result) bool { return body.IsObject() && body.Get("error").IsObject() }
