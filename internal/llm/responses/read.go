// Package responses is the wire format of OpenAI's Responses API.
package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
)

// Protocol is Responses.
var Protocol llm.Protocol = protocol{chat.Protocol}

// protocol writes errors and reads usage as Chat Completions does.
type protocol struct{ llm.Protocol }

// failed is a response that has failed. Some servers give the cause in a later event.
var failed = llm.Fault{Class: class.ServerError, Pending: true}

func (f protocol) ReadAnswer(response gjson.Result) llm.Signal {
	var (
		signal llm.Signal
		status llm.Fault
	)
	llm.Members(response, func(key string, value gjson.Result) {
		switch key {
		case "usage":
			signal.Usage = f.ReadUsage(value)
		case "error":
			signal.Fault = llm.Failed(value)
		case "incomplete_details":
			status = status.Or(llm.Ending(value.Get("reason").Str))
		case "status":
			if value.Str == "failed" {
				status = failed
			}
		}
	})
	signal.Fault = signal.Fault.Or(status)
	return signal
}

func (f protocol) ReadEvent(name, data string, started bool) llm.Signal {
	if strings.HasPrefix(data, "[DONE]") { // SDKs stop here, so it must not pass unless the response has ended
		return llm.Signal{Fault: llm.Fault{Class: class.ServerError}, End: true}
	}
	kind := llm.EventType(name, data)
	if strings.HasSuffix(kind, ".delta") {
		return llm.Signal{Token: true}
	}
	switch kind {
	case "keepalive", "ping":
		return llm.Signal{KeepAlive: true}
	case "response.output_item.added":
		item := gjson.Get(data, "item.type").Str
		return llm.Signal{Token: !started && isCall(item), Thinks: item == "reasoning", Closes: true}
	case "response.output_item.done":
		return llm.Signal{Closes: true}
	case "response.completed", "response.done", "response.incomplete", "response.failed":
		return ending(kind, f.ReadAnswer(gjson.Get(data, "response")))
	case "error", "response.error":
		return llm.Signal{Fault: llm.Fault{Class: class.ServerError, Error: data}}
	case "": // some gateways send their errors as Chat Completions does
		return llm.Signal{Fault: llm.Failed(gjson.Get(data, "error"))}
	default:
		return llm.Signal{}
	}
}

func (protocol) ReadEdges(name, head, _ string) llm.Signal {
	switch kind := llm.EventType(name, head); kind {
	case "response.completed", "response.done", "response.incomplete", "response.failed":
		return ending(kind, llm.Signal{})
	case "response.created", "response.queued", "response.in_progress":
		return llm.Signal{}
	default:
		return llm.Signal{Token: true}
	}
}

// ending marks what a terminal event says as the end of the stream, unless the cause of a failure may follow.
func ending(kind string, signal llm.Signal) llm.Signal {
	if kind == "response.failed" {
		signal.Fault = signal.Fault.Or(failed)
	}
	signal.Stopped, signal.End = llm.Choice(0), !signal.Fault.Pending
	return signal
}

// isCall reports whether an output item says something by being there, as a tool call does.
func isCall(itemType string) bool {
	return itemType != "" && itemType != "message" && itemType != "reasoning"
}
