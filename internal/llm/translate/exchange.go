package translate

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

var (
	errNotObject    = errors.New("reply is not a JSON object")
	errTooManyParts = fmt.Errorf("reply has more than %d tool calls and texts", llm.MaxParts)
	errNameless     = errors.New("a tool call has no name")
)

// names are what a reply must know of the ids and names in its request.
type names struct {
	ids   idSet                   // those that the client knows
	tools map[string]llm.ToolName // from a name made for the target to the client's
}

// forcedCall checks a tool_choice that the target does not enforce.
type forcedCall struct {
	mustCall    bool
	onlyTool    string // as the target calls it; empty if any will do
	calledOther bool
}

// Exchange translates the reply to one attempt. It holds no reference to the request's body.
type Exchange struct {
	decoder llm.TargetCodec
	encoder llm.ReplyEncoder
	syntax  llm.Syntax // the client's
	names
	stopper stopper
	json    jsonFilter
	forcedCall

	reply llm.Reply
	stop  llm.StopReason // as the provider gave it
	calls int
	stream
}

// Reply translates a whole successful reply.
func (x *Exchange) Reply(body []byte, now time.Time) ([]byte, error) {
	var e llm.Event
	if !llm.IsObject(llm.View(body)) {
		return nil, errNotObject
	}
	if err := cmp.Or(x.decoder.DecodeReply(&e, llm.Parse(body)), x.note(&e, now)); err != nil {
		return nil, err
	}
	var parts []llm.Part
	for i, d := range e.Deltas {
		if d.Kind == llm.TextPart {
			text := x.stopper.pass(d.Text, i+1 == len(e.Deltas) || e.Deltas[i+1].Kind != llm.TextPart)
			if text = x.json.pass(text); x.shows(text) {
				parts = append(parts, llm.Part{Text: text, Continues: true})
			}
			continue
		}
		input, err := llm.ToolInput(d.Text.Decode())
		if x.stopper.matched != "" || err != nil && x.cutShort() {
			continue // half a call cannot be written, and the stop reason says why it is missing
		}
		if d.Name == "" {
			return nil, errNameless
		}
		call := x.admit(d.ID, d.Name)
		if err := cmp.Or(err, setInput(call, input)); err != nil {
			return nil, err
		}
		parts = append(parts, llm.Part{Kind: llm.CallPart, Call: call})
	}
	refusal, err := x.checkDemands()
	if err != nil {
		return nil, err
	} else if x.shows(refusal) {
		parts = append(parts, llm.Part{Text: refusal})
	}
	x.conclude()
	out := make(llm.Buffer, 0, len(body)+len(body)/8+512)
	x.encoder.Whole(&out, parts)
	return out, nil
}

// note takes from an event all but its deltas.
func (x *Exchange) note(e *llm.Event, now time.Time) error {
	if !x.started {
		x.reply.Created = int(now.Unix())
		x.reply.ID = llm.Text(cmp.Or(strings.Clone(string(e.ID)), "outrigger-"+strconv.FormatInt(now.UnixNano(), 36)))
		x.reply.Model = cmp.Or(llm.Text(strings.Clone(string(e.Model))), x.reply.Model)
	}
	x.reply.Usage = x.reply.Usage.Merge(e.Usage)
	if !x.cutShort() {
		x.stop = cmp.Or(e.Stop, x.stop)
	}
	if len(e.Deltas) > llm.MaxParts {
		return errTooManyParts
	}
	return nil
}

// shows reports whether the client is shown a text. Its own provider may refuse a blank one on the next turn.
func (x *Exchange) shows(text llm.Text) bool {
	return text != "" && (!x.syntax.NoBlankText || !text.Blank())
}

// admit returns a tool call as the client sees it. The client will send the id to its own provider too,
// so it is legal there and differs from every id in the conversation.
func (x *Exchange) admit(id, name string) *llm.Call {
	x.calls++
	x.calledOther = x.calledOther || x.onlyTool != "" && name != x.onlyTool
	id = x.ids.claim(id, idRule{x.syntax.MaxCallID, x.syntax.CallIDPrefix}, string(x.reply.ID))
	return &llm.Call{ID: id, ToolName: cmp.Or(x.tools[name], llm.ToolName{Name: name})}
}

// setInput gives a call its input, and takes a custom tool's text out of the object that customSchema asks for.
func setInput(call *llm.Call, input string) error {
	if call.Input = input; !call.Custom {
		return nil
	}
	text := gjson.Get(input, "input")
	if call.Input = text.Str; text.Type != gjson.String {
		return errors.New("a custom tool's call has no input")
	}
	return nil
}

// cutShort reports whether the model was stopped, perhaps in the middle of a tool call.
func (x *Exchange) cutShort() bool { return x.stop == llm.OutOfTokens || x.stop == llm.Refused }

// endsCutShort reports whether the client is told so. It is not if a stop sequence ended the answer first.
func (x *Exchange) endsCutShort() bool { return x.cutShort() && x.stopper.matched == "" }

// conclude sets the stop reason that the client is given.
func (x *Exchange) conclude() {
	switch r := &x.reply; {
	case x.endsCutShort():
		r.Stop = x.stop
	case x.calls > 0:
		r.Stop = llm.CalledTools
	case x.stopper.matched != "":
		r.Stop, r.Sequence = llm.StopSequence, x.stopper.matched
	default:
		r.Stop = llm.Finished
	}
}
