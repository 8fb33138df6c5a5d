package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Sizes in bytes.
const (
	KB = 1 << 10
	MB = 1 << 20
)

// Conversation is an agent's session so far: questions, tool calls, and files that the tool has read.
type Conversation struct {
	API     *API
	history []byte // the start of every request's body
}

// NewConversation returns a conversation whose requests have about that many bytes.
func NewConversation(api *API, size int) Conversation {
	history := []byte(api.opening)
	for round := 1; ; round++ {
		room := size - len(history) - len(api.round) - len(api.closing) - 64
		if room <= 0 {
			return Conversation{api, history}
		}
		question := fmt.Sprintf("Why does \"step %d\" fail?", round)
		file := sourceFile[:min(room*3/4, len(sourceFile)/(1+round%4))]
		history = fmt.Appendf(history, api.round, quote(question), quote(fmt.Sprintf("call_%08d", round)), quote(file))
	}
}

// Shape is what a large request consists of.
type Shape struct {
	Name string
	turn func(api *API, n, size int) string // the nth of a request of that size
}

// Shapes strain different parts of a translation: its longest strings, its escapes, and its count of values.
var Shapes = []Shape{images, longText, ToolTurns}

var (
	images = Shape{"images", func(api *API, _, size int) string {
		const images, data = 3, "iVBORw0KGgo+AAAANSUh/UgAAAAEAAAA"
		return fmt.Sprintf(api.picture, strings.Repeat(data, size/images/len(data)))
	}}
	longText = Shape{"text", func(api *API, n, _ int) string {
		return fmt.Sprintf(api.talk, quote(fmt.Sprintf("What does part %d do?", n)), quote(sourceFile))
	}}
	// ToolTurns is thousands of tool calls with short results.
	ToolTurns = Shape{"tools", func(api *API, n, _ int) string {
		return fmt.Sprintf(api.round, quote("Go on."), quote(fmt.Sprintf("call_%08d", n)), quote(sourceFile[:150]))
	}}
)

// Conversation returns a conversation of this shape whose requests have about that many bytes.
func (s Shape) Conversation(api *API, size int) Conversation {
	history := []byte(api.opening)
	for n := 1; len(history) < size; n++ {
		history = append(history, s.turn(api, n, size)...)
	}
	return Conversation{api, history}
}

// sourceFile has the quotes, backslashes, brackets and line ends that make a tool's result slow to scan.
var sourceFile = strings.Repeat(`// load reads the settings of a café and reports each line that it cannot use, with the reason.
func load(path string) (map[string]string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading %q: %w", path, err)
	}
	return parse(strings.Split(string(text), "\n")[1:])
}

`, 12)

// Ask continues the conversation with a question. The model comes after the messages, as the SDKs write it.
func (c Conversation) Ask(model, question string, stream bool) Request {
	return Request{
		API:    c.API,
		Method: http.MethodPost,
		Path:   c.API.path(model, stream),
		Header: http.Header{
			"Accept":            {"application/json"},
			"Anthropic-Version": {"2023-06-01"},
			"Authorization":     {"Bearer sk-client"},
			"Content-Type":      {"application/json"},
		},
		Body: fmt.Appendf(bytes.Clone(c.history), c.API.closing, quote(question), quote(model), stream),
	}
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // a string always marshals
	return quoted
}
