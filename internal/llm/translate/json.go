package translate

import (
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// parseObject reads JSON of unchecked depth, which rules out gjson's recursive check.
func parseObject(data []byte) (gjson.Result, bool) {
	root := llm.Parse(data)
	return root, root.IsObject() && json.Valid(data)
}

// given reports whether a field is there and not null.
func given(v gjson.Result) bool { return v.Type != gjson.Null }

// hollow reports whether v is an object or an array with nothing in it.
func hollow(v gjson.Result) bool {
	return v.Type == gjson.JSON && strings.TrimSpace(v.Raw[1:len(v.Raw)-1]) == ""
}

// escaped is the inside of a JSON string as it was sent. Two of them join to make a third.
type escaped string

// inside returns what stands between the quotes of v, or nothing if v is not a string.
func inside(v gjson.Result) escaped {
	if v.Type != gjson.String {
		return ""
	}
	return escaped(v.Raw[1 : len(v.Raw)-1])
}

func escape(s string) escaped {
	var b buffer
	b.escape(s)
	return escaped(llm.View(b))
}

func (e escaped) decode() string {
	if !strings.Contains(string(e), `\`) {
		return string(e)
	}
	return gjson.Parse(`"` + string(e) + `"`).Str
}

func (e escaped) clone() escaped { return escaped(strings.Clone(string(e))) }

// blank reports whether the text is only white space, which Anthropic refuses as a block or a stop sequence.
func (e escaped) blank() bool {
	visible := func(r rune) bool {
		return !unicode.IsSpace(r) && !strings.ContainsRune(`\nrtu0123456789abcdefABCDEF`, r)
	}
	return !strings.ContainsFunc(string(e), visible) && strings.TrimSpace(e.decode()) == ""
}

var errArguments = errors.New("tool arguments are not a JSON object")

// toolInput checks the decoded arguments of a tool call. None at all are an empty object.
func toolInput(arguments string) (string, error) {
	arguments = strings.TrimSpace(arguments)
	if arguments == "" || arguments == "null" {
		return "{}", nil
	}
	if _, ok := parseObject([]byte(arguments)); !ok {
		return "", errArguments
	}
	return arguments, nil
}

// label makes the name of a field or type safe for an error. Anything else may be a prompt, and is left out.
func label(name string) string {
	if !identifier(name, 48) {
		return "?"
	}
	return name
}

// buffer builds JSON. Its methods chain, and the caller supplies the punctuation.
type buffer []byte

// raw appends JSON as it is.
func (b *buffer) raw(s string) *buffer {
	*b = append(*b, s...)
	return b
}

// next begins an element or member: it appends a comma, unless this is the first, and then s.
func (b *buffer) next(s string) *buffer {
	if last := (*b)[len(*b)-1]; last != '[' && last != '{' {
		b.raw(",")
	}
	return b.raw(s)
}

// text appends one string, made of the pieces.
func (b *buffer) text(pieces ...escaped) *buffer {
	b.raw(`"`)
	for _, piece := range pieces {
		b.raw(string(piece))
	}
	return b.raw(`"`)
}

// quote appends s as a string.
func (b *buffer) quote(s string) *buffer { return b.raw(`"`).escape(s).raw(`"`) }

// escape appends s as the inside of a string.
func (b *buffer) escape(s string) *buffer {
	const hex = "0123456789abcdef"
	from := 0
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			*b = append(*b.raw(s[from:i]), '\\', c)
		case c == '\n' || c == '\r' || c == '\t': // the white space of JSON, of which there may be much
			*b = append(*b.raw(s[from:i]), '\\', "tn__r"[c-'\t'])
		case c < ' ':
			*b = append(*b.raw(s[from:i]), '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		default:
			continue
		}
		from = i + 1
	}
	return b.raw(s[from:])
}

func (b *buffer) number(n int64) *buffer {
	*b = strconv.AppendInt(*b, n, 10)
	return b
}
