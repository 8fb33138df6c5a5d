// Package endpoint says what a request's method and path ask for, and where each provider serves the same.
package endpoint

import (
	"cmp"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Kind is what a call does, which decides whether it may be repeated or moved.
type Kind uint8

// The kinds.
const (
	Generate Kind = iota // chat, completions, responses, messages, generateContent
	Embed                // its vectors belong to one model
	Count                // token counting
	Compute              // anything else that is stateless: moderations, images, speech, rerank
	Read                 // GET, HEAD and OPTIONS
	Create               // everything else: it may create or change something
)

// Endpoint is what a request asks for.
type Endpoint struct {
	API          plan.API
	Format       llm.Format // never nil: on an unknown path it writes errors as the API does, and trusts any 200
	Kind         Kind
	Conversation bool   // it is Chat Completions or Anthropic Messages, the two that translate
	Prose        bool   // Format.Reply is a valid answer here
	Model        string // where the path names one
	Streams      bool   // the path asks for a stream

	address
	known bool // a row of the catalog has it
}

// Locate finds the endpoint of a request. The path includes the query. Bases are the paths of the configured
// providers, which a client in a mesh uses as they are.
func Locate(method, path string, h header.List, bases ...string) Endpoint {
	e := Endpoint{address: split(path)}
	e.API = e.guessAPI(h)
	row := e.find(e.API, bases)
	if e.known = row != nil; e.known {
		e.API = row.api
	}
	e.Model = unescape(cmp.Or(e.model, e.owned))
	switch {
	case e.known && method == "POST":
		e.adopt(row)
	case (method == "GET" || method == "HEAD" || method == "OPTIONS") && h.Get("upgrade") == "":
		e.Kind, e.Format = Read, opaqueFormat(e.API)
	default:
		e.Kind, e.Format = Create, opaqueFormat(e.API)
	}
	return e
}

// Conversing returns the Conversation endpoint of OpenAI or Anthropic, for an attempt that is translated.
func Conversing(api plan.API) Endpoint {
	if api == plan.Anthropic {
		return Locate("POST", "/v1/messages", nil)
	}
	return Locate("POST", "/v1/chat/completions", nil)
}

func (e *Endpoint) adopt(r *row) {
	e.Format, e.Kind = r.format, r.kind
	e.Conversation, e.Prose, e.Streams = r.has(conversation), r.has(prose), r.has(streams)
	if e.Streams && !hasParam(e.query, "alt") {
		e.Prose = false // Google then streams one JSON array
	}
}

// AccountState reports whether the path names a model that only one account has.
func (e *Endpoint) AccountState() bool { return e.owned != "" }

// BatchesPath is where Anthropic's API has its batches.
const BatchesPath = "/v1/messages/batches/"

// ReadsBatch reports whether the answer is one of Anthropic's batches, which links to its results.
func (e *Endpoint) ReadsBatch() bool {
	id, isBatch := strings.CutPrefix(e.version+e.rest, BatchesPath)
	return e.Kind == Read && isBatch && !strings.Contains(id, "/")
}

// guessAPI goes by the path where only one API has it, and else by how the client presents itself.
func (e *Endpoint) guessAPI(h header.List) plan.API {
	switch {
	case e.openAI:
		return plan.OpenAI
	case strings.HasPrefix(e.rest, "/messages/") || h.Get("anthropic-version") != "":
		return plan.Anthropic
	case e.version == "/v1beta" || e.version == "/v1alpha" || h.Get("x-goog-api-key") != "" || hasParam(e.query, "key"):
		return plan.Gemini
	case h.Get("x-api-key") != "":
		return plan.Anthropic
	default:
		return plan.OpenAI
	}
}
