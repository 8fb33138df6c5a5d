package fake

import (
	"cmp"
	"net/http"

	"github.com/tidwall/gjson"
)

var (
	geminiRequest = shape{"contents", "systemInstruction tools toolConfig generationConfig safetySettings cachedContent"}
	geminiContent = shape{"parts", "role"}
	geminiPart    = shape{"", "text thought thoughtSignature inlineData fileData functionCall functionResponse"}
)

// unsigned is what Google has clients put in place of a signature on a call that another model made.
const unsigned = "skip_thought_signature_validator"

func checkGemini(hit Hit) error {
	body := gjson.ParseBytes(hit.Body)
	asked, signed := 0, true // the calls of the last turn; whether all since the user last spoke are signed
	err := cmp.Or(geminiRequest.check(body), each(body, "contents", func(turn gjson.Result) error {
		calls, results := turn.Get("parts.#(functionCall)#").Array(), turn.Get("parts.#(functionResponse)#").Array()
		answered := len(results) == asked
		if asked = len(calls); asked > 0 {
			signed = signed && calls[0].Get("thoughtSignature").Str != ""
		} else if turn.Get("role").Str != "model" && len(results) == 0 {
			signed = true
		}
		return cmp.Or(
			geminiContent.check(turn),
			must(answered, "a turn must have as many function responses as the last has calls"),
			each(turn, "parts", hit.checkGeminiPart),
		)
	}))
	return cmp.Or(err, must(signed, "Function call is missing a thought_signature in functionCall parts."))
}

func (h Hit) checkGeminiPart(part gjson.Result) error {
	if signature := part.Get("thoughtSignature").Str; signature != "" && signature != unsigned && signature != h.seal() {
		return failure{http.StatusBadRequest, "INVALID_ARGUMENT", "", "Corrupted thought signature."}
	}
	return geminiPart.check(part)
}
