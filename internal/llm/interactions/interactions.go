// Package interactions is the wire format of Google's Interactions API.
package interactions

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// Protocol is Interactions.
var Protocol llm.Protocol = protocol{gemini.Protocol}

// protocol writes errors as generateContent does.
type protocol struct{ llm.Protocol }

var spec = llm.Spec{
	API: plan.Gemini, StoresReplies: true, UsageKey: "usage", CapPath: []string{"generation_config", "max_output_tokens"},
	Paths: []llm.Path{{Pattern: "/interactions", Flags: llm.Background}},
}

func (protocol) Spec() *llm.Spec { return &spec }

var traits = llm.TraitTests{
	AccountState: map[string]llm.Test{
		"previous_interaction_id": llm.Present, "continuation_token": llm.Present, "cached_content": llm.Present,
		"input": llm.Some(hasFile, `"uri"`), "tools": llm.Some(llm.OfType("file_search", "retrieval")),
	},
	SideEffects: map[string]llm.Test{
		"background": llm.Present, "agent": llm.Present, "environment": llm.Present, "webhook_config": llm.Present,
		"tools": llm.Some(llm.OfType("code_execution", "mcp_server")),
	},
}

func (protocol) Inspect(body []byte) llm.Traits { return traits.Inspect(llm.Parse(body)) }

// hasFile reports whether a step or a part refers to an uploaded file.
func hasFile(step gjson.Result) bool {
	stored := func(part gjson.Result) bool { return gemini.StoredFile(part.Get("uri").Str) }
	return stored(step) || llm.Any(step.Get("content"), stored) || llm.Any(step.Get("result"), stored)
}

func (f protocol) ReadAnswer(interaction gjson.Result) llm.Signal {
	signal := llm.Signal{Complete: true, Usage: f.ReadUsage(interaction.Get("usage")), Fault: llm.Failed(interaction.Get("error"))}
	switch interaction.Get("status").Str {
	case "failed":
		signal.Fault = signal.Fault.Or(llm.Fault{Class: class.ServerError, Pending: true})
	case "", "queued", "in_progress":
	default:
		signal.Stopped = llm.Choice(0)
	}
	return signal
}

func (f protocol) ReadEvent(name, data string, _ bool) llm.Signal {
	if strings.HasPrefix(data, "[DONE]") {
		return llm.Signal{End: true}
	}
	switch cmp.Or(name, gjson.Get(data, "event_type").Str) {
	case "step.delta", "content.delta":
		return llm.Signal{Token: true}
	case "step.start":
		step := gjson.Get(data, "step.type").Str
		return llm.Signal{Token: strings.HasSuffix(step, "_call"), Thinks: step == "thought", Closes: true}
	case "step.stop":
		return llm.Signal{Closes: true}
	case "interaction.completed", "interaction.complete", "interaction.cancelled":
		signal := f.ReadAnswer(gjson.Get(data, "interaction"))
		signal.Stopped = llm.Choice(0)
		return signal
	case "interaction.status_update", "error", "":
		return f.ReadAnswer(gjson.Parse(data))
	default:
		return llm.Signal{}
	}
}

func (f protocol) ReadEdges(name, head, _ string) llm.Signal { return f.ReadEvent(name, head, true) }

func (protocol) ReadUsage(usage gjson.Result) llm.Usage {
	count := func(kind string) int { return llm.Count(usage.Get(kind)) }
	return llm.Usage{
		Input: count("total_input_tokens") + count("total_tool_use_tokens"), CacheRead: count("total_cached_tokens"),
		Output: count("total_output_tokens") + count("total_thought_tokens"), Known: usage.Get("total_input_tokens").Exists(),
	}
}

func (protocol) Raises(_, data string) bool { return gjson.Get(data, "event_type").Str == "error" }

// ErrorEvent is the API's own error event, which its SDKs hand to the caller.
func (protocol) ErrorEvent(p llm.Problem) []byte {
	return sse.Append(nil, "error", []byte(`{"event_type":"error","error":{"code":`+llm.Quote(cmp.Or(p.Code, p.Class.String()))+
		`,"message":`+llm.Quote(p.Message)+`}}`))
}
