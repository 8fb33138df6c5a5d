package translate

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// readChatRequest reads a Chat Completions request. A field that it does not know may be a contract, and is refused.
func readChatRequest(c *conversation, root gjson.Result) {
	var choice gjson.Result
	for key, v := range root.All() {
		if !given(v) {
			continue
		}
		switch name := key.Str; name {
		case "messages":
			for message := range c.list(name, v) {
				c.chatMessage(message)
			}
		case "tools":
			for definition := range c.list(name, v) {
				function := c.chatFunction("tool", definition)
				c.addTool(function, function.Get("parameters"))
			}
		case "tool_choice":
			choice = v
		case "parallel_tool_calls":
			c.oneAtATime = !c.flag(name, v)
		case "max_tokens", "max_completion_tokens":
			if c.maxTokens == 0 || name == "max_completion_tokens" {
				c.setMaxTokens(name, v)
			}
		case "temperature":
			c.temperature = c.number(name, v)
		case "top_p":
			c.topP = c.number(name, v)
		case "stop":
			c.chatStops(v)
		case "stream":
			c.stream = c.flag(name, v)
		case "stream_options":
			c.streamUsage = v.Get("include_usage").Bool()
		case "user", "safety_identifier":
			if c.user == "" || name == "safety_identifier" {
				c.user = v.Str
			}
		case "reasoning_effort":
			c.setEffort(v)
		case "response_format":
			c.chatFormat(v)
		default:
			c.chatOption(name, v)
		}
	}
	if given(choice) {
		c.chatToolChoice(choice)
	}
}

// chatOption drops a hint, or an option that is switched off, and refuses any other.
func (c *conversation) chatOption(name string, v gjson.Result) {
	harmless := false
	switch name {
	case "model", "seed", "frequency_penalty", "presence_penalty", "prediction", "verbosity", "store", "metadata",
		"service_tier", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
		"top_k", "min_p", "repetition_penalty", "random_seed", "reasoning", "thinking":
		harmless = true
	case "n":
		harmless = v.Num == 1
	case "logprobs", "top_logprobs":
		harmless = !v.Bool()
	case "logit_bias", "functions":
		harmless = hollow(v)
	case "modalities":
		harmless = !v.Get(`#(!="text")`).Exists()
	}
	if !harmless {
		c.unsupported("field", name)
	}
}

func (c *conversation) chatMessage(message gjson.Result) {
	content := message.Get("content")
	parts := c.content(content, c.chatPart)
	switch name := message.Get("role").Str; name {
	case "system", "developer":
		c.say(system, parts)
	case "user":
		c.expect(given(content), "content")
		c.say(user, parts)
	case "tool":
		c.answer(message.Get("tool_call_id"), parts, false)
	case "assistant":
		c.say(assistant, parts)
		c.chatAssistant(message)
	default:
		c.unsupported("role", name)
	}
}

// chatAssistant reads what an assistant message has besides content.
func (c *conversation) chatAssistant(message gjson.Result) {
	for key, v := range message.All() {
		switch name := key.Str; name {
		case "refusal":
			c.say(assistant, withText(nil, inside(v)))
		case "tool_calls":
			for call := range c.list(name, v) {
				function := c.chatFunction("tool call", call)
				input, err := toolInput(function.Get("arguments").String())
				if err != nil {
					c.refuse("%w", err)
				}
				c.call(call.Get("id"), function.Get("name"), input)
			}
		case "audio", "function_call":
			if given(v) {
				c.unsupported("field", name)
			}
		}
	}
}

// chatFunction unwraps a tool, a call or a choice, which must be a function's.
func (c *conversation) chatFunction(what string, v gjson.Result) gjson.Result {
	if kind := v.Get("type").Str; kind != "" && kind != "function" {
		c.unsupported(what, kind)
	}
	return v.Get("function")
}

func (c *conversation) chatPart(parts []part, kind string, block gjson.Result) []part {
	switch kind {
	case "text", "refusal":
		return withText(parts, c.text(kind, block.Get(kind)))
	case "image_url":
		url := block.Get(kind)
		if url.IsObject() {
			url = url.Get("url")
		}
		if strings.HasPrefix(url.Str, "data:") {
			return append(parts, c.dataURL(url))
		}
		return append(parts, part{kind: linkedImagePart, data: c.text(kind, url)})
	case "file":
		return append(parts, c.chatFile(block.Get(kind)))
	}
	c.unsupported("content part", kind)
	return parts
}

func (c *conversation) chatFile(file gjson.Result) part {
	data := file.Get("file_data")
	if !given(data) {
		c.unsupported("field", "file_id")
	}
	p := part{kind: pdfPart, media: pdfMedia, data: inside(data)}
	if !strings.HasPrefix(data.Str, "JVBER") { // "%PDF" in bare base64
		p = c.dataURL(data)
	}
	p.title = inside(file.Get("filename"))
	return p
}

// dataURL reads data:MEDIA;base64,DATA.
func (c *conversation) dataURL(url gjson.Result) part {
	head, data, found := strings.Cut(string(inside(url)), ",")
	kind, isData := strings.CutPrefix(strings.ToLower(gjson.Parse(`"`+head+`"`).Str), "data:")
	c.expect(found && isData && strings.HasSuffix(kind, ";base64"), "data URL")
	switch media, _, _ := strings.Cut(kind, ";"); media {
	case "image/jpeg", "image/png", "image/gif", "image/webp":
		return part{kind: imagePart, media: escaped(media), data: escaped(data)}
	case "image/jpg":
		return part{kind: imagePart, media: "image/jpeg", data: escaped(data)}
	case pdfMedia:
		return part{kind: pdfPart, media: pdfMedia, data: escaped(data)}
	}
	c.refuse("media other than JPEG, PNG, GIF, WebP and PDF has no equivalent")
	return part{}
}

func (c *conversation) chatStops(stops gjson.Result) {
	if stops.Type == gjson.String {
		c.addStop(stops)
		return
	}
	for stop := range c.list("stop", stops) {
		c.addStop(stop)
	}
}

func (c *conversation) chatToolChoice(choice gjson.Result) {
	if allowed := choice.Get("allowed_tools"); allowed.IsObject() {
		names := map[string]bool{}
		for t := range c.list("allowed_tools", allowed.Get("tools")) {
			names[c.toolName(c.chatFunction("tool", t).Get("name"))] = true
		}
		c.tools = slices.DeleteFunc(c.tools, func(t tool) bool { return !names[t.name] })
		choice = allowed.Get("mode")
	}
	switch {
	case choice.IsObject():
		c.choice, c.chosen = namedTool, c.toolName(c.chatFunction("tool_choice", choice).Get("name"))
	case choice.Str == "auto":
		c.choice = autoTool
	case choice.Str == "none":
		c.choice = noTool
	case choice.Str == "required" || choice.Str == "any": // the second is Mistral's
		c.choice = anyTool
	default:
		c.unsupported("tool_choice", choice.Str)
	}
}

func (c *conversation) chatFormat(format gjson.Result) {
	switch kind := format.Get("type").Str; kind {
	case "text":
	case "json_schema":
		c.format = c.object("response_format schema", format.Get("json_schema.schema"))
	default:
		c.unsupported("response_format", kind)
	}
}
