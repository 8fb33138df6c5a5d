package gemini

import (
	"iter"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
	"github.com/outrigger-dev/outrigger/internal/llm/schema"
)

var toolModes = map[string]llm.ToolMode{"AUTO": llm.AutoTool, "VALIDATED": llm.AutoTool, "NONE": llm.NoTool, "ANY": llm.AnyTool}

type decoder struct {
	*llm.Decoder
	calls callIndex
}

// DecodeRequest refuses a field that it does not know, since that may change what a right answer is.
func (protocol) DecodeRequest(into *llm.Decoder, body jsontree.Value) {
	d := &decoder{Decoder: into}
	d.Messages = []llm.Message{{Role: llm.System}} // first, wherever the instruction stands in the body
	var toolConfig jsontree.Value
	for key, v := range d.Fields(body) {
		if !v.Given() {
			continue
		}
		switch name := camelCase(key); name {
		case "contents":
			d.MakeRoom(v)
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
		task.Checkpoint(llm.PartCost)
		if m := &d.Messages[i]; m.Role == llm.Assistant {
			m.Parts = joinTexts(m.Parts)
		}
	}
	d.toolChoice(member(toolConfig, "functionCallingConfig", "function_calling_config"))
}

// fields yields the members of an object that are not null, with their names in camel case.
func (d *decoder) fields(name string, object jsontree.Value) iter.Seq2[string, jsontree.Value] {
	return func(yield func(string, jsontree.Value) bool) {
		for key, v := range d.Object(name, object).Members() {
			if d.Err != nil || v.Given() && !yield(camelCase(key), v) {
				return
			}
		}
	}
}

// member returns an object's member under either spelling of its key.
func member(object jsontree.Value, camel, snake string) jsontree.Value {
	if value := object.Get(camel); value.Exists() {
		return value
	}
	return object.Get(snake)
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
func (d *decoder) list(name string, v jsontree.Value) iter.Seq[jsontree.Value] {
	return func(yield func(jsontree.Value) bool) {
		if v.Given() && !v.IsArray() {
			yield(v)
			return
		}
		d.List(name, v)(yield)
	}
}

// unquoted takes a number out of its quotes, in which every number in Google's JSON may be.
func unquoted(v jsontree.Value) jsontree.Value {
	if inner, err := jsontree.Parse(v.Str()); err == nil {
		return inner
	}
	return v
}

func (d *decoder) generationConfig(config jsontree.Value) {
	var mediaType string
	for name, v := range d.fields("generationConfig", config) {
		switch name {
		case "maxOutputTokens":
			d.SetMaxTokens(name, unquoted(v))
		case "temperature":
			d.Temperature = d.Number(name, unquoted(v))
		case "topP":
			d.TopP = d.Number(name, unquoted(v))
		case "stopSequences":
			for stop := range d.list(name, v) {
				d.Stops = append(d.Stops, d.Text("stop sequence", stop))
			}
		case "thinkingConfig":
			d.thinking(v)
		case "responseMimeType":
			mediaType = v.Str()
		case "responseSchema", "responseJsonSchema":
			d.Schema = schema.FromGoogle(d.Object(name, v).Result())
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
			d.JSON = llm.JSONDocument
		}
	default:
		d.Refuse("a responseMimeType other than text and JSON has no equivalent")
	}
}

// responseFormat reads the newer form of a schema, and returns the media type.
func (d *decoder) responseFormat(formats jsontree.Value) (mediaType string) {
	for format := range d.list("responseFormat", formats) {
		for kind, text := range d.fields("responseFormat", format) {
			d.Allow(kind == "text", "responseFormat", kind)
			for name, v := range d.fields(kind, text) {
				switch name {
				case "mimeType":
					mediaType = v.Str()
				case "schema", "jsonSchema":
					d.Schema = schema.FromGoogle(d.Object(name, v).Result())
				default:
					d.Allow(false, "field", name)
				}
			}
		}
	}
	return mediaType
}

// droppable reports whether a member of generationConfig is a hint, or an option that is switched off.
func droppable(name string, v jsontree.Value) bool {
	switch name {
	case "topK", "seed", "presencePenalty", "frequencyPenalty", "mediaResolution", "enableEnhancedCivicAnswers",
		"routingConfig", "modelConfig", "modelSelectionConfig":
		return true
	case "candidateCount":
		return v.Result().Int() <= 1
	case "responseLogprobs", "logprobs", "audioTimestamp":
		return !v.Bool()
	case "responseModalities":
		return !slices.ContainsFunc(v.Result().Array(), func(m gjson.Result) bool { return !strings.EqualFold(modalities.name(m), "TEXT") })
	}
	return false
}

func (d *decoder) thinking(config jsontree.Value) {
	if budget := member(config, "thinkingBudget", "thinking_budget"); budget.Given() {
		d.Effort = llm.EffortOfBudget(d.Number("thinkingBudget", unquoted(budget)).Int())
	}
	if level := strings.ToLower(member(config, "thinkingLevel", "thinking_level").Str()); level != "" && level != "thinking_level_unspecified" {
		d.Effort = level
	}
}

// tool reads functions. Every other kind of tool is one that Google runs itself.
func (d *decoder) tool(tool jsontree.Value) {
	for kind, functions := range d.fields("tool", tool) {
		d.Allow(kind == "functionDeclarations", "tool", kind)
		for function := range d.list(kind, functions) {
			t := llm.Tool{ToolName: llm.ToolName{Name: function.Get("name").Str()}, Description: llm.TextIn(function.Get("description"))}
			for name, v := range d.fields("function", function) {
				if name == "parameters" || name == "parametersJsonSchema" {
					t.Schema = schema.FromGoogle(d.Object("tool schema", v).Result())
				}
			}
			d.Tools = append(d.Tools, t)
		}
	}
}

func (d *decoder) toolChoice(config jsontree.Value) {
	mode := strings.ToUpper(callingModes.name(config.Get("mode").Result()))
	d.ToolChoice.Mode = toolModes[mode]
	d.Allow(d.ToolChoice.Mode != 0 || mode == "" || mode == "MODE_UNSPECIFIED", "function calling mode", mode)
	allowed := map[string]bool{}
	for name := range d.list("allowedFunctionNames", member(config, "allowedFunctionNames", "allowed_function_names")) {
		allowed[name.Str()] = true
	}
	if len(allowed) > 0 {
		d.Tools = slices.DeleteFunc(d.Tools, func(t llm.Tool) bool { return !allowed[t.Name] })
	}
	for i := range d.Tools {
		d.Tools[i].Strict = mode == "VALIDATED"
	}
}
