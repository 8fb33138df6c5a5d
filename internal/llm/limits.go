package llm

import (
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// maxLimit is past any real limit, and keeps the limiter's arithmetic finite.
const maxLimit = 1e15

// projectTokens is a second token bucket, for the key's project. It has no dimension of its own.
const projectTokens = limiter.Dimensions

// bucket is what the headers say of one of the provider's buckets, as they say it.
type bucket struct{ limit, remaining, reset string }

// buckets has a bucket for each limiter.Dimension, and then projectTokens.
type buckets [projectTokens + 1]bucket

// Limits reads the rate limit headers of any reply. It does not allocate.
func Limits(h header.List, now time.Time) limiter.Readings {
	var (
		said     buckets
		readings limiter.Readings
	)
	if !said.collect(h) {
		return readings
	}
	clock := replyClock{h.Get("date"), now}
	for d := range readings {
		readings[d] = said[d].read(clock)
	}
	tokens := &readings[limiter.Tokens]
	if project := said[projectTokens].read(clock); project.Limit > 0 && (tokens.Limit == 0 || project.Remaining < tokens.Remaining) {
		*tokens = project
	}
	if readings[limiter.InputTokens].Limit > 0 && readings[limiter.OutputTokens].Limit > 0 {
		*tokens = limiter.Reading{} // the total only restates the other two
	}
	return readings
}

var meters = map[string]limiter.Dimension{
	"requests": limiter.Requests, "req-minute": limiter.Requests, "tokens": limiter.Tokens, "tokens-minute": limiter.Tokens,
	"input-tokens": limiter.InputTokens, "output-tokens": limiter.OutputTokens, "project-tokens": projectTokens,
}

// collect gathers the headers of every known bucket, and reports whether there were any. Servers mix the styles,
// whatever their API, so one rule reads them all: WORD-ratelimit-, then the meter and the figure in either order.
func (b *buckets) collect(h header.List) (found bool) {
	for i := range h {
		_, name, _ := strings.Cut(h[i][0], "-")
		name, ok := strings.CutPrefix(name, "ratelimit-")
		if !ok {
			continue
		}
		figure, meter, _ := strings.Cut(name, "-")
		d, known := meters[meter]
		if dash := strings.LastIndexByte(name, '-'); !known && dash > 0 {
			d, known = meters[name[:dash]]
			figure = name[dash+1:]
		}
		switch found = found || known; {
		case !known:
		case figure == "limit":
			b[d].limit = h[i][1]
		case figure == "remaining":
			b[d].remaining = h[i][1]
		case figure == "reset":
			b[d].reset = h[i][1]
		}
	}
	return found
}

// read gives no reading unless both the limit and what remains of it are known.
func (b *bucket) read(clock replyClock) limiter.Reading {
	limit, hasLimit := parseNumber(b.limit)
	remaining, hasRemaining := parseNumber(b.remaining)
	if !hasLimit || !hasRemaining || limit < 1 || limit > maxLimit {
		return limiter.Reading{}
	}
	reading := limiter.Reading{Limit: limit, Remaining: min(remaining, limit)}
	if reset, ok := parseReset(b.reset, clock); ok {
		reading.Reset = reset
	}
	return reading
}
