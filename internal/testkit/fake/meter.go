package fake

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Limits are what Meter enforces. A zero rate is no limit.
type Limits struct {
	RPM, TPM int
	Burst    int     // the requests that the bucket holds; zero: a minute's worth
	Spent    float64 // the share of each bucket that is gone when the first request comes
	Headers  HeaderStyle
}

// HeaderStyle is how a provider reports its buckets.
type HeaderStyle uint8

// The styles.
const (
	NoHeaders        HeaderStyle = iota // not even a wait with a 429
	OpenAIHeaders                       // and a request costs its output cap too, as there
	AnthropicHeaders                    // remaining tokens are rounded to a thousand
)

// Meter plays the step for requests that fit the provider's buckets, and answers 429 to the rest.
// A request costs a token for every four bytes of its body.
func Meter(limits Limits, step Step) Step {
	m := &meter{style: limits.Headers}
	add := func(name string, perMinute, size int, cost func(Hit) int) {
		if perMinute > 0 {
			level := float64(size) * (1 - limits.Spent)
			m.buckets = append(m.buckets, &bucket{name: name, perMinute: perMinute, size: float64(size), level: level, cost: cost})
		}
	}
	add("requests", limits.RPM, cmp.Or(limits.Burst, limits.RPM), func(Hit) int { return 1 })
	add("tokens", limits.TPM, limits.TPM, m.tokens)
	return Func(func(x *Exchange) {
		if m.admit(x.Hit, x.Writer.Header()) {
			step.Play(x)
		} else {
			Fail(class.RateLimited).Play(x)
		}
	})
}

type meter struct {
	style HeaderStyle

	mu      sync.Mutex
	buckets []*bucket
	filled  time.Time // zero until the first request
}

func (m *meter) tokens(hit Hit) int {
	if m.style != OpenAIHeaders {
		return hit.inputTokens()
	}
	return max(hit.inputTokens(), int(hit.JSON("max_tokens").Int()), int(hit.JSON("max_completion_tokens").Int()))
}

// admit charges all buckets or none, and reports their state in h.
func (m *meter) admit(hit Hit, h http.Header) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	elapsed := max(0, hit.At.Sub(cmp.Or(m.filled, hit.At)))
	m.filled = cmp.Or(m.filled, hit.At).Add(elapsed)

	var wait time.Duration
	for _, b := range m.buckets {
		b.level = min(b.size, b.level+elapsed.Minutes()*float64(b.perMinute))
		wait = max(wait, b.timeTo(float64(b.cost(hit))))
	}
	for _, b := range m.buckets {
		if wait == 0 {
			b.level -= float64(b.cost(hit))
		}
		b.report(m.style, hit.At, h)
	}
	if wait > 0 && m.style != NoHeaders {
		h.Set("Retry-After", strconv.Itoa(int(math.Ceil(wait.Seconds()))))
	}
	if wait > 0 && m.style == OpenAIHeaders {
		h.Set("Retry-After-Ms", strconv.FormatInt(wait.Milliseconds(), 10))
	}
	return wait == 0
}

type bucket struct {
	name        string
	perMinute   int
	size, level float64
	cost        func(Hit) int
}

// timeTo returns how long the bucket takes to reach a level, rounded up to a millisecond.
func (b *bucket) timeTo(level float64) time.Duration {
	return time.Duration(math.Ceil(max(0, level-b.level)*60_000/float64(b.perMinute))) * time.Millisecond
}

func (b *bucket) report(style HeaderStyle, now time.Time, h http.Header) {
	limit, remaining, reset := strconv.Itoa(b.perMinute), int(b.level), b.timeTo(b.size)
	switch style {
	case NoHeaders:
	case OpenAIHeaders:
		h.Set("X-Ratelimit-Limit-"+b.name, limit)
		h.Set("X-Ratelimit-Remaining-"+b.name, strconv.Itoa(remaining))
		h.Set("X-Ratelimit-Reset-"+b.name, reset.String())
	case AnthropicHeaders:
		if b.name == "tokens" {
			remaining = (remaining + 500) / 1000 * 1000
		}
		prefix := "Anthropic-Ratelimit-" + b.name
		h.Set(prefix+"-Limit", limit)
		h.Set(prefix+"-Remaining", strconv.Itoa(remaining))
		h.Set(prefix+"-Reset", now.Add(reset).UTC().Format(time.RFC3339))
	}
}
