package jsontree

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// A document is valid when encoding/json says so, and reads as it does in gjson.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, ` [ ] `, `{"a":{"b":[1,-0.5e+3,true,false,null,"",[],{}]},"a":2}`, `{"\u0061":1, "b\n" : "c\"\\\/\u00e9"}`,
		`{`, `[`, `[1,]`, `{"a":1,}`, `{"a"}`, `{"a":}`, `{a:1}`, `[1 2]`, `[}`, `{]`, `{}}`, `1,2`, `01`, `-`, `1.`, `1e`, `.5`, `nul`, `truer`, "[\v]",
		`"`, `"\`, `"\x"`, `"\u12g4"`, `"\u123`,
	} {
		f.Add(seed)
	}
	for offset := range 34 { // each place in the words that a string is read by
		for _, odd := range []string{`"`, `\"`, `\\`, `\q`, "\x1f", "\x7f", "é", "\xa2\xdc\x80", " !#"} {
			f.Add(`["` + strings.Repeat("x", offset) + odd + `","sixteen more bytes"]`)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := Parse(text)
		if want := json.Valid([]byte(text)); (err == nil) != want || Valid(text) != want {
			t.Fatalf("Parse: %v, Valid: %t; want %t", err, Valid(text), want)
		}
		if err == nil && len(text) < 1000 {
			compare(t, root, gjson.Parse(strings.TrimSpace(text)))
		}
	})
}

func compare(t *testing.T, got Value, want gjson.Result) {
	if got.Raw() != want.Raw || got.Str() != want.Str || got.Bool() != want.Bool() || got.Given() != (want.Type != gjson.Null) {
		t.Fatalf("got %s, want %s", got.Raw(), want.Raw)
	}
	var keys []string
	var inside []Value
	first := map[string]Value{}
	for key, v := range got.Members() {
		if keys, inside = append(keys, key), append(inside, v); !first[key].Exists() {
			first[key] = v
		}
		if got.Get(key) != first[key] {
			t.Fatalf("Get(%q) of %s is %s", key, got.Raw(), got.Get(key).Raw())
		}
	}
	for v := range got.Elements() {
		keys, inside = append(keys, ""), append(inside, v)
	}
	if want.Type != gjson.JSON {
		return
	}
	n := 0
	for key, v := range want.ForEach {
		if n >= len(keys) || keys[n] != key.Str {
			t.Fatalf("the keys of %s are %q", want.Raw, keys)
		}
		compare(t, inside[n], v)
		n++
	}
	if n != len(keys) || got.Present() != (n > 0) {
		t.Fatalf("%s has %d values, and Present is %t", want.Raw, len(keys), got.Present())
	}
}

func TestAnAbsentValueIsNothing(t *testing.T) {
	if v := (Value{}).Get("a"); v.Exists() || v.Given() || v.Present() || v.Bool() || v.String() != "" || v.Result().Exists() {
		t.Errorf("it is %q", v.Raw())
	}
}

func TestSizeAndDepthAreBounded(t *testing.T) {
	if _, err := Parse("[" + strings.Repeat("0,", maxNodes) + "0]"); !errors.Is(err, ErrTooMany) {
		t.Errorf("a long list: %v", err)
	}
	if Valid(strings.Repeat("[", maxDepth+1) + strings.Repeat("]", maxDepth+1)) {
		t.Error("a deep list is valid")
	}
}
