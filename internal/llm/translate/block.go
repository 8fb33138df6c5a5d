package translate

import "slices"

// block is a text or a tool call on its way from a Chat stream to an Anthropic client.
type block struct {
	unsent  []byte // escaped
	visible bool   // it has more than white space, or for a call, more than null
	opened  bool   // the client has seen it start

	isCall    bool
	index     int64 // as the provider gave it, like the id and the name
	id, name  string
	arguments []byte // decoded
	nesting   nesting
}

// add takes the next piece of text or arguments, and returns how many more bytes the block holds.
func (k *block) add(piece escaped) int {
	k.unsent = append(k.unsent, piece...)
	if !k.isCall {
		k.visible = k.visible || !piece.blank()
		return len(piece)
	}
	decoded := piece.decode()
	k.arguments = append(k.arguments, decoded...)
	k.nesting.scan(decoded)
	k.visible = k.nesting.begun
	return len(piece) + len(decoded)
}

// continuedBy returns the call that a piece belongs to, or nil if it begins one. Servers leave out the index,
// give every call index 0, leave out the id, repeat it, or make up a new one for every piece.
func continuedBy(calls []*block, piece callUpdate) *block {
	var found *block
	for _, k := range slices.Backward(calls) {
		if piece.index >= 0 && k.index != piece.index {
			continue
		}
		if found == nil || k.id == piece.id {
			found = k
		}
		if piece.id == "" || k.id == piece.id {
			break
		}
	}
	if found == nil || piece.name == "" || found.name == "" {
		return found
	}
	otherID := piece.id != "" && found.id != "" && piece.id != found.id
	otherName := piece.name != found.name
	if otherID || otherName && piece.index < 0 || found.nesting.complete() && (otherName || !piece.arguments.blank()) {
		return nil
	}
	return found
}

// nesting follows JSON that arrives in pieces, just far enough to tell when its outer object has closed.
type nesting struct {
	depth                    int
	begun, quoted, backslash bool
}

func (n *nesting) complete() bool { return n.begun && n.depth <= 0 }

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
