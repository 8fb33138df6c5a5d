package responses

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
)

func (format) Inspect(body []byte) llm.Traits {
	var t llm.Traits
	var chained, keyed, reasoned bool
	llm.Members(llm.Parse(body), func(key string, value gjson.Result) {
		if !llm.Present(value) {
			return
		}
		switch key {
		case "model":
			t.AccountState = t.AccountState || chat.FineTuned(value.Str)
		case "previous_response_id":
			t.AccountState, chained = true, true
		case "prompt_cache_key":
			keyed = true
		case "prompt":
			t.AccountState = true
		case "conversation":
			t.AccountState, t.Acts = true, true
		case "background":
			t.Acts = true
		case "input":
			t.AccountState = t.AccountState || llm.Any(value, itemIsStored)
			reasoned = t.AccountState && llm.Any(value, func(item gjson.Result) bool { return item.Get("type").Str == "reasoning" })
		case "tools":
			t.AccountState = t.AccountState || llm.Any(value, toolUsesStore)
			t.Acts = t.Acts || llm.Any(value, chat.ToolActs)
		case "text":
			t.NeedsStructure = t.NeedsStructure || chat.Structured(value.Get("format"))
		case "tool_choice":
			t.NeedsStructure = t.NeedsStructure || chat.ForcesTool(value)
		}
	})
	t.Threaded = (chained && keyed) || (reasoned && !chained) // a chained request lacks the conversation's opening
	return t
}

// itemIsStored reports whether an input item means something only to the account that produced it.
func itemIsStored(item gjson.Result) (stored bool) {
	var kind string
	var hasID, hasRole bool
	llm.Members(item, func(key string, value gjson.Result) {
		switch key {
		case "type":
			kind = value.Str
		case "id":
			hasID = llm.Present(value)
		case "role":
			hasRole = true
		case "encrypted_content", "container_id", "file_id":
			stored = stored || llm.Present(value)
		case "content", "output":
			stored = stored || llm.AnyOrOne(value, hasFile)
		}
	})
	// The type of a reference is optional, and reasoning is looked up by its id.
	return stored || hasID && (kind == "item_reference" || kind == "reasoning" || kind == "" && !hasRole)
}

func hasFile(part gjson.Result) bool { return llm.Present(part.Get("file_id")) }

func toolUsesStore(tool gjson.Result) (uses bool) {
	llm.Members(tool, func(key string, value gjson.Result) {
		switch key {
		case "vector_store_ids":
			uses = uses || llm.Present(value)
		case "container", "environment", "input_image_mask":
			uses = uses || value.Str != "" || hasFile(value) ||
				llm.Present(value.Get("file_ids")) || llm.Present(value.Get("container_id"))
		}
	})
	return uses
}
