package translate

import (
	"hash/fnv"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/llm"
)

// idRule is the form that tool call ids take on one side.
type idRule struct {
	longest int
	prefix  string // of the ids made here; empty if an id is exactly `longest` letters and digits
}

func (r idRule) allows(id string) bool {
	return llm.IsIdentifier(id, r.longest) && (r.prefix != "" || len(id) == r.longest && !strings.ContainsAny(id, "_-"))
}

func (r idRule) derive(seed string) string {
	id := r.prefix + digest(seed)
	return id[:min(len(id), r.longest)]
}

// idSet counts the uses of tool call ids, by their hash, so that it refers to no request.
type idSet map[uint64]int

// claim returns id if it is legal and unused, and otherwise one made from it and the salt.
// The answer depends only on the ids that came before, so a growing conversation keeps its ids.
func (s idSet) claim(id string, rule idRule, salt string) string {
	key := hash(id)
	if s[key] == 0 && rule.allows(id) {
		s[key]++
		return id
	}
	for {
		s[key]++
		made := rule.derive(strconv.Itoa(s[key]) + " " + salt + id)
		if s[hash(made)] == 0 {
			s[hash(made)]++
			return made
		}
	}
}

// alias returns a tool's name if that is an identifier, and otherwise one that starts like it and is as distinct.
func alias(t llm.ToolName, longest int) string {
	name := t.Name
	if t.Namespace != "" && t.Namespace != llm.DefaultNamespace {
		name = t.Namespace + "." + name // no identifier, so that it cannot clash with a tool outside the namespace
	}
	if llm.IsIdentifier(name, longest) {
		return name
	}
	stem := strings.Map(func(r rune) rune {
		if !llm.IsIdentifier(string(r), 1) {
			return '_'
		}
		return r
	}, name[:min(len(name), longest-digestSize-1)])
	return stem + "_" + digest(name)
}

// maxUserID is the longest id of an end user that every vendor takes. A longer one, or an e-mail address, is digested.
const maxUserID = 64

const digestSize = 11

// digest spells the hash of s in letters and digits.
func digest(s string) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	var out [digestSize]byte
	h := hash(s)
	for i := range out {
		out[i], h = alphabet[h%62], h/62
	}
	return string(out[:])
}

func hash(s string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(s)) // a hash takes everything
	return h.Sum64()
}
