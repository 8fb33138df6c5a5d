package translate

import (
	"errors"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// maxHeld bounds the bytes that a stream keeps: blocks that wait for their turn, and arguments yet to be checked.
const maxHeld = 16 << 20

var errHeld = errors.New("stream needs more than " + strconv.Itoa(maxHeld>>20) + " MiB held back")

var stopReasons = [...]string{
	finished: "end_turn", stopSequence: "stop_sequence", outOfTokens: "max_tokens", refused: "refusal", callingTools: "tool_use",
}

// anthropicClient writes Messages. Their blocks follow one another while Chat's tool calls may interleave,
// so the first block of the queue streams, and the others wait until it is complete.
type anthropicClient struct {
	*answer
	queue     []*block
	toolCalls []*block // all of them, in the order they began
	closed    int64    // how many blocks the client has seen end
	held      int
}

func (c *anthropicClient) whole(b *buffer, text escaped, calls []call) {
	c.head(b)
	if !text.blank() { // Anthropic would refuse a blank block when the conversation returns
		b.raw(`{"type":"text","text":`).text(text).raw("}")
	}
	for _, call := range calls {
		b.next("").toolUse(call)
	}
	c.writeStop(b.raw("],"))
	c.writeUsage(b).raw("}")
}

// head appends a message up to its first block.
func (c *anthropicClient) head(b *buffer) *buffer {
	return b.raw(`{"id":`).text(c.id).raw(`,"type":"message","role":"assistant","model":`).text(c.model).raw(`,"content":[`)
}

func (c *anthropicClient) writeStop(b *buffer) *buffer {
	reason := c.conclusion()
	b.raw(`"stop_reason":`).quote(stopReasons[reason]).raw(`,"stop_sequence":`)
	if reason == stopSequence {
		return b.quote(c.stopper.matched)
	}
	return b.raw("null")
}

func (c *anthropicClient) writeUsage(b *buffer) *buffer {
	u := c.usage
	b.raw(`,"usage":{"input_tokens":`).number(u.input).raw(`,"cache_creation_input_tokens":`).number(u.cacheWrite)
	b.raw(`,"cache_read_input_tokens":`).number(u.cacheRead).raw(`,"output_tokens":`).number(u.output)
	if u.reasoning > 0 {
		b.raw(`,"output_tokens_details":{"thinking_tokens":`).number(u.reasoning).raw("}")
	}
	return b.raw("}")
}

// event opens an event, with the name that Anthropic's SDKs need. eventEnd closes it.
func (b *buffer) event(name string) *buffer {
	return b.raw("event: ").raw(name).raw("\ndata: {\"type\":\"").raw(name).raw(`"`)
}

const eventEnd = "}\n\n"

func (c *anthropicClient) blockEvent(b *buffer, name string) *buffer {
	return b.event(name).raw(`,"index":`).number(c.closed)
}

func (c *anthropicClient) start(b *buffer) {
	c.head(b.event("message_start").raw(`,"message":`)).raw(`],"stop_reason":null,"stop_sequence":null`)
	c.writeUsage(b).raw("}").raw(eventEnd)
}

func (c *anthropicClient) keepAlive(b *buffer) {
	if c.started {
		b.event("ping").raw(eventEnd)
	} else {
		b.raw(keepAliveComment)
	}
}

func (c *anthropicClient) text(b *buffer, text escaped) error {
	if len(c.queue) == 0 || c.queue[len(c.queue)-1].isCall {
		c.queue = append(c.queue, &block{})
	}
	return c.extend(b, c.queue[len(c.queue)-1], text)
}

func (c *anthropicClient) call(b *buffer, piece callUpdate) error {
	target := continuedBy(c.toolCalls, piece)
	if target == nil {
		if piece.id == "" && piece.name == "" && piece.arguments == "" {
			return nil
		}
		if len(c.toolCalls) == maxCalls {
			return errTooManyCalls
		}
		target = &block{isCall: true, index: piece.index}
		c.toolCalls, c.queue = append(c.toolCalls, target), append(c.queue, target)
	}
	if target.id == "" {
		target.id, c.held = strings.Clone(piece.id), c.held+len(piece.id)
	}
	if target.name == "" {
		target.name, c.held = strings.Clone(piece.name), c.held+len(piece.name)
	}
	if piece.name != "" && piece.name != target.name {
		return errors.New("a tool call changes its name")
	}
	if target.nesting.complete() { // its block may have ended
		if !piece.arguments.blank() {
			return errArguments
		}
		piece.arguments = ""
	}
	return c.extend(b, target, piece.arguments)
}

func (c *anthropicClient) extend(b *buffer, target *block, piece escaped) error {
	if c.held += target.add(piece); c.held > maxHeld {
		return errHeld
	}
	return c.advance(b, false)
}

// advance sends what the first block has, and moves on for as long as a complete block has another behind it.
// At the end of the stream, every block is as complete as it gets.
func (c *anthropicClient) advance(b *buffer, atEnd bool) error {
	for len(c.queue) > 0 {
		first := c.queue[0]
		over := atEnd || len(c.queue) > 1 && (!first.isCall || first.name != "" && first.nesting.complete())
		if err := c.send(b, first); err != nil || !over {
			return err
		}
		if err := c.closeBlock(b, first, atEnd && c.cutShort()); err != nil {
			return err
		}
		c.queue = c.queue[1:]
	}
	return nil
}

// send opens the block as soon as it can be, and then passes on what the client has not seen.
func (c *anthropicClient) send(b *buffer, k *block) error {
	switch {
	case k.opened:
	case k.isCall && k.name != "":
		admitted, err := c.admit(k.id, k.name)
		if err != nil {
			return err
		}
		admitted.input, k.opened = "{}", true
		c.blockEvent(b, "content_block_start").raw(`,"content_block":`).toolUse(admitted).raw(eventEnd)
	case !k.isCall && k.visible:
		k.opened = true
		c.blockEvent(b, "content_block_start").raw(`,"content_block":{"type":"text","text":""}`).raw(eventEnd)
	}
	if !k.opened || !k.visible || len(k.unsent) == 0 {
		return nil
	}
	if c.blockEvent(b, "content_block_delta"); k.isCall {
		b.raw(`,"delta":{"type":"input_json_delta","partial_json":`)
	} else {
		b.raw(`,"delta":{"type":"text_delta","text":`)
	}
	b.text(escaped(llm.View(k.unsent))).raw("}").raw(eventEnd)
	c.held, k.unsent = c.held-len(k.unsent), k.unsent[:0]
	return nil
}

// closeBlock ends a block. A blank text was never opened, and vanishes.
func (c *anthropicClient) closeBlock(b *buffer, k *block, cutShort bool) error {
	if k.isCall && !cutShort {
		if !k.opened {
			return errNameless
		}
		if _, err := toolInput(llm.View(k.arguments)); err != nil {
			return err
		}
	}
	if k.opened {
		if k.isCall && !k.visible { // for clients that parse the joined deltas
			c.blockEvent(b, "content_block_delta").raw(`,"delta":{"type":"input_json_delta","partial_json":"{}"}`).raw(eventEnd)
		}
		c.blockEvent(b, "content_block_stop").raw(eventEnd)
		c.closed++
	}
	c.held -= len(k.unsent) + len(k.arguments)
	k.unsent, k.arguments = nil, nil
	return nil
}

func (c *anthropicClient) end(b *buffer) error {
	for _, k := range c.toolCalls { // only a finish reason tells arguments that are empty from ones that never came
		if c.stop == running && !k.nesting.complete() {
			return errCutInCall
		}
	}
	if err := c.advance(b, true); err != nil {
		return err
	}
	c.writeStop(b.event("message_delta").raw(`,"delta":{`)).raw("}")
	c.writeUsage(b).raw(eventEnd)
	b.event("message_stop").raw(eventEnd)
	return nil
}
