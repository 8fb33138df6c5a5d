package jsonscan

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// members returns each top-level key and value as Scan finds them.
func members(t *testing.T, body []byte) (found [][2]string, shape Shape) {
	t.Helper()
	end := 0
	shape = Scan(body, func(m Member) {
		if m.Start < end || m.End < m.Start || m.End > len(body) {
			t.Fatalf("a value at %d to %d, after one that ends at %d, in %q", m.Start, m.End, end, body)
		}
		var key string
		_ = json.Unmarshal([]byte(`"`+string(m.Key)+`"`), &key) // a malformed body is not compared
		found, end = append(found, [2]string{key, string(body[m.Start:m.End])}), m.End
	})
	return found, shape
}

// decoded returns the same as encoding/json finds them in a valid document, and its depth.
func decoded(body []byte) (found [][2]string, isObject bool, depth int) {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	first, _ := decoder.Token()
	for isObject = first == json.Delim('{'); isObject && decoder.More(); {
		var value json.RawMessage
		key, _ := decoder.Token()
		_ = decoder.Decode(&value)
		found = append(found, [2]string{key.(string), string(value)})
	}
	decoder = json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	for open := 0; ; depth = max(depth, open) {
		switch token, err := decoder.Token(); {
		case err != nil:
			return found, isObject, depth
		case token == json.Delim('{'), token == json.Delim('['):
			open++
		case token == json.Delim('}'), token == json.Delim(']'):
			open--
		}
	}
}

func check(t *testing.T, body []byte) {
	t.Helper()
	got, shape := members(t, slices.Clip(body))
	if shape.PDFBytes > shape.MediaBytes || shape.MediaBytes > len(body) {
		t.Fatalf("%+v in %d bytes", shape, len(body))
	}
	if !json.Valid(body) {
		return
	}
	want, isObject, depth := decoded(body)
	if shape.TooDeep != (depth > MaxDepth) {
		t.Fatalf("TooDeep is %v at depth %d", shape.TooDeep, depth)
	}
	if !shape.TooDeep && (!slices.Equal(got, want) || isObject != (shape.Open > 0 && shape.Closed)) {
		t.Fatalf("%q\n got %q, %+v\nwant %q", body, got, shape, want)
	}
}

var samples = []string{
	``, `{}`, ` { } `, `[]`, `"a"`, `1`, `[{"a":1}]`, `{"a":1,"a":2}`, `{"":""}`, "{\r\n\t\"a\" : [ 1 , {\"b\":2} ] ,\"c\":null\n}",
	`{"a\"":"\\","\u006d":"\\\"},{"}`, `{"a":"é,:]"}`, `{"a":`, `{"a`, `{"a":"\`, `{:}`, `}{`, `{"a":1}{"b":2}`, `{,,}`,
	`{"data":"` + strings.Repeat("JVBER", 60) + `"}`,
	`{"a":` + strings.Repeat("[", MaxDepth-1) + strings.Repeat("]", MaxDepth-1) + `}`,
	`{"a":` + strings.Repeat("[", MaxDepth) + strings.Repeat("]", MaxDepth) + `}`,
}

func FuzzScan(f *testing.F) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	f.Fuzz(check)
}

func TestRandomDocumentsAndTheirPrefixes(t *testing.T) {
	dice := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		body, err := json.MarshalIndent(map[string]any{text(dice): value(dice, 3), text(dice): value(dice, 2)}, "", " "[:dice.IntN(2)])
		if err != nil {
			t.Fatal(err)
		}
		check(t, body)
		check(t, body[:dice.IntN(len(body))])
	}
}

func text(dice *rand.Rand) (s string) {
	pieces := []string{`"`, `\`, `\\`, "#", "!", "{", "]", ":", ",", "é", "\n", "a", "eight...", strings.Repeat("x", 31)}
	for range dice.IntN(12) {
		s += pieces[dice.IntN(len(pieces))]
	}
	return s
}

func value(dice *rand.Rand, depth int) any {
	switch dice.IntN(3 + min(depth, 1)*2) {
	case 0:
		return []any{nil, true, -1.5e30, []any{}, map[string]any{}}[dice.IntN(5)]
	case 3:
		return []any{value(dice, depth-1), value(dice, depth-1)}
	case 4:
		return map[string]any{text(dice): value(dice, depth-1), text(dice): value(dice, depth-1)}
	}
	return text(dice)
}

// Strings are read many bytes at a time, so every alignment of their end is a case of its own.
func TestAStringEndsAtEveryOffset(t *testing.T) {
	for length := range 100 {
		for _, ending := range []string{``, `\"`, `\\`, `\\\"`, `#`, "\xa2"} {
			check(t, []byte(`{"a":"`+strings.Repeat("x", length)+ending+`","b":"`+strings.Repeat("y", 40)+`"}`))
		}
	}
}

func TestMedia(t *testing.T) {
	image, pdf := strings.Repeat("iVBO+/9w", 50), "JVBERi0x"+strings.Repeat("A", 400)
	for name, tc := range map[string]struct {
		key, value string
		media, pdf bool
	}{
		"a data URL":                    {"url", "data:image/png;base64," + image, true, false},
		"a data URL with escapes":       {"image_url", `data:image\/png;base64,` + image, true, false},
		"bare base64":                   {"data", image, true, false},
		"bare base64 with escapes":      {"data", `\/9j\/` + image, true, false},
		"a PDF":                         {"data", pdf, true, true},
		"a PDF as a data URL":           {"file_data", "data:application/pdf;base64," + pdf, true, true},
		"a short value":                 {"data", image[:100], false, false},
		"base64 in a prompt":            {"content", image, false, false},
		"prose that starts as a URL":    {"content", "data: " + strings.Repeat("word ", 100), false, false},
		"a text document":               {"data", strings.Repeat("word ", 100), false, false},
		"a text document with no space": {"data", strings.Repeat("文字", 100), false, false},
		"a table":                       {"data", strings.Repeat(`1,2,3\n`, 100), false, false},
	} {
		want := Shape{Open: 1, Closed: true}
		if tc.media {
			want.Media, want.MediaBytes = 1, len(tc.value)
		}
		if tc.pdf {
			want.PDFBytes = len(tc.value)
		}
		if _, got := members(t, []byte(`{"messages":[{"`+tc.key+`": "`+tc.value+`"}]}`)); got != want {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
}

var conversation = []byte(`{"model":"m","messages":[` +
	strings.Repeat(`{"role":"user","content":"`+strings.Repeat(`Some prose, with a \"quote\" now and then, as prompts have.\n`, 16)+`"},`, 100) + `{}]}`)

func TestScanDoesNotAllocate(t *testing.T) {
	if allocations := testing.AllocsPerRun(5, func() { Scan(conversation, func(Member) {}) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func BenchmarkScan(b *testing.B) {
	b.SetBytes(int64(len(conversation)))
	for b.Loop() {
		Scan(conversation, func(Member) {})
	}
}
