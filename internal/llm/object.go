package llm

import (
	"slices"

	"github.com/tidwall/gjson"
)

// Object is a JSON object whose members can be changed. Those that are not keep their order and their exact text.
type Object struct {
	members []member
	Changed bool
}

type member struct{ key, value string } // the value is JSON

// ParseObject splits an object into its members, which point into its text. Any other value has none.
func ParseObject(object gjson.Result) *Object {
	var o Object
	Members(object, func(key string, value gjson.Result) { o.members = append(o.members, member{key, value.Raw}) })
	return &o
}

// Get returns the value of the last member with that key.
func (o *Object) Get(key string) gjson.Result {
	for _, m := range slices.Backward(o.members) {
		if m.key == key {
			return gjson.Parse(m.value)
		}
	}
	return gjson.Result{}
}

// Delete removes every member that has one of the keys.
func (o *Object) Delete(keys ...string) {
	before := len(o.members)
	o.members = slices.DeleteFunc(o.members, func(m member) bool { return slices.Contains(keys, m.key) })
	o.Changed = o.Changed || len(o.members) != before
}

// Set gives a key a value, which is JSON.
func (o *Object) Set(key, value string) {
	o.Delete(key)
	o.members, o.Changed = append(o.members, member{key, value}), true
}

// Rename moves a member to another key, unless that has a value already.
func (o *Object) Rename(from, to string) {
	if value := o.Get(from); Present(value) && !Present(o.Get(to)) {
		o.Set(to, value.Raw)
	}
	o.Delete(from)
}

// Edit lets change work on the object under a key, if there is one.
func (o *Object) Edit(key string, change func(*Object)) {
	inner := ParseObject(o.Get(key))
	if change(inner); inner.Changed {
		o.Set(key, inner.String())
	}
}

// EditEach lets change work on each object in the list under a key. It returns false to remove that object.
func (o *Object) EditEach(key string, change func(*Object) (keep bool)) {
	pieces, changed := []string{"["}, false
	add := func(item string) { pieces = append(pieces, ","[:min(len(pieces)-1, 1)], item) }
	Each(o.Get(key), func(item gjson.Result) {
		inner := ParseObject(item)
		switch keep := !item.IsObject() || change(inner); {
		case !keep:
			changed = true
		case inner.Changed:
			add(inner.String())
			changed = true
		default:
			add(item.Raw)
		}
	})
	if changed {
		o.Set(key, View(Join(append(pieces, "]")...)))
	}
}

// String returns the object as JSON.
func (o *Object) String() string { return View(o.Bytes()) }

// Bytes returns the object as JSON.
func (o *Object) Bytes() []byte {
	pieces := append(make([]string, 0, 4*len(o.members)+2), "{")
	for i, m := range o.members {
		pieces = append(pieces, ","[:min(i, 1)], Quote(m.key), ":", m.value)
	}
	return Join(append(pieces, "}")...)
}
