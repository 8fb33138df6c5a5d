package fake

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Strict refuses the requests that the real providers do: unknown or missing fields, illegal tool ids, turns in the
// wrong order, and reasoning or stored items that a provider of another name issued. It plays the step for all others.
func Strict(step Step) Step {
	return Func(func(x *Exchange) {
		var exact failure
		switch err := x.check(); {
		case err == nil:
			step.Play(x)
		case errors.As(err, &exact):
			x.refuse(exact)
		default:
			Status(http.StatusBadRequest, err.Error()).Play(x)
		}
	})
}

// Error lets a check refuse with a vendor's own status, code and words.
func (f failure) Error() string { return f.message }

func (x *Exchange) check() error {
	if x.format.check == nil {
		return nil
	}
	if !json.Valid(x.Body) {
		return errors.New("the body is not valid JSON")
	}
	return x.format.check(x.Hit)
}

// shape describes a JSON object: the names of its fields, separated by spaces.
type shape struct{ required, optional string }

func (s shape) check(value gjson.Result) error {
	if !value.IsObject() {
		return fmt.Errorf("%.40s is not an object", value.Raw)
	}
	known, seen := strings.Fields(s.required+" "+s.optional), map[string]bool{}
	for key := range value.ForEach {
		if !slices.Contains(known, key.Str) || seen[key.Str] {
			return fmt.Errorf("%s: unknown or repeated field", key.Str)
		}
		seen[key.Str] = true
	}
	for name := range strings.FieldsSeq(s.required) {
		if !seen[name] {
			return fmt.Errorf("%s: field required", name)
		}
	}
	return nil
}

// with returns the shape with more optional fields.
func (s shape) with(optional string) shape { return shape{s.required, s.optional + " " + optional} }

// union describes objects whose shape depends on one of their fields.
type union struct {
	tag    string
	shapes map[string]shape
}

func (u union) check(value gjson.Result) error {
	kind := value.Get(u.tag).Str
	s, known := u.shapes[kind]
	if !known {
		return fmt.Errorf("%s: %q is not allowed here", u.tag, kind)
	}
	s.required += " " + u.tag
	return s.check(value)
}

// each checks the items of an array field, if the field is one, and says where the first fault lies.
func each(parent gjson.Result, field string, check func(gjson.Result) error) error {
	items := parent.Get(field)
	if !items.IsArray() {
		return nil
	}
	for i, item := range items.Array() {
		if err := check(item); err != nil {
			return fmt.Errorf("%s.%d: %w", field, i, err)
		}
	}
	return nil
}

// must returns the complaint unless the condition holds.
func must(holds bool, complaint string) error {
	if holds {
		return nil
	}
	return errors.New(complaint)
}

// toolLedger follows a conversation's tool calls. Each has an id of its own and is answered once, right away.
type toolLedger struct {
	used, pending []string
}

func (l *toolLedger) call(id string) error {
	if slices.Contains(l.used, id) {
		return fmt.Errorf("tool call id %q is used twice", id)
	}
	l.used, l.pending = append(l.used, id), append(l.pending, id)
	return nil
}

func (l *toolLedger) answer(id string) error {
	i := slices.Index(l.pending, id)
	if i < 0 {
		return fmt.Errorf("the result for %q answers no call of the previous turn", id)
	}
	l.pending = slices.Delete(l.pending, i, i+1)
	return nil
}

func (l *toolLedger) settled() error {
	return must(len(l.pending) == 0, fmt.Sprintf("the tool calls %q must be followed by their results", l.pending))
}
