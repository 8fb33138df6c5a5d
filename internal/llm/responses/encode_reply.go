package responses

import (
	"cmp"
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// replyEncoder writes no reasoning item. None could be read by another provider, and clients send a reference in
// place of a message that follows one.
type replyEncoder struct {
	*llm.Reply
	turn   int // how many messages the request had
	serial bool

	carriesText  bool // a message's id is a carrier
	carriesCalls bool // so is a finished call's, unless it is a function's, which clients send whole
	trails       bool // a carrier follows each message, since a stream gives a message its id before its text

	stem          string     // of every id
	items, events int        // how many have been written
	output        llm.Buffer // the finished items, which the last event repeats
	text          llm.Buffer // of the open message
}

func (protocol) NewReplyEncoder(request *llm.Request, reply *llm.Reply) llm.ReplyEncoder {
	return newReplyEncoder(request, reply)
}

func newReplyEncoder(request *llm.Request, reply *llm.Reply) *replyEncoder {
	return &replyEncoder{Reply: reply, turn: request.Length, serial: request.ToolChoice.Serial, output: llm.Buffer("[")}
}

// id appends an id that Unstored knows. It differs from turn to turn even if the provider's does not, since OpenAI
// refuses a conversation in which two items share one. It differs from chat to chat, since a message is recalled by it.
func (e *replyEncoder) id(b *llm.Buffer, prefix string) *llm.Buffer {
	if e.stem == "" {
		h := fnv.New64a()
		_, _ = h.Write(*new(llm.Buffer).Int(e.Created).Text(e.ID).Int(e.turn)) // a hash takes everything
		e.stem = "_" + ownMark + strconv.FormatUint(h.Sum64()^e.Nonce, 36)
	}
	return b.Raw(`"`).Raw(prefix).Raw(e.stem)
}

// itemID appends the id of the open item. OpenAI checks its prefix when it comes back.
func (e *replyEncoder) itemID(b *llm.Buffer, p *llm.Part) *llm.Buffer {
	prefix := "fc"
	switch {
	case p.IsText():
		prefix = "msg"
	case p.Call.Custom:
		prefix = "ctc"
	case p.Call.ToolName == toolSearch:
		prefix = "tsc"
	}
	return e.id(b, prefix).Raw("_").Int(e.items).Raw(`"`)
}

func (e *replyEncoder) plainID(p *llm.Part) llm.Text {
	return llm.TextOf(llm.Parse(*e.itemID(new(llm.Buffer), p)))
}

// carrier returns that of the open item.
func (e *replyEncoder) carrier(p *llm.Part) string {
	content := llm.Text(llm.View(e.text))
	if !p.IsText() {
		content = llm.Escape(llm.View(*e.itemRest(e.itemID(new(llm.Buffer).Raw(`{"id":`), p), p, true)))
	}
	return llm.View(carrier(e.plainID(p), content))
}

// item appends the open item, as it begins or as it ends.
func (e *replyEncoder) item(b *llm.Buffer, p *llm.Part, done bool) *llm.Buffer {
	carries := e.carriesText
	if !p.IsText() {
		carries = e.carriesCalls && done && (p.Call.Custom || p.Call.ToolName == toolSearch)
	}
	if b.Raw(`{"id":`); carries {
		return e.itemRest(b.Raw(e.carrier(p)), p, done)
	}
	return e.itemRest(e.itemID(b, p), p, done)
}

// itemRest appends what follows the open item's id.
func (e *replyEncoder) itemRest(b *llm.Buffer, p *llm.Part, done bool) *llm.Buffer {
	status := "in_progress"
	if done {
		status = "completed"
	}
	if b.Raw(`,"status":`).Quote(status); p.IsText() {
		if b.Raw(`,"type":"message","role":"assistant","content":[`); done {
			e.textPart(b)
		}
		return b.Raw("]}")
	}
	switch c := p.Call; {
	case c.ToolName == toolSearch:
		b.Raw(`,"type":"tool_search_call","execution":"client"`).Member("arguments", cmp.Or(c.Input, "{}"))
	case c.Custom:
		b.Raw(`,"type":"custom_tool_call","name":`).Quote(c.Name).TextMember("namespace", llm.Escape(c.Namespace)).Raw(`,"input":`).Quote(c.Input)
	default:
		b.Raw(`,"type":"function_call","name":`).Quote(c.Name).TextMember("namespace", llm.Escape(c.Namespace)).Raw(`,"arguments":`).Quote(c.Input)
	}
	return b.Raw(`,"call_id":`).Quote(p.Call.ID).Raw("}")
}

func (e *replyEncoder) textPart(b *llm.Buffer) *llm.Buffer {
	return b.Raw(`{"type":"output_text","annotations":[],"logprobs":[],"text":`).Text(llm.Text(llm.View(e.text))).Raw("}")
}

// finish moves the open item to the output.
func (e *replyEncoder) finish(p *llm.Part) {
	e.item(e.output.Next(""), p, true)
	e.items, e.text = e.items+1, e.text[:0]
}

// status returns the response's status, and the JSON of its incomplete_details.
func (e *replyEncoder) status() (status, details string) {
	switch e.Stop {
	case 0:
		return "in_progress", "null"
	case llm.OutOfTokens:
		return "incomplete", `{"reason":"max_output_tokens"}`
	case llm.Refused:
		return "incomplete", `{"reason":"content_filter"}`
	default:
		return "completed", "null"
	}
}

func (e *replyEncoder) response(b *llm.Buffer) *llm.Buffer {
	status, details := e.status()
	e.id(b.Raw(`{"id":`), "resp").Raw(`","object":"response","created_at":`).Int(e.Created).Raw(`,"model":`).Text(e.Model)
	b.Raw(`,"status":`).Quote(status).Raw(`,"error":null`).Member("incomplete_details", details).Member("output", llm.View(e.output))
	b.Raw(`],"store":false,"tools":[],"tool_choice":"auto"`).Member("parallel_tool_calls", strconv.FormatBool(!e.serial))
	if e.Stop == 0 {
		return b.Raw(`,"usage":null}`)
	}
	u := e.Usage
	b.Raw(`,"usage":{"input_tokens":`).Int(u.Input).Raw(`,"output_tokens":`).Int(u.Output).Raw(`,"total_tokens":`).Int(u.Input + u.Output)
	b.Raw(`,"input_tokens_details":{"cached_tokens":`).Int(u.CacheRead).Raw(`,"cache_write_tokens":`).Int(u.CacheWrite)
	return b.Raw(`},"output_tokens_details":{"reasoning_tokens":`).Int(u.Reasoning).Raw("}}}")
}

func (e *replyEncoder) Whole(b *llm.Buffer, parts []llm.Part) {
	for i := range parts {
		p := &parts[i]
		if e.text.Raw(string(p.Text)); !p.IsText() || i+1 == len(parts) || !parts[i+1].IsText() {
			e.finish(p)
		}
	}
	e.response(b)
}

// event begins an event, up to its own members. eventEnd ends it.
func (e *replyEncoder) event(b *llm.Buffer, kind string) *llm.Buffer {
	e.events++
	return b.Raw("event: ").Raw(kind).Raw("\ndata: {\"type\":").Quote(kind).Raw(`,"sequence_number":`).Int(e.events - 1)
}

const eventEnd = "}\n\n"

// itemEvent writes the event that begins or ends an item.
func (e *replyEncoder) itemEvent(b *llm.Buffer, kind string, p *llm.Part, done bool) {
	e.item(e.event(b, kind).Raw(`,"output_index":`).Int(e.items).Raw(`,"item":`), p, done).Raw(eventEnd)
}

// within begins an event about the content of the open item.
func (e *replyEncoder) within(b *llm.Buffer, kind string, p *llm.Part) *llm.Buffer {
	e.itemID(e.event(b, kind).Raw(`,"output_index":`).Int(e.items).Raw(`,"item_id":`), p)
	if p.IsText() {
		b.Raw(`,"content_index":0`)
	}
	return b
}

func (e *replyEncoder) Start(b *llm.Buffer) {
	e.response(e.event(b, "response.created").Raw(`,"response":`)).Raw(eventEnd)
	e.response(e.event(b, "response.in_progress").Raw(`,"response":`)).Raw(eventEnd)
}

func (e *replyEncoder) Open(b *llm.Buffer, p *llm.Part) {
	if e.itemEvent(b, "response.output_item.added", p, false); p.IsText() {
		e.textPart(e.within(b, "response.content_part.added", p).Raw(`,"part":`)).Raw(eventEnd)
	}
}

func (e *replyEncoder) Delta(b *llm.Buffer, p *llm.Part, piece llm.Text) {
	switch {
	case p.IsText():
		e.text.Raw(string(piece))
		e.within(b, "response.output_text.delta", p).Raw(`,"logprobs":[]`)
	case p.Call.Custom:
		e.within(b, "response.custom_tool_call_input.delta", p)
	case p.Call.ToolName == toolSearch:
		return
	default:
		e.within(b, "response.function_call_arguments.delta", p)
	}
	b.Raw(`,"delta":`).Text(piece).Raw(eventEnd)
}

func (e *replyEncoder) Close(b *llm.Buffer, p *llm.Part) {
	switch {
	case p.Failed: // agents run a call as soon as it is done, so half of one never is
		e.items++
		return
	case p.IsText():
		e.within(b, "response.output_text.done", p).Raw(`,"logprobs":[],"text":`).Text(llm.Text(llm.View(e.text))).Raw(eventEnd)
		e.textPart(e.within(b, "response.content_part.done", p).Raw(`,"part":`)).Raw(eventEnd)
	case p.Call.Custom:
		e.within(b, "response.custom_tool_call_input.done", p).Raw(`,"input":`).Quote(p.Call.Input).Raw(eventEnd)
	case p.Call.ToolName == toolSearch:
		p.Call.Input = oneLine.Replace(p.Call.Input)
	default:
		e.within(b, "response.function_call_arguments.done", p).Raw(`,"name":`).Quote(p.Call.Name).Raw(`,"arguments":`).Quote(p.Call.Input).Raw(eventEnd)
	}
	e.itemEvent(b, "response.output_item.done", p, true)
	if !e.trails || !p.IsText() {
		e.finish(p)
		return
	}
	id := e.carrier(p)
	e.finish(p)
	e.emptyMessage(b, id)
}

// emptyMessage streams a message that has only an id, which is JSON. The last event does not repeat it.
func (e *replyEncoder) emptyMessage(b *llm.Buffer, id string) {
	for _, kind := range [...]string{"response.output_item.added", "response.output_item.done"} {
		e.event(b, kind).Raw(`,"output_index":`).Int(e.items).Raw(`,"item":{"id":`).Raw(id)
		b.Raw(`,"status":"completed","type":"message","role":"assistant","content":[]}`).Raw(eventEnd)
	}
	e.items++
}

// oneLine keeps JSON on the one line of an event's data. A line break in JSON is only ever white space.
var oneLine = strings.NewReplacer("\n", "", "\r", "")

func (e *replyEncoder) End(b *llm.Buffer) {
	status, _ := e.status()
	e.response(e.event(b, "response."+status).Raw(`,"response":`)).Raw(eventEnd)
}

// KeepAlive writes an event, since Codex's idle timer takes no notice of a comment.
func (e *replyEncoder) KeepAlive(b *llm.Buffer) { e.event(b, "keepalive").Raw(eventEnd) }
