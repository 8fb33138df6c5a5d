package chat

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

var spec = llm.Spec{
	API: plan.OpenAI, UsageKey: "usage", CapPath: []string{"max_tokens"}, Syntax: syntax, Format: plan.Chat,
	Clues: []string{"/openai/"}, KeyHeader: "authorization",
	AccountHeaders: []string{"openai-organization", "openai-project"}, VaryHeaders: []string{"openai-beta"},
	Paths: []llm.Path{
		{Pattern: "/chat/completions", Flags: llm.Translatable | llm.FixedReply | llm.Deployed},
		{Pattern: "/completions", Flags: llm.Deployed},
		{Pattern: "/fim/completions"},
		{Pattern: "/agents/completions"},
		{Pattern: "/embeddings", Kind: llm.Embed, Expects: llm.Document, Flags: llm.Deployed},
		{Pattern: "/tokenize", Kind: llm.CountTokens, Expects: llm.Document},
		compute("/moderations", 0), compute("/chat/moderations", 0), compute("/classifications", 0), compute("/chat/classifications", 0),
		compute("/rerank", 0), compute("/ocr", 0), compute("/decisions", llm.Shared), compute("/audio/speech", llm.Deployed),
		compute("/images/generations", llm.Deployed), compute("/images/edits", llm.Deployed), compute("/images/variations", 0),
		// The transcript of silence is an empty 200.
		{Pattern: "/audio/transcriptions", Kind: llm.Compute, Expects: llm.Anything, Flags: llm.Deployed},
		{Pattern: "/audio/translations", Kind: llm.Compute, Expects: llm.Anything, Flags: llm.Deployed},

		// Native APIs that some servers have beside this one. The vaguest call may be an embedding, and stays with its model.
		compute("/api/chat", 0), compute("/api/generate", 0), compute("/api/show", 0),
		{Pattern: "/api/embed", Kind: llm.Embed, Expects: llm.NoError},
		{Pattern: "/api/embeddings", Kind: llm.Embed, Expects: llm.NoError},
	},
}

func compute(pattern string, flags llm.Flags) llm.Path {
	return llm.Path{Pattern: pattern, Kind: llm.Compute, Expects: llm.NoError, Flags: flags}
}

func (protocol) Spec() *llm.Spec { return &spec }

var traits = llm.TraitTests{
	AccountState: map[string]llm.Test{
		"model": FineTuned, "agent_id": llm.Present, "document": llm.Has("file_id"), "messages": llm.Some(refersToID, `file_id"`, `udio"`),
	},
	SideEffects: map[string]llm.Test{"tools": llm.Some(ToolHasSideEffects)},
	NeedsStructure: map[string]llm.Test{
		"response_format": Structured, "tool_choice": ForcesTool, "function_call": ForcesTool,
		"modalities": func(list gjson.Result) bool {
			return llm.Any(list, func(m gjson.Result) bool { return m.Str != "text" })
		},
		// The constrained decoding of local servers.
		"guided_json": llm.Present, "guided_regex": llm.Present, "guided_choice": llm.Present, "guided_grammar": llm.Present,
		"structured_outputs": llm.Present, "json_schema": llm.Present, "grammar": llm.Present,
	},
}

func (protocol) Inspect(body []byte) llm.Traits { return traits.Inspect(llm.Parse(body)) }

func refersToID(message gjson.Result) bool {
	return llm.Present(message.Get("audio.id")) || llm.Any(message.Get("content"), llm.Has("file.file_id", "file_id"))
}

// FineTuned reports whether a model belongs to one account.
func FineTuned(model gjson.Result) bool { return strings.HasPrefix(model.Str, "ft:") }

// ToolHasSideEffects reports whether the provider itself runs a tool that can change something. Searches cannot.
func ToolHasSideEffects(tool gjson.Result) bool {
	kind := tool.Get("type").Str
	return kind == "mcp" || kind == "code_interpreter" || kind == "shell" && strings.HasPrefix(tool.Get("environment.type").Str, "container")
}

// Structured reports whether an output format asks for anything but text.
func Structured(outputFormat gjson.Result) bool {
	kind := outputFormat.Get("type").Str
	return kind != "" && kind != "text"
}

// ForcesTool reports whether a tool choice rules out an answer in prose.
func ForcesTool(choice gjson.Result) bool {
	if choice.Get("type").Str == "allowed_tools" {
		return choice.Get("mode").Str == "required" || choice.Get("allowed_tools.mode").Str == "required"
	}
	return llm.Present(choice) && choice.Str != "auto" && choice.Str != "none"
}
