// Package endpoint holds the registry of wire formats. It says what a request's method and path ask for, and where
// each provider serves the same.
package endpoint

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Endpoint is what a request asks for.
type Endpoint struct {
	API          plan.API
	Protocol     llm.Protocol // never nil: on an unknown path it writes errors as the API does, and trusts any 200
	Kind         llm.Kind
	Model        string      // where the path names one
	Translatable bool        // it can be translated to other APIs
	FixedReply   bool        // Protocol.Reply is a valid answer here
	Streams      bool        // the path asks for a stream
	ArrayStream  bool        // without alt=sse the stream is one JSON array
	Background   bool        // the body can make the call a background job
	OwnModel     bool        // the path names a model that only one account has
	Cloud        plan.Vendor // whose own path it is, if it is a cloud's
	Framing      llm.Framing

	address
}

// Locate finds the endpoint of a request. The target is the path and the query. Bases are the paths of the configured
// providers, which a client in a mesh uses as they are.
func Locate(method, target string, h header.List, bases ...string) Endpoint {
	e := Endpoint{address: split(target), Kind: llm.Create}
	var found *entry
	for i := 0; i < len(entries) && found == nil; i++ {
		p := &entries[i]
		if (!p.has(llm.Shared) || p.protocol.Spec().API == guessProtocol(target, h).Spec().API) && e.match(p, bases) {
			found = p
		}
	}
	e.Model = unescape(e.model)
	switch {
	case found == nil:
		e.Protocol = llm.Expecting(guessProtocol(target, h), llm.Anything)
	case method != "POST":
		e.Protocol = llm.Expecting(found.protocol, llm.Anything)
	default:
		e.Protocol, e.Kind, e.Cloud, e.Framing = found.protocol, found.Kind, found.Cloud, found.Framing
		e.Translatable, e.Streams, e.Background, e.OwnModel = found.has(llm.Translatable), found.has(llm.Streams), found.has(llm.Background), found.has(llm.OwnModel)
		e.ArrayStream = e.Streams && e.Protocol.Spec().ArrayKey != "" && !slices.ContainsFunc(strings.Split(e.query, "&"), asksForEvents)
		e.FixedReply = found.has(llm.FixedReply)
	}
	if e.Cloud == llm.Vertex && e.Model == countingModel {
		e.Protocol, e.Kind = llm.Expecting(e.Protocol, llm.Document), llm.CountTokens
		e.Model, e.Translatable, e.FixedReply = "", false, false
	}
	if e.OwnModel {
		e.Model = found.parent[1:] + e.Model
	}
	if (method == "GET" || method == "HEAD" || method == "OPTIONS") && h.Get("upgrade") == "" {
		e.Kind = llm.Read
	}
	e.API = e.Protocol.Spec().API
	return e
}

// asksForEvents allows for the $ that Google's system parameters may have.
func asksForEvents(param string) bool { return strings.TrimPrefix(unescape(param), "$") == "alt=sse" }

// IsUpload reports whether the request is part of a resumable upload, whatever its content type says.
func (e *Endpoint) IsUpload(h header.List) bool { return h.Get(e.Protocol.Spec().UploadHeader) != "" }

// ArrayAnswers reports whether the start of a reply is a stream sent as one JSON array that has begun to answer.
func (e *Endpoint) ArrayAnswers(start []byte) bool {
	key := e.Protocol.Spec().ArrayKey
	return e.Streams && key != "" && bytes.Contains(start, []byte(key))
}

// HasLink reports whether the answer may hold a URL that SDKs follow with their key.
func (e *Endpoint) HasLink() bool {
	prefix := e.Protocol.Spec().LinkPath
	id, found := strings.CutPrefix(e.version+e.rest, prefix)
	return e.Kind == llm.Read && prefix != "" && found && !strings.Contains(id, "/")
}

// RelativeLink makes that URL relative, so that the client's key stays with the gateway.
func (e *Endpoint) RelativeLink(body []byte) (edited []byte, changed bool) {
	spec := e.Protocol.Spec()
	link := gjson.Get(llm.View(body), spec.LinkKey)
	_, rest, found := strings.Cut(link.Str, spec.LinkPath)
	if !found {
		return body, false
	}
	return slices.Concat(body[:link.Index], []byte(llm.Quote(spec.LinkPath+rest)), body[link.Index+len(link.Raw):]), true
}
