package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// remarks are the ids of what the model said on its way to a tool call, where a request has only a reference to that.
// Like the reasoning before it, a remark is left out for a target that cannot read it: the call and its result remain.
// An answer, which no call follows, is never one.
type remarks map[string]bool

// remarksIn finds them in a request's input. A provider's own message counts only after its reasoning, since another
// account's refusal of that is what sets off the repair.
func remarksIn(input gjson.Result) remarks {
	if !strings.Contains(input.Raw, "item_reference") {
		return nil
	}
	found, reasoned := remarks{}, false
	var run []string
	llm.Each(input, func(item gjson.Result) {
		switch kind, id := item.Get("type").Str, item.Get("id").Str; {
		case isReasoning(kind, id):
			reasoned = true
			return
		case kind == "item_reference" && strings.HasPrefix(id, "msg_") && (reasoned || Unstored(id)):
			run = append(run, id)
			return
		case kind == "function_call" || kind == "custom_tool_call":
			for _, id := range run {
				found[id] = true
			}
		}
		run, reasoned = run[:0], false
	})
	return found
}

// has reports whether an item is a reference to a remark.
func (r remarks) has(kind, id string) bool { return kind == "item_reference" && r[id] }
