package anthropic

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

var spec = llm.Spec{
	API: plan.Anthropic, UsageKey: "usage", CapPath: []string{"max_tokens"}, Syntax: syntax,
	Clues: []string{"/v1/messages/", "anthropic-version"}, KeyHeader: "x-api-key", BetaHeader: "anthropic-beta", LoginBeta: "oauth-*",
	AccountHeaders: []string{"anthropic-workspace-id"}, VaryHeaders: []string{"anthropic-version", "anthropic-beta"},
	LinkPath: "/v1/messages/batches/", LinkKey: "results_url",
	Paths: []llm.Path{
		{Pattern: "/messages", Flags: llm.Translatable | llm.FixedReply},
		{Pattern: "/messages/count_tokens", Kind: llm.CountTokens, Expects: llm.Document},
		{Pattern: "/publishers/anthropic/models/*:rawPredict", Flags: llm.InProject | llm.Translatable | llm.FixedReply, Cloud: llm.Vertex},
		{Pattern: "/publishers/anthropic/models/*:streamRawPredict", Flags: llm.InProject | llm.Translatable | llm.FixedReply | llm.Streams, Cloud: llm.Vertex},
		{Pattern: "/model/*/invoke", Flags: llm.Translatable | llm.FixedReply, Cloud: llm.Bedrock, Models: "*claude*"},
		{Pattern: "/model/*/invoke-with-response-stream", Flags: llm.Translatable | llm.Streams, Cloud: llm.Bedrock, Models: "*claude*", Framing: llm.ChunkFrames},
		{Pattern: "/complete", Kind: llm.Compute, Expects: llm.NoError},
	},
}

func (protocol) Spec() *llm.Spec { return &spec }

var traits = llm.TraitTests{
	AccountState: map[string]llm.Test{
		"container": llm.Present, "thread": llm.Has("previous_message_id"), "resumption": llm.Has("token"),
		"messages": llm.Some(func(message gjson.Result) bool { return hasFile(message.Get("content"), maxBlockDepth) }, `file_id"`),
	},
	SideEffects:    map[string]llm.Test{"mcp_servers": llm.Present, "tools": llm.Some(llm.OfType("code_execution", "mcp"))},
	NeedsStructure: map[string]llm.Test{"output_format": llm.Present, "output_config": llm.Has("format"), "tool_choice": llm.OfType("any", "tool")},
}

func (protocol) Inspect(body []byte) llm.Traits { return traits.Inspect(llm.Parse(body)) }

// maxBlockDepth is as deep as blocks nest: an image in a document in a tool result.
const maxBlockDepth = 3

// hasFile reports whether a block, or any in a list, refers to an uploaded file. It never enters a tool's input.
func hasFile(content gjson.Result, depth int) bool {
	return llm.AnyOrOne(content, func(block gjson.Result) bool {
		return llm.Present(block.Get("source.file_id")) || llm.Present(block.Get("file_id")) ||
			depth > 1 && (hasFile(block.Get("content"), depth-1) || hasFile(block.Get("source.content"), depth-1))
	})
}
