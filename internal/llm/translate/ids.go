package translate

import (
	"hash/fnv"
	"strconv"
	"strings"
)

// idRule is the form that tool call ids take on one side.
type idRule struct {
	longest int
	prefix  string // of the ids made here; empty if an id is exactly `longest` letters and digits
}

var (
	anthropicIDs = idRule{longest: 64, prefix: "toolu_"}
	chatIDs      = idRule{longest: 40, prefix: "call_"}
)

func (r idRule) allows(id string) bool {
	return identifier(id, r.longest) && (r.prefix != "" || len(id) == r.longest && !strings.ContainsAny(id, "_-"))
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

// identifier reports whether s is 1 to longest letters, digits, underscores and hyphens.
func identifier(s string, longest int) bool {
	return s != "" && len(s) <= longest && !strings.ContainsFunc(s, foreignToIdentifier)
}

func foreignToIdentifier(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
}

// alias returns name if it is an identifier, and otherwise one that starts like it and is as distinct.
func alias(name string, longest int) string {
	if identifier(name, longest) {
		return name
	}
	stem := strings.Map(func(r rune) rune {
		if foreignToIdentifier(r) {
			return '_'
		}
		return r
	}, name[:min(len(name), longest-digestSize-1)])
	return stem + "_" + digest(name)
}

// longestUser is the longest name for an end user that every vendor takes.
const longestUser = 64

// userID returns the name of the end user, or a digest if it is too long or, like an e-mail address, no identifier.
func userID(name string) string {
	if identifier(name, longestUser) {
		return name
	}
	return digest(name)
}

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
