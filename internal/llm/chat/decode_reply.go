package chat

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

func (protocol) DecodeReply(e *llm.Event, body gjson.Result) error {
	c := read(body, false)
	if !c.message.IsObject() {
		return errors.New("reply has no message")
	}
	return decode(e, &c, c.message)
}

func (protocol) DecodeEvent(e *llm.Event, _, data string) error {
	if e.End = strings.HasPrefix(data, "[DONE]"); e.End {
		return nil
	}
	c := read(gjson.Parse(data), true)
	return decode(e, &c, c.delta)
}

func decode(e *llm.Event, c *chunk, message gjson.Result) (err error) {
	e.Signal, e.ID, e.Model, e.Opens = c.Signal, c.id, c.model, message.IsObject() || c.reason != ""
	switch ending := llm.Ending(c.reason).Class; {
	case ending == class.ContentFilter:
		e.Stop = llm.Refused
	case ending != class.OK:
		return llm.Unsupported("finish_reason", c.reason)
	case c.reason == "length" || c.reason == "model_length":
		e.Stop = llm.OutOfTokens
	case c.reason != "": // one that is not known, such as Together's "eos", is a natural end
		e.Stop = llm.Finished
	}
	var calls gjson.Result // they follow the text, wherever they stand
	llm.Members(message, func(key string, v gjson.Result) {
		if !llm.Present(v) {
			return
		}
		switch key {
		case "content":
			err = cmp.Or(err, decodeContent(e, v))
		case "refusal":
			e.Stop, err = llm.Refused, cmp.Or(err, decodeContent(e, v))
		case "tool_calls":
			calls = v
		case "reasoning", "reasoning_content", "reasoning_details":
			e.Alive = true
		case "function_call": // some relays end a stream with an empty one
			if llm.Present(v.Get("name")) || llm.Present(v.Get("arguments")) {
				err = llm.Unsupported("reply field", key)
			}
		case "audio", "images":
			err = llm.Unsupported("reply field", key)
		}
	})
	return cmp.Or(err, decodeCalls(e, calls))
}

// decodeContent reads a string, or Mistral's array of chunks.
func decodeContent(e *llm.Event, content gjson.Result) error {
	if content.Type == gjson.String {
		e.Add(llm.Delta{Text: llm.TextOf(content)})
		return nil
	}
	var text llm.Buffer
	for piece := range content.Values() {
		switch kind := piece.Get("type").Str; kind {
		case "text":
			text.Raw(string(llm.TextOf(piece.Get("text"))))
		case "thinking", "reference":
			e.Alive = true
		default:
			return llm.Unsupported("reply part", kind)
		}
	}
	e.Add(llm.Delta{Text: llm.Text(llm.View(text))})
	return nil
}

func decodeCalls(e *llm.Event, calls gjson.Result) error {
	for v := range calls.Values() {
		if kind := v.Get("type").Str; !v.IsObject() || kind != "" && kind != "function" {
			return llm.Unsupported("tool call", kind)
		}
		function := v.Get("function")
		arguments := function.Get("arguments")
		call := llm.Delta{Kind: llm.CallPart, Index: -1, ID: v.Get("id").Str, Name: function.Get("name").Str, Text: llm.TextOf(arguments)}
		if index := v.Get("index"); index.Type == gjson.Number {
			call.Index = index.Int()
		}
		if llm.Given(arguments) && arguments.Type != gjson.String { // some servers send the object itself
			call.Text = llm.Escape(arguments.Raw)
		}
		if call.ID != "" || call.Name != "" || call.Text != "" {
			e.Add(call)
		} else {
			e.Alive = true
		}
	}
	return nil
}
