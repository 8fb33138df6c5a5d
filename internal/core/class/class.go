// Package class names the kinds of result that an attempt can have.
package class

import "errors"

// Class is what a provider's reply means, whatever its status says.
type Class uint8

// The classes, in the order of docs/failures.md.
const (
	OK Class = iota
	RateLimited
	Overloaded
	ServerError
	Timeout
	Connection
	QuotaExhausted
	TooLargeForLimit
	ContextLength
	ContentFilter
	Auth
	BadRequest
	NotFound
	Unavailable // the gateway itself is refused, so the target can serve nobody

	// Count is the number of classes.
	Count = iota
)

var names = [Count]string{
	"ok", "rate_limited", "overloaded", "server_error", "timeout", "connection", "quota_exhausted",
	"too_large_for_limit", "context_length", "content_filter", "auth", "bad_request", "not_found", "unavailable",
}

// String returns the name that users see in the configuration, the log and the metrics.
func (c Class) String() string { return names[c] }

// Parse returns the class with the given name.
func Parse(name string) (Class, error) {
	for c, known := range names {
		if name == known {
			return Class(c), nil
		}
	}
	return OK, errors.New("no failure class is named " + name)
}

// Transient reports whether the same request may succeed on the same target a little later.
func (c Class) Transient() bool { return c == RateLimited || c.Outage() }

// Outage reports whether the failure speaks of the provider's health, and so counts against its breaker.
func (c Class) Outage() bool {
	return c == Overloaded || c == ServerError || c == Timeout || c == Connection
}

// Set is a set of classes.
type Set uint16

// SetOf returns the set that holds the given classes.
func SetOf(classes ...Class) Set {
	var s Set
	for _, c := range classes {
		s |= 1 << c
	}
	return s
}

// Has reports whether c is in the set.
func (s Set) Has(c Class) bool { return s&(1<<c) != 0 }
