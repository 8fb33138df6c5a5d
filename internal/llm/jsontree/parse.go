// Package jsontree validates JSON and notes where each value lies, in one pass.
//
// Translation looks at every value of a request several times. With gjson each look is another pass over the value, and
// decodes its strings. Here it is a step through a list, and nothing is decoded until it is asked for.
package jsontree

import (
	"errors"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/task"
)

const (
	// maxNodes bounds the keys and values of a document, each of which takes 12 bytes.
	maxNodes = 8_000_000
	// maxDepth is that of encoding/json. Nothing here recurses.
	maxDepth = 10_000
	// A list of pages grows with no copy.
	pageSize = 256
	// stride is how many bytes are read between two checkpoints.
	stride = 16 << 10
)

// Why a document is not parsed.
var (
	ErrSyntax  = errors.New("not JSON")
	ErrTooMany = errors.New("more than " + strconv.Itoa(maxNodes) + " JSON keys and values")
)

// node is a key or a value. Nodes are numbered in the order in which they begin.
type node struct {
	start, end uint32 // in the text
	next       uint32 // the first node that is not inside it
}

type tree struct {
	text        string
	pages       []*[pageSize]node
	size        uint32
	escapedKeys bool // some key has a backslash
}

func (t *tree) at(n uint32) *node { return &t.pages[n/pageSize][n%pageSize] }

// Parse returns the root of a document. Its values point into text.
func Parse(text string) (Value, error) {
	p := parser{text: text, tree: &tree{text: text}}
	switch valid := p.document(); {
	case p.tree.size > maxNodes:
		return Value{}, ErrTooMany
	case !valid:
		return Value{}, ErrSyntax
	}
	return Value{tree: p.tree}, nil
}

// Valid reports whether text is one whole JSON value.
func Valid(text string) bool {
	p := parser{text: text}
	return p.document()
}

// parser's methods take the offset at which something begins and return where it ends, or failed.
type parser struct {
	text    string
	tree    *tree // nil if it only validates
	counted int   // the offset of the last checkpoint
	escapes int   // how many it has passed
}

// failed lies past the end of any text, so that whatever reads on from it fails too.
const failed = 1 << 30

// container is an object or an array that is still open.
type container struct {
	node   uint32
	closer byte
}

func (p *parser) document() bool {
	s, open := p.text, make([]container, 0, 16)
	for i := skipSpace(s, 0); i < len(s) && len(s) < failed; {
		if i-p.counted > stride && !p.checkpoint(i) {
			return false
		}
		switch start, c := i, s[i]; c {
		case '{', '[':
			if open = append(open, container{p.add(i, i), c + 2}); len(open) > maxDepth {
				return false
			}
			if i = skipSpace(s, i+1); i == len(s) || s[i] != c+2 {
				i = p.element(i, c+2)
				continue
			}
		case '"':
			i = p.quoted(i)
			p.add(start, i)
		default:
			i = literal(s, i)
			p.add(start, i)
		}
		if i, open = p.leave(i, open); len(open) == 0 {
			return i == len(s)
		}
		if i >= len(s) || s[i] != ',' {
			return false
		}
		i = p.element(skipSpace(s, i+1), open[len(open)-1].closer)
	}
	return false
}

// checkpoint also reports whether the tree may still grow.
func (p *parser) checkpoint(i int) bool {
	task.Checkpoint(i - p.counted)
	p.counted = i
	return p.tree == nil || p.tree.size <= maxNodes
}

// leave passes white space, and the ends of the containers that close after a value.
func (p *parser) leave(i int, open []container) (int, []container) {
	s := p.text
	for i = skipSpace(s, i); len(open) > 0 && i < len(s) && s[i] == open[len(open)-1].closer; i = skipSpace(s, i+1) {
		if t := p.tree; t != nil {
			n := t.at(open[len(open)-1].node)
			n.end, n.next = uint32(i+1), t.size
		}
		open = open[:len(open)-1]
	}
	return i, open
}

// element passes what comes before a value in its container: in an object, a key and a colon.
func (p *parser) element(i int, closer byte) int {
	s := p.text
	if closer == ']' {
		return i
	}
	if i >= len(s) || s[i] != '"' {
		return failed
	}
	before := p.escapes
	end := p.quoted(i)
	if p.add(i, end); p.escapes != before && p.tree != nil {
		p.tree.escapedKeys = true
	}
	if i = skipSpace(s, end); i >= len(s) || s[i] != ':' {
		return failed
	}
	return skipSpace(s, i+1)
}

func (p *parser) add(start, end int) uint32 {
	t := p.tree
	if t == nil {
		return 0
	}
	n := t.size
	if t.size++; n%pageSize == 0 {
		t.pages = append(t.pages, new([pageSize]node))
	}
	*t.at(n) = node{uint32(start), uint32(end), t.size}
	return n
}

func skipSpace(s string, i int) int {
	for i < len(s) && s[i] <= ' ' && (s[i] == ' ' || s[i] == '\n' || s[i] == '\t' || s[i] == '\r') {
		i++
	}
	return i
}

// literal passes true, false, null or a number.
func literal(s string, i int) int {
	if s[i] > '9' {
		for _, word := range [...]string{"null", "true", "false"} {
			if strings.HasPrefix(s[i:], word) {
				return i + len(word)
			}
		}
		return failed
	}
	if i = skipOne(s, i, '-', '-'); i < len(s) && s[i] == '0' {
		i++
	} else {
		i = digits(s, i)
	}
	if fraction := skipOne(s, i, '.', '.'); fraction > i {
		i = digits(s, fraction)
	}
	if exponent := skipOne(s, i, 'e', 'E'); exponent > i {
		i = digits(s, skipOne(s, exponent, '+', '-'))
	}
	return i
}

func skipOne(s string, i int, either, or byte) int {
	if i < len(s) && (s[i] == either || s[i] == or) {
		return i + 1
	}
	return i
}

// digits passes one or more.
func digits(s string, from int) int {
	i := from
	for i < len(s) && s[i]-'0' <= 9 {
		i++
	}
	if i == from {
		return failed
	}
	return i
}
