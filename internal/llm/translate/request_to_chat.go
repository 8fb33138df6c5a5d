package translate

import (
	"cmp"
	"slices"
)

func writeChatRequest(b *buffer, c *conversation) {
	b.raw(`{"model":`).quote(c.to.Model).raw(`,"messages":[`)
	if len(c.instructions) > 0 {
		b.chatSystem(c.instructions)
	}
	for i := range c.turns {
		switch t := &c.turns[i]; t.role {
		case system:
			b.chatSystem(t.parts)
		case user:
			b.chatUser(c, t)
		case assistant:
			b.chatAssistant(c, t)
		}
	}
	b.raw("]")
	if len(c.tools) > 0 {
		b.chatTools(c)
	}
	if given(c.format) {
		b.chatFormat(c)
	}
	b.chatOptions(c)
	b.raw("}")
}

// chatSystem uses the role that every server knows. OpenAI reads it as "developer" where that is needed.
func (b *buffer) chatSystem(parts []part) {
	b.next(`{"role":"system","content":`).joined("", parts).raw("}")
}

// joined appends one string: the prefix, then the texts among the parts as paragraphs.
func (b *buffer) joined(prefix escaped, parts []part) *buffer {
	b.raw(`"`).raw(string(prefix))
	gap := ""
	for _, p := range parts {
		if p.runsOn {
			gap = ""
		}
		if p.isText() {
			b.raw(gap).raw(string(p.data))
			gap = `\n\n`
		}
	}
	return b.raw(`"`)
}

func (b *buffer) chatAssistant(c *conversation, t *turn) {
	b.next(`{"role":"assistant","content":`)
	if len(t.parts) == 0 {
		b.raw("null")
	} else {
		b.joined("", t.parts)
	}
	if len(t.calls) > 0 {
		if c.to.Need.ReasoningContent {
			b.raw(`,"reasoning_content":""`)
		}
		b.raw(`,"tool_calls":[`)
		for i, call := range t.calls {
			b.next("{").chatCall(call.id, call.name).quote(call.input).raw("}")
			if i == 0 && c.to.Need.ThoughtSignature { // Google's stand-in for a call that Gemini did not sign
				b.raw(`,"extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}`)
			}
			b.raw("}")
		}
		b.raw("]")
	}
	b.raw("}")
}

// chatCall appends the members of a tool call, up to the value of its arguments.
func (b *buffer) chatCall(id, name string) *buffer {
	return b.next(`"id":`).quote(id).raw(`,"type":"function","function":{"name":`).quote(name).raw(`,"arguments":`)
}

// chatUser writes a message for each tool result, then the user's own. A tool message holds only text,
// so the media of results open the user's message, each under the id of its call.
func (b *buffer) chatUser(c *conversation, t *turn) {
	var parts []part
	for _, r := range t.results {
		var note escaped
		if r.failed {
			note = "Error: "
		}
		if hasMedia(r.parts) {
			if !slices.ContainsFunc(r.parts, part.isText) {
				note += "The result is attached to the next user message."
			}
			parts = append(parts, part{data: "Attached to the result of tool call " + escaped(r.id) + ":"})
			parts = append(parts, slices.DeleteFunc(slices.Clone(r.parts), part.isText)...)
		}
		b.next(`{"role":"tool","tool_call_id":`).quote(r.id).raw(`,"content":`).joined(note, r.parts).raw("}")
	}
	parts = append(parts, t.parts...)
	if len(t.results) > 0 {
		if len(parts) == 0 {
			return
		}
		if c.to.Need.ReplyAfterTool {
			b.next(`{"role":"assistant","content":"Noted."}`)
		}
	}
	b.next(`{"role":"user","content":`)
	if len(parts) <= 1 && !hasMedia(parts) {
		b.joined("", parts).raw("}")
		return
	}
	b.raw("[")
	for _, p := range parts {
		b.chatPart(c, p)
	}
	b.raw("]}")
}

func (b *buffer) chatPart(c *conversation, p part) {
	url := []escaped{"data:", p.media, ";base64,", p.data}
	if p.kind == linkedImagePart {
		url = url[3:]
	}
	switch isPDF := p.kind == pdfPart; {
	case p.isText():
		b.next(`{"type":"text","text":`).text(p.data).raw("}")
	case isPDF && c.to.Refuse.PDFs:
		c.refuse("the target takes no PDF")
	case isPDF && c.to.PDFPart == "":
		b.next(`{"type":"file","file":{"filename":`).text(cmp.Or(p.title, "document.pdf")).raw(`,"file_data":`).text(url...).raw("}}")
	case isPDF && c.to.PDFPart == "document_url":
		b.next(`{"type":"document_url","document_url":`).text(url...).raw("}")
	case c.to.Refuse.Images:
		c.refuse("the target takes no image")
	case p.kind == linkedImagePart && c.to.Refuse.ImageURLs:
		c.refuse("the target takes no image by URL")
	default:
		b.next(`{"type":"image_url","image_url":{"url":`).text(url...).raw("}}")
	}
}

