package sse

import (
	"strings"
	"testing"
)

func TestArray(t *testing.T) {
	large := `"` + strings.Repeat("x", MaxEvent) + `"`
	var a Array
	for _, step := range []struct {
		name, events string
		complete     bool
		want         string
	}{
		{"a keep-alive", ": ping\n\n", false, "[\n"},
		{"nothing", "", false, ""},
		{"two events", "data: 1\n\ndata: 2\n\n", false, "1\n,2\n"},
		{"a blank line", "\n", false, "\n"},
		{"a large event", "data: " + large + "\n\n", false, "," + large + "\n"},
		{"the last", "data: 3\n\n", true, ",3\n]"},
		{"after the end", "data: 4\n\n", true, ""},
	} {
		if got := string(a.Write(nil, []byte(step.events), step.complete)); got != step.want {
			t.Errorf("%s: got %.40q, want %.40q", step.name, got, step.want)
		}
	}
}
