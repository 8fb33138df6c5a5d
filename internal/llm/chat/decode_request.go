package chat

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// toolModes has Mistral's "any" as well.
var toolModes = map[string]llm.ToolMode{"auto": llm.AutoTool, "none": llm.NoTool, "required": llm.AnyTool, "any": llm.AnyTool}

type decoder struct{ *llm.Decoder }

// DecodeRequest refuses a field that it does not know, since that may change what a right answer is.
func (protocol) DecodeRequest(into *llm.Decoder, body gjson.Result) {
	d := decoder{into}
	var choice gjson.Result
	for key, v := range body.All() {
		if !llm.Given(v) {
			continue
		}
		switch name := key.Str; name {
		case "messages":
			for message := range d.List(name, v) {
				d.Messages = append(d.Messages, d.message(message))
			}
		case "tools":
			for tool := range d.List(name, v) {
				d.AddTool(d.function("tool", tool), "parameters")
			}
		case "tool_choice":
			choice = v
		case "parallel_tool_calls":
			d.ToolChoice.Serial = !d.Bool(name, v)
		case "max_tokens", "max_completion_tokens":
			if d.MaxTokens == 0 || name == "max_completion_tokens" {
				d.SetMaxTokens(name, v)
			}
		case "temperature":
			d.Temperature = d.Number(name, v)
		case "top_p":
			d.TopP = d.Number(name, v)
		case "stop":
			if v.Type == gjson.String {
				v = gjson.Parse("[" + v.Raw + "]")
			}
			for stop := range d.List(name, v) {
				d.Stops = append(d.Stops, d.Text("stop sequence", stop))
			}
		case "stream":
			d.Stream = d.Bool(name, v)
		case "stream_options":
			d.StreamUsage = v.Get("include_usage").Bool()
		case "user", "safety_identifier":
			if d.User == "" || name == "safety_identifier" {
				d.User = v.Str
			}
		case "reasoning_effort":
			d.Effort = v.Str
		case "response_format":
			if kind := v.Get("type").Str; kind != "text" {
				d.Allow(kind == "json_schema", name, kind)
				d.Schema = d.Object("response_format schema", v.Get("json_schema.schema"))
			}
		default:
			d.Allow(droppable(name, v), "field", name)
		}
	}
	if llm.Given(choice) {
		d.toolChoice(choice)
	}
}

// droppable reports whether a field is a hint, or an option that is switched off.
func droppable(name string, v gjson.Result) bool {
	switch name {
	case "model", "seed", "frequency_penalty", "presence_penalty", "prediction", "verbosity", "store", "metadata",
		"service_tier", "prompt_cache_key", "prompt_cache_retention", "prompt_cache_options",
		"top_k", "min_p", "repetition_penalty", "random_seed", "reasoning", "thinking":
		return true
	case "n":
		return v.Num == 1
	case "logprobs", "top_logprobs":
		return !v.Bool()
	case "logit_bias", "functions":
		return !llm.Present(v)
	case "modalities":
		return !v.Get(`#(!="text")`).Exists()
	}
	return false
}

func (d decoder) message(message gjson.Result) llm.Message {
	role, content := message.Get("role").Str, message.Get("content")
	parts := d.Content(content, d.part)
	switch role {
	case "system", "developer":
		return llm.Message{Role: llm.System, Parts: parts}
	case "assistant":
		return llm.Message{Role: llm.Assistant, Parts: d.assistant(parts, message)}
	case "tool":
		parts = []llm.Part{{Kind: llm.ResultPart, Call: &llm.Call{ID: message.Get("tool_call_id").Str}, Content: parts}}
	default:
		d.Allow(role == "user", "role", role)
		d.Expect(llm.Given(content), "content")
	}
	return llm.Message{Role: llm.User, Parts: parts}
}

// assistant appends what an assistant message has besides content.
func (d decoder) assistant(parts []llm.Part, message gjson.Result) []llm.Part {
	for key, v := range message.All() {
		switch name := key.Str; name {
		case "refusal":
			parts = llm.AppendText(parts, llm.TextOf(v))
		case "tool_calls":
			for call := range d.List(name, v) {
				function := d.function("tool call", call)
				input, err := llm.ToolInput(function.Get("arguments").String())
				if err != nil {
					d.Refuse("%w", err)
				}
				id := d.Text("tool call id", call.Get("id")).Decode()
				parts = append(parts, llm.Part{Kind: llm.CallPart, Call: &llm.Call{ToolName: nameOf(function), ID: id, Input: input}})
			}
		case "audio", "function_call":
			d.Allow(!llm.Given(v), "field", name)
		}
	}
	return parts
}

// function unwraps a tool, a call or a choice, which must be a function's.
func (d decoder) function(what string, v gjson.Result) gjson.Result {
	kind := v.Get("type").Str
	d.Allow(kind == "" || kind == "function", what, kind)
	return v.Get("function")
}

func nameOf(function gjson.Result) llm.ToolName { return llm.ToolName{Name: function.Get("name").Str} }

func (d decoder) part(parts []llm.Part, kind string, block gjson.Result) []llm.Part {
	switch kind {
	case "text", "refusal":
		return llm.AppendText(parts, d.Text(kind, block.Get(kind)))
	case "image_url":
		url := block.Get(kind)
		if url.IsObject() {
			url = url.Get("url")
		}
		if strings.HasPrefix(url.Str, "data:") {
			return append(parts, d.Media(llm.TextOf(url)))
		}
		return append(parts, llm.Part{Kind: llm.ImageURLPart, Text: d.Text(kind, url)})
	case "file":
		data := block.Get("file.file_data")
		d.Allow(llm.Given(data), "field", "file_id")
		p := llm.Part{Kind: llm.PDFPart, MediaType: llm.PDF, Text: llm.TextOf(data)}
		if !strings.HasPrefix(data.Str, "JVBER") { // "%PDF" in bare base64
			p = d.Media(p.Text)
		}
		p.Title = llm.TextOf(block.Get("file.filename"))
		return append(parts, p)
	}
	d.Allow(false, "content part", kind)
	return parts
}

func (d decoder) toolChoice(choice gjson.Result) {
	if allowed := choice.Get("allowed_tools"); allowed.IsObject() {
		names := map[llm.ToolName]bool{}
		for tool := range d.List("allowed_tools", allowed.Get("tools")) {
			names[nameOf(d.function("tool", tool))] = true
		}
		d.Tools = slices.DeleteFunc(d.Tools, func(t llm.Tool) bool { return !names[t.ToolName] })
		choice = allowed.Get("mode")
	}
	if d.ToolChoice.Mode = toolModes[choice.Str]; choice.IsObject() {
		d.ToolChoice.Mode, d.ToolChoice.Tool = llm.NamedTool, nameOf(d.function("tool_choice", choice))
	}
	d.Allow(d.ToolChoice.Mode != 0, "tool_choice", choice.Str)
}
