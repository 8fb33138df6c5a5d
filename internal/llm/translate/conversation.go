package translate

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
)

const pdfMedia = "application/pdf"

type role uint8

const (
	system role = iota
	user
	assistant
)

// turn is what one side says before the other speaks. Tool results belong to the user.
type turn struct {
	role    role
	results []result
	parts   []part
	calls   []call
}

type partKind uint8

const (
	textPart partKind = iota
	imagePart
	linkedImagePart
	pdfPart
)

type part struct {
	kind   partKind
	runsOn bool    // it continues the text before it, and starts no paragraph
	data   escaped // the text, the URL or the base64
	media  escaped // the media type of base64
	title  escaped // of a PDF
}

func (p part) isText() bool { return p.kind == textPart }

// call and result carry the ids and names that the target will see.
type call struct {
	id, name string
	input    string // a JSON object
}

type result struct {
	id     string
	failed bool
	parts  []part
}

type tool struct {
	name        string
	description escaped
	schema      gjson.Result
	strict      bool
}

type toolChoice uint8

const (
	unstated toolChoice = iota
	autoTool
	noTool
	anyTool
	namedTool
)

// conversation is a request in neither API, on its way to one target. It points into the request's body.
// Readers and writers note the first refusal in err and carry on, so that they read as the format does.
type conversation struct {
	to  dialect
	err error

	instructions []part
	turns        []turn

	tools      []tool
	choice     toolChoice
	chosen     string // the tool of namedTool
	oneAtATime bool

	format      gjson.Result // the JSON Schema of the answer
	maxTokens   int64        // 0 if none is given
	temperature gjson.Result
	topP        gjson.Result
	effort      string // "low", "medium", "high" or none
	stops       []escaped
	ownStops    []escaped // those that the target refuses: the reply is cut at them here
	user        string
	stream      bool
	streamUsage bool

	items     int
	clientIDs idSet               // the ids that the client knows
	targetIDs idSet               // the ids that the target is sent
	awaited   map[string][]string // the calls that have no result yet: from the client's id to the target's
	aliases   map[string]string   // from a name made for the target to the client's
}

func newConversation(to dialect) *conversation {
	return &conversation{
		to: to, clientIDs: idSet{}, targetIDs: idSet{},
		awaited: map[string][]string{}, aliases: map[string]string{},
	}
}

// withText appends a text part, unless it is blank.
func withText(parts []part, text escaped) []part {
	if text.blank() {
		return parts
	}
	return append(parts, part{data: text})
}

// speaker returns the turn in which r is speaking. Messages of one role in a row make one turn.
func (c *conversation) speaker(r role) *turn {
	if len(c.turns) == 0 || c.turns[len(c.turns)-1].role != r {
		if r == assistant {
			c.expectAnswered()
		}
		c.turns = append(c.turns, turn{role: r})
	}
	return &c.turns[len(c.turns)-1]
}

// say adds content to the conversation. An assistant or system message without any leaves no trace.
func (c *conversation) say(r role, parts []part) {
	if r != user {
		if len(parts) == 0 {
			return
		}
		if hasMedia(parts) {
			c.refuse("media outside a user message has no equivalent")
		}
	}
	if r == system && (len(c.turns) == 0 || len(c.awaited) > 0 || !c.to.LateSystem) {
		c.instructions = append(c.instructions, parts...)
		return
	}
	t := c.speaker(r)
	t.parts = append(t.parts, parts...)
}

func (c *conversation) call(id, name gjson.Result, input string) {
	t := c.speaker(assistant)
	c.expect(id.Type == gjson.String, "tool call id")
	sent := c.targetIDs.claim(id.Str, c.to.ids, "")
	c.clientIDs[hash(id.Str)]++
	c.awaited[id.Str] = append(c.awaited[id.Str], sent)
	t.calls = append(t.calls, call{id: sent, name: c.toolName(name), input: input})
}

// answer adds the result of a call. Calls that share an id are answered in order.
func (c *conversation) answer(id gjson.Result, parts []part, failed bool) {
	waiting := c.awaited[id.Str]
	if len(waiting) == 0 {
		c.refuse("a tool result answers no call")
		return
	}
	if c.awaited[id.Str] = waiting[1:]; len(waiting) == 1 {
		delete(c.awaited, id.Str)
	}
	t := c.speaker(user)
	t.results = append(t.results, result{id: waiting[0], failed: failed, parts: parts})
}

func (c *conversation) expectAnswered() {
	if len(c.awaited) > 0 {
		c.refuse("a tool call has no result")
	}
}

// toolName returns what the target calls a tool: its own name, if that is legal there.
func (c *conversation) toolName(name gjson.Result) string {
	c.expect(name.Str != "", "tool name")
	sent := alias(name.Str, c.to.longestName)
	if sent != name.Str {
		c.aliases[sent] = strings.Clone(name.Str)
	}
	return sent
}

func (c *conversation) addTool(definition, schema gjson.Result) {
	c.expect(schema.IsObject() || !given(schema), "tool schema")
	c.tools = append(c.tools, tool{
		name:        c.toolName(definition.Get("name")),
		description: inside(definition.Get("description")),
		schema:      schema,
		strict:      definition.Get("strict").Bool(),
	})
}

func (c *conversation) addStop(v gjson.Result) {
	switch stop := c.text("stop sequence", v); {
	case stop == "":
	case c.to.takesStop(stop):
		c.stops = append(c.stops, stop)
	case len(stop) > longestOwnStop:
		c.refuse("a stop sequence is longer than %d bytes", longestOwnStop)
	default:
		c.ownStops = append(c.ownStops, stop)
	}
}

func (c *conversation) setMaxTokens(name string, v gjson.Result) {
	if c.maxTokens = c.number(name, v).Int(); c.maxTokens < 1 {
		c.refuse("%s below 1 has no equivalent", name)
	}
}

// setEffort keeps to the three levels that every reasoning model knows.
func (c *conversation) setEffort(v gjson.Result) {
	switch v.Str {
	case "none", "minimal", "low":
		c.effort = "low"
	case "medium":
		c.effort = "medium"
	case "high", "xhigh", "max":
		c.effort = "high"
	}
}

// close checks the conversation as a whole, once it is read.
func (c *conversation) close() {
	c.expectAnswered()
	forced := c.choice == anyTool || c.choice == namedTool
	switch {
	case len(c.turns) == 0 && len(c.instructions) == 0:
		c.refuse("no messages")
	case len(c.turns) > 0 && c.turns[len(c.turns)-1].role == assistant:
		c.refuse("a final assistant message (prefill) has no equivalent")
	case forced && len(c.tools) == 0:
		c.refuse("tool_choice forces a tool, and there is none")
	case forced && c.to.Refuse.ForcedTool:
		c.refuse("the target takes no forced tool_choice")
	case c.to.MaxTools > 0 && len(c.tools) > c.to.MaxTools:
		c.refuse("more than %d tools", c.to.MaxTools)
	case len(c.ownStops) > mostStops || c.to.API == plan.OpenAI && len(c.stops) > mostStops:
		c.refuse("more than %d stop sequences", mostStops)
	}
}

func hasMedia(parts []part) bool {
	return slices.ContainsFunc(parts, func(p part) bool { return !p.isText() })
}
