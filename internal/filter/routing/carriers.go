package routing

import (
	"strconv"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/state/cache"
)

// lookupCost is how many bytes one look into the cache counts as, towards the LargeBody that a request may recall.
const lookupCost = 1 << 10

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
	w := r.table.Worker
	cache.Put(w.Host, w.Now, r.messageKey(id), cache.Answer{Body: []byte(text)})
}

func (r *Request) messageKey(id string) cache.Key {
	return cache.KeyOf(nil, "message", strconv.FormatUint(uint64(r.Caller()), 36), id)
}

// expandCarriers makes a summarized body that has carriers read, from now on, as if the client had sent their content.
// The cache may change between two readings, so each has its own summary.
func (r *Request) expandCarriers() (err error) {
	var room int
	var recall llm.Recall
	if _, refers := r.carrier(); refers {
		recall = func(id string) llm.Text {
			if room <= 0 {
				return ""
			}
			w := r.table.Worker
			message, _ := cache.Get(w.Host, w.Now, r.messageKey(id))
			room -= lookupCost + len(message.Body)
			return llm.Text(message.Body)
		}
	}
	if b, expand := &r.Body, r.Summary.Expander(r.Endpoint.Protocol, recall); expand != nil {
		sent := b.bytes()
		b.expand = func(body []byte) []byte {
			room = LargeBody
			body = expand(body)
			r.Summary, err = request.Read(body)
			return body
		}
		b.plain = b.expand(sent)
	}
	return err
}
