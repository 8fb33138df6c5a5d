// Package filter is the life of one stream through the filter: read the request, wait for a permit, fit the
// request to its target, hold the reply until it proves good, then commit it or ask Envoy for another attempt.
//
// Envoy's outer router sends the original request again whenever a reply carries header.Retry, so each attempt
// arrives here as a new stream, and the call that they belong to waits in the Worker between them.
package filter

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/resilience/fleet"
)

// Host is Envoy, as one worker sees it.
type Host interface {
	fleet.Host
	metrics.Sink
	Date() time.Time
	Getenv(name string) string
	// TickEvery asks for Worker.Tick after each period, counted from now.
	TickEvery(period time.Duration)
	// Nudge asks for Worker.Nudged as soon as Envoy is through with the current event.
	Nudge()
}

// Side is a direction of a stream.
type Side uint8

// The sides.
const (
	Request Side = iota
	Response
)

// Stream is Envoy's side of one attempt.
type Stream interface {
	// Enter makes this the stream that the other methods act on. It is needed only during a tick.
	Enter()
	Headers(Side) header.List
	SetHeaders(Side, header.List)
	// Body returns part of what Envoy holds. The bytes may change at the next call of Body.
	Body(side Side, from, size int) []byte
	// Splice replaces the first n bytes of what Envoy holds.
	Splice(side Side, n int, with []byte)
	Resume(Side)
	// Answer ends the stream with a reply of the filter's own.
	Answer(status int, h header.List, body []byte)
	// Reset breaks the stream off.
	Reset()
	// Details returns Envoy's word for where the reply came from.
	Details() string
	// Cut reports, once the stream is done, whether the provider broke it off.
	Cut() bool
}

// Flow tells Envoy what to do with what it has just shown the filter.
type Flow uint8

// The flows.
const (
	Continue Flow = iota
	Hold          // keep it, and go on reading
	Throttle      // keep it, and stop reading once the buffer is full
)
