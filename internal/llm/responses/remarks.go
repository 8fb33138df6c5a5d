package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// remarks are the ids of what the model said on its way to a tool call, where a request has only a reference to that.
// Like the reasoning before it, a remark is left out for a target that cannot read it: the call and its result remain.
// An answer, which no call follows, is never one.
type remarks struct {
	input gjson.Result
	ids   map[string]bool // nil until a reference is asked about, since most requests have none
}

func remarksIn(input gjson.Result) *remarks { return &remarks{input: input} }

// has reports whether an item is a reference to a remark.
func (r *remarks) has(kind, id string) bool {
	if kind != "item_reference" {
		return false
	}
	if r.ids == nil {
		r.ids = remarkIDs(r.input)
	}
	return r.ids[id]
}

// remarkIDs finds them in a request's input. A provider's own message counts only after its reasoning, since another
// account's refusal of that is what sets off the repair.
func remarkIDs(input gjson.Result) map[string]bool {
	found, reasoned := map[string]bool{}, false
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
