package relay

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicsse "github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"
	"github.com/openai/openai-go/v3"
	openaisse "github.com/openai/openai-go/v3/packages/ssestream"
	"github.com/openai/openai-go/v3/responses"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// api is one side of a stream: what a provider sends, and how the official SDK reads it.
type api struct {
	path     string
	opening  string   // up to the word "Hello"
	closing  string   // the word " world", and a proper end
	failures []string // that can follow the opening
	// read returns the text that the SDK yields, whether it saw a reason to stop, and what it raised.
	read func(*http.Response) (text string, stopped bool, err error)
}

func (a *api) endpoint() endpoint.Endpoint { return endpoint.Locate("POST", a.path, nil) }

func (a *api) whole() string { return a.opening + a.closing }

func data(payload string) string { return "data: " + payload + "\n\n" }

func named(name, members string) string {
	return "event: " + name + "\n" + data(`{"type":"`+name+`"`+members+`}`)
}

func chunk(delta, reason string) string {
	return data(`{"id":"c","model":"m","choices":[{"index":0,"delta":{` + delta + `},"finish_reason":` + reason + `}],"usage":null}`)
}

const (
	overloaded = `"error":{"type":"overloaded_error","message":"Busy."}`
	usageChunk = `data: {"id":"c","choices":[],"usage":{"prompt_tokens":7,"completion_tokens":2}}` + "\n\n"
)

var chatAPI = &api{
	path:    "/v1/chat/completions",
	opening: ": keep-alive\n\n" + chunk(`"role":"assistant"`, "null") + chunk(`"content":"Hello"`, "null"),
	closing: chunk(`"content":" world"`, `"stop"`) + usageChunk + data("[DONE]"),
	failures: []string{
		data(`{` + overloaded + `}`),
		data(`{`+overloaded+`}`) + data("[DONE]"),
		"event: error\n" + data(`{"message":"Busy."}`),
		data(`{"object":"error","message":"Busy."}`) + data("[DONE]"),
		data(`{"x_groq":{"error":"over_capacity"}}`) + data("[DONE]"),
		data(`{"choices":[{"index":0,"delta":{},"error":{"message":"Busy."}}]}`) + data("[DONE]"),
		chunk("", `"error"`) + data("[DONE]"),
		chunk("", `"abort"`) + data("[DONE]"),
		"error: {\"message\":\"Busy.\"}\n\n" + data("[DONE]"),
	},
	read: func(r *http.Response) (text string, stopped bool, err error) {
		stream := openaisse.NewStream[openai.ChatCompletionChunk](openaisse.NewDecoder(r), nil)
		for stream.Next() {
			for _, choice := range stream.Current().Choices {
				text, stopped = text+choice.Delta.Content, stopped || choice.FinishReason != ""
			}
		}
		return text, stopped, stream.Err()
	},
}

func textDelta(text string) string {
	return named("content_block_delta", `,"index":0,"delta":{"type":"text_delta","text":"`+text+`"}`)
}

var messagesAPI = &api{
	path: "/v1/messages",
	opening: named("message_start", `,"message":{"id":"m","model":"m","usage":{"input_tokens":7}}`) + named("ping", "") +
		named("content_block_start", `,"index":0,"content_block":{"type":"text","text":""}`) + textDelta("Hello"),
	closing: textDelta(" world") + named("content_block_stop", `,"index":0`) +
		named("message_delta", `,"delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":2}`) + named("message_stop", ""),
	failures: []string{
		named("error", ","+overloaded),
		"event: error\n" + data("Busy."),
		data(`{"type":"error",` + overloaded + `}`),
		data(`{`+overloaded+`}`) + named("message_stop", ""),
	},
	read: func(r *http.Response) (text string, stopped bool, err error) {
		stream := anthropicsse.NewStream[anthropic.MessageStreamEventUnion](anthropicsse.NewDecoder(r), nil)
		for stream.Next() {
			delta := stream.Current().Delta
			text, stopped = text+delta.Text, stopped || delta.StopReason != ""
		}
		return text, stopped, stream.Err()
	},
}

var responsesAPI = &api{
	path:    "/v1/responses",
	opening: named("response.created", `,"response":{"error":null}`) + named("response.output_text.delta", `,"delta":"Hello"`),
	closing: named("response.output_text.delta", `,"delta":" world"`) + named("response.completed", `,"response":{"status":"completed"}`),
	failures: []string{
		named("error", ","+overloaded),
		named("error", `,"code":"server_error","message":"Busy."`),
		named("response.failed", `,"response":{"status":"failed",`+overloaded+`}`),
		named("response.failed", `,"response":{"status":"failed","error":null}`),
		named("response.failed", `,"response":{"status":"failed","error":null}`) + data("[DONE]"),
		data("[DONE]"),
	},
	read: func(r *http.Response) (text string, stopped bool, err error) {
		stream := openaisse.NewStream[responses.ResponseStreamEventUnion](openaisse.NewDecoder(r), nil)
		for stream.Next() {
			text, stopped = text+stream.Current().Delta, stopped || stream.Current().Type == "response.completed"
		}
		return text, stopped, stream.Err()
	},
}

// link is a way from a provider to a client.
type link struct {
	name             string
	provider, client *api
	dropUsage        bool
}

var links = []link{
	{"chat", chatAPI, chatAPI, false},
	{"chat without usage", chatAPI, chatAPI, true},
	{"messages", messagesAPI, messagesAPI, false},
	{"responses", responsesAPI, responsesAPI, false},
	{"chat to messages", chatAPI, messagesAPI, false},
	{"messages to chat", messagesAPI, chatAPI, false},
}

func (l link) open(t *testing.T) *Relay {
	t.Helper()
	from, now := l.provider.endpoint(), time.Unix(1_800_000_000, 0)
	r := &Relay{Stream: llm.Classifier{Protocol: from.Protocol, Now: now}.Stream(), Client: l.client.endpoint().Protocol, DropUsage: l.dropUsage, Now: now}
	if l.provider != l.client {
		const request = `{"model":"m","stream":true,"max_tokens":9,"messages":[{"role":"user","content":"Hi"}]}`
		var err error
		if _, r.Exchange, err = translate.Request([]byte(request), translate.Target{From: r.Client, To: from.Protocol, Model: "m"}); err != nil {
			t.Fatal(err)
		}
	}
	return r
}

// feed passes a stream in pieces of the given size, through one buffer that is overwritten as Envoy's is.
func feed(r *Relay, stream string, size int) (out []byte) {
	buffer := make([]byte, size)
	for stream != "" {
		n := copy(buffer, stream)
		out, _ = r.Feed(out, buffer[:n])
		stream = stream[n:]
	}
	return out
}

func (l link) carry(t *testing.T, stream string, size int) (*Relay, string) {
	t.Helper()
	r := l.open(t)
	return r, string(r.Close(feed(r, stream, size)))
}

func (l link) read(out string) (text string, stopped bool, err error) {
	return l.client.read(&http.Response{
		StatusCode: http.StatusOK, Request: &http.Request{}, Body: io.NopCloser(strings.NewReader(out)),
	})
}

// eachLink runs a test on every link, with each line ending that the SDKs read.
func eachLink(t *testing.T, test func(t *testing.T, l link, endLines func(string) string)) {
	t.Helper()
	for _, l := range links {
		for name, ending := range map[string]string{"LF": "\n", "CRLF": "\r\n"} {
			t.Run(l.name+"/"+name, func(t *testing.T) { test(t, l, strings.NewReplacer("\n", ending).Replace) })
		}
	}
}
