package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

var spec = llm.Spec{
	API: plan.Gemini, UsageKey: "usageMetadata", CapPath: []string{"generationConfig", "maxOutputTokens"}, Syntax: syntax,
	Clues: []string{"/v1beta/", "/v1alpha/", "x-goog-api-key", "x-goog-upload-command", "?key=", "&key="}, KeyHeader: "x-goog-api-key",
	AccountHeaders: []string{"x-goog-user-project"}, UploadHeader: "x-goog-upload-command", ArrayKey: `"candidates"`,
	Paths: []llm.Path{
		{Pattern: "/models/*:generateContent", Flags: llm.Translatable | llm.InProject | llm.FixedReply},
		{Pattern: "/models/*:streamGenerateContent", Flags: llm.Translatable | llm.InProject | llm.FixedReply | llm.Streams},
		{Pattern: "/tunedModels/*:generateContent", Flags: llm.OwnModel | llm.FixedReply},
		{Pattern: "/tunedModels/*:streamGenerateContent", Flags: llm.OwnModel | llm.FixedReply | llm.Streams},
		{Pattern: "/endpoints/*:generateContent", Flags: llm.InProject | llm.OwnModel | llm.FixedReply},
		{Pattern: "/endpoints/*:streamGenerateContent", Flags: llm.InProject | llm.OwnModel | llm.FixedReply | llm.Streams},
		{Pattern: "/models/*:embedContent", Kind: llm.Embed, Expects: llm.Document, Flags: llm.InProject},
		{Pattern: "/models/*:batchEmbedContents", Kind: llm.Embed, Expects: llm.Document, Flags: llm.InProject},
		{Pattern: "/models/*:predict", Kind: llm.Embed, Expects: llm.Document, Flags: llm.InProject}, // it may be an embedding
		{Pattern: "/models/*:countTokens", Kind: llm.CountTokens, Expects: llm.Document, Flags: llm.InProject},
		{Pattern: "/models/*:computeTokens", Kind: llm.CountTokens, Expects: llm.Document, Flags: llm.InProject},
		{Pattern: "/models/*:rawPredict", Kind: llm.Compute, Expects: llm.NoError, Flags: llm.InProject},
		{Pattern: "/models/*:streamRawPredict", Kind: llm.Compute, Expects: llm.NoError, Flags: llm.InProject | llm.Streams},
		{Pattern: "/decisions", Kind: llm.Compute, Expects: llm.NoError, Flags: llm.Shared},
	},
}

func (protocol) Spec() *llm.Spec { return &spec }

var refersToFile = llm.Some(hasFile, `Uri"`, `_uri"`)

// The API takes every key in camel case and in snake case, and a single value where a list belongs.
var traits = llm.TraitTests{
	AccountState: map[string]llm.Test{
		"cachedContent": llm.Present, "cached_content": llm.Present, "tools": llm.Some(toolUsesStore),
		"contents": refersToFile, "content": refersToFile, "systemInstruction": refersToFile, "system_instruction": refersToFile,
	},
	SideEffects: map[string]llm.Test{"tools": llm.Some(toolHasSideEffects)},
	NeedsStructure: map[string]llm.Test{
		"generationConfig": structured, "generation_config": structured, "toolConfig": forcesTool, "tool_config": forcesTool,
	},
}

func (protocol) Inspect(body []byte) llm.Traits {
	request := llm.Parse(body)
	llm.Members(request, func(key string, value gjson.Result) {
		if (key == "generateContentRequest" || key == "generate_content_request") && value.IsObject() {
			request = value
		}
	})
	return traits.Inspect(request)
}

func forcesTool(config gjson.Result) bool {
	return strings.EqualFold(either(config, "functionCallingConfig", "function_calling_config").Get("mode").Str, "ANY")
}

func hasFile(content gjson.Result) bool {
	return llm.AnyOrOne(content.Get("parts"), func(part gjson.Result) bool {
		return StoredFile(either(either(part, "fileData", "file_data"), "fileUri", "file_uri").Str)
	})
}

// StoredFile reports whether a URI names an uploaded file or a bucket. Other addresses are public.
func StoredFile(uri string) bool {
	return strings.HasPrefix(uri, "files/") || strings.HasPrefix(uri, "gs://") ||
		strings.Contains(uri, "/v1") && strings.Contains(uri, "/files/")
}

func toolUsesStore(tool gjson.Result) bool {
	return either(tool, "fileSearch", "file_search").IsObject() || tool.Get("retrieval").IsObject()
}

func toolHasSideEffects(tool gjson.Result) bool {
	return either(tool, "codeExecution", "code_execution").IsObject() || llm.Present(either(tool, "mcpServers", "mcp_servers"))
}

func structured(config gjson.Result) (found bool) {
	llm.Members(config, func(key string, value gjson.Result) {
		switch key {
		case "responseMimeType", "response_mime_type":
			found = found || value.Str != "" && value.Str != "text/plain"
		case "responseSchema", "response_schema", "responseJsonSchema", "response_json_schema", "responseFormat", "response_format":
			found = found || llm.Present(value)
		case "responseModalities", "response_modalities":
			found = found || llm.Any(value, func(m gjson.Result) bool { return !strings.EqualFold(m.Str, "TEXT") })
		}
	})
	return found
}

func either(object gjson.Result, camel, snake string) gjson.Result {
	if value := object.Get(camel); value.Exists() {
		return value
	}
	return object.Get(snake)
}
