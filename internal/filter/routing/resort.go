package routing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
	"github.com/outrigger-dev/outrigger/internal/state/cache"
)

// Resorts are a route's last resorts, as one request sees them.
type Resorts struct {
	request  *Request
	resorts  []plan.Resort
	cacheKey *cache.Key // nil unless the request's answer is cached
}

// Resort is an answer that needs no provider.
type Resort struct {
	cache.Answer
	Name   journal.Next // also the value of header.Target
	Result metrics.Result
}

// NewResorts returns the last resorts of a request whose body is attached.
func NewResorts(c *Candidates) Resorts {
	r, h := c.request, c.request.Headers
	made := Resorts{request: r, resorts: c.Resorts}
	if r.UsesModel() && !r.Body.Upload && slices.ContainsFunc(c.Resorts, func(resort plan.Resort) bool { return resort.Cache }) {
		made.cacheKey = new(r.cacheKey(r.Body.bytes(), c.Name, h.Get(":authority"), h.Get(":path"), endpoint.Variant(h)))
	}
	return made
}

// cacheKey returns a key that only this request's client can name.
func (r *Request) cacheKey(body []byte, parts ...string) cache.Key {
	client := cmp.Or(strings.Join(r.credentials.Keys, "\n"), r.Headers.Get("cookie")) // beside a key, a cookie is the CDN's, and keeps changing
	return cache.KeyOf(body, append(parts, client, r.ClientName(), r.Headers.Get(header.Principal), r.credentials.Account)...)
}

// Find returns the first last resort that can answer the attached request, or nil.
func (s *Resorts) Find() *Resort {
	r, w := s.request, s.request.table.Worker
	if len(s.resorts) == 0 || !r.Repeatable() {
		return nil
	}
	for _, resort := range s.resorts {
		switch {
		case resort.Cache && s.cacheKey != nil:
			if cached, found := cache.Get(w.Host, w.Now, *s.cacheKey); found {
				return &Resort{cached, journal.Cache, metrics.Cached}
			}
		case !resort.Cache && r.Endpoint.FixedReply && r.Summary.Readable() && !r.inspect().NeedsStructure:
			fixed := cache.Answer{ContentType: "application/json", Body: r.replyProtocol().Reply(resort.Reply, r.Model, r.Streams, w.Date())}
			if r.Endpoint.ArrayStream {
				fixed.Body = new(sse.Array).Write(nil, fixed.Body, true)
			} else if r.Streams {
				fixed.ContentType = "text/event-stream"
			}
			return &Resort{fixed, journal.Reply, metrics.Replied}
		}
	}
	return nil
}

// Caches reports whether a good answer is worth recording for Remember.
func (s *Resorts) Caches() bool { return s.cacheKey != nil }

// Remember keeps a good answer for the cache.
func (s *Resorts) Remember(answer cache.Answer) {
	w := s.request.table.Worker
	cache.Put(w.Host, w.Now, *s.cacheKey, answer)
}
