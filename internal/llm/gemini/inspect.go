package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Google takes every key in camel case and in snake case, and a single value where a list belongs.

func (format) Inspect(body []byte) llm.Traits {
	var t llm.Traits
	llm.Members(llm.Parse(body), func(key string, value gjson.Result) {
		if key == "generateContentRequest" || key == "generate_content_request" { // countTokens
			llm.Members(value, func(key string, value gjson.Result) { inspect(&t, key, value) })
		}
		inspect(&t, key, value)
	})
	return t
}

func inspect(t *llm.Traits, key string, value gjson.Result) {
	switch key {
	case "cachedContent", "cached_content":
		t.AccountState = t.AccountState || llm.Present(value)
	case "contents", "content", "systemInstruction", "system_instruction":
		t.AccountState = t.AccountState || mentionsFile(value.Raw) && llm.AnyOrOne(value, hasFile)
	case "tools":
		t.AccountState = t.AccountState || llm.AnyOrOne(value, toolUsesStore)
		t.Acts = t.Acts || llm.AnyOrOne(value, toolActs)
	case "generationConfig", "generation_config":
		t.NeedsStructure = t.NeedsStructure || structured(value)
	case "toolConfig", "tool_config":
		mode := either(value, "functionCallingConfig", "function_calling_config").Get("mode").Str
		t.NeedsStructure = t.NeedsStructure || strings.EqualFold(mode, "ANY")
	}
}

// mentionsFile spares most conversations a walk through every part.
func mentionsFile(contents string) bool {
	return strings.Contains(contents, `Uri"`) || strings.Contains(contents, `_uri"`)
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

func toolActs(tool gjson.Result) bool {
	return either(tool, "codeExecution", "code_execution").IsObject() || llm.Present(either(tool, "mcpServers", "mcp_servers"))
}

func structured(config gjson.Result) (found bool) {
	llm.Members(config, func(key string, value gjson.Result) {
		switch key {
		case "responseMimeType", "response_mime_type":
			found = found || value.Str != "" && value.Str != "text/plain"
		case "responseSchema", "response_schema", "responseJsonSchema", "response_json_schema":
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
