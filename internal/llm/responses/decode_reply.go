package responses

import (
	"cmp"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

func (f protocol) DecodeReply(e *llm.Event, body gjson.Result) error {
	if !body.Get("output").IsArray() {
		return errors.New("reply has no output")
	}
	e.Signal = f.ReadAnswer(body)
	return decodeResponse(e, body, body.Get("status").Str)
}

func (f protocol) DecodeEvent(e *llm.Event, name, data string) error {
	e.Signal = f.ReadEvent(name, data, false)
	if strings.HasPrefix(data, "[DONE]") {
		return errors.New("stream ended before its response")
	}
	event := gjson.Parse(data)
	kind, ours := strings.CutPrefix(llm.EventType(name, data), "response.")
	if !ours || kind == "failed" || kind == "error" {
		return nil // the Signal has the failure, if it is one
	}
	e.Opens = true
	index := int64(-1)
	if v := event.Get("output_index"); v.Type == gjson.Number {
		index = v.Int()
	}
	switch kind {
	case "created":
		e.ID, e.Model = llm.TextOf(event.Get("response.id")), llm.TextOf(event.Get("response.model"))
	case "refusal.delta":
		e.Stop = llm.Refused
		fallthrough
	case "output_text.delta":
		e.Add(llm.Delta{Text: llm.TextOf(event.Get("delta"))})
	case "function_call_arguments.delta":
		e.Add(llm.Delta{Kind: llm.CallPart, Index: index, Text: llm.TextOf(event.Get("delta"))})
	case "output_item.added":
		return openItem(e, event.Get("item"), index)
	case "output_item.done":
		return decodeItem(e, event.Get("item"), index)
	case "completed", "done", "incomplete":
		e.Recap = true
		response := event.Get("response")
		return decodeResponse(e, response, cmp.Or(response.Get("status").Str, kind))
	default:
		e.Alive = strings.HasPrefix(kind, "reasoning") || kind == "in_progress"
	}
	return nil
}

// decodeResponse reads a response that has ended.
func decodeResponse(e *llm.Event, response gjson.Result, status string) error {
	e.ID, e.Model = llm.TextOf(response.Get("id")), llm.TextOf(response.Get("model"))
	switch reason := response.Get("incomplete_details.reason").Str; {
	case status == "completed" || status == "done" || status == "":
		e.Stop = llm.Finished
	case status != "incomplete":
		return llm.Unsupported("status", status)
	case reason == "content_filter":
		e.Stop = llm.Refused
	case reason == "max_output_tokens" || reason == "max_tokens" || reason == "":
		e.Stop = llm.OutOfTokens
	default:
		return llm.Unsupported("incomplete reason", reason)
	}
	var index int64
	for item := range response.Get("output").Values() {
		if err := decodeItem(e, item, index); err != nil {
			return err
		}
		index++
	}
	return nil
}

func openItem(e *llm.Event, item gjson.Result, index int64) error {
	switch kind := item.Get("type").Str; kind {
	case "message":
		e.NewMessage = true
	case "reasoning":
		e.Alive = true
	case "function_call": // arguments that stand here come again, in pieces or when the item is done
		e.Add(llm.Delta{Kind: llm.CallPart, Index: index, ID: item.Get("call_id").Str, Name: item.Get("name").Str})
	default:
		return llm.Unsupported("output item", kind)
	}
	return nil
}

// decodeItem reads a finished item. Some servers stream no pieces, and say everything here.
func decodeItem(e *llm.Event, item gjson.Result, index int64) error {
	switch kind := item.Get("type").Str; kind {
	case "message":
		return decodeMessage(e, item.Get("content"))
	case "reasoning":
		e.Alive = true
	case "function_call":
		arguments := item.Get("arguments")
		call := llm.Delta{Kind: llm.CallPart, Index: index, ID: item.Get("call_id").Str, Name: item.Get("name").Str, Text: llm.TextOf(arguments), Whole: true}
		if llm.Given(arguments) && arguments.Type != gjson.String {
			call.Text = llm.Escape(arguments.Raw)
		}
		e.Add(call)
	default:
		return llm.Unsupported("output item", kind)
	}
	return nil
}

func decodeMessage(e *llm.Event, content gjson.Result) error {
	var text llm.Buffer
	for part := range content.Values() {
		switch kind := part.Get("type").Str; kind {
		case "output_text":
			text.Raw(string(llm.TextOf(part.Get("text"))))
		case "refusal":
			e.Stop = llm.Refused
			text.Raw(string(llm.TextOf(part.Get(kind))))
		default:
			return llm.Unsupported("reply part", kind)
		}
	}
	piece := llm.Text(llm.View(text))
	if last := len(e.Deltas) - 1; piece != "" && last >= 0 && e.Deltas[last].Kind == llm.TextPart {
		piece = `\n\n` + piece
	}
	e.Add(llm.Delta{Text: piece, Whole: true})
	return nil
}
