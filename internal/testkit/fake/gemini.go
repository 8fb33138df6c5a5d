package fake

import "encoding/json"

// generateContent streams as Gemini does with alt=sse: CRLF, no preamble, and errors as bare, indented JSON.
var generateContent = format{
	vendor: &google,
	check:  checkGemini,
	whole: func(hit Hit, a Answer) object {
		parts := functionCalls(hit, a)
		if a.Text != "" {
			parts = append(list{object{"text": a.Text}}, parts...)
		}
		return candidate(parts, a.Usage, true)
	},
	stream: func(hit Hit, a Answer) events {
		chunk := func(part any, last bool) string {
			return "data: " + marshal(candidate(list{part}, a.Usage, last)) + "\r\n\r\n"
		}
		e := events{end: chunk(object{"text": ""}, true)}
		for _, word := range a.words() {
			e.tokens = append(e.tokens, chunk(object{"text": word}, false))
		}
		for _, call := range functionCalls(hit, a) {
			e.tokens = append(e.tokens, chunk(call, false))
		}
		return e
	},
	errorEvent: func(body object) string {
		text, _ := json.MarshalIndent(body, "", "  ") // strings and numbers always marshal
		return string(text) + "\n"
	},
	ping: ": keep-alive\r\n\r\n",
}

// functionCalls returns the parts for the tools. Only the first is signed.
func functionCalls(hit Hit, a Answer) (parts list) {
	for i, call := range a.Tools {
		part := object{"functionCall": object{"name": call.Name, "args": json.RawMessage(call.Arguments)}}
		if a.Reasons && i == 0 {
			part["thoughtSignature"] = hit.seal()
		}
		parts = append(parts, part)
	}
	return parts
}

func candidate(parts list, u Usage, last bool) object {
	choice := object{"index": 0, "content": object{"role": "model", "parts": parts}}
	if last {
		choice["finishReason"] = "STOP"
	}
	return object{
		"candidates":    list{choice},
		"usageMetadata": object{"promptTokenCount": u.Input, "candidatesTokenCount": u.Output, "totalTokenCount": u.Input + u.Output},
	}
}
