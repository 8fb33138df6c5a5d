package translate

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/schema"
)

// customSchema offers a custom tool as a function of one text.
const customSchema = `{"type":"object","properties":{"input":{"type":"string"}},"required":["input"],"additionalProperties":false}`

// fitter changes a decoded request into one that the target accepts, and notes in the Exchange how to undo that.
// An encoder can then count on this:
//   - There is a message, the last is not the assistant's, and no two in a row have the same role.
//   - Only the first is the system's, unless the dialect allows later ones. Only the user's have media, or are empty.
//   - The results of a message's calls lead the next message, and point to their Call.
//   - Ids and names are legal. Every tool is a function with no namespace, and there is no ToolNamePart.
//   - Schemas are in a form that the target takes, and Strict and Enforce are set only where it can enforce them.
//   - What the dialect omits or refuses is gone, and so is the reasoning of another API.
//   - The effort is one that the model takes.
type fitter struct {
	llm.Decoder
	to         *Target
	syntax     llm.Syntax
	exchange   *Exchange
	ids        idSet                  // those that the target is sent
	unanswered map[string][]*llm.Call // by the client's id
}

func (f *fitter) fit() {
	f.Model, f.MaxTokens, f.Effort = f.to.Model, OutputCap(*f.to, f.MaxTokens), fitEffort(f.Effort, &f.to.Dialect)
	f.messages()
	f.tools()
	if err := schema.Fit(&f.Request, &f.syntax, &f.to.Dialect); err != nil {
		f.Refuse("%w", err)
	}
	f.stops()
	omit := f.to.Dialect.Omit
	if omit.Sampling {
		f.Temperature, f.TopP = gjson.Result{}, gjson.Result{}
	}
	if omit.User {
		f.User = ""
	} else if f.User != "" && !llm.IsIdentifier(f.User, maxUserID) {
		f.User = digest(f.User)
	}
	f.lacks(f.to.Dialect.Refuse.OutputSchema && llm.Given(f.Schema), "output schema")
}

// lacks refuses the request if it needs a feature that the target does not have.
func (f *fitter) lacks(needed bool, feature string) {
	if needed {
		f.Refuse("the target takes no %s", feature)
	}
}

func (f *fitter) messages() {
	var system []llm.Part
	turns := f.Messages[:0]
	for _, m := range f.Messages {
		m.Parts = slices.DeleteFunc(m.Parts, func(p llm.Part) bool { return p.Reasoning != nil && p.Reasoning.Issuer != f.to.To })
		if len(m.Parts) == 0 && m.Role != llm.User {
			continue
		}
		last := len(turns) - 1
		sameRole := last >= 0 && turns[last].Role == m.Role
		if m.Role == llm.Assistant && !sameRole {
			f.expectAnswered()
		}
		switch f.parts(m.Parts, m.Role); {
		case m.Role == llm.System && (last < 0 || len(f.unanswered) > 0 || !f.to.Dialect.LateSystem):
			system = append(system, m.Parts...)
		case sameRole:
			turns[last].Parts = append(turns[last].Parts, m.Parts...)
		default:
			turns = append(turns, m)
		}
	}
	for i := range turns {
		turns[i].Parts = moveFirst(turns[i].Parts, llm.Part.IsResult)
		if f.syntax.CallsLast {
			turns[i].Parts = moveFirst(turns[i].Parts, func(p llm.Part) bool { return p.Kind != llm.CallPart })
		}
	}
	if f.Messages = turns; len(system) > 0 {
		f.Messages = slices.Insert(turns, 0, llm.Message{Role: llm.System, Parts: system})
	}
	if f.expectAnswered(); len(f.Messages) == 0 {
		f.Refuse("no messages")
	} else if f.Messages[len(f.Messages)-1].Role == llm.Assistant {
		f.Refuse("a final assistant message (prefill) has no equivalent")
	}
}

// moveFirst returns the parts that pass the test and then the others, each in their order.
func moveFirst(parts []llm.Part, test func(llm.Part) bool) []llm.Part {
	other := func(p llm.Part) bool { return !test(p) }
	if i := slices.IndexFunc(parts, other); i < 0 || !slices.ContainsFunc(parts[i:], test) {
		return parts
	}
	first := slices.DeleteFunc(slices.Clone(parts), other)
	return append(first, slices.DeleteFunc(parts, test)...)
}

func (f *fitter) expectAnswered() {
	if len(f.unanswered) > 0 {
		f.Refuse("a tool call has no result")
	}
}

