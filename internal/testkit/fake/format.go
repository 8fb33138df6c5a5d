package fake

import "strings"

// format is how one endpoint writes its answers.
type format struct {
	vendor     *vendor
	whole      func(Hit, Answer) object
	stream     func(Hit, Answer) events // nil: the endpoint never streams
	errorEvent func(body object) string
	ping       string
	check      func(Hit) error // what Strict enforces; nil: nothing
}

// events is a stream, cut where an Answer may pause or break.
type events struct {
	preamble      string
	afterThinking string
	tokens        []string
	end           string
}

func formatOf(path string) format {
	switch path[max(0, strings.LastIndexAny(path, "/:")):] {
	case "/completions":
		return chat
	case "/responses":
		return responses
	case "/embeddings":
		return embeddings
	case "/messages":
		return messages
	case "/count_tokens":
		return tokenCount
	case ":generateContent", ":streamGenerateContent":
		return generateContent
	default:
		return resource
	}
}

// resource serves every other path, such as models, files and batches, with an object that says who was asked.
var resource = format{vendor: &openAI, whole: func(hit Hit, a Answer) object {
	return object{"id": a.Text, "object": "list", "bytes": len(hit.Body), "data": list{object{"id": a.Text}}}
}}

// data writes an event that has no name.
func data(value object) string { return "data: " + marshal(value) + "\n\n" }

// named writes an event whose name is also its type.
func named(name string, fields object) string {
	fields["type"] = name
	return "event: " + name + "\n" + data(fields)
}
