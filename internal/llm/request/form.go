package request

import (
	"errors"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// ErrBoundary refuses a form whose parts cannot be told apart.
var ErrBoundary = errors.New("the multipart content type names no boundary")

// ReadForm is Read for multipart/form-data. The body may be just the start of a form: a field that is cut is not read.
// It stands in for mime/multipart, which imports net and gives no offsets to edit at.
func ReadForm(contentType string, body []byte) (Summary, error) {
	s := Summary{size: len(body), choices: 1, form: true}
	boundary := parameter(contentType, "boundary")
	if boundary == "" {
		return s, ErrBoundary
	}
	text := llm.View(body)
	_, rest, more := strings.Cut(text, "--"+boundary)
	for more && !strings.HasPrefix(rest, "--") && !s.repetitive() {
		var part string
		start := len(text) - len(rest)
		part, rest, more = strings.Cut(rest, "\r\n--"+boundary)
		headers, value, _ := strings.Cut(part, "\r\n\r\n")
		switch name, isFile := fieldName(headers); {
		case isFile:
			s.shape.MediaBytes += len(value)
		case more && name == "model" && value != "":
			end := start + len(part)
			s.Model, s.models = strings.Clone(value[:min(len(value), MaxModel+1)]), append(s.models, span{end - len(value), end})
		case more && name == "stream":
			s.Stream = strings.EqualFold(value, "true")
		}
	}
	return s, s.check()
}

// fieldName reads the headers of one part.
func fieldName(headers string) (name string, isFile bool) {
	for line := range strings.Lines(headers) {
		if key, value, _ := strings.Cut(line, ":"); strings.EqualFold(key, "content-disposition") {
			name = parameter(value, "name")
			return name, name != "model" && strings.Contains(value, "filename")
		}
	}
	return "", false
}

// parameter returns one parameter of a header value such as `form-data; name="model"`.
func parameter(value, name string) string {
	for param := range strings.SplitSeq(value, ";") {
		if key, text, _ := strings.Cut(strings.TrimSpace(param), "="); strings.EqualFold(key, name) {
			return strings.Trim(text, `"`)
		}
	}
	return ""
}
