package translate

import (
	"fmt"
	"iter"

	"github.com/tidwall/gjson"
)

// maxItems bounds the messages, blocks and tools of one request, each of which takes more memory than its JSON.
const maxItems = 200_000

func (c *conversation) refuse(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// unsupported refuses a field or a type that the target has nothing for.
func (c *conversation) unsupported(what, name string) {
	c.refuse("%s %s has no equivalent", what, label(name))
}

// list yields the elements of an array that may be absent, until something is refused.
func (c *conversation) list(name string, v gjson.Result) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		if !v.IsArray() {
			c.expect(!given(v), name)
			return
		}
		v.ForEach(func(_, element gjson.Result) bool {
			if c.items++; c.items > maxItems {
				c.refuse("more than %d messages, blocks and tools", maxItems)
			}
			return c.err == nil && yield(element)
		})
	}
}

func (c *conversation) expect(wellFormed bool, name string) {
	if !wellFormed {
		c.refuse("%s is malformed", name)
	}
}

func (c *conversation) text(name string, v gjson.Result) escaped {
	c.expect(v.Type == gjson.String, name)
	return inside(v)
}

func (c *conversation) number(name string, v gjson.Result) gjson.Result {
	c.expect(v.Type == gjson.Number, name)
	return v
}

func (c *conversation) flag(name string, v gjson.Result) bool {
	c.expect(v.IsBool(), name)
	return v.Bool()
}

func (c *conversation) object(name string, v gjson.Result) gjson.Result {
	c.expect(v.IsObject(), name)
	return v
}

// content reads a string, or an array of typed blocks that read adds to the parts.
func (c *conversation) content(v gjson.Result, read func(parts []part, kind string, block gjson.Result) []part) []part {
	if v.Type == gjson.String {
		return withText(nil, inside(v))
	}
	var parts []part
	for block := range c.list("content", v) {
		parts = read(parts, block.Get("type").Str, block)
	}
	return parts
}
