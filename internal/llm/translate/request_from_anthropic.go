package translate

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// readAnthropicRequest reads a Messages request. A field that it does not know may be a contract, and is refused.
func readAnthropicRequest(c *conversation, root gjson.Result) {
	var messages gjson.Result
	for key, v := range root.All() {
		if !given(v) {
			continue
		}
		switch name := key.Str; name {
		case "messages":
			messages = v
		case "system":
			c.anthropicSystem(v)
		case "tools":
			c.anthropicTools(v)
		case "tool_choice":
			c.anthropicToolChoice(v)
		case "max_tokens":
			c.setMaxTokens(name, v)
		case "temperature":
			c.temperature = c.number(name, v)
		case "top_p":
			c.topP = c.number(name, v)
		case "stop_sequences":
			for stop := range c.list(name, v) {
				c.addStop(stop)
			}
		case "stream":
			c.stream = c.flag(name, v)
		case "metadata":
			c.user = v.Get("user_id").Str
		case "output_config":
			c.setEffort(c.object(name, v).Get("effort"))
			c.anthropicFormat(v.Get("format"))
		case "output_format":
			c.anthropicFormat(v)
		case "inference_geo", "mcp_servers":
			if v.Str != "global" && !hollow(v) {
				c.unsupported("field", name)
			}
		case "model", "top_k", "thinking", "cache_control", "context_management", "service_tier", "speed",
			"diagnostics", "fallbacks", "fallback_credit_token", "billing_policy":
		default:
			c.unsupported("field", name)
		}
	}
	for message := range c.list("messages", messages) {
		c.anthropicMessage(message)
	}
}

// anthropicSystem drops the billing header, which would keep the target from ever finding the prompt in its cache.
func (c *conversation) anthropicSystem(instructions gjson.Result) {
	parts := c.content(instructions, c.anthropicPart)
	kept := parts[:0]
	for _, p := range parts {
		if p.isText() {
			kept = withText(kept, escaped(llm.TrimBillingHeader(string(p.data))))
		} else {
			kept = append(kept, p)
		}
	}
	c.say(system, kept)
}

func (c *conversation) anthropicMessage(message gjson.Result) {
	speaker := user
	switch name := message.Get("role").Str; name {
	case "user":
	case "assistant":
		speaker = assistant
	case "system":
		speaker = system
	default:
		c.unsupported("role", name)
	}
	content := message.Get("content")
	c.expect(given(content), "content")
	inText := false
	c.say(speaker, c.content(content, func(parts []part, kind string, block gjson.Result) []part {
		inText = inText && kind == "text"
		switch {
		case kind == "text" && speaker == assistant: // citations split one text into blocks, even within a sentence
			if text := c.text("text", block.Get("text")); inText || !text.blank() {
				parts, inText = append(parts, part{data: text, runsOn: inText}), true
			}
		case kind == "thinking" || kind == "redacted_thinking":
		case kind == "tool_use" && speaker == assistant:
			c.call(block.Get("id"), block.Get("name"), c.object("tool_use input", block.Get("input")).Raw)
		case kind == "tool_result" && speaker == user:
			c.answer(block.Get("tool_use_id"), c.content(block.Get("content"), c.anthropicPart), block.Get("is_error").Bool())
		default:
			return c.anthropicPart(parts, kind, block)
		}
		return parts
	}))
}

func (c *conversation) anthropicPart(parts []part, kind string, block gjson.Result) []part {
	switch kind {
	case "text":
		return withText(parts, c.text("text", block.Get("text")))
	case "image":
		return append(parts, c.anthropicImage(block.Get("source")))
	case "document":
		return c.anthropicDocument(parts, block)
	case "tool_reference": // every tool is loaded from the start, so naming it is enough
		return withText(parts, "Tool available: "+escaped(c.toolName(block.Get("tool_name"))))
	}
	c.unsupported("block", kind)
	return parts
}

func (c *conversation) anthropicImage(source gjson.Result) part {
	kind := source.Get("type").Str
	if kind == "url" {
		return part{kind: linkedImagePart, data: c.text("image url", source.Get("url"))}
	}
	if kind != "base64" {
		c.unsupported("image source", kind)
	}
	return part{kind: imagePart, media: c.text("media_type", source.Get("media_type")), data: c.text("image data", source.Get("data"))}
}

func (c *conversation) anthropicDocument(parts []part, block gjson.Result) []part {
	if block.Get("citations.enabled").Bool() {
		c.unsupported("field", "citations")
	}
	title, context, source := inside(block.Get("title")), inside(block.Get("context")), block.Get("source")
	kind := source.Get("type").Str
	if kind == "base64" {
		pdf := part{kind: pdfPart, media: pdfMedia, title: title, data: c.text("document data", source.Get("data"))}
		return append(withText(parts, context), pdf)
	}
	if kind != "text" {
		c.unsupported("document source", kind)
	}
	return withText(withText(withText(parts, title), context), c.text("document data", source.Get("data")))
}

func (c *conversation) anthropicTools(tools gjson.Result) {
	for definition := range c.list("tools", tools) {
		if kind := definition.Get("type").Str; kind != "" && kind != "custom" {
			c.unsupported("tool", kind)
		}
		if callers := definition.Get("allowed_callers"); given(callers) && !callers.Get(`#(=="direct")`).Exists() {
			c.unsupported("field", "allowed_callers")
		}
		c.addTool(definition, definition.Get("input_schema"))
	}
}

func (c *conversation) anthropicToolChoice(choice gjson.Result) {
	c.oneAtATime = choice.Get("disable_parallel_tool_use").Bool()
	switch kind := choice.Get("type").Str; kind {
	case "auto":
		c.choice = autoTool
	case "none":
		c.choice = noTool
	case "any":
		c.choice = anyTool
	case "tool":
		c.choice, c.chosen = namedTool, c.toolName(choice.Get("name"))
	default:
		c.unsupported("tool_choice", kind)
	}
}

func (c *conversation) anthropicFormat(format gjson.Result) {
	if !given(format) {
		return
	}
	if kind := format.Get("type").Str; kind != "json_schema" {
		c.unsupported("output format", kind)
	}
	c.format = c.object("output schema", format.Get("schema"))
}