func (f *fitter) parts(parts []llm.Part, role llm.Role) {
	refuse := f.to.Dialect.Refuse
	for i := range parts {
		switch p := &parts[i]; {
		case p.Kind == llm.CallPart:
			f.call(p.Call)
		case p.Kind == llm.ResultPart:
			f.result(p)
		case p.Kind == llm.ToolNamePart: // every tool is offered from the start, so naming it is enough
			*p = llm.Part{Text: llm.Text("Tool available: " + f.toolName(p.Call.ToolName).Name)}
		case p.IsMedia() && role != llm.User:
			f.Refuse("media outside a user message has no equivalent")
		case p.Kind == llm.PDFPart:
			f.lacks(refuse.PDFs, "PDF")
		case p.IsMedia():
			f.lacks(refuse.Images, "image")
			f.lacks(refuse.ImageURLs && p.Kind == llm.ImageURLPart, "image by URL")
		}
	}
}

func (f *fitter) call(c *llm.Call) {
	f.exchange.ids[hash(c.ID)]++
	f.unanswered[c.ID] = append(f.unanswered[c.ID], c)
	if c.Custom {
		c.Input = llm.View(*new(llm.Buffer).Raw(`{"input":`).Quote(c.Input).Raw("}"))
	}
	rule := idRule{f.syntax.MaxCallID, f.syntax.CallIDPrefix}
	if exact := f.to.Dialect.CallIDLength; exact > 0 {
		rule = idRule{longest: exact}
	}
	c.ID, c.ToolName = f.ids.claim(c.ID, rule, ""), f.toolName(c.ToolName)
}

// result points a result to its call. Calls that share an id are answered in order.
func (f *fitter) result(p *llm.Part) {
	id := p.Call.ID
	calls := f.unanswered[id]
	if len(calls) == 0 {
		f.Refuse("a tool result answers no call")
		return
	}
	if p.Call, f.unanswered[id] = calls[0], calls[1:]; len(calls) == 1 {
		delete(f.unanswered, id)
	}
	f.parts(p.Content, llm.User)
}

// toolName returns what the target calls a tool: its own name, if that is legal there and has no namespace.
func (f *fitter) toolName(t llm.ToolName) llm.ToolName {
	f.Expect(t.Name != "", "tool name")
	sent := llm.ToolName{Name: alias(t, f.syntax.MaxToolName)}
	if sent != t {
		t.Namespace, t.Name = strings.Clone(t.Namespace), strings.Clone(t.Name)
		f.exchange.tools[strings.Clone(sent.Name)] = t
	} else {
		delete(f.exchange.tools, sent.Name) // the tool that is offered counts, not one of that name in the history
	}
	return sent
}

func (f *fitter) tools() {
	for i := range f.Tools {
		t := &f.Tools[i]
		if t.Custom {
			t.Schema = gjson.Parse(customSchema)
		}
		t.ToolName = f.toolName(t.ToolName)
	}
	choice := &f.ToolChoice
	if choice.Mode == llm.NamedTool {
		choice.Tool = f.toolName(choice.Tool)
	} else {
		choice.Tool = llm.ToolName{}
	}
	forced := choice.Mode == llm.AnyTool || choice.Mode == llm.NamedTool
	if forced && len(f.Tools) == 0 {
		f.Refuse("tool_choice forces a tool, and there is none")
	}
	f.lacks(forced && f.to.Dialect.Refuse.ForcedTool, "forced tool_choice")
	if most := f.to.Dialect.MaxTools; most > 0 && len(f.Tools) > most {
		if f.Tools = slices.DeleteFunc(f.Tools, func(t llm.Tool) bool { return t.Unloaded }); len(f.Tools) > most {
			f.Refuse("more than %d tools", most)
		}
	}
}

// stops leaves to the Exchange the stop sequences that the target would reject.
func (f *fitter) stops() {
	own := &f.exchange.stopper.sequences
	f.Stops = slices.DeleteFunc(f.Stops, func(stop llm.Text) bool {
		rejected := f.to.Dialect.Omit.Stop || f.syntax.NoStops || f.syntax.NoBlankText && stop.Blank()
		if rejected && len(stop) > maxOwnStop {
			f.Refuse("a stop sequence is longer than %d bytes", maxOwnStop)
		} else if rejected && stop != "" {
			*own = append(*own, strings.Clone(stop.Decode()))
		}
		return rejected || stop == ""
	})
	if len(*own) > maxOwnStops || f.syntax.MaxStops > 0 && len(f.Stops) > f.syntax.MaxStops {
		f.Refuse("more than %d stop sequences", max(maxOwnStops, f.syntax.MaxStops))
	}
}
