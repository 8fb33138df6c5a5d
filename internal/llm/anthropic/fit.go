package anthropic

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Fit implements llm.Fitter.
func (protocol) Fit(request *llm.Object, from, to *plan.Dialect) (needsTranslation bool) {
	if to.Omit.Sampling {
		request.Delete("temperature", "top_p", "top_k")
	}
	if to.Omit.Effort && !from.Omit.Effort { // adaptive thinking came with effort
		request.Edit("output_config", func(config *llm.Object) { config.Delete("effort") })
		if request.Get("thinking").Get("type").Str == "adaptive" {
			request.Delete("thinking", "context_management")
		}
	}
	choice := request.Get("tool_choice").Get("type").Str
	return to.Refuse.ForcedTool && !from.Refuse.ForcedTool && (choice == "any" || choice == "tool")
}

// seal returns what identifies a block of thinking, and whether the block is one.
func seal(get func(key string) gjson.Result) (string, bool) {
	kind := get("type").Str
	return cmp.Or(get("signature").Raw, get("data").Raw), kind == "thinking" || kind == "redacted_thinking"
}

// Seals implements llm.Sealer.
func (protocol) Seals(request *llm.Object) (seals []string) {
	llm.Each(request.Get("messages"), func(message gjson.Result) {
		llm.Each(message.Get("content"), func(block gjson.Result) {
			if text, sealed := seal(block.Get); sealed {
				seals = append(seals, text)
			}
		})
	})
	return seals
}

// DropSeals implements llm.Sealer.
func (protocol) DropSeals(request *llm.Object, n int) {
	request.EditEach("messages", func(message *llm.Object) bool {
		if n > 0 {
			message.EditEach("content", func(block *llm.Object) bool {
				if _, sealed := seal(block.Get); sealed && n > 0 {
					n--
					return false
				}
				return true
			})
		}
		return !message.Changed || llm.Present(message.Get("content")) // an empty message is refused
	})
}
