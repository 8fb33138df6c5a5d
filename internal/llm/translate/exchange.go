package translate

import (
	"bytes"
	"cmp"
	"errors"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// Exchange translates the reply to one attempt. It holds no reference to the request's body.
type Exchange struct {
	answer
	from  provider
	to    client
	ended bool
	err   error // a stream that failed stays failed
}

func newExchange(c *conversation, from provider, rule idRule) *Exchange {
	return &Exchange{from: from, answer: answer{
		model: escape(c.to.Model), stopper: newStopper(c.ownStops), rule: rule, ids: c.clientIDs, aliases: c.aliases,
	}}
}

// newAnthropicExchange serves an Anthropic client.
func newAnthropicExchange(c *conversation) *Exchange {
	x := newExchange(c, chatProvider{}, anthropicIDs)
	x.to = &anthropicClient{answer: &x.answer}
	return x
}

// newChatExchange serves a Chat Completions client.
func newChatExchange(c *conversation) *Exchange {
	x := newExchange(c, anthropicProvider{}, chatIDs)
	x.to = &chatClient{answer: &x.answer, wantsUsage: c.streamUsage}
	return x
}

// Reply translates a whole successful reply into the client's format.
func (x *Exchange) Reply(body []byte, now time.Time) ([]byte, error) {
	root, ok := parseObject(body)
	if !ok {
		return nil, errNotObject
	}
	u, err := x.from.whole(root)
	if err != nil {
		return nil, err
	}
	x.begin(&u, now)
	x.note(&u)
	text := x.stopper.pass(u.text, true)
	if x.stopper.matched != "" {
		u.calls = nil
	}
	calls, err := x.wholeCalls(u.calls)
	if err != nil {
		return nil, err
	}
	out := make(buffer, 0, len(body)+len(body)/8+512)
	x.to.whole(&out, text, calls)
	return out, nil
}

func (x *Exchange) wholeCalls(pieces []callUpdate) ([]call, error) {
	var calls []call
	for _, piece := range pieces {
		input, err := toolInput(piece.arguments.decode())
		if err != nil && x.cutShort() {
			continue // half a call cannot be written, and the stop reason says why it is missing
		}
		c, refusal := x.admit(piece.id, piece.name)
		if err := cmp.Or(err, refusal); err != nil {
			return nil, err
		}
		c.input = input
		calls = append(calls, c)
	}
	return calls, nil
}

// Event appends the client's events for one event of the provider. It keeps no reference to ev.
// The client sees no stop reason before the provider's end marker, so a cut stream never looks complete.
// With an error, dst comes back as it was.
func (x *Exchange) Event(dst []byte, ev sse.Event, now time.Time) ([]byte, error) {
	return x.write(dst, func(b *buffer) error {
		u, err := x.read(ev)
		if err != nil {
			return err
		}
		if u.opens && !x.started {
			x.begin(&u, now)
			x.to.start(b)
		}
		x.note(&u)
		if err := x.content(b, &u); err != nil {
			return err
		}
		if u.done {
			return x.end(b)
		}
		if len(*b) == len(dst) && (u.alive || u.text != "") {
			x.to.keepAlive(b)
		}
		return nil
	})
}

// Finish appends the closing events that are still owed for a stream that the provider completed.
func (x *Exchange) Finish(dst []byte) ([]byte, error) {
	return x.write(dst, func(b *buffer) error {
		if x.stop == running {
			return errors.New("stream ended with no stop reason")
		}
		return x.end(b)
	})
}

// write runs one step of a stream that has neither ended nor failed.
func (x *Exchange) write(dst []byte, step func(*buffer) error) ([]byte, error) {
	if x.ended || x.err != nil {
		return dst, x.err
	}
	out := buffer(dst)
	if x.err = step(&out); x.err != nil {
		return dst, x.err
	}
	return out, nil
}

func (x *Exchange) read(ev sse.Event) (update, error) {
	data := bytes.TrimSpace(ev.Data)
	switch {
	case ev.Partial:
		return update{}, errors.New("stream has an incomplete or oversized event")
	case len(data) == 0:
		return update{alive: true}, nil
	}
	return x.from.event(ev.Name, data)
}

func (x *Exchange) begin(u *update, now time.Time) {
	x.started, x.created = true, now.Unix()
	x.id = cmp.Or(u.id.clone(), escaped("outrigger-"+strconv.FormatInt(now.UnixNano(), 36)))
	x.model = cmp.Or(u.model.clone(), x.model)
}

func (x *Exchange) note(u *update) {
	if u.usage.IsObject() {
		x.from.count(&x.usage, u.usage)
	}
	if u.stop != running && !x.cutShort() {
		x.stop = u.stop
	}
}

func (x *Exchange) content(b *buffer, u *update) error {
	if u.text == "" && len(u.calls) == 0 {
		return nil
	}
	if !x.started {
		return errors.New("stream has content before its start")
	}
	calling := len(u.calls) > 0 && !u.calls[0].ends
	if text := x.stopper.pass(u.text, calling); text != "" {
		if err := x.to.text(b, text); err != nil {
			return err
		}
	}
	if x.stopper.matched != "" && x.calls == 0 {
		return nil // the model would have stopped before these calls
	}
	for _, piece := range u.calls {
		if err := x.to.call(b, piece); err != nil {
			return err
		}
	}
	return nil
}

func (x *Exchange) end(b *buffer) error {
	if !x.started {
		return errors.New("stream ended with no answer")
	}
	if text := x.stopper.pass("", true); text != "" {
		if err := x.to.text(b, text); err != nil {
			return err
		}
	}
	err := x.to.end(b)
	x.ended = err == nil
	return err
}
