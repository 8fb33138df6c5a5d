package translate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// maxHeld bounds the bytes that a stream keeps: blocks that wait for their turn, arguments yet to be checked, and what
// the last event must repeat.
const maxHeld = 16 << 20

// maxReused is the largest buffer that a block keeps for its next piece, since Kept does not count an empty one.
const maxReused = 16 << 10

// stream is the state of a streamed reply. A provider may interleave its tool calls, while encoders take one part
// after another. So the first block of the queue streams, and the others wait until it is complete.
type stream struct {
	event     llm.Event // from Decode until Encode
	decodeErr error

	queue          []*block
	callBlocks     []*block // all of them, in the order they began
	held           int
	prose          prose
	answered       bool // a delta has come
	started, ended bool
	err            error // a stream that failed stays failed
}

// prose is what a stream has had of text.
type prose struct {
	inPieces bool // the provider sends pieces, so a whole text is a repeat
	last     bool // nothing but text has come since the last call
	gap      bool // the next text starts a paragraph
}

// Decode parses the provider's next event for Encode, and returns its Signal so that nobody need parse it again.
// That is nil for an event with no data, or data that cannot be parsed.
func (x *Exchange) Decode(ev sse.Event) *llm.Signal {
	x.event, x.decodeErr = llm.Event{Deltas: x.event.Deltas[:0]}, nil
	switch data := strings.TrimSpace(llm.View(ev.Data)); {
	case ev.Partial:
		x.decodeErr = errors.New("stream has an incomplete or oversized event")
	case data == "":
		x.event.Alive = true
	case !llm.IsObject(data) && !strings.HasPrefix(data, "[DONE]"):
		x.decodeErr = errNotObject
	default:
		x.decodeErr = x.decoder.DecodeEvent(&x.event, llm.View(ev.Name), data)
		return &x.event.Signal
	}
	return nil
}

// Encode appends the client's events for the event that was decoded last. With an error, dst comes back as it was.
// The client sees no stop reason before the provider's end marker, so a cut stream never looks complete.
func (x *Exchange) Encode(dst []byte, now time.Time) ([]byte, error) {
	return x.write(dst, func(b *llm.Buffer) error {
		e := &x.event
		if err := cmp.Or(x.decodeErr, x.note(e, now)); err != nil {
			return err
		}
		if e.Recap && x.answered {
			e.Deltas = e.Deltas[:0]
		}
		x.answered = x.answered || len(e.Deltas) > 0
		x.prose.gap = x.prose.gap || e.NewMessage && x.prose.last
		if e.Opens && !x.started {
			x.started = true
			x.encoder.Start(b)
		}
		for i := range e.Deltas {
			if err := x.delta(b, &e.Deltas[i]); err != nil {
				return err
			}
		}
		switch alive := e.Alive || e.KeepAlive || len(e.Deltas) > 0 && !e.Deltas[0].Ends && !e.Deltas[0].Whole; {
		case e.Fault.Class != class.OK && e.Stop == 0: // the caller reports the failure
		case e.End:
			return x.end(b)
		case !alive || len(*b) > len(dst):
		case x.started || x.syntax.NoComments:
			x.encoder.KeepAlive(b)
		default:
			b.Raw(llm.KeepAliveComment)
		}
		return nil
	})
}

// Finish appends the closing events that are still owed for a stream that the provider completed.
func (x *Exchange) Finish(dst []byte) ([]byte, error) {
	return x.write(dst, func(b *llm.Buffer) error {
		if x.stop == 0 {
			return errors.New("stream ended with no stop reason")
		}
		return x.end(b)
	})
}

// Ended reports whether the client's last event has been written.
func (x *Exchange) Ended() bool { return x.ended }

// ListMessages gives the id and the text of each message of a stream so far, if its client may refer to them.
func (x *Exchange) ListMessages(each func(id string, text llm.Text)) {
	if lister, lists := x.encoder.(llm.MessageLister); lists {
		lister.ListMessages(each)
	}
}

// Kept returns about how many bytes a stream keeps between events.
func (x *Exchange) Kept() int { return x.held + len(x.json.text) + len(x.json.schema.Raw) }

// write runs one step of a stream that has neither ended nor failed.
func (x *Exchange) write(dst []byte, step func(*llm.Buffer) error) ([]byte, error) {
	out := llm.Buffer(dst)
	if !x.ended && x.err == nil {
		x.err = step(&out)
	}
	if x.err != nil {
		return dst, x.err
	}
	return out, nil
}

func (x *Exchange) delta(b *llm.Buffer, d *llm.Delta) error {
	switch {
	case !x.started:
		return errors.New("stream has content before its start")
	case d.Kind == llm.TextPart && d.Whole && x.prose.inPieces:
	case d.Kind == llm.TextPart:
		if x.prose.gap {
			x.addText(`\n\n`, false)
		}
		x.addText(d.Text, false)
		x.prose = prose{inPieces: !d.Whole, last: true}
	default:
		x.prose.last, x.prose.gap = false, false
		x.addText("", !d.Ends)
		if err := x.addCall(d); err != nil {
			return err
		}
	}
	if x.held+len(x.json.text) > maxHeld {
		return fmt.Errorf("stream needs more than %d MiB held back", maxHeld>>20)
	}
	return x.advance(b, false)
}

// addText queues a piece of text. With flush, so is the text that the stopper has held back.
func (x *Exchange) addText(piece llm.Text, flush bool) {
	x.queueText(x.json.pass(x.stopper.pass(piece, flush)))
}

