// Package bedrock is what Amazon Bedrock has of its own: the Converse format, InvokeModel for models whose format
// Outrigger does not know, and the shape of its errors.
package bedrock

import (
	"cmp"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/frames"
)

// The formats. A server has them at its root, beside OpenAI's API.
var (
	Converse llm.Protocol = protocol{&llm.Spec{API: plan.OpenAI, UsageKey: "usage", CapPath: []string{"inferenceConfig", "maxTokens"}, Paths: []llm.Path{
		{Pattern: "/model/*/converse", Cloud: llm.Bedrock},
		{Pattern: "/model/*/converse-stream", Flags: llm.Streams, Cloud: llm.Bedrock, Framing: llm.NamedFrames},
	}}}
	Invoke llm.Protocol = protocol{&llm.Spec{API: plan.OpenAI, UsageKey: metricsKey, CapPath: []string{"max_tokens"}, Paths: []llm.Path{
		{Pattern: "/model/*/invoke", Kind: llm.Embed, Expects: llm.NoError, Cloud: llm.Bedrock}, // it may be an embedding
		{Pattern: "/model/*/invoke-with-response-stream", Expects: llm.NoError, Flags: llm.Streams, Cloud: llm.Bedrock, Framing: llm.ChunkFrames},
		{Pattern: "/model/*/count-tokens", Kind: llm.CountTokens, Expects: llm.Document, Cloud: llm.Bedrock},
	}}}
)

// metricsKey is what Bedrock adds to the last chunk of any model's stream.
const metricsKey = "amazon-bedrock-invocationMetrics"

type protocol struct{ spec *llm.Spec }

func (p protocol) Spec() *llm.Spec { return p.spec }

var traits = llm.TraitTests{AccountState: map[string]llm.Test{"guardrailConfig": llm.Present, "promptVariables": llm.Present}}

func (protocol) Inspect(body []byte) llm.Traits { return traits.Inspect(llm.Parse(body)) }

func (p protocol) ReadAnswer(body gjson.Result) llm.Signal {
	return llm.Signal{Usage: p.ReadUsage(body.Get(p.spec.UsageKey)), Fault: llm.Failed(body.Get("error"))}
}

func (p protocol) ReadEvent(name, data string, _ bool) (signal llm.Signal) {
	switch name {
	case "error":
		signal.Fault = llm.Fault{Class: class.ServerError, Error: data}
	case "contentBlockDelta", "contentBlockStart":
		signal.Token = true
	case "messageStop":
		signal.Answer(0, cmp.Or(gjson.Get(data, "stopReason").Str, "end_turn"))
		signal.Complete = true
	case "metadata":
		signal.Usage, signal.End = p.ReadUsage(gjson.Get(data, "usage")), true
	default:
		signal.Usage = p.ReadUsage(gjson.Get(data, metricsKey))
	}
	return signal
}

func (protocol) ReadEdges(_, _, _ string) llm.Signal { return llm.Signal{Token: true} }

func (protocol) ReadUsage(usage gjson.Result) llm.Usage {
	var u llm.Usage
	llm.Members(usage, func(key string, value gjson.Result) {
		switch key {
		case "inputTokens", "inputTokenCount":
			u.Input = llm.Count(value)
		case "cacheReadInputTokens", "cacheReadInputTokenCount":
			u.CacheRead = llm.Count(value)
		case "cacheWriteInputTokens", "cacheWriteInputTokenCount":
			u.CacheWrite = llm.Count(value)
		case "outputTokens", "outputTokenCount":
			u.Output, u.Known = llm.Count(value), true
		}
	})
	u.Input += u.CacheRead + u.CacheWrite
	return u
}

func (protocol) SDKReadable(body gjson.Result) bool {
	return body.Get("message").Type == gjson.String || body.Get("Message").Type == gjson.String
}

func (protocol) Raises(name, _ string) bool { return name == "error" }

var exceptions = map[int]string{
	401: "UnrecognizedClientException", 403: "AccessDeniedException", 404: "ResourceNotFoundException", 408: "ModelTimeoutException",
	429: "ThrottlingException", 503: "ServiceUnavailableException", 504: "ModelTimeoutException", 529: "ServiceUnavailableException",
}

// errorMembers are what AWS's SDKs read of an error.
func errorMembers(status int, message string) string {
	usual := "ValidationException"
	if status >= 500 {
		usual = "InternalServerException"
	}
	return `"__type":"` + cmp.Or(exceptions[status], usual) + `","message":` + llm.Quote(message)
}

func (protocol) Error(p llm.Problem) (int, []byte) {
	status := p.HTTPStatus(nil)
	return status, []byte("{" + errorMembers(status, p.Message) + "}")
}

// WithError adds those members to an error in a model's own format, so that its maker's SDKs and AWS's can both read it.
func WithError(body []byte, status int, message string) []byte {
	if llm.Parse(body).Get("message").Exists() {
		return body
	}
	return slices.Concat([]byte("{"+errorMembers(status, message)+","), body[1:])
}

var eventTypes = map[class.Class]string{class.RateLimited: "rate_limit_error", class.Overloaded: "overloaded_error"}

func (protocol) ErrorEvent(p llm.Problem) []byte {
	return frames.AppendError(nil, frames.Exception(eventTypes[p.Class]), p.Message)
}

// Reply is never asked for, since no path here has the flag llm.FixedReply.
func (protocol) Reply(string, string, bool, time.Time) []byte { return nil }
