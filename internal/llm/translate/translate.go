// Package translate lets Anthropic Messages and OpenAI Chat Completions stand in for each other.
//
// A request is read into a conversation that belongs to neither API, then written in the dialect of its
// target. A reply comes back the same way, whole or event by event. Hints are dropped; whatever would change
// the contract of the answer is an error. Text and media are copied as the JSON they arrived in.
package translate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Target is where a translated request goes.
type Target struct {
	API       plan.API
	Model     string
	MaxTokens int // default and ceiling of the output cap; 0 if none is stated
	plan.Dialect
}

// Request translates body, a request in the other API whose depth has been checked, for the target.
// An error is the reason to pass the target over: it is short and never quotes a prompt.
func Request(body []byte, to Target) ([]byte, *Exchange, error) {
	read, write, open := readAnthropicRequest, writeChatRequest, newAnthropicExchange
	switch to.API {
	case plan.OpenAI:
	case plan.Anthropic:
		read, write, open = readChatRequest, writeAnthropicRequest, newChatExchange
	default:
		return nil, nil, fmt.Errorf("no translation to %s", to.API)
	}
	root := llm.Parse(body)
	if !root.IsObject() || !gjson.Valid(llm.View(body)) {
		return nil, nil, errors.New("body is not a JSON object")
	}

	c := newConversation(dialectOf(to))
	read(c, root)
	c.close()
	if c.err != nil {
		return nil, nil, c.err
	}
	out := make(buffer, 0, len(body)+len(body)/8+1024) // tool arguments grow when they become strings
	write(&out, c)
	if c.err != nil {
		return nil, nil, c.err
	}
	return out, open(c), nil
}

// OutputCap returns the output cap that Request writes for a request that states the given one. 0 stands for none.
func OutputCap(to Target, stated int) int {
	d := dialectOf(to)
	return int(d.outputCap(int64(stated)))
}

// anthropicVersion is the version that still takes sampling parameters.
const anthropicVersion = "2023-06-01"

// Headers fits the headers of a request to a target of the given API. It leaves credentials alone.
func Headers(h *header.List, to plan.API) {
	dropForeign(h, to)
	h.Set("content-type", "application/json")
	if to == plan.Anthropic {
		h.Set("anthropic-version", anthropicVersion)
	}
}

// ReplyHeaders fits the headers of a reply to a client of the given API.
func ReplyHeaders(h *header.List, to plan.API) {
	dropForeign(h, to)
	theirs, ours := "request-id", "x-request-id"
	if to == plan.Anthropic {
		theirs, ours = ours, theirs
	}
	if id := h.Get(theirs); id != "" {
		h.Delete(theirs)
		h.Set(ours, id)
	}
}

// dropForeign removes the headers that only the other API's vendors use.
func dropForeign(h *header.List, api plan.API) {
	prefixes := []string{"anthropic-", "x-anthropic-", "x-claude-"}
	if api == plan.Anthropic {
		prefixes = []string{"openai-", "x-openai-", "x-ratelimit-"}
	}
	for _, prefix := range prefixes {
		*h = slices.DeleteFunc(*h, func(field [2]string) bool { return strings.HasPrefix(field[0], prefix) })
	}
}
