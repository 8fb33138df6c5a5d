package translate

import "errors"

var finishReasons = [...]string{
	finished: "stop", stopSequence: "stop", outOfTokens: "length", refused: "content_filter", callingTools: "tool_calls",
}

// chatClient writes Chat Completions. Its tool calls may interleave, so it holds nothing back.
type chatClient struct {
	*answer
	wantsUsage bool
	open       []streamedCall // in the client's order
}

type streamedCall struct {
	block        int64 // the provider's index
	hasArguments bool
	ended        bool
}

func (c *chatClient) whole(b *buffer, text escaped, calls []call) {
	c.head(b, "chat.completion").raw(`{"index":0,"message":{"role":"assistant","content":`)
	if text == "" && len(calls) > 0 {
		b.raw("null")
	} else {
		b.text(text)
	}
	b.raw(`,"refusal":null`)
	if len(calls) > 0 {
		b.raw(`,"tool_calls":[`)
		for _, call := range calls {
			b.next("{").chatCall(call.id, call.name).quote(call.input).raw("}}")
		}
		b.raw("]")
	}
	b.raw(`},"logprobs":null,"finish_reason":`).quote(finishReasons[c.conclusion()]).raw("}]")
	c.writeUsage(b).raw("}")
}

// head appends a completion or a chunk up to its first choice.
func (c *chatClient) head(b *buffer, object string) *buffer {
	b.raw(`{"id":`).text(c.id).raw(`,"object":`).quote(object).raw(`,"created":`).number(c.created)
	return b.raw(`,"model":`).text(c.model).raw(`,"choices":[`)
}

func (c *chatClient) writeUsage(b *buffer) *buffer {
	u := c.usage
	prompt := u.input + u.cacheRead + u.cacheWrite
	b.raw(`,"usage":{"prompt_tokens":`).number(prompt).raw(`,"completion_tokens":`).number(u.output)
	b.raw(`,"total_tokens":`).number(prompt + u.output)
	b.raw(`,"prompt_tokens_details":{"cached_tokens":`).number(u.cacheRead).raw(`,"cache_write_tokens":`).number(u.cacheWrite)
	return b.raw(`},"completion_tokens_details":{"reasoning_tokens":`).number(u.reasoning).raw("}}")
}

// delta opens a chunk, up to the members of its delta. deltaEnd closes it.
func (c *chatClient) delta(b *buffer) *buffer {
	return c.head(b.raw("data: "), "chat.completion.chunk").raw(`{"index":0,"delta":{`)
}

const deltaEnd = `},"finish_reason":null}]}` + "\n\n"

func (c *chatClient) start(b *buffer) {
	c.delta(b).raw(`"role":"assistant","content":""`).raw(deltaEnd)
}

func (c *chatClient) text(b *buffer, text escaped) error {
	c.delta(b).raw(`"content":`).text(text).raw(deltaEnd)
	return nil
}

func (c *chatClient) call(b *buffer, piece callUpdate) error {
	if piece.name != "" {
		admitted, err := c.admit(piece.id, piece.name)
		if err != nil {
			return err
		}
		c.callDelta(b, len(c.open)).chatCall(admitted.id, admitted.name).raw(`""}}]`).raw(deltaEnd)
		c.open = append(c.open, streamedCall{block: piece.index})
	}
	at := len(c.open) - 1
	for at >= 0 && c.open[at].block != piece.index {
		at--
	}
	switch {
	case at < 0 && piece.ends: // the end of a text block
	case at < 0:
		return errors.New("stream has tool arguments outside a tool call")
	case piece.ends:
		c.open[at].ended = true
		c.settle(b, at)
	case piece.arguments != "":
		c.arguments(b, at, piece.arguments)
	}
	return nil
}

func (c *chatClient) callDelta(b *buffer, index int) *buffer {
	return c.delta(b).raw(`"tool_calls":[{"index":`).number(int64(index))
}

func (c *chatClient) arguments(b *buffer, index int, piece escaped) {
	c.open[index].hasArguments = c.open[index].hasArguments || !piece.blank()
	c.callDelta(b, index).raw(`,"function":{"arguments":`).text(piece).raw("}}]").raw(deltaEnd)
}

// settle gives a call that had no arguments an empty object, since clients parse what they get.
func (c *chatClient) settle(b *buffer, index int) {
	if !c.open[index].hasArguments {
		c.arguments(b, index, "{}")
	}
}

func (c *chatClient) keepAlive(b *buffer) { b.raw(keepAliveComment) }

func (c *chatClient) end(b *buffer) error {
	for i, call := range c.open {
		if c.stop == running && !call.ended {
			return errCutInCall
		}
		c.settle(b, i)
	}
	c.delta(b).raw(`},"finish_reason":`).quote(finishReasons[c.conclusion()]).raw("}]}\n\n")
	if c.wantsUsage {
		c.head(b.raw("data: "), "chat.completion.chunk").raw("]")
		c.writeUsage(b).raw("}\n\n")
	}
	b.raw("data: [DONE]\n\n")
	return nil
}
