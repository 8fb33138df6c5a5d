package gemini

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/schema"
)

var toolModes = map[string]llm.ToolMode{"AUTO": llm.AutoTool, "VALIDATED": llm.AutoTool, "NONE": llm.NoTool, "ANY": llm.AnyTool}

type decoder struct {
	*llm.Decoder
	calls callIndex
}

// DecodeRequest refuses a field that it does not know, since that may change what a right answer is.
func (protocol) DecodeRequest(into *llm.Decoder, body gjson.Result) {
	d := &decoder{Decoder: into}
	d.Messages = []llm.Message{{Role: llm.System}} // first, wherever the instruction stands in the body
	var toolConfig gjson.Result
	for name, v := range d.fields("body", body) {
		switch name {
		case "contents":
			for content := range d.list(name, v) {
				d.content(content)
			}
		case "systemInstruction":
			d.Messages[0].Parts = d.parts(d.Object(name, v).Get("parts"), llm.System)
		case "tools":
			for tool := range d.list(name, v) {
				d.tool(tool)
			}
		case "toolConfig":
			toolConfig = d.Object(name, v)
		case "generationConfig":
			d.generationConfig(v)
		case "model", "safetySettings", "labels", "serviceTier", "store", "cacheControl":
		default:
			d.Allow(false, "field", name)
		}
	}
	for i := range d.Messages {
		if m := &d.Messages[i]; m.Role == llm.Assistant {
			m.Parts = joinTexts(m.Parts)
		}
	}
	d.toolChoice(either(toolConfig, "functionCallingConfig", "function_calling_config"))
}

// fields yields the members of an object that are not null, with their names in camel case.
func (d *decoder) fields(name string, object gjson.Result) iter.Seq2[string, gjson.Result] {
	return func(yield func(string, gjson.Result) bool) {
		d.Object(name, object).ForEach(func(key, v gjson.Result) bool {
			return d.Err == nil && (!llm.Given(v) || yield(camelCase(key.Str), v))
		})
	}
}

func camelCase(name string) string {
	if !strings.Contains(name, "_") {
		return name
	}
	var out strings.Builder
	for word := range strings.SplitSeq(name, "_") {
		if out.Len() > 0 && word != "" {
			word = strings.ToUpper(word[:1]) + word[1:]
		}
		out.WriteString(word)
	}
	return out.String()
}

// list is List where a lone value may stand for a list.
func (d *decoder) list(name string, v gjson.Result) iter.Seq[gjson.Result] {
	if llm.Given(v) && !v.IsArray() {
		return slices.Values([]gjson.Result{v})
	}
	return d.List(name, v)
}

// number returns v, which may be in quotes, as every number in Google's JSON may.
func (d *decoder) number(name string, v gjson.Result) gjson.Result {
	if v.Type == gjson.String && gjson.Valid(v.Str) {
		v = gjson.Parse(v.Str)
	}
	return d.Number(name, v)
}

func (d *decoder) generationConfig(config gjson.Result) {
	var mediaType string
	for name, v := range d.fields("generationConfig", config) {
		switch name {
		case "maxOutputTokens":
			d.SetMaxTokens(name, d.number(name, v))
		case "temperature":
			d.Temperature = d.number(name, v)
		case "topP":
			d.TopP = d.number(name, v)
		case "stopSequences":
			for stop := range d.list(name, v) {
				d.Stops = append(d.Stops, d.Text("stop sequence", stop))
			}
		case "thinkingConfig":
			d.thinking(v)
		case "responseMimeType":
			mediaType = v.Str
		case "responseSchema", "responseJsonSchema":
			d.Schema = schema.FromGoogle(d.Object(name, v))
		case "responseFormat":
			mediaType = d.responseFormat(v)
		default:
			d.Allow(droppable(name, v), "field", name)
		}
	}
	switch strings.ReplaceAll(strings.ToLower(mediaType), "_", "/") { // responseFormat has it as APPLICATION_JSON
	case "", "text/plain":
	case "application/json":
		if !llm.Given(d.Schema) {
			d.Refuse("JSON output with no schema has no equivalent")
		}
	default:
		d.Refuse("a responseMimeType other than text and JSON has no equivalent")
	}
}

// responseFormat reads the newer form of a schema, and returns the media type.
func (d *decoder) responseFormat(formats gjson.Result) (mediaType string) {
	for format := range d.list("responseFormat", formats) {
		for kind, text := range d.fields("responseFormat", format) {
			d.Allow(kind == "text", "responseFormat", kind)
			for name, v := range d.fields(kind, text) {
				switch name {
				case "mimeType":
					mediaType = v.Str
				case "schema", "jsonSchema":
					d.Schema = schema.FromGoogle(d.Object(name, v))
				default:
					d.Allow(false, "field", name)
				}
			}
		}
	}
	return mediaType
}

// droppable reports whether a member of generationConfig is a hint, or an option that is switched off.
func droppable(name string, v gjson.Result) bool {
	switch name {
	case "topK", "seed", "presencePenalty", "frequencyPenalty", "mediaResolution", "enableEnhancedCivicAnswers",
		"routingConfig", "modelConfig", "modelSelectionConfig":
		return true
	case "candidateCount":
		return v.Int() <= 1
	case "responseLogprobs", "logprobs", "audioTimestamp":
		return !v.Bool()
	case "responseModalities":
		return !slices.ContainsFunc(v.Array(), func(m gjson.Result) bool { return !strings.EqualFold(m.Str, "TEXT") })
	}
	return false
}

func (d *decoder) thinking(config gjson.Result) {
	if budget := either(config, "thinkingBudget", "thinking_budget"); llm.Given(budget) {
		d.Effort = llm.EffortOfBudget(d.number("thinkingBudget", budget).Int())
	}
	if level := strings.ToLower(either(config, "thinkingLevel", "thinking_level").Str); level != "" && level != "thinking_level_unspecified" {
		d.Effort = level
	}
}

// tool reads functions. Every other kind of tool is one that Google runs itself.
func (d *decoder) tool(tool gjson.Result) {
	for kind, functions := range d.fields("tool", tool) {
		d.Allow(kind == "functionDeclarations", "tool", kind)
		for function := range d.list(kind, functions) {
			t := llm.Tool{ToolName: llm.ToolName{Name: function.Get("name").Str}, Description: llm.TextOf(function.Get("description"))}
			for name, v := range d.fields("function", function) {
				if name == "parameters" || name == "parametersJsonSchema" {
					t.Schema = schema.FromGoogle(d.Object("tool schema", v))
				}
			}
			d.Tools = append(d.Tools, t)
		}
	}
}

func (d *decoder) toolChoice(config gjson.Result) {
	mode := strings.ToUpper(config.Get("mode").String())
	d.ToolChoice.Mode = toolModes[mode]
	d.Allow(d.ToolChoice.Mode != 0 || mode == "" || mode == "MODE_UNSPECIFIED", "function calling mode", mode)
	allowed := map[string]bool{}
	for name := range d.list("allowedFunctionNames", either(config, "allowedFunctionNames", "allowed_function_names")) {
		allowed[name.Str] = true
	}
	if len(allowed) > 0 {
		d.Tools = slices.DeleteFunc(d.Tools, func(t llm.Tool) bool { return !allowed[t.Name] })
	}
	for i := range d.Tools {
		d.Tools[i].Strict = mode == "VALIDATED"
	}
}
