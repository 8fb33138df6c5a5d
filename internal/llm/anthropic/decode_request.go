package anthropic

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

var (
	roles     = map[string]llm.Role{"system": llm.System, "user": llm.User, "assistant": llm.Assistant}
	toolModes = map[string]llm.ToolMode{"auto": llm.AutoTool, "none": llm.NoTool, "any": llm.AnyTool, "tool": llm.NamedTool}
)

type decoder struct{ *llm.Decoder }

// DecodeRequest refuses a field that it does not know, since that may change what a right answer is.
func (protocol) DecodeRequest(into *llm.Decoder, body gjson.Result) {
	d := decoder{into}
	d.Messages = []llm.Message{{Role: llm.System}} // first, wherever "system" stands in the body
	for key, v := range body.All() {
		if !llm.Given(v) {
			continue
		}
		switch name := key.Str; name {
		case "messages":
			for message := range d.List(name, v) {
				d.message(message)
			}
		case "system":
			d.system(v)
		case "tools":
			for tool := range d.List(name, v) {
				d.tool(tool)
			}
		case "tool_choice":
			kind := v.Get("type").Str
			d.ToolChoice = llm.ToolChoice{Mode: toolModes[kind], Tool: nameIn(v, "name"), Serial: v.Get("disable_parallel_tool_use").Bool()}
			d.Allow(toolModes[kind] != 0, name, kind)
		case "max_tokens":
			d.SetMaxTokens(name, v)
		case "temperature":
			d.Temperature = d.Number(name, v)
		case "top_p":
			d.TopP = d.Number(name, v)
		case "stop_sequences":
			for stop := range d.List(name, v) {
				d.Stops = append(d.Stops, d.Text("stop sequence", stop))
			}
		case "stream":
			d.Stream = d.Bool(name, v)
		case "metadata":
			d.User = v.Get("user_id").Str
		case "output_config":
			d.Effort = d.Object(name, v).Get("effort").Str
			d.outputFormat(v.Get("format"))
		case "output_format":
			d.outputFormat(v)
		case "inference_geo", "mcp_servers":
			d.Allow(v.Str == "global" || !llm.Present(v), "field", name)
		case "model", "top_k", "thinking", "cache_control", "context_management", "service_tier", "speed",
			"diagnostics", "fallbacks", "fallback_credit_token", "billing_policy":
		default:
			d.Allow(false, "field", name)
		}
	}
}

func nameIn(object gjson.Result, key string) llm.ToolName {
	return llm.ToolName{Name: object.Get(key).Str}
}

// system drops the billing header, which would keep the target from ever finding the prompt in its cache.
func (d decoder) system(instructions gjson.Result) {
	for _, p := range d.Content(instructions, d.part) {
		if p.Text = llm.Text(llm.TrimBillingHeader(string(p.Text))); !p.IsText() || !p.Text.Blank() {
			d.Messages[0].Parts = append(d.Messages[0].Parts, p)
		}
	}
}

func (d decoder) message(message gjson.Result) {
	name, content := message.Get("role").Str, message.Get("content")
	role, known := roles[name]
	d.Allow(known, "role", name)
	d.Expect(llm.Given(content), "content")
	inText := false
	parts := d.Content(content, func(parts []llm.Part, kind string, block gjson.Result) []llm.Part {
		inText = inText && kind == "text"
		switch {
		case kind == "text" && role == llm.Assistant: // citations split one text into blocks, even within a sentence
			if text := d.Text("text", block.Get("text")); inText || !text.Blank() {
				parts, inText = append(parts, llm.Part{Text: text, Continues: inText}), true
			}
		case kind == "thinking" || kind == "redacted_thinking":
			parts = append(parts, llm.Part{Kind: llm.ReasoningPart, Reasoning: &llm.Reasoning{Issuer: Protocol, JSON: block.Raw}})
		case kind == "tool_use" && role == llm.Assistant:
			call := llm.Call{ToolName: nameIn(block, "name"), ID: d.Text("tool call id", block.Get("id")).Decode()}
			call.Input = d.Object("tool_use input", block.Get("input")).Raw
			parts = append(parts, llm.Part{Kind: llm.CallPart, Call: &call})
		case kind == "tool_result" && role == llm.User:
			result := llm.Part{Kind: llm.ResultPart, Call: &llm.Call{ID: block.Get("tool_use_id").Str}, Failed: block.Get("is_error").Bool()}
			result.Content = d.Content(block.Get("content"), d.part)
			parts = append(parts, result)
		default:
			parts = d.part(parts, kind, block)
		}
		return marked(parts, block)
	})
	d.Messages = append(d.Messages, llm.Message{Role: role, Parts: parts})
}

// marked notes the block's cache marker, if it has one, on the last part.
func marked(parts []llm.Part, block gjson.Result) []llm.Part {
	if len(parts) > 0 && strings.Contains(block.Raw, `"cache_control"`) && llm.Given(block.Get("cache_control")) {
		parts[len(parts)-1].Cached = true
	}
	return parts
}

func (d decoder) part(parts []llm.Part, kind string, block gjson.Result) []llm.Part {
	switch kind {
	case "text":
		return llm.AppendText(parts, d.Text("text", block.Get("text")))
	case "image":
		return append(parts, d.image(block.Get("source")))
	case "document":
		return d.document(parts, block)
	case "tool_reference":
		return append(parts, llm.Part{Kind: llm.ToolNamePart, Call: &llm.Call{ToolName: nameIn(block, "tool_name")}})
	}
	d.Allow(false, "block", kind)
	return parts
}

func (d decoder) image(source gjson.Result) llm.Part {
	kind := source.Get("type").Str
	if kind == "url" {
		return llm.Part{Kind: llm.ImageURLPart, Text: d.Text("image url", source.Get("url"))}
	}
	d.Allow(kind == "base64", "image source", kind)
	return llm.Part{Kind: llm.ImagePart, MediaType: d.Text("media_type", source.Get("media_type")), Text: d.Text("image data", source.Get("data"))}
}

func (d decoder) document(parts []llm.Part, block gjson.Result) []llm.Part {
	title, context, source := llm.TextOf(block.Get("title")), llm.TextOf(block.Get("context")), block.Get("source")
	kind := source.Get("type").Str
	d.Allow(!block.Get("citations.enabled").Bool(), "field", "citations")
	d.Allow(kind == "base64" || kind == "text", "document source", kind)
	data := d.Text("document data", source.Get("data"))
	if kind == "text" {
		return llm.AppendText(parts, title, context, data)
	}
	return append(llm.AppendText(parts, context), llm.Part{Kind: llm.PDFPart, MediaType: llm.PDF, Title: title, Text: data})
}

func (d decoder) tool(tool gjson.Result) {
	kind, callers := tool.Get("type").Str, tool.Get("allowed_callers")
	d.Allow(kind == "" || kind == "custom", "tool", kind)
	d.Allow(!llm.Given(callers) || callers.Get(`#(=="direct")`).Exists(), "field", "allowed_callers")
	d.AddTool(tool, "input_schema")
}

func (d decoder) outputFormat(v gjson.Result) {
	if kind := v.Get("type").Str; llm.Given(v) {
		d.Allow(kind == "json_schema", "output format", kind)
		d.Schema = d.Object("output schema", v.Get("schema"))
	}
}
