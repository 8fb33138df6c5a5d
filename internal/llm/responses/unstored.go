package responses

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// ownMark follows the prefix of every id that Outrigger makes for a response or an item.
const ownMark = "outrigger"

// Unstored reports whether an id names a translated or fixed reply, or one of its items. No provider holds those.
func Unstored(id string) bool {
	_, rest, _ := strings.Cut(id, "_")
	return strings.HasPrefix(rest, ownMark)
}

// UnstoredReference implements llm.HistoryChecker.
func (protocol) UnstoredReference(body []byte) (problem llm.Problem, found bool) {
	if !strings.Contains(llm.View(body), "_"+ownMark) {
		return problem, false
	}
	const cause = " was not stored: it came from a fallback that Outrigger translated, or was a fixed reply. " +
		"Send the whole conversation as input, with store set to false."
	request := llm.Parse(body)
	remarks := remarksIn(request.Get("input"))
	refers := func(item gjson.Result) bool {
		kind, id := item.Get("type").Str, item.Get("id").Str // a reference may leave its type out
		return (kind == "item_reference" || kind == "" && !item.Get("role").Exists()) && Unstored(id) && !remarks.has(kind, id)
	}
	problem = llm.Problem{Class: class.BadRequest, Status: 400}
	switch {
	case Unstored(request.Get("previous_response_id").Str):
		problem.Code, problem.Message = "previous_response_not_found", "The previous response"+cause
	case llm.Any(request.Get("input"), refers):
		problem.Code, problem.Message = "item_not_found", "An item that the input refers to"+cause
	}
	return problem, problem.Code != ""
}
