package filter

import (
	"cmp"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/cache"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
)

// resort is an answer that needs no provider.
type resort struct {
	answer
	next   journal.Next // also its name in header.Target
	result metrics.Result
}

// HasResort implements dispatch.Request.
func (c *call) HasResort() bool { return c.resort() != nil }

// resort returns the first of the route's last resorts that can answer the call, or nil.
func (c *call) resort() *resort {
	if len(c.route.Resorts) == 0 || c.inspect().HasSideEffects {
		return nil
	}
	for _, r := range c.route.Resorts {
		switch {
		case r.Cache && c.cacheKey != nil:
			if cached, found := cache.Get(c.worker.host, c.worker.now, *c.cacheKey); found {
				return &resort{success(cached), journal.Cache, metrics.Cached}
			}
		case !r.Cache && c.endpoint.FixedReply && c.summary.Readable() && !c.inspect().NeedsStructure:
			fixed := cache.Answer{ContentType: "application/json", Body: c.endpoint.Protocol.Reply(r.Reply, c.model, c.streams, c.worker.date())}
			if c.streams {
				fixed.ContentType = "text/event-stream"
			}
			return &resort{success(fixed), journal.Reply, metrics.Replied}
		}
	}
	return nil
}

func success(a cache.Answer) answer {
	return answer{200, header.List{{"content-type", a.ContentType}, {"cache-control", "no-store"}}, a.Body}
}

// keyForCache works out the call's key, on a route that has a cache.
func (a *Attempt) keyForCache() {
	c, h := a.call, a.headers
	if !c.route.caches || c.upload || c.endpoint.Kind == llm.Create || c.endpoint.Kind == llm.Read {
		return
	}
	// Beside a key a cookie is the CDN's, and changes all the time.
	client := cmp.Or(strings.Join(c.credentials.Keys, "\n"), h.Get("cookie"))
	key := cache.KeyOf(a.requestBody(), client, c.credentials.Account, c.route.Name,
		h.Get(":authority"), h.Get(":path"), endpoint.Variant(h))
	c.cacheKey = &key
}
