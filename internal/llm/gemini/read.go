// Package gemini is the wire format of Google's generateContent.
package gemini

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Protocol is generateContent.
var Protocol llm.Protocol = protocol{}

type protocol struct{}

// ReadAnswer also reads a stream that was asked for without alt=sse, which is one array of chunks.
func (protocol) ReadAnswer(body gjson.Result) llm.Signal {
	var signal llm.Signal
	readChunk(&signal, body, false)
	llm.Each(body, func(chunk gjson.Result) { readChunk(&signal, chunk, false) })
	return signal
}

// ReadEvent parses every chunk, since each carries the usage so far. They are few, with many tokens in each.
func (protocol) ReadEvent(_, data string, started bool) llm.Signal {
	signal := llm.Signal{Complete: true} // there is no end marker
	readChunk(&signal, gjson.Parse(data), !started)
	return signal
}

// ReadEdges reads a chunk with an image in it, which is often the last.
func (protocol) ReadEdges(_, _, tail string) llm.Signal {
	signal := llm.Signal{Token: true, Complete: true}
	if llm.Sets(tail, `"finishReason"`) {
		signal.Stopped, signal.Fault = llm.Choice(0), llm.LastEnding(tail)
	}
	return signal
}

func readChunk(signal *llm.Signal, chunk gjson.Result, findToken bool) {
	llm.Members(chunk, func(key string, value gjson.Result) {
		switch key {
		case "candidates":
			llm.Each(value, func(candidate gjson.Result) { readCandidate(signal, candidate, findToken) })
		case "usageMetadata":
			signal.Usage = protocol{}.ReadUsage(value)
		case "error":
			signal.Fault = llm.Failed(value).Or(signal.Fault)
		case "promptFeedback":
			if reason := blockReasons.name(value.Get("blockReason")); reason != "" {
				signal.Stopped |= llm.Choice(0)
				signal.Fault = signal.Fault.Or(llm.Fault{Class: class.ContentFilter, Reason: reason})
			}
		}
	})
}

func readCandidate(signal *llm.Signal, candidate gjson.Result, findToken bool) {
	var (
		index  int64
		reason string
	)
	llm.Members(candidate, func(key string, value gjson.Result) {
		switch key {
		case "index":
			index = value.Int()
		case "finishReason":
			reason = endings.name(value)
		case "content":
			signal.Token = signal.Token || findToken && llm.Present(value.Get("parts"))
		}
	})
	signal.Answer(index, reason)
}

func (protocol) ReadUsage(usage gjson.Result) llm.Usage {
	var u llm.Usage
	llm.Members(usage, func(key string, value gjson.Result) {
		switch key {
		case "promptTokenCount", "toolUsePromptTokenCount":
			u.Input, u.Known = u.Input+llm.Count(value), true
		case "cachedContentTokenCount":
			u.CacheRead = llm.Count(value)
		case "candidatesTokenCount":
			u.Output += llm.Count(value)
		case "thoughtsTokenCount":
			u.Output, u.Reasoning = u.Output+llm.Count(value), llm.Count(value)
		}
	})
	return u
}

func (protocol) SDKReadable(body gjson.Result) bool {
	return body.IsObject() && body.Get("error").IsObject()
}

// Raises asks for an error status, without which the Node SDK takes the event for a chunk.
func (protocol) Raises(_, data string) bool {
	code := gjson.Get(data, "error.code")
	return code.Num >= 400 && code.Num < 600
}
