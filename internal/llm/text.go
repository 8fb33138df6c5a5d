package llm

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/llm/jsontree"
)

// Text is the inside of a JSON string, still escaped, so that it passes from one API to another without being decoded.
// Two of them join to make a third.
type Text string

// TextOf returns what stands between the quotes of v, or nothing if v is not a string.
func TextOf(v gjson.Result) Text {
	if v.Type != gjson.String {
		return ""
	}
	return Text(v.Raw[1 : len(v.Raw)-1])
}

// TextIn is TextOf for a value of a request.
func TextIn(v jsontree.Value) Text { return Text(v.Escaped()) }

// Escape returns s as a Text.
func Escape(s string) Text { return Text(View(*new(Buffer).escape(s))) }

// Decode returns the text without its escapes.
func (t Text) Decode() string {
	for chunk := range task.Chunks(string(t)) {
		if strings.Contains(chunk, `\`) {
			return gjson.Parse(`"` + string(t) + `"`).Str
		}
	}
	return string(t)
}

// Blank reports whether the text is only white space. It decodes only a text that could be.
func (t Text) Blank() bool {
	visible := func(r rune) bool {
		return !unicode.IsSpace(r) && !strings.ContainsRune(`\nrtu0123456789abcdefABCDEF`, r)
	}
	return !strings.ContainsFunc(string(t), visible) && strings.TrimSpace(t.Decode()) == ""
}

// Join returns the pieces as one, with checkpoints.
func Join[T string | []byte](pieces ...T) []byte {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	joined := make([]byte, 0, size)
	for _, piece := range pieces {
		for chunk := range task.Chunks(piece) {
			joined = append(joined, chunk...)
		}
	}
	return joined
}

// Buffer builds JSON. Its methods chain, and the caller supplies the punctuation.
type Buffer []byte

// Raw appends JSON as it is.
func (b *Buffer) Raw(s string) *Buffer {
	*b = append(*b, s...)
	return b
}

// Long is Raw with checkpoints, for what may be much of a request.
func (b *Buffer) Long(s string) *Buffer {
	for chunk := range task.Chunks(s) {
		b.Raw(chunk)
	}
	return b
}

// Next begins an element or member: it appends a comma, unless this is the first, and then s.
func (b *Buffer) Next(s string) *Buffer {
	if last := (*b)[len(*b)-1]; last != '[' && last != '{' {
		b.Raw(",")
	}
	return b.Raw(s)
}

// Member appends a member, unless its JSON is empty.
func (b *Buffer) Member(key, json string) *Buffer {
	if json == "" {
		return b
	}
	return b.Next(`"`).Raw(key).Raw(`":`).Long(json)
}

// TextMember appends a member, unless its text is empty.
func (b *Buffer) TextMember(key string, text Text) *Buffer {
	if text == "" {
		return b
	}
	return b.Member(key, `"`).Raw(string(text)).Raw(`"`)
}

// ListMember appends a member that is an array of texts, unless there are none.
func (b *Buffer) ListMember(key string, texts []Text) *Buffer {
	if len(texts) == 0 {
		return b
	}
	b.Member(key, "[")
	for _, text := range texts {
		b.Next("").Text(text)
	}
	return b.Raw("]")
}

// Text appends one string, made of the pieces.
func (b *Buffer) Text(pieces ...Text) *Buffer {
	b.Raw(`"`)
	for _, piece := range pieces {
		b.Long(string(piece))
	}
	return b.Raw(`"`)
}

// Paragraphs appends one string: the prefix, then the texts among the parts.
func (b *Buffer) Paragraphs(prefix Text, parts []Part) *Buffer {
	b.Raw(`"`).Raw(string(prefix))
	gap := ""
	for _, p := range parts {
		if p.Continues {
			gap = ""
		}
		if p.IsText() {
			b.Raw(gap).Long(string(p.Text))
			gap = `\n\n`
		}
	}
	return b.Raw(`"`)
}

// Quote appends s as a string.
func (b *Buffer) Quote(s string) *Buffer { return b.Raw(`"`).escape(s).Raw(`"`) }

// Int appends a number.
func (b *Buffer) Int(n int) *Buffer {
	*b = strconv.AppendInt(*b, int64(n), 10)
	return b
}

// escape appends s as the inside of a string. Unlike gjson's encoder, it does not expand <, > and &, which fill source code.
func (b *Buffer) escape(s string) *Buffer {
	for chunk := range task.Chunks(s) {
		b.escapeChunk(chunk)
	}
	return b
}

func (b *Buffer) escapeChunk(s string) {
	const hex = "0123456789abcdef"
	from := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			*b = append(*b.Raw(s[from:i]), '\\', c)
		case c == '\n' || c == '\r' || c == '\t': // the white space of JSON, of which there may be much
			*b = append(*b.Raw(s[from:i]), '\\', "tn__r"[c-'\t'])
		case c < ' ':
			*b = append(*b.Raw(s[from:i]), '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			continue
		}
		from = i + 1
	}
	b.Raw(s[from:])
}
