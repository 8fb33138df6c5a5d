package jsontree

import (
	"iter"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/task"
)

// stepCost is the work that a caller does with one member or element, in bytes of a scan.
const stepCost = 128

// Value is a part of a document. The zero Value is one that is absent. As in gjson, asking a value for what it is not
// gives nothing.
type Value struct {
	tree *tree
	node uint32
}

// Raw returns the value as it is written.
func (v Value) Raw() string {
	if v.tree == nil {
		return ""
	}
	n := v.tree.at(v.node)
	return v.tree.text[n.start:n.end]
}

func (v Value) first() byte {
	if v.tree == nil {
		return 'n'
	}
	return v.tree.text[v.tree.at(v.node).start]
}

// Exists reports whether the value is there, if only as null.
func (v Value) Exists() bool { return v.tree != nil }

// Given reports whether the value is there and not null.
func (v Value) Given() bool { return v.first() != 'n' }

// Present reports whether the value says anything: it is not absent, null, false, "", [] or {}.
func (v Value) Present() bool {
	switch v.first() {
	case 'n', 'f':
		return false
	case '{', '[':
		return v.tree.at(v.node).next > v.node+1
	}
	return v.Raw() != `""`
}

// IsObject reports whether the value is an object.
func (v Value) IsObject() bool { return v.first() == '{' }

// IsArray reports whether the value is an array.
func (v Value) IsArray() bool { return v.first() == '[' }

// IsString reports whether the value is a string.
func (v Value) IsString() bool { return v.first() == '"' }

// Result returns the value for gjson to read. That decodes a string.
func (v Value) Result() gjson.Result { return gjson.Parse(v.Raw()) }

// Bool reads the value as gjson does.
func (v Value) Bool() bool { return v.tree != nil && v.Result().Bool() }

// Escaped returns what stands between the quotes of a string.
func (v Value) Escaped() string {
	if raw := v.Raw(); raw != "" && raw[0] == '"' {
		return raw[1 : len(raw)-1]
	}
	return ""
}

// Str returns a string, decoded.
func (v Value) Str() string {
	if text := v.Escaped(); strings.IndexByte(text, '\\') < 0 {
		return text
	}
	return v.Result().Str
}

// String is Str for a string, and Raw for any other value that is Given.
func (v Value) String() string {
	if v.IsString() || !v.Given() {
		return v.Str()
	}
	return v.Raw()
}

// Get returns an object's first member with that key.
func (v Value) Get(key string) Value {
	if !v.IsObject() {
		return Value{}
	}
	t := v.tree
	for n, end := v.node+1, t.at(v.node).next; n < end; n = t.at(n + 1).next {
		k := t.at(n)
		name := t.text[k.start+1 : k.end-1]
		if t.escapedKeys {
			name = Value{t, n}.Str()
		}
		if name == key {
			return Value{t, n + 1}
		}
	}
	return Value{}
}

// Members yields the keys and values of an object.
func (v Value) Members() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.IsObject() {
			return
		}
		t := v.tree
		for n, end := v.node+1, t.at(v.node).next; n < end && yield(Value{t, n}.Str(), Value{t, n + 1}); n = t.at(n + 1).next {
			task.Checkpoint(stepCost)
		}
	}
}

// Elements yields the values of an array.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		if !v.IsArray() {
			return
		}
		t := v.tree
		for n, end := v.node+1, t.at(v.node).next; n < end && yield(Value{t, n}); n = t.at(n).next {
			task.Checkpoint(stepCost)
		}
	}
}
