package chat

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

const usageKey = `"usage"`

// WithoutUsage appends an event less what stream_options.include_usage added to it: the chunk that holds only usage,
// and the "usage":null of every other. Usage beside a choice stays, since servers that send it do so unasked.
func (protocol) WithoutUsage(dst []byte, ev sse.Event) []byte {
	raw := llm.View(ev.Raw)
	at := strings.LastIndex(raw, usageKey)
	if at < 0 || ev.Partial {
		return append(dst, raw...)
	}
	if from, to, ok := nullMember(raw, at); ok {
		return append(append(dst, raw[:from]...), raw[to:]...)
	}
	if onlyUsage(llm.Parse(ev.Data)) {
		return dst
	}
	return append(dst, raw...)
}

// nullMember returns the bounds of the member whose key is at the given place, with one comma, if its value is null.
// A comma or a brace before the key shows that it is not inside a string, where its quote would be escaped.
func nullMember(raw string, at int) (from, to int, ok bool) {
	value, isKey := strings.CutPrefix(trimLeft(raw[at+len(usageKey):]), ":")
	rest, isNull := strings.CutPrefix(trimLeft(value), "null")
	if !isKey || !isNull {
		return 0, 0, false
	}
	before := strings.TrimRight(raw[:at], " ")
	if strings.HasSuffix(before, ",") {
		return len(before) - 1, len(raw) - len(rest), true
	}
	rest = trimLeft(strings.TrimPrefix(trimLeft(rest), ","))
	return at, len(raw) - len(rest), strings.HasSuffix(before, "{")
}

func onlyUsage(chunk gjson.Result) bool {
	return chunk.Get("usage").IsObject() && !llm.Present(chunk.Get("choices")) && !llm.Present(chunk.Get("error"))
}

func trimLeft(s string) string { return strings.TrimLeft(s, " ") }
