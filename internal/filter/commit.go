package filter

import (
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/filter/cache"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
)

// commit sends the reply's headers to the client. From here on nothing is retried.
func (a *Attempt) commit(next phase, c class.Class) {
	w, call := a.worker, a.call
	h := a.replyHeaders
	if a.exchange != nil {
		translate.ReplyHeaders(&h, call.endpoint.API)
	}
	call.decideFor(a)
	if a.permit != nil && len(call.trail) > 0 {
		call.trail = append(call.trail, step{target: call.name(a.target), result: c.String()})
	}
	call.stamp(&h, call.name(a.target))
	a.replyHeaders = h
	a.stream.SetHeaders(Response, h)
	call.releaseRequest()
	a.releaseReply()
	a.enter(next)
	a.progressAt = w.now
}

// remember keeps a good answer, on a route that has a cache.
func (a *Attempt) remember(body []byte) {
	if key := a.call.cacheKey; key != nil {
		cache.Put(a.worker.host, a.worker.now, *key, cache.Answer{ContentType: a.replyHeaders.Get("content-type"), Body: body})
	}
}
