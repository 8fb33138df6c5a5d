// Package translate serves a client of one API from a target of another: it joins any llm.ClientCodec with any
// llm.TargetCodec.
//
// A request is decoded to the neutral form, fitted to the target, and encoded. The reply comes back the same way, whole
// or event by event. Hints are dropped, and whatever would change what a right answer is, is an error.
package translate

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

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
	Streams   bool // the client's path asks for a stream, whatever the body says
}

// Request translates a request whose depth has been checked, and returns the Exchange that translates its reply.
// An error is the reason to pass the target over: it is short and never quotes a prompt.
func Request(body []byte, to Target) ([]byte, *Exchange, error) {
	client, decodes := to.From.(llm.ClientCodec)
	target, encodes := to.To.(llm.TargetCodec)
	root := llm.Parse(body)
	switch {
	case !decodes:
		return nil, nil, errors.New("no translation from " + string(to.From.Spec().API))
	case !encodes:
		return nil, nil, errors.New("no translation to " + string(to.To.Spec().API))
	case !root.IsObject() || !gjson.Valid(llm.View(body)):
		return nil, nil, errors.New("body is not a JSON object")
	}
	x := &Exchange{decoder: target, syntax: to.From.Spec().Syntax, ids: idSet{}, tools: map[string]llm.ToolName{}}
	f := fitter{to: &to, syntax: to.To.Spec().Syntax, exchange: x, ids: idSet{}, unanswered: map[string][]*llm.Call{}}
	f.Stream = to.Streams
	client.DecodeRequest(&f.Decoder, root)
	x.reply.Model, x.encoder = llm.Escape(to.Model), client.NewReplyEncoder(&f.Request, &x.reply)
	if f.fit(); f.Err != nil {
		return nil, nil, f.Err
	}
	out := make(llm.Buffer, 0, len(body)+len(body)/8+1024) // tool arguments grow when they become strings
	if err := target.EncodeRequest(&out, &f.Request, &to.Dialect); err != nil {
		return nil, nil, err
	}
	return out, x, nil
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
