package header_test

import (
	"slices"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

func TestAListKeepsOrderAndRepeats(t *testing.T) {
	l := header.List{{"a", "1"}, {"b", "2"}, {"a", "3"}}
	if l.Get("a") != "1" || l.Get("c") != "" {
		t.Errorf("a is %q and c is %q", l.Get("a"), l.Get("c"))
	}
	expect := func(want header.List) {
		t.Helper()
		if !slices.Equal(l, want) {
			t.Fatalf("got %v, want %v", l, want)
		}
	}
	l.Add("b", "4")
	expect(header.List{{"a", "1"}, {"b", "2"}, {"a", "3"}, {"b", "4"}})
	l.Set("a", "5")
	expect(header.List{{"b", "2"}, {"b", "4"}, {"a", "5"}})
	l.Delete("b")
	expect(header.List{{"a", "5"}})
}

func TestTextIsPrintableAndShort(t *testing.T) {
	for in, want := range map[string]string{
		"":              "",
		"gpt-5 ~":       "gpt-5 ~",
		"a\r\nb: c":     "a??b: c",
		"\x00\t\x7f":    "???",
		"é\xff":         "??",
		"0123456789":    "01234567",
		"0123456\u20ac": "0123456?",
	} {
		if got := header.Text(in, 8); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}
