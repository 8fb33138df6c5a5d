package llm

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Traits are what a request's body says about repeating it, moving it, or answering it with prose.
type Traits struct {
	AccountState   bool // it refers to something that only one account holds
	Threaded       bool // an earlier turn made that state, and the request shows which conversation it continues
	HasSideEffects bool // it acts or appends, so a repeat may do so twice
	NeedsStructure bool // prose would be wrong: structured output, JSON mode, a forced tool
}

// Test is a question about a JSON value.
type Test = func(gjson.Result) bool

// TraitTests says which top-level members give a request each trait: those that pass the test under their key.
type TraitTests struct{ AccountState, SideEffects, NeedsStructure map[string]Test }

// Inspect returns the traits of a request.
func (tests *TraitTests) Inspect(request gjson.Result) (t Traits) {
	Members(request, func(key string, value gjson.Result) {
		passes := func(byKey map[string]Test) bool { return byKey[key] != nil && byKey[key](value) }
		t.AccountState = t.AccountState || passes(tests.AccountState)
		t.HasSideEffects = t.HasSideEffects || passes(tests.SideEffects)
		t.NeedsStructure = t.NeedsStructure || passes(tests.NeedsStructure)
	})
	return t
}

// Has tests whether any of the gjson paths leads to a value that is Present.
func Has(paths ...string) Test {
	return func(v gjson.Result) bool {
		return slices.ContainsFunc(paths, func(path string) bool { return Present(v.Get(path)) })
	}
}

// OfType tests whether an object's type starts with one of the prefixes.
func OfType(prefixes ...string) Test {
	return func(v gjson.Result) bool {
		kind := v.Get("type").Str
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(kind, prefix) })
	}
}

// Some tests whether any element of a list, or a lone object, passes. If any marks are given, a list whose text has
// none of them fails unread, which spares most conversations a walk through every message.
func Some(test Test, marks ...string) Test {
	return func(list gjson.Result) bool {
		marked := marks == nil || slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(list.Raw, mark) })
		return marked && AnyOrOne(list, test)
	}
}
