package config

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// value is a node of the file, with the place to name in an error.
type value struct {
	source *source
	node   *yaml.Node // never an alias
	path   string
	line   int
}

// entry is one key of a map, with its value.
type entry struct {
	key string
	value
}

func (v value) place() Problem { return Problem{File: v.source.name, Line: v.line, Key: v.path} }

func (v value) fail(format string, args ...any) {
	if v.source.visited <= maxValues { // past that, whatever was not read would be reported as missing
		v.source.problems = append(v.source.problems, v.place().saying(format, args...))
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// visit counts one key or item, and reports whether reading may go on.
func (v value) visit() bool {
	if v.source.visited == maxValues {
		v.fail("the file has more than %d values once its aliases are expanded", maxValues)
	}
	v.source.visited++
	return v.source.visited <= maxValues
}

// is reports whether the value is of the given kind, and says so if it is not. A key with nothing after it is
// an empty list or map.
func (v value) is(kind yaml.Kind) bool {
	names := map[yaml.Kind]string{
		yaml.ScalarNode:   "a single value",
		yaml.SequenceNode: "a list, as in [a, b]",
		yaml.MappingNode:  "a map, as in {key: value}",
	}
	switch {
	case isNull(v.node) && kind == yaml.ScalarNode:
		v.fail("has no value; give it one, or remove it")
	case isNull(v.node) || v.node.Kind == kind:
		return true
	default:
		found, _, _ := strings.Cut(names[v.node.Kind], ",")
		v.fail("must be %s, but is %s", names[kind], found)
	}
	return false
}

// items returns the values of a list.
func (v value) items() []value {
	var items []value
	for i, node := range v.node.Content {
		if !v.visit() {
			break
		}
		items = append(items, value{v.source, resolve(node), fmt.Sprintf("%s[%d]", v.path, i), node.Line})
	}
	return items
}

// entries returns the keys of a map in the order of the file, followed by those that merge keys bring in.
func (v value) entries() []entry {
	var entries []entry
	taken, merged := map[string]bool{}, map[*yaml.Node]bool{}
	var add func(from value)
	add = func(from value) {
		if merged[from.node] || !from.is(yaml.MappingNode) {
			return
		}
		merged[from.node] = true
		own, merges := from.ownEntries()
		for _, e := range own {
			if !taken[e.key] {
				taken[e.key] = true
				entries = append(entries, e)
			}
		}
		for _, merge := range merges {
			merge.path = v.path
			add(merge)
		}
	}
	add(v)
	return entries
}

// ownEntries returns the keys that stand in a map itself, and the maps that it merges.
func (v value) ownEntries() (own []entry, merges []value) {
	lines := map[string]int{}
	for i := 0; i+1 < len(v.node.Content) && v.visit(); i += 2 {
		key := resolve(v.node.Content[i])
		child := value{v.source, resolve(v.node.Content[i+1]), v.childPath(key.Value), v.node.Content[i].Line}
		switch first, repeated := lines[key.Value]; {
		case key.Tag == "!!merge" && child.node.Kind == yaml.SequenceNode:
			merges = append(merges, child.items()...)
		case key.Tag == "!!merge":
			merges = append(merges, child)
		case repeated:
			child.fail("is given twice, first on line %d; keep one", first)
		default:
			lines[key.Value] = child.line
			own = append(own, entry{key.Value, child})
		}
	}
	return own, merges
}

func (v value) childPath(key string) string {
	if !providerName.MatchString(key) || looksLikeKey(key) {
		key = quote(key)
	}
	return strings.TrimPrefix(v.path+"."+key, ".")
}

// at returns the value of one of a map's own keys, to place an error there. Without that key it returns the map.
func (v value) at(key string) value {
	for i := 0; v.node.Kind == yaml.MappingNode && i+1 < len(v.node.Content); i += 2 {
		if node := v.node.Content[i]; node.Value == key {
			return value{v.source, resolve(v.node.Content[i+1]), v.childPath(key), node.Line}
		}
	}
	return v
}

// has reports whether the key is one of a map's own.
func (v value) has(key string) bool { return v.at(key) != v }
