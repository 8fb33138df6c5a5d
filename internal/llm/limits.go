package llm

import (
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// maxLimit is past any real limit, and keeps the limiter's arithmetic finite.
const maxLimit = 1e15

// projectTokens is OpenAI's second token bucket, which has no dimension of its own.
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
		*tokens = limiter.Reading{} // Anthropic's total only restates the other two
	}
	return readings
}

// collect gathers the headers of every known bucket, and reports whether there were any.
func (b *buckets) collect(h header.List) (found bool) {
	for i := range h {
		var meter, figure string
		if name, ok := strings.CutPrefix(h[i][0], "x-ratelimit-"); ok {
			figure, meter, _ = strings.Cut(name, "-")
		} else if name, ok := strings.CutPrefix(h[i][0], "anthropic-ratelimit-"); ok {
			dash := strings.LastIndexByte(name, '-')
			meter, figure = name[:max(dash, 0)], name[dash+1:]
		}
		if d, ok := dimensionOf(meter); ok {
			b[d].set(figure, h[i][1])
			found = true
		}
	}
	return found
}

func dimensionOf(meter string) (limiter.Dimension, bool) {
	switch meter {
	case "requests", "req-minute":
		return limiter.Requests, true
	case "tokens", "tokens-minute":
		return limiter.Tokens, true
	case "input-tokens":
		return limiter.InputTokens, true
	case "output-tokens":
		return limiter.OutputTokens, true
	case "project-tokens":
		return projectTokens, true
	default:
		return 0, false
	}
}

func (b *bucket) set(figure, value string) {
	switch figure {
	case "limit":
		b.limit = value
	case "remaining":
		b.remaining = value
	case "reset":
		b.reset = value
	}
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
