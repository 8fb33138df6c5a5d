package anthropic

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

func (format) Inspect(body []byte) llm.Traits {
	var t llm.Traits
	llm.Members(llm.Parse(body), func(key string, value gjson.Result) {
		if !llm.Present(value) {
			return
		}
		switch key {
		case "container":
			t.AccountState = true
		case "thread":
			t.AccountState = t.AccountState || llm.Present(value.Get("previous_message_id"))
		case "resumption":
			t.AccountState = t.AccountState || llm.Present(value.Get("token"))
		case "messages":
			// The search spares most conversations a walk through every message.
			t.AccountState = t.AccountState || strings.Contains(value.Raw, `file_id"`) && llm.Any(value, messageHasFile)
		case "mcp_servers":
			t.Acts = true
		case "tools":
			t.Acts = t.Acts || llm.Any(value, toolActs)
		case "output_format":
			t.NeedsStructure = true
		case "output_config":
			t.NeedsStructure = t.NeedsStructure || llm.Present(value.Get("format"))
		case "tool_choice":
			kind := value.Get("type").Str
			t.NeedsStructure = t.NeedsStructure || kind == "any" || kind == "tool"
		}
	})
	return t
}

// maxBlockDepth is as deep as blocks nest: an image in a document in a tool result.
const maxBlockDepth = 3

func messageHasFile(message gjson.Result) bool { return hasFile(message.Get("content"), maxBlockDepth) }

// hasFile reports whether a block, or any in a list, refers to an uploaded file. It never enters a tool's input.
func hasFile(content gjson.Result, depth int) bool {
	return llm.AnyOrOne(content, func(block gjson.Result) bool {
		return llm.Present(block.Get("source.file_id")) || llm.Present(block.Get("file_id")) ||
			depth > 1 && (hasFile(block.Get("content"), depth-1) || hasFile(block.Get("source.content"), depth-1))
	})
}

// toolActs reports whether Anthropic itself runs a tool that can change something. Searches cannot.
func toolActs(tool gjson.Result) bool {
	kind := tool.Get("type").Str
	return strings.HasPrefix(kind, "code_execution") || strings.HasPrefix(kind, "mcp")
}
