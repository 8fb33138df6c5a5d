package routing

import (
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/state/cache"
)

// carrier returns the request's protocol if its client refers to earlier items. One that has nothing stored does not.
func (r *Request) carrier() (llm.TextCarrier, bool) {
	carrier, carries := r.Endpoint.Protocol.(llm.TextCarrier)
	return carrier, carries && !r.Summary.Stateless && carrier.Refers(r.Headers.Get("user-agent"))
}

// replyProtocol returns the protocol in which Outrigger writes a reply for this client.
func (r *Request) replyProtocol() llm.Protocol {
	if carrier, refers := r.carrier(); refers {
		return carrier.Carrying(r.Model)
	}
	return r.Endpoint.Protocol
}

// RememberMessage keeps the text of a translated message, in case its client refers to it with no carrier.
func (r *Request) RememberMessage(id string, text llm.Text) {
	w, client := r.table.Worker, r.cacheKey(nil)
	cache.PutMessage(w.Host, w.Now, cache.KeyOf(client[:], id), string(text))
}

// expandCarriers makes a summarized body that has carriers read, from now on, as if the client had sent their content.
// The cache may change between two readings, so each has its own summary.
func (r *Request) expandCarriers() (err error) {
	var messages cache.MessageReader
	var recall llm.Recall
	if _, refers := r.carrier(); refers && r.Summary.MayReferToReply() {
		w, client := r.table.Worker, r.cacheKey(nil)
		recall = func(id string) llm.Text {
			return llm.Text(llm.View(messages.Get(w.Host, w.Now, cache.KeyOf(client[:], id))))
		}
	}
	if b, expand := &r.Body, r.Summary.Expander(r.Endpoint.Protocol, recall); expand != nil {
		sent := b.bytes()
		b.expand = func(body []byte) []byte {
			messages = cache.MessageReader{}
			body = expand(body)
			r.Summary, err = request.Read(body)
			return body
		}
		b.plain = b.expand(sent)
	}
	return err
}
