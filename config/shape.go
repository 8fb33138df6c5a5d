package config

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// schema is a piece of JSON Schema.
type schema map[string]any

// shape is one kind of value, bound to where it goes. It both reads the value and describes it to editors, so
// that the two cannot drift apart. Reading leaves alone whatever the file does not state, which is how defaults
// hold and how a route overrides key by key.
type shape struct {
	schema schema
	read   func(value)
}

// field is one key of a map.
type field struct {
	key, doc string
	shape    shape
}

// then adds a step that follows the reading, even one that found problems.
func (s shape) then(step func(value)) shape {
	return shape{s.schema, func(v value) {
		s.read(v)
		step(v)
	}}
}

// check adds a step that follows only a reading with no problems, so that one mistake is reported once.
func (s shape) check(step func(value)) shape {
	return shape{s.schema, func(v value) {
		before := len(v.source.problems)
		if s.read(v); len(v.source.problems) == before {
			step(v)
		}
	}}
}

// with adds to a shape's description.
func (s shape) with(more schema) shape {
	s.schema = maps.Clone(s.schema)
	maps.Copy(s.schema, more)
	return s
}

// requiring tells editors the keys that a map must have.
func (s shape) requiring(keys ...string) shape {
	return s.with(schema{"type": "object", "required": keys})
}

// either reads a single value by its short shape, and anything else by the long one.
func either(short, long shape) shape {
	return shape{schema{"anyOf": []schema{short.schema, long.schema}}, func(v value) {
		if v.node.Kind == yaml.ScalarNode {
			short.read(v)
		} else {
			long.read(v)
		}
	}}
}

// scalar is a single value. It is read as text, so quotes around a number make no difference.
func scalar(describe schema, read func(v value, text string)) shape {
	return shape{describe, func(v value) {
		if v.is(yaml.ScalarNode) {
			read(v, strings.TrimSpace(v.node.Value))
		}
	}}
}

// list is a list of at most limit items. Each is read by a shape of its own, which item makes.
func list(limit int, item func() shape) shape {
	return shape{schema{"type": "array", "maxItems": limit, "items": item().schema}, func(v value) {
		if !v.is(yaml.SequenceNode) {
			return
		}
		if len(v.node.Content) > limit {
			v.fail("has %d items; the most is %d", len(v.node.Content), limit)
			return
		}
		for _, each := range v.items() {
			item().read(each)
		}
	}}
}

// dictionary is a map of at most limit keys that the user chooses.
func dictionary(limit int, item func(key string) shape) shape {
	return shape{schema{"type": "object", "maxProperties": limit, "additionalProperties": item("").schema}, func(v value) {
		entries := v.entries()
		if len(entries) > limit {
			v.fail("has %d keys; the most is %d", len(entries), limit)
			return
		}
		for _, e := range entries {
			item(e.key).read(e.value)
		}
	}}
}

// object is a map with the given keys. They are read in the order given here, whatever the file's.
func object(fields ...field) shape {
	keys, properties := make([]string, len(fields)), schema{}
	for i, f := range fields {
		keys[i], properties[f.key] = f.key, f.shape.with(schema{"description": f.doc}).schema
	}
	return shape{schema{"type": []string{"object", "null"}, "properties": properties, "additionalProperties": false}, func(v value) {
		given := map[string]value{}
		for _, e := range v.entries() {
			given[e.key] = e.value
			if !slices.Contains(keys, e.key) && (v.path != "" || !asideKey.MatchString(e.key)) {
				e.fail("unknown key; %s", keyFix(e, keys))
			}
		}
		for _, f := range fields {
			if child, ok := given[f.key]; ok {
				f.shape.read(child)
			}
		}
	}}
}
