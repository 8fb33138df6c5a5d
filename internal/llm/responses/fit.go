package responses

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
)

// Fit implements llm.Fitter.
func (protocol) Fit(request *llm.Object, from, to *plan.Dialect) (needsTranslation bool) {
	if to.Omit.Sampling {
		request.Delete("temperature", "top_p")
	}
	if to.Omit.Effort && !from.Omit.Effort {
		request.Delete("reasoning")
		request.Edit("text", func(text *llm.Object) { text.Delete("verbosity") })
	}
	if to.Omit.User {
		request.Delete("user", "safety_identifier")
	}
	return to.Refuse.ForcedTool && !from.Refuse.ForcedTool && chat.ForcesTool(request.Get("tool_choice"))
}

// seal returns what identifies an input item of reasoning, carried or referred to, or a remark, and whether the item is one.
func (r *remarks) seal(get func(key string) gjson.Result) (string, bool) {
	kind, id := get("type").Str, get("id")
	return cmp.Or(id.Raw, get("encrypted_content").Raw), isReasoning(kind, id.Str) || r.has(kind, id.Str)
}

func isReasoning(kind, id string) bool {
	return kind == "reasoning" || (kind == "item_reference" || kind == "") && strings.HasPrefix(id, "rs_")
}

// Seals implements llm.Sealer.
func (protocol) Seals(request *llm.Object) (seals []string) {
	remarks := remarksIn(request.Get("input"))
	llm.Each(request.Get("input"), func(item gjson.Result) {
		if text, sealed := remarks.seal(item.Get); sealed {
			seals = append(seals, text)
		}
	})
	return seals
}

// DropSeals implements llm.Sealer. The items that such reasoning led to lose their ids, or the server would ask for it.
func (protocol) DropSeals(request *llm.Object, n int) {
	orphaned, remarks := false, remarksIn(request.Get("input"))
	request.EditEach("input", func(item *llm.Object) bool {
		if _, sealed := remarks.seal(item.Get); sealed {
			orphaned, n = n > 0, n-1
			return !orphaned
		}
		if kind := item.Get("type").Str; orphaned && (item.Get("role").Str == "assistant" || kind == "function_call" || kind == "custom_tool_call") {
			item.Delete("id")
		}
		return true
	})
}
