package chat

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

func (format) Inspect(body []byte) llm.Traits {
	var t llm.Traits
	llm.Members(llm.Parse(body), func(key string, value gjson.Result) {
		switch key {
		case "model":
			t.AccountState = t.AccountState || FineTuned(value.Str)
		case "agent_id":
			t.AccountState = t.AccountState || llm.Present(value)
		case "document":
			t.AccountState = t.AccountState || llm.Present(value.Get("file_id"))
		case "messages":
			t.AccountState = t.AccountState || mentionsID(value.Raw) && llm.Any(value, refersToID)
		case "tools":
			t.Acts = t.Acts || llm.Any(value, ToolActs)
		case "response_format":
			t.NeedsStructure = t.NeedsStructure || Structured(value)
		case "tool_choice", "function_call":
			t.NeedsStructure = t.NeedsStructure || ForcesTool(value)
		case "modalities":
			t.NeedsStructure = t.NeedsStructure || llm.Any(value, func(m gjson.Result) bool { return m.Str != "text" })
		case "guided_json", "guided_regex", "guided_choice", "guided_grammar", "structured_outputs", "json_schema", "grammar":
			t.NeedsStructure = t.NeedsStructure || llm.Present(value) // vLLM, llama.cpp
		}
	})
	return t
}

// mentionsID spares most conversations a walk through every message.
func mentionsID(messages string) bool {
	return strings.Contains(messages, `file_id"`) || strings.Contains(messages, `udio"`)
}

func refersToID(message gjson.Result) bool {
	return llm.Present(message.Get("audio.id")) || llm.Any(message.Get("content"), func(part gjson.Result) bool {
		return llm.Present(part.Get("file.file_id")) || llm.Present(part.Get("file_id"))
	})
}

// FineTuned reports whether an OpenAI model belongs to one account.
func FineTuned(model string) bool { return strings.HasPrefix(model, "ft:") }

// ToolActs reports whether the provider itself runs an OpenAI tool that can change something. Searches cannot.
func ToolActs(tool gjson.Result) bool {
	switch tool.Get("type").Str {
	case "mcp", "code_interpreter":
		return true
	case "shell":
		return strings.HasPrefix(tool.Get("environment.type").Str, "container")
	default:
		return false
	}
}

// Structured reports whether an OpenAI output format asks for anything but text.
func Structured(outputFormat gjson.Result) bool {
	kind := outputFormat.Get("type").Str
	return kind != "" && kind != "text"
}

// ForcesTool reports whether an OpenAI tool choice rules out an answer in prose.
func ForcesTool(choice gjson.Result) bool {
	if choice.Get("type").Str == "allowed_tools" {
		return choice.Get("mode").Str == "required" || choice.Get("allowed_tools.mode").Str == "required"
	}
	return llm.Present(choice) && choice.Str != "auto" && choice.Str != "none"
}
