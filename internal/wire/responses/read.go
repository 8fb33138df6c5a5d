// Package responses is the wire format of OpenAI's Responses API.
package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/class"
	"github.com/outrigger-dev/outrigger/internal/wire"
	"github.com/outrigger-dev/outrigger/internal/wire/chat"
)

// Format is Responses.
var Format wire.Format = format{chat.Format}

// format writes errors and reads usage as Chat Completions does.
type format struct{ wire.Format }

// endings are the reasons of an incomplete response that are failures.
var endings = wire.Endings{"content_filter": class.ContentFilter}

// failed is a response that has failed. Azure gives the cause in a later event.
var failed = wire.Fault{Class: class.ServerError, Pending: true}

func (f format) ReadAnswer(response gjson.Result) wire.Signal {
	var (
		signal wire.Signal
		status wire.Fault
	)
	wire.Members(response, func(key string, value gjson.Result) {
		switch key {
		case "usage":
			signal.Usage = f.ReadUsage(value)
		case "error":
			signal.Fault = wire.Failed(value)
		case "incomplete_details":
			status = status.Or(endings.Fault(value.Get("reason").Str))
		case "status":
			if value.Str == "failed" {
				status = failed
			}
		}
	})
	signal.Fault = signal.Fault.Or(status)
	return signal
}

func (f format) ReadEvent(name, data string, started bool) wire.Signal {
	if strings.HasPrefix(data, "[DONE]") { // SDKs stop here, so it must not pass unless the response has ended
		return wire.Signal{Fault: wire.Fault{Class: class.ServerError}, End: true}
	}
	kind := wire.EventType(name, data)
	if strings.HasSuffix(kind, ".delta") {
		return wire.Signal{Token: true}
	}
	switch kind {
	case "keepalive", "ping":
		return wire.Signal{KeepAlive: true}
	case "response.output_item.added":
		return wire.Signal{Token: !started && isCall(gjson.Get(data, "item.type").Str)}
	case "response.completed", "response.done", "response.incomplete", "response.failed":
		return ending(kind, f.ReadAnswer(gjson.Get(data, "response")))
	case "error", "response.error":
		return wire.Signal{Fault: wire.Fault{Class: class.ServerError, Error: data}}
	case "": // some gateways send their errors as Chat Completions does
		return wire.Signal{Fault: wire.Failed(gjson.Get(data, "error"))}
	default:
		return wire.Signal{}
	}
}

func (format) ReadEdges(name, head, _ string) wire.Signal {
	switch kind := wire.EventType(name, head); kind {
	case "response.completed", "response.done", "response.incomplete", "response.failed":
		return ending(kind, wire.Signal{})
	case "response.created", "response.queued", "response.in_progress":
		return wire.Signal{}
	default:
		return wire.Signal{Token: true}
	}
}

// ending marks what a terminal event says as the end of the stream, unless the cause of a failure may follow.
func ending(kind string, signal wire.Signal) wire.Signal {
	if kind == "response.failed" {
		signal.Fault = signal.Fault.Or(failed)
	}
	signal.Stopped, signal.End = wire.Choice(0), !signal.Fault.Pending
	return signal
}

// isCall reports whether an output item says something by being there, as a tool call does.
func isCall(itemType string) bool {
	return itemType != "" && itemType != "message" && itemType != "reasoning"
}
