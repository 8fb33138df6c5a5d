package llm_test

import (
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

var (
	now     = time.Date(2027, time.March, 1, 9, 0, 0, 0, time.UTC)
	formats = []llm.Protocol{chat.Protocol, responses.Protocol, anthropic.Protocol, gemini.Protocol}
)

// headers reads "name: value | name: value".
func headers(text string) (h header.List) {
	for line := range strings.SplitSeq(text, " | ") {
		if name, value, ok := strings.Cut(line, ": "); ok {
			h.Add(name, value)
		}
	}
	return h
}

func coded(code string) string { return `{"error":{"message":"No.","code":"` + code + `"}}` }

func saying(message string) string { return `{"error":{"message":` + llm.Quote(message) + `}}` }

// follow shows a stream its chunks, and spoils each event afterwards, as a caller that reuses memory does.
func follow(f llm.Protocol, chunks ...string) *llm.Stream {
	var reader sse.Reader
	stream := llm.Classifier{Protocol: f, Now: now}.Stream()
	for _, chunk := range chunks {
		reader.Feed([]byte(chunk))
		for ev, ok := reader.Next(); ok; ev, ok = reader.Next() {
			stream.Observe(ev)
			clear(ev.Raw)
		}
	}
	if ev, ok := reader.Flush(); ok {
		stream.Observe(ev)
		clear(ev.Raw)
	}
	return stream
}

func data(json string) string { return "data: " + json + "\n\n" }

// named writes an event whose name is also its type.
func named(kind, members string) string {
	return "event: " + kind + "\n" + data(`{"type":"`+kind+`"`+members+`}`)
}

func event(text string) sse.Event {
	var reader sse.Reader
	reader.Feed([]byte(text))
	ev, _ := reader.Next()
	return ev
}
