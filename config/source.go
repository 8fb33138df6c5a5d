package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// source is a file being read, with what has been found wrong in it.
type source struct {
	name     string
	problems Problems
	visited  int // keys and items, which aliases can multiply
}

func (s *source) failAt(line int, format string, args ...any) {
	s.problems = append(s.problems, Problem{File: s.name, Line: line}.saying(format, args...))
}

// document turns a file's bytes into its one YAML document.
func (s *source) document(data []byte) (value, bool) {
	text, ok := s.text(data)
	if !ok {
		return value{}, false
	}
	root := value{source: s}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			if root.node == nil {
				s.failAt(1, "the file is empty; %s", leastFile)
			}
			return root, root.node != nil
		case err != nil:
			s.syntaxError(err, string(text))
			return root, false
		case isNull(document.Content[0]): // a stray ---
		case root.node != nil:
			s.failAt(document.Line, "a second YAML document starts here; remove the --- and merge the two")
			return root, false
		default:
			root.node, root.line = document.Content[0], document.Content[0].Line
		}
	}
}

// text returns the file as UTF-8 that the YAML parser takes.
func (s *source) text(data []byte) ([]byte, bool) {
	if len(data) > maxFileSize {
		s.failAt(1, "the file is larger than %d MiB", maxFileSize>>20)
		return nil, false
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // bad input is replaced, never an error
	for i, line := range bytes.Split(text, []byte("\n")) {
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			s.failAt(i+1, "this is not UTF-8 text; save the file as UTF-8")
			return nil, false
		}
	}
	if json.Valid(text) {
		return jsonOnly.ReplaceAllFunc(text, jsonToYAML), true
	}
	return text, true
}

// jsonOnly finds what JSON allows and the YAML parser does not: tabs, escaped slashes and surrogate pairs. It also
// matches an escaped backslash, so as not to start inside one.
var jsonOnly = regexp.MustCompile(`\t|\\[\\/]|(?i:\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})`)

func jsonToYAML(match []byte) []byte {
	var char string
	if json.Unmarshal([]byte(`"`+string(match)+`"`), &char) != nil {
		return []byte(" ") // the tab
	}
	return []byte(strings.Trim(strconv.QuoteToASCII(char), `"`))
}

var (
	yamlError = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	bareGlob  = regexp.MustCompile(`(?m)\b(?:model|host): +\*`)
	anAlias   = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
)

// slips are the usual reasons why a file is not YAML, each with its fix.
var slips = []struct {
	sign *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile("(?m)^```"), "remove the lines of backticks that were copied with it"},
	{regexp.MustCompile(`(?m)(^|[ \t,])/[/*] `), "a comment starts with #"},
	{regexp.MustCompile(`(?m)^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`[\x{A0}\x{200B}\x{201C}\x{201D}]`), "this line has a no-break space or a curly quote; type it again"},
}

// syntaxError reports the parser's complaint. Its words and lines are often beside the point, so the usual
// causes are looked for in the text.
func (s *source) syntaxError(err error, text string) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	complaint, fix := parts[2], "check the indentation, brackets and quotes here and on the next line"
	found := func(cause *regexp.Regexp) bool {
		at := cause.FindStringIndex(text)
		if at != nil {
			line = 1 + strings.Count(text[:at[0]], "\n")
		}
		return at != nil
	}
	switch alias := anAlias.FindStringSubmatch(complaint); {
	case (alias != nil || strings.Contains(complaint, "alphabetic")) && found(bareGlob):
		fix = `put a glob that starts with * in quotes, as in "*-mini"`
	case alias != nil && found(regexp.MustCompile(`\*`+regexp.QuoteMeta(alias[1]))):
		fix = "define the anchor above its first use"
	default:
		for _, slip := range slips {
			if found(slip.sign) {
				fix = slip.fix
				break
			}
		}
	}
	s.failAt(max(line, 1), "not valid YAML (%s); %s", complaint, fix)
}
