package responses

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
)

var spec = llm.Spec{
	API: plan.OpenAI, UsageKey: "usage", CapPath: []string{"max_output_tokens"}, Syntax: syntax,
	Format: plan.Responses, StoresReplies: true, HTTPFallbackClient: "codex",
	Paths: []llm.Path{
		{Pattern: "/responses", Flags: llm.Translatable | llm.FixedReply | llm.Background},
		{Pattern: "/responses/input_tokens", Kind: llm.CountTokens, Expects: llm.Document},
		{Pattern: "/responses/compact", Kind: llm.Compute, Expects: llm.Document},
	},
}

func (protocol) Spec() *llm.Spec { return &spec }

var traits = llm.TraitTests{
	AccountState: map[string]llm.Test{
		"model": chat.FineTuned, "previous_response_id": llm.Present, "prompt": llm.Present, "conversation": llm.Present,
		"input": inputIsStored, "tools": llm.Some(toolUsesStore),
	},
	SideEffects: map[string]llm.Test{"conversation": llm.Present, "background": llm.Present, "tools": llm.Some(chat.ToolHasSideEffects)},
	NeedsStructure: map[string]llm.Test{
		"text": func(text gjson.Result) bool { return chat.Structured(text.Get("format")) }, "tool_choice": chat.ForcesTool,
	},
}

func (protocol) Inspect(body []byte) llm.Traits {
	request := llm.Parse(body)
	t := traits.Inspect(request)
	t.Threaded = t.AccountState && llm.Any(request.Get("input"), llm.OfType("reasoning", "item_reference", "compaction"))
	return t
}

func inputIsStored(input gjson.Result) bool {
	remarks := remarksIn(input)
	return llm.AnyOrOne(input, func(item gjson.Result) bool { return itemIsStored(item, remarks) })
}

// itemIsStored reports whether an input item means something only to the account that produced it.
// Reasoning and remarks do too, but can be left out.
func itemIsStored(item gjson.Result, remarks *remarks) (stored bool) {
	var kind, id string
	var hasID, hasRole bool
	llm.Members(item, func(key string, value gjson.Result) {
		switch key {
		case "type":
			kind = value.Str
		case "id":
			id, hasID = value.Str, llm.Present(value)
		case "role":
			hasRole = true
		case "encrypted_content", "container_id", "file_id":
			stored = stored || llm.Present(value)
		case "content", "output":
			stored = stored || llm.AnyOrOne(value, llm.Has("file_id"))
		}
	})
	// The type of a reference is optional.
	return !isReasoning(kind, id) && !remarks.has(kind, id) && (stored || hasID && (kind == "item_reference" || kind == "" && !hasRole))
}

func toolUsesStore(tool gjson.Result) bool {
	return tool.Get("container").Str != "" || llm.Has("vector_store_ids", "container.file_ids",
		"environment.file_ids", "environment.container_id", "input_image_mask.file_id")(tool)
}
