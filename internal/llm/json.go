package llm

import (
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/llm/jsonscan"
)

// maxCount bounds a reported token count, so that sums of them cannot overflow.
const maxCount = 1 << 28

// longPass is the length from which a pass over a value needs checkpoints, which gjson has none of.
const longPass = 64 << 10

// View returns b as a string without copying it. Nothing cut from the string may outlive b's contents.
func View(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// Parse returns a View of a JSON document. It does not check the document.
func Parse(b []byte) gjson.Result { return gjson.Parse(View(b)) }

// Present reports whether a value says anything: it is not absent, null, false, "", [] or {}.
func Present(v gjson.Result) bool {
	switch v.Type {
	case gjson.Null, gjson.False:
		return false
	case gjson.String:
		return v.Str != ""
	case gjson.JSON:
		inside := skipSpace(v.Raw[1:])
		return inside != "" && inside[0] != ']' && inside[0] != '}'
	default:
		return true
	}
}

// Any reports whether list is an array with an element that passes the test.
func Any(list gjson.Result, test func(gjson.Result) bool) (found bool) {
	if list.IsArray() {
		list.ForEach(func(_, element gjson.Result) bool {
			task.Checkpoint(len(element.Raw))
			found = test(element)
			return !found
		})
	}
	return found
}

// AnyOrOne is Any where a lone object may stand for a list.
func AnyOrOne(list gjson.Result, test func(gjson.Result) bool) bool {
	return list.IsObject() && test(list) || Any(list, test)
}

// Each visits the elements of an array. Any other value has none.
func Each(list gjson.Result, visit func(gjson.Result)) {
	Any(list, func(element gjson.Result) bool {
		visit(element)
		return false
	})
}

// Members visits the members of an object in one pass. Any other value has none.
func Members(object gjson.Result, visit func(key string, value gjson.Result)) {
	if !object.IsObject() {
		return
	}
	if len(object.Raw) > longPass && task.Running() { // Scan has checkpoints, and gjson none
		text, members := unsafe.Slice(unsafe.StringData(object.Raw), len(object.Raw)), []jsonscan.Member(nil)
		if !jsonscan.Scan(text, func(m jsonscan.Member) { members = append(members, m) }).TooDeep { // as a translation may be
			for _, m := range members {
				visit(Text(View(m.Key)).Decode(), Parse(text[m.Start:m.End]))
			}
			return
		}
	}
	object.ForEach(func(key, value gjson.Result) bool {
		visit(key.Str, value)
		return true
	})
}

// Count reads a number of tokens. Anything else counts as none.
func Count(v gjson.Result) int {
	if v.Num > 0 {
		return int(min(v.Num, maxCount))
	}
	return 0
}

// Quote returns s as a JSON string.
func Quote(s string) string { return string(gjson.AppendJSONString(nil, s)) }

// EventType returns an event's name or, from servers that send none, the type in its data.
func EventType(name, data string) string {
	if name != "" && name != "message" {
		return name
	}
	return gjson.Get(data, "type").Str
}

// Sets reports whether a fragment of JSON gives any of the keys, at any depth, a value other than null or 0.
// The keys come with their quotes, so text in a JSON string, where quotes are escaped, cannot pass for one.
// It is the cheap test that spares ordinary events any parsing: it may say true needlessly, but never false wrongly.
func Sets(text string, quotedKeys ...string) bool {
	for at := 0; ; {
		colon := strings.IndexByte(text[at:], ':')
		if colon < 0 {
			return false
		}
		end := at + colon
		at = end + 1
		for end > 0 && text[end-1] <= ' ' {
			end--
		}
		for _, key := range quotedKeys {
			// The last letter rules out nearly every key without a call.
			if end >= len(key) && text[end-2] == key[len(key)-2] && text[end-len(key):end] == key && !isNothing(text[at:]) {
				return true
			}
		}
	}
}

func isNothing(value string) bool {
	value = skipSpace(value)
	return value != "" && (value[0] == 'n' || value[0] == '0')
}

// lastValue returns the text that follows the last use of a key in a fragment of JSON.
func lastValue(text, quotedKey string) (string, bool) {
	for end := len(text); ; {
		if end = strings.LastIndex(text[:end], quotedKey); end < 0 {
			return "", false
		}
		value, isKey := strings.CutPrefix(skipSpace(text[end+len(quotedKey):]), ":")
		if isKey && !strings.HasSuffix(text[:end], `\`) {
			return skipSpace(value), true
		}
	}
}

func skipSpace(s string) string {
	for s != "" && s[0] <= ' ' {
		s = s[1:]
	}
	return s
}

// TrimBillingHeader takes the inside of a JSON string of instructions, and removes the line that Claude Code opens
// them with. That line has a nonce that differs on every request.
func TrimBillingHeader(escaped string) string {
	if strings.HasPrefix(escaped, "x-anthropic-billing-header:") {
		_, escaped, _ = strings.Cut(escaped, `\n`)
	}
	return escaped
}
