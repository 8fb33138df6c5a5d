// Package llm reads and writes the replies of LLM APIs: what a reply means, how long it says to wait, what it says of
// rate limits and usage, and where a stream has its first token and its end.
//
// What all APIs share is here. What differs is behind Protocol, with a subpackage for each API, and package endpoint
// holds their registry. What differs between vendors is data in package vendors, and arrives in the plan.
package llm

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/llm/sse"
)

// Classification is what a reply means. It holds no reference to the reply's body.
type Classification struct {
	Class  class.Class
	Status int // the reply's; for a failure inside a 200, the error status that stands for it

	Wait     time.Duration // as the provider names it, rounded up to a millisecond
	HasWait  bool
	WaitText string        // the wait as it was sent
	Margin   time.Duration // to add to Wait where the provider rounds down

	Message, Code string // the provider's own, cut to a sane length

	// RequestOnly says that the refusal concerns this request alone, so it must pause, park and trip nothing.
	RequestOnly bool
	// KeyRefused marks a class.Auth that is surely about the key or its account, which a vague 403 is not.
	KeyRefused bool
	// UnknownModel marks a class.NotFound for a model or deployment that does not exist or is retired.
	UnknownModel bool
	// NoRetry says that the provider sent x-should-retry: false.
	NoRetry bool
	// UnknownID says that the provider does not know an id that the request refers to, which another account may.
	UnknownID bool
	// Sealed says that the provider cannot read reasoning in the request's history, since another issued it.
	Sealed bool
	// SDKReadable says that the body is an error that the format's official SDKs can read, so it can go on as it is.
	SDKReadable bool
}

// Usage is the tokens that a provider reports.
type Usage struct {
	Input, CacheRead, CacheWrite int  // Input includes the other two
	CacheWriteHour               int  // the part of CacheWrite that is kept for an hour, which costs more
	Output, Reasoning            int  // Output includes Reasoning
	Known                        bool // these are the final figures
}

// Merge keeps the highest of each figure, since a stream gives running totals and an event may give only some.
func (u Usage) Merge(later Usage) Usage {
	return Usage{
		Input: max(u.Input, later.Input), CacheRead: max(u.CacheRead, later.CacheRead), CacheWrite: max(u.CacheWrite, later.CacheWrite),
		Output: max(u.Output, later.Output), Reasoning: max(u.Reasoning, later.Reasoning), Known: later.Known,
		CacheWriteHour: max(u.CacheWriteHour, later.CacheWriteHour),
	}
}

// Protocol is one wire format.
type Protocol interface {
	Reader

	// Spec returns the format's paths, headers and key names.
	Spec() *Spec
	// Inspect reads a request, whose depth the caller has checked.
	Inspect(body []byte) Traits
	// Error writes a problem as the API would. The status is always an error status.
	Error(p Problem) (status int, body []byte)
	// ErrorEvent writes the event that ends a committed stream so that the official SDKs raise.
	ErrorEvent(p Problem) []byte
	// Reply writes a whole answer, or a whole stream, that says text.
	Reply(text, model string, stream bool, now time.Time) []byte
}

// UsageOptIn is a Protocol whose streams report usage only when the request asks for it.
type UsageOptIn interface {
	// WithoutUsage appends an event to dst, less what asking for usage added to it.
	WithoutUsage(dst []byte, ev sse.Event) []byte
}
