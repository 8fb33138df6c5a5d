package translate

// Anthropic compiles strict schemas into one grammar, and refuses a request with more than this.
const (
	mostStrictTools     = 20
	mostStrictUnions    = 16
	mostStrictOptionals = 24
)

// emptyUserText stands where Anthropic needs the user to have said something.
const emptyUserText = "(no message)"

func writeAnthropicRequest(b *buffer, c *conversation) {
	b.raw(`{"model":`).quote(c.to.Model).raw(`,"max_tokens":`).number(c.to.outputCap(c.maxTokens))
	if len(c.instructions) > 0 {
		b.raw(`,"system":`).joined("", c.instructions)
	}
	b.raw(`,"messages":[`)
	if len(c.turns) == 0 || c.turns[0].role != user {
		b.anthropicTurn(&turn{role: user})
	}
	for i := range c.turns {
		b.anthropicTurn(&c.turns[i])
	}
	b.raw("]")
	if len(c.tools) > 0 {
		b.anthropicTools(c)
		b.anthropicToolChoice(c)
	}
	b.anthropicOutput(c)
	b.anthropicOptions(c)
	b.raw("}")
}

func (b *buffer) anthropicTurn(t *turn) {
	if t.role == user {
		b.next(`{"role":"user","content":`)
	} else {
		b.next(`{"role":"assistant","content":`)
	}
	if len(t.results) == 0 && len(t.calls) == 0 {
		b.anthropicContent(t.parts, emptyUserText).raw("}")
		return
	}
	b.raw("[")
	for _, r := range t.results {
		b.next(`{"type":"tool_result","tool_use_id":`).quote(r.id).raw(`,"content":`).anthropicContent(r.parts, "").raw("}")
	}
	b.anthropicBlocks(t.parts)
	for _, call := range t.calls {
		b.next("").toolUse(call)
	}
	b.raw("]}")
}

func (b *buffer) toolUse(c call) *buffer {
	return b.raw(`{"type":"tool_use","id":`).quote(c.id).raw(`,"name":`).quote(c.name).raw(`,"input":`).raw(c.input).raw("}")
}

// anthropicContent appends a string where that is enough, and otherwise blocks.
func (b *buffer) anthropicContent(parts []part, ifEmpty escaped) *buffer {
	switch {
	case len(parts) == 0:
		return b.text(ifEmpty)
	case len(parts) == 1 && parts[0].isText():
		return b.text(parts[0].data)
	}
	return b.raw("[").anthropicBlocks(parts).raw("]")
}

func (b *buffer) anthropicBlocks(parts []part) *buffer {
	for _, p := range parts {
		switch p.kind {
		case textPart:
			b.next(`{"type":"text","text":`).text(p.data)
		case linkedImagePart:
			b.next(`{"type":"image","source":{"type":"url","url":`).text(p.data).raw("}")
		case imagePart:
			b.next(`{"type":"image"`).base64Source(p)
		case pdfPart:
			b.next(`{"type":"document"`).base64Source(p)
			if p.title != "" {
				b.raw(`,"title":`).text(p.title)
			}
		}
		b.raw("}")
	}
	return b
}

func (b *buffer) base64Source(p part) {
	b.raw(`,"source":{"type":"base64","media_type":`).text(p.media).raw(`,"data":`).text(p.data).raw("}")
}

func (b *buffer) anthropicTools(c *conversation) {
	b.raw(`,"tools":[`)
	format := surveyOf(c.format)
	strict, unions, optional := 0, format.unions, format.optional
	for _, t := range c.tools {
		b.next("{").toolHead(t).raw(`,"input_schema":`).toolSchema(t.schema, false)
		if t.strict && given(t.schema) {
			found := surveyOf(t.schema)
			fits := found.strictOnAnthropic() && len(found.open) == 0 && strict < mostStrictTools &&
				unions+found.unions <= mostStrictUnions && optional+found.optional <= mostStrictOptionals
			if fits || !c.to.StrictSchemas {
				strict, unions, optional = strict+1, unions+found.unions, optional+found.optional
				b.raw(`,"strict":true`)
			}
		}
		b.raw("}")
	}
	b.raw("]")
}

func (b *buffer) anthropicToolChoice(c *conversation) {
	if c.choice == unstated && !c.oneAtATime {
		return
	}
	b.raw(`,"tool_choice":{"type":`)
	switch c.choice {
	case unstated, autoTool:
		b.raw(`"auto"`)
	case noTool:
		b.raw(`"none"`)
	case anyTool:
		b.raw(`"any"`)
	case namedTool:
		b.raw(`"tool","name":`).quote(c.chosen)
	}
	if c.oneAtATime && c.choice != noTool {
		b.raw(`,"disable_parallel_tool_use":true`)
	}
	b.raw("}")
}

func (b *buffer) anthropicOutput(c *conversation) {
	effort := c.effort != "" && !c.to.Omit.Effort
	if !effort && !given(c.format) {
		return
	}
	b.raw(`,"output_config":{`)
	if effort {
		b.next(`"effort":`).quote(c.effort)
	}
	if given(c.format) {
		var open []int
		if c.to.StrictSchemas {
			found := surveyOf(c.format)
			if open = found.open; !found.strictOnAnthropic() {
				c.refuse("the target cannot enforce the output schema")
			}
		}
		b.next(`"format":{"type":"json_schema","schema":`).closedSchema(c.format.Raw, open).raw("}")
	}
	b.raw("}")
}

func (b *buffer) anthropicOptions(c *conversation) {
	switch { // Claude takes one of the two at most
	case c.to.Omit.Sampling:
	case c.temperature.Num > 1:
		b.raw(`,"temperature":1`)
	case given(c.temperature):
		b.raw(`,"temperature":`).raw(c.temperature.Raw)
	case given(c.topP):
		b.raw(`,"top_p":`).raw(c.topP.Raw)
	}
	b.stops(`,"stop_sequences":[`, c.stops)
	if c.user != "" {
		b.raw(`,"metadata":{"user_id":`).quote(userID(c.user)).raw("}")
	}
	if c.stream {
		b.raw(`,"stream":true`)
	}
}
