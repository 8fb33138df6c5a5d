package llm

import (
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
)

const maxWaitText = 64

// waitOpenings are what comes before a wait in a message.
var waitOpenings = [...]string{"try again in ", "retry in ", "retry after ", "try again after "}

// hints is everything in a failed reply that can name a wait.
type hints struct {
	headers header.List
	clock   replyClock
	body    *errorBody
}

// wait is one hint, read.
type wait struct {
	span, margin time.Duration
	text         string
}

// waitForms are the ways to name a wait, the most exact first. The first that parses wins.
var waitForms = [...]func(hints) (wait, bool){
	func(h hints) (wait, bool) { return readWait(h.headers.Get("retry-after-ms"), parseMillis) },
	func(h hints) (wait, bool) { return readWait(h.headers.Get("x-ms-retry-after-ms"), parseMillis) },
	func(h hints) (wait, bool) { return h.moment(h.headers.Get("retry-after"), parseRetryAfter) },
	hints.retryDelay,
	hints.inMessage,
	hints.spentBucket,
	func(h hints) (wait, bool) { return h.moment(h.headers.Get("x-ratelimit-reset"), parseReset) },
	func(h hints) (wait, bool) { return h.moment(h.body.reset, parseReset) },
	func(h hints) (wait, bool) { return readWait(h.headers.Get("x-amz-retry-after"), parseMillis) },
	func(h hints) (wait, bool) { return readWait(h.body.retryAfter, parseSeconds) },
}

// setWait fills in the wait that the reply names, if any.
func (c *Classification) setWait(h hints) {
	for _, form := range waitForms {
		if w, ok := form(h); ok {
			c.Wait, c.HasWait, c.WaitText, c.Margin = ceilMillis(w.span), true, clip(w.text, maxWaitText), w.margin
			return
		}
	}
}

func readWait(text string, parse func(string) (time.Duration, bool)) (wait, bool) {
	span, ok := parse(strings.TrimSpace(text))
	return wait{span: span, text: text}, ok
}

// moment reads a hint that may be an absolute time.
func (h hints) moment(text string, parse func(string, replyClock) (time.Duration, bool)) (wait, bool) {
	return readWait(text, func(text string) (time.Duration, bool) { return parse(text, h.clock) })
}

// retryDelay reads a google.rpc.RetryInfo. Whole seconds are rounded down there; the message often has the fraction.
func (h hints) retryDelay() (wait, bool) {
	w, ok := readWait(strings.TrimSuffix(h.body.retryDelay, "s"), parseSeconds)
	w.text = h.body.retryDelay
	if !ok || strings.Contains(w.text, ".") {
		return w, ok
	}
	w.margin = time.Second
	if finer, ok := h.inMessage(); ok && finer.span >= w.span && finer.span < w.span+time.Second {
		w.margin = ceilMillis(finer.span - w.span)
	}
	return w, true
}

func (h hints) inMessage() (wait, bool) {
	for _, opening := range waitOpenings {
		for rest, found := h.body.text, true; found; {
			_, rest, found = strings.Cut(rest, opening)
			if span, length := leadingSpan(rest); length > 0 {
				return wait{span: span, text: rest[:length]}, true
			}
		}
	}
	return wait{}, false
}

// spentBucket takes the latest reset among the buckets with nothing left.
func (h hints) spentBucket() (latest wait, found bool) {
	var buckets buckets
	buckets.collect(h.headers)
	for _, b := range buckets {
		if left, ok := parseNumber(b.remaining); !ok || left > 0 {
			continue
		}
		if w, ok := h.moment(b.reset, parseReset); ok && (!found || w.span > latest.span) {
			latest, found = w, true
		}
	}
	return latest, found
}

func ceilMillis(d time.Duration) time.Duration {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}
