package fake

import "encoding/json"

// generateContent streams as Gemini does with alt=sse: CRLF, no preamble, and errors as bare, indented JSON.
var generateContent = format{
	vendor: &google,
	whole:  func(_ Hit, a Answer) object { return candidate(a.Text, a.Usage, true) },
	stream: func(_ Hit, a Answer) events {
		chunk := func(text string, last bool) string {
			return "data: " + marshal(candidate(text, a.Usage, last)) + "\r\n\r\n"
		}
		e := events{end: chunk("", true)}
		for _, word := range a.words() {
			e.tokens = append(e.tokens, chunk(word, false))
		}
		return e
	},
	errorEvent: func(body object) string {
		text, _ := json.MarshalIndent(body, "", "  ") // strings and numbers always marshal
		return string(text) + "\n"
	},
	ping: ": keep-alive\r\n\r\n",
}

func candidate(text string, u Usage, last bool) object {
	choice := object{"index": 0, "content": object{"role": "model", "parts": list{object{"text": text}}}}
	if last {
		choice["finishReason"] = "STOP"
	}
	return object{
		"candidates":    list{choice},
		"usageMetadata": object{"promptTokenCount": u.Input, "candidatesTokenCount": u.Output, "totalTokenCount": u.Input + u.Output},
	}
}