func (b *buffer) chatTools(c *conversation) {
	if c.to.Refuse.ChatTools {
		c.refuse("the target takes tools only through Responses")
	}
	b.raw(`,"tools":[`)
	for _, t := range c.tools {
		b.next(`{"type":"function","function":{`).toolHead(t).raw(`,"parameters":`).toolSchema(t.schema, c.to.StrictSchemas)
		if t.strict && given(t.schema) {
			if found := surveyOf(t.schema); !c.to.StrictSchemas || found.strictOnChat(&c.to) && len(found.open) == 0 {
				b.raw(`,"strict":true`)
			}
		}
		b.raw("}}")
	}
	b.raw("]")
	switch c.choice {
	case unstated:
	case autoTool:
		b.raw(`,"tool_choice":"auto"`)
	case noTool:
		b.raw(`,"tool_choice":"none"`)
	case anyTool:
		b.raw(`,"tool_choice":"required"`)
	case namedTool:
		b.raw(`,"tool_choice":{"type":"function","function":{"name":`).quote(c.chosen).raw("}}")
	}
	if c.oneAtATime {
		b.raw(`,"parallel_tool_calls":false`)
	}
}

// toolHead appends the members that a tool has in both APIs.
func (b *buffer) toolHead(t tool) *buffer {
	b.raw(`"name":`).quote(t.name)
	if t.description != "" {
		b.raw(`,"description":`).text(t.description)
	}
	return b
}

// chatFormat asks for a strict answer, as Anthropic's always is. Servers that constrain decoding
// themselves enforce any schema without being told; OpenAI enforces only some.
func (b *buffer) chatFormat(c *conversation) {
	b.raw(`,"response_format":{"type":"json_schema","json_schema":{"name":"response","schema":`)
	found := surveyOf(c.format)
	switch {
	case c.to.Refuse.OutputSchema:
		c.refuse("the target takes no output schema")
	case c.to.StrictSchemas && !found.strictOnChat(&c.to):
		c.refuse("the target cannot enforce the output schema")
	case c.to.StrictSchemas:
		b.closedSchema(c.format.Raw, found.open).raw(`,"strict":true`)
	case found.strictOnChat(&c.to) && len(found.open) == 0:
		b.raw(c.format.Raw).raw(`,"strict":true`)
	default:
		b.raw(c.format.Raw)
	}
	b.raw("}}")
}

func (b *buffer) chatOptions(c *conversation) {
	if limit := c.to.outputCap(c.maxTokens); limit > 0 && c.to.Need.MaxCompletionTokens {
		b.raw(`,"max_completion_tokens":`).number(limit)
	} else if limit > 0 {
		b.raw(`,"max_tokens":`).number(limit)
	}
	if given(c.temperature) && !c.to.Omit.Sampling {
		b.raw(`,"temperature":`).raw(c.temperature.Raw)
	}
	if given(c.topP) && !c.to.Omit.Sampling {
		b.raw(`,"top_p":`).raw(c.topP.Raw)
	}
	b.stops(`,"stop":[`, c.stops)
	if len(c.tools) > 0 && c.to.Need.NoEffortWithTools {
		b.raw(`,"reasoning_effort":"none"`)
	} else if c.effort != "" && !c.to.Omit.Effort {
		b.raw(`,"reasoning_effort":`).quote(c.effort)
	}
	if c.user != "" && !c.to.Omit.User {
		b.raw(`,"user":`).quote(userID(c.user))
	}
	if c.stream {
		b.raw(`,"stream":true`)
		if !c.to.Omit.StreamOptions { // an Anthropic stream always ends with usage
			b.raw(`,"stream_options":{"include_usage":true}`)
		}
	}
}

// stops appends the stop sequences, if there are any, after the opening of their array.
func (b *buffer) stops(opening string, stops []escaped) {
	if len(stops) == 0 {
		return
	}
	b.raw(opening)
	for _, stop := range stops {
		b.next("").text(stop)
	}
	b.raw("]")
}