func (x *Exchange) queueText(piece llm.Text) {
	if piece == "" {
		return
	}
	if len(x.queue) == 0 || !x.queue[len(x.queue)-1].IsText() {
		x.queue = append(x.queue, &block{})
	}
	k := x.queue[len(x.queue)-1]
	k.unsent, k.visible, x.held = append(k.unsent, piece...), k.visible || x.shows(piece), x.held+len(piece)
}

func (x *Exchange) addCall(d *llm.Delta) error {
	k := continuedBy(x.callBlocks, d)
	if d.Whole && k != nil && (k.nesting.begun || k.ended) {
		d.Text = ""
	}
	switch {
	case x.stopper.matched != "" && x.calls == 0, k == nil && d.ID == "" && d.Name == "" && d.Text == "":
		return nil // the model would have stopped before it, or it is no call
	case k != nil:
	case len(x.callBlocks) == llm.MaxParts:
		return errTooManyParts
	default:
		k = &block{Part: llm.Part{Kind: llm.CallPart}, index: d.Index}
		x.callBlocks, x.queue = append(x.callBlocks, k), append(x.queue, k)
	}
	if k.id == "" {
		k.id, x.held = strings.Clone(d.ID), x.held+len(d.ID)
	}
	if k.name == "" {
		k.name, x.held = strings.Clone(d.Name), x.held+len(d.Name)
	}
	switch {
	case d.Name != "" && d.Name != k.name:
		return errors.New("a tool call changes its name")
	case d.Ends && k.name == "":
		return errors.New("stream has tool arguments outside a tool call")
	case !k.complete():
		decoded := d.Text.Decode()
		k.nesting.scan(decoded)
		k.unsent, k.arguments, k.visible = append(k.unsent, d.Text...), append(k.arguments, decoded...), k.nesting.begun
		x.held += len(d.Text) + len(decoded)
	case !d.Text.Blank():
		return llm.ErrArguments
	}
	k.ended = k.ended || d.Ends || d.Whole && k.complete()
	return nil
}

// advance sends what the first block has, and moves on for as long as a complete block has another behind it.
// At the end of the stream, every block is as complete as it gets.
func (x *Exchange) advance(b *llm.Buffer, atEnd bool) error {
	for ; len(x.queue) > 0; x.queue = x.queue[1:] {
		k := x.queue[0]
		over := atEnd || k.ended || len(x.queue) > 1 && (k.IsText() || k.name != "" && k.complete())
		if x.send(b, k); !over {
			return nil
		}
		if err := x.close(b, k, atEnd && x.cutShort()); err != nil {
			return err
		}
	}
	return nil
}

// send opens the block as soon as it can be, and then passes on what the client has not seen.
// A custom tool's text waits for the end of its call, where it is taken out of the arguments.
func (x *Exchange) send(b *llm.Buffer, k *block) {
	if !k.opened && (k.name != "" || k.IsText() && k.visible) {
		if !k.IsText() {
			k.Call = x.admit(k.id, k.name)
		}
		k.opened = true
		x.encoder.Open(b, &k.Part)
	}
	if k.opened && k.visible && len(k.unsent) > 0 && (k.IsText() || !k.Call.Custom) {
		x.encoder.Delta(b, &k.Part, llm.Text(llm.View(k.unsent)))
		x.release(len(k.unsent))
		if k.unsent = k.unsent[:0]; cap(k.unsent) > maxReused {
			k.unsent = nil
		}
	}
}

// release stops counting bytes that have been sent, unless the encoder keeps them.
func (x *Exchange) release(sent int) {
	if !x.syntax.RepeatsOutput {
		x.held -= sent
	}
}

// close ends a block. One that was never opened, such as a blank text, vanishes.
func (x *Exchange) close(b *llm.Buffer, k *block, cutShort bool) error {
	if !k.IsText() && !k.opened && !cutShort {
		return errNameless
	}
	if k.Call != nil {
		input, err := llm.ToolInput(llm.View(k.arguments))
		if err = cmp.Or(err, setInput(k.Call, input)); err != nil && !cutShort {
			return err
		}
		if k.Failed = err != nil || cutShort && !k.visible; k.Call.Custom {
			x.encoder.Delta(b, &k.Part, llm.Escape(k.Call.Input))
		} else if !k.visible {
			x.encoder.Delta(b, &k.Part, "{}") // for clients that parse the joined deltas
		}
	}
	if k.opened {
		x.encoder.Close(b, &k.Part)
	}
	x.held -= len(k.arguments)
	x.release(len(k.unsent))
	k.unsent, k.arguments, k.Call = nil, nil, nil
	return nil
}

func (x *Exchange) end(b *llm.Buffer) error {
	if !x.started {
		return errors.New("stream ended with no answer")
	}
	// Only a stop reason tells arguments that are empty from ones that never came.
	if x.stop == 0 && slices.ContainsFunc(x.callBlocks, func(k *block) bool { return !k.complete() }) {
		return errors.New("stream ended inside a tool call, with no stop reason")
	}
	x.addText("", true)
	if err := x.advance(b, true); err != nil {
		return err
	}
	refusal, err := x.checkDemands()
	x.queueText(refusal)
	if err = cmp.Or(err, x.advance(b, true)); err != nil {
		return err
	}
	x.conclude()
	x.encoder.End(b)
	x.ended = true
	return nil
}
