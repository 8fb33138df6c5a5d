package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/anthropic"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/llm/gemini"
	"github.com/outrigger-dev/outrigger/internal/llm/responses"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// sample is one line of the file.
type sample struct {
	ID, API   string
	Status    int
	Headers   map[string]string
	Body      string
	Class     string
	WaitMS    *int64 `json:"wait_ms"`
	Committed bool
}

// outcome is what the file labels.
type outcome struct {
	class, wait string
	committed   bool
}

func (s *sample) check() error {
	f, err := s.format()
	if err != nil {
		return err
	}
	var h header.List
	for name, value := range s.Headers {
		h.Add(name, value)
	}
	want := outcome{s.Class, "none", s.Committed}
	if s.WaitMS != nil {
		want.wait = strconv.FormatInt(*s.WaitMS, 10) + "ms"
	}
	body, now := []byte(s.Body), time.Now()
	if s.Status != 200 || !strings.HasPrefix(h.Get("content-type"), "text/event-stream") || h.Get("content-encoding") != "" {
		v, _ := llm.Classifier{Protocol: f, Headers: h, Now: now}.Classify(s.Status, body)
		return compare(v, false, want, "whole")
	}
	for at := range len(body) + 1 {
		stream := follow(llm.Classifier{Protocol: f, Headers: h, Now: now}.Stream(), body[:at], body[at:])
		if err := compare(stream.End(), stream.Started(), want, "split at "+strconv.Itoa(at)); err != nil {
			return err
		}
	}
	stream := follow(llm.Classifier{Protocol: f, Headers: h, Now: now}.Stream(), slices.Collect(slices.Chunk(body, 1))...)
	return compare(stream.End(), stream.Started(), want, "a byte at a time")
}

// format tells Responses, embeddings and Chat Completions apart by the body, since the file gives no path.
func (s *sample) format() (llm.Protocol, error) {
	switch s.API {
	case "anthropic":
		return anthropic.Protocol, nil
	case "gemini":
		return gemini.Protocol, nil
	case "openai":
		for _, mark := range []string{`"type":"response.`, `"object":"response"`, `"sequence_number":`} {
			if strings.Contains(strings.ReplaceAll(s.Body, " ", ""), mark) {
				return responses.Protocol, nil
			}
		}
		if strings.Contains(s.Body, `"embedding"`) {
			return llm.Expecting(chat.Protocol, llm.Document), nil
		}
		return chat.Protocol, nil
	default:
		return nil, fmt.Errorf("no API is named %q", s.API)
	}
}

func follow(stream *llm.Stream, chunks ...[]byte) *llm.Stream {
	var reader sse.Reader
	for _, chunk := range chunks {
		reader.Feed(chunk)
		for ev, ok := reader.Next(); ok; ev, ok = reader.Next() {
			stream.Observe(ev)
		}
	}
	if ev, ok := reader.Flush(); ok {
		stream.Observe(ev)
	}
	return stream
}

func compare(v llm.Classification, started bool, want outcome, how string) error {
	got := outcome{v.Class.String(), "none", started && v.Class != class.OK}
	if v.HasWait {
		got.wait = strconv.FormatInt(v.Wait.Milliseconds(), 10) + "ms"
	}
	if got != want {
		return fmt.Errorf("%s: got %+v, want %+v", how, got, want)
	}
	return nil
}
