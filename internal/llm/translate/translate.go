// Package translate serves a client of one API from a target of another: it joins any llm.ClientCodec with any
// llm.TargetCodec.
//
// A request is decoded to the neutral form, fitted to the target, and encoded. The reply comes back the same way, whole
// or event by event. Hints are dropped, and whatever would change what a right answer is, is an error, unless the
// model can be told it and the reply checked for it.
package translate

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
)

// Target says where a request comes from and where it goes.
type Target struct {
	From, To  llm.Protocol
	Model     string
	MaxTokens int // default and ceiling of the output cap; 0 if none is stated
	Dialect   plan.Dialect
	Streams   bool   // the client's path asks for a stream, whatever the body says
	Nonce     uint64 // for llm.Reply
}

// Request translates a request for one attempt: see Memo.Request.
func Request(body []byte, to Target) ([]byte, *Exchange, error) {
	out, x, err := new(Memo).Request(func() []byte { return body }, to)
	if err != nil {
		return nil, nil, err
	}
	return slices.Concat(out.Pieces()...), x, nil
}

// Body is a request in two parts, so that it can be edited with no pass over its turns.
type Body struct {
	Rest  []byte // with llm.TurnsMark in their place, unless an edit has removed that
	Turns []byte // nil if Rest is the whole
}

// Pieces returns the request in order.
func (b Body) Pieces() [][]byte {
	if b.Turns == nil {
		return [][]byte{b.Rest}
	}
	before, after, found := bytes.Cut(b.Rest, []byte(llm.TurnsMark))
	if !found {
		return [][]byte{b.Rest}
	}
	return [][]byte{before, b.Turns, after}
}

// OutputCap returns the output cap that Request writes for a request that states the given one. 0 stands for none.
func OutputCap(to Target, stated int) int {
	limit := cmp.Or(stated, to.MaxTokens, to.To.Spec().Syntax.DefaultMaxTokens)
	return min(limit, cmp.Or(to.MaxTokens, to.Dialect.MaxOutput, limit))
}

// Headers fits the headers of a request to a target of the given API. It leaves credentials alone.
func Headers(h *header.List, to plan.API) {
	ours, _ := dropForeign(h, to)
	h.Set("content-type", "application/json")
	for _, field := range ours.RequiredHeaders {
		h.Set(field[0], field[1])
	}
}

// ReplyHeaders fits the headers of a reply to a client of the given API.
func ReplyHeaders(h *header.List, to plan.API) {
	ours, others := dropForeign(h, to)
	for _, theirs := range others {
		if id := h.Get(theirs.RequestIDHeader); id != "" && ours.RequestIDHeader != "" {
			h.Delete(theirs.RequestIDHeader)
			h.Set(ours.RequestIDHeader, id)
		}
	}
}

// dropForeign removes the headers that only other APIs use, and returns the syntax of the given API and of the others.
func dropForeign(h *header.List, api plan.API) (ours llm.Syntax, others []llm.Syntax) {
	for _, p := range slices.Backward(endpoint.Protocols) {
		if p.Spec().API == api {
			ours = p.Spec().Syntax
			continue
		}
		others = append(others, p.Spec().Syntax)
		for _, prefix := range p.Spec().Syntax.HeaderPrefixes {
			*h = slices.DeleteFunc(*h, func(field [2]string) bool { return strings.HasPrefix(field[0], prefix) })
		}
	}
	return ours, others
}
