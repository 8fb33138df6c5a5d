package sse

import (
	"bytes"
	"slices"
	"strings"
	"testing"
)

// message is what a client makes of an event.
type message struct{ name, data string }

// read feeds the chunks through one buffer that it spoils after each, as a caller may.
func read(t *testing.T, chunks ...[]byte) (messages []message) {
	t.Helper()
	var (
		r        Reader
		raw, fed []byte
	)
	take := func(ev Event) {
		raw = append(raw, ev.Raw...)
		if ev.Data != nil {
			messages = append(messages, message{string(ev.Name), string(ev.Data)})
		}
	}
	for _, chunk := range chunks {
		fed = append(fed, chunk...)
		buffer := slices.Clone(chunk)
		r.Feed(buffer)
		for ev, ok := r.Next(); ok; ev, ok = r.Next() {
			take(ev)
		}
		clear(buffer)
		if len(raw)+len(r.Pending()) != len(fed) {
			t.Fatalf("fed %d bytes: %d came out and %d are pending", len(fed), len(raw), len(r.Pending()))
		}
	}
	if ev, ok := r.Flush(); ok {
		take(ev)
	}
	if !bytes.Equal(raw, fed) {
		t.Fatalf("events add up to %q, want %q", raw, fed)
	}
	return messages
}

var streams = map[string][]message{
	"data: a\n\ndata: b\n\n":                    {{"", "a"}, {"", "b"}},
	"event: x\r\ndata: a\r\n\r\ndata:b\r\n\r\n": {{"x", "a"}, {"", "b"}},
	"data: a\rdata: b\r\rdata: c\r\r":           {{"", "a\nb"}, {"", "c"}},
	"data: a\r\n\ndata: b\n\r":                  {{"", "a"}, {"", "b"}},
	"data: a\nevent: last\n\n":                  {{"last", "a"}},
	"\xef\xbb\xbfdata: a\n\n":                   {{"", "a"}},
	"\n\n: hello\n\ndata:  a\n: b\nid: 1\n\n":   {{"", " a"}},
	"data\ndata\ndata: a\n\ndata:\n\n":          {{"", "\n\na"}, {"", ""}},
	"database: a\n\nevent: lonely\n\n":          nil,
	"data: a\n\ndata: cut":                      {{"", "a"}, {"", "cut"}},
}

func TestEverySplitGivesTheSameEvents(t *testing.T) {
	for text, want := range streams {
		stream := []byte(text)
		for i := range len(stream) + 1 {
			for j := i; j <= len(stream); j++ {
				if got := read(t, stream[:i], stream[i:j], stream[j:]); !slices.Equal(got, want) {
					t.Fatalf("%q split at %d and %d: got %q, want %q", text, i, j, got, want)
				}
			}
		}
	}
}

func TestOnlyAnEventWithoutItsTerminatorIsUnfinished(t *testing.T) {
	var r Reader
	r.Feed([]byte("data: a\n\ndata: b\n"))
	if ev, ok := r.Next(); !ok || ev.Unfinished {
		t.Errorf("the whole event: %+v, %v", ev, ok)
	}
	if ev, ok := r.Next(); ok {
		t.Errorf("got %q before its blank line", ev.Raw)
	}
	if ev, ok := r.Flush(); !ok || !ev.Unfinished {
		t.Errorf("the flushed event: %+v, %v", ev, ok)
	}
	if _, ok := r.Flush(); ok {
		t.Error("flushed twice")
	}
}

func TestOversizedEventComesInPieces(t *testing.T) {
	stream := []byte("event: big\ndata: " + strings.Repeat("x", MaxEvent+100) + "\n\n")
	var (
		r            Reader
		total, whole int
	)
	for chunk := range slices.Chunk(stream, 1) { // quadratic work would never end
		r.Feed(chunk)
		for ev, ok := r.Next(); ok; ev, ok = r.Next() {
			total += len(ev.Raw)
			if !ev.Partial || string(ev.Name) != "big" || ev.Unfinished != (total < len(stream)) {
				t.Fatalf("piece up to %d: name %q, partial %v, unfinished %v", total, ev.Name, ev.Partial, ev.Unfinished)
			}
			if !ev.Unfinished {
				whole++
			}
		}
	}
	if whole != 1 || cap(r.tail) > maxKept {
		t.Errorf("%d last pieces, %d bytes kept", whole, cap(r.tail))
	}
	r.Feed([]byte("data: next\n\n"))
	if ev, _ := r.Next(); ev.Partial || len(ev.Name) > 0 || string(ev.Data) != "next" {
		t.Errorf("the next event: %+v", ev)
	}
}

func TestWholeEventsAreNotCopied(t *testing.T) {
	var r Reader
	chunk := []byte("event: x\ndata: a\n\n: ping\n\n")
	allocs := testing.AllocsPerRun(10, func() {
		r.Feed(chunk)
		if ev, _ := r.Next(); &ev.Raw[0] != &chunk[0] {
			t.Error("copied")
		}
		r.Next()
		r.Next()
	})
	if allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestAppend(t *testing.T) {
	for want, m := range map[string]message{
		"data: a\n\n":                           {"", "a"},
		"event: x\ndata: \n\n":                  {"x", ""},
		"data: a\ndata: \ndata: b\ndata: c\n\n": {"", "a\n\r\nb\rc"},
	} {
		if got := string(Append(nil, m.name, []byte(m.data))); got != want {
			t.Errorf("%q: got %q, want %q", m, got, want)
		}
	}
}

// plainRead is the specification, written for clarity alone.
func plainRead(stream string) (messages []message) {
	stream = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(stream, bom))
	var (
		name string
		data []string
	)
	for line := range strings.SplitSeq(stream+"\n\n", "\n") {
		key, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if data != nil {
				messages = append(messages, message{name, strings.Join(data, "\n")})
			}
			name, data = "", nil
		case key == "event":
			name = value
		case key == "data":
			data = append(data, value)
		}
	}
	return messages
}

func FuzzReader(f *testing.F) {
	for text := range streams {
		f.Add([]byte(text), uint8(0))
		f.Add([]byte(text), uint8(7))
	}
	f.Fuzz(func(t *testing.T, stream []byte, size uint8) {
		got := read(t, slices.Collect(slices.Chunk(stream, int(size)+1))...)
		if want := plainRead(string(stream)); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func BenchmarkReader(b *testing.B) {
	var r Reader
	event := []byte("data: " + strings.Repeat("x", 280) + "\n\n")
	for b.Loop() {
		r.Feed(event)
		r.Next()
		r.Next()
	}
}
