package translate

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// block is a text or a tool call of a stream, on its way to the client.
type block struct {
	llm.Part        // as the client sees it, once it is opened
	unsent   []byte // escaped
	visible  bool   // it has something to show: for a call, more than null
	opened   bool

	index     int64 // as the provider gave it, like the id and the name
	id, name  string
	arguments []byte // decoded
	nesting   nesting
	ended     bool // the provider has said that the call is whole
}

// complete reports whether no more of a call is to come.
func (k *block) complete() bool { return k.ended || k.nesting.begun && k.nesting.depth <= 0 }

// continuedBy returns the call that a piece belongs to, or nil if it begins one. Servers leave out the index,
// give every call index 0, leave out the id, repeat it, or make up a new one for every piece.
func continuedBy(calls []*block, piece *llm.Delta) *block {
	var found *block
	for _, k := range slices.Backward(calls) {
		if piece.Index >= 0 && k.index != piece.Index {
			continue
		}
		if found == nil || k.id == piece.ID {
			found = k
		}
		if piece.ID == "" || k.id == piece.ID {
			break
		}
	}
	if found == nil || piece.Name == "" || found.name == "" {
		return found
	}
	otherID := piece.ID != "" && found.id != "" && piece.ID != found.id
	otherName := piece.Name != found.name
	if otherID || otherName && piece.Index < 0 || found.complete() && (otherName || !piece.Whole && !piece.Text.Blank()) {
		return nil
	}
	return found
}

// nesting follows JSON that arrives in pieces, just far enough to tell when its outer object has closed.
type nesting struct {
	depth                    int
	begun, quoted, backslash bool
}

func (n *nesting) scan(piece string) {
	for i := range len(piece) {
		switch c := piece[i]; {
		case n.backslash:
			n.backslash = false
		case n.quoted:
			n.backslash, n.quoted = c == '\\', c != '"'
		case c == '"':
			n.quoted = true
		case c == '{':
			n.depth, n.begun = n.depth+1, true
		case c == '}':
			n.depth--
		}
	}
}
