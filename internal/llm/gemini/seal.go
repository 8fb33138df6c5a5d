package gemini

import (
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// signature returns a part's thought signature and its key, or no key if it has none that an account could refuse.
func signature(get func(key string) gjson.Result) (key, text string) {
	for _, key := range [...]string{"thoughtSignature", "thought_signature"} {
		if text := get(key).Str; text != "" && text != llm.UnsignedThought {
			return key, text
		}
	}
	return "", ""
}

// Seals implements llm.Sealer.
func (protocol) Seals(request *llm.Object) (seals []string) {
	llm.Each(request.Get("contents"), func(content gjson.Result) {
		llm.Each(content.Get("parts"), func(part gjson.Result) {
			if key, text := signature(part.Get); key != "" {
				seals = append(seals, text)
			}
		})
	})
	return seals
}

// DropSeals implements llm.Sealer. Gemini refuses a call with no signature, so a call gets Google's stand-in for one.
func (protocol) DropSeals(request *llm.Object, n int) {
	request.EditEach("contents", func(content *llm.Object) bool {
		content.EditEach("parts", func(part *llm.Object) bool {
			if key, _ := signature(part.Get); key != "" && n > 0 {
				n--
				if part.Delete(key); part.Get("functionCall").Exists() || part.Get("function_call").Exists() {
					part.Set(key, llm.Quote(llm.UnsignedThought))
				}
			}
			return true
		})
		return true
	})
}
