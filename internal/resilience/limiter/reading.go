package limiter

import "time"

// Dimension is one thing that a provider meters.
type Dimension uint8

// The dimensions.
const (
	Requests     Dimension = iota
	Tokens                 // input and output together
	InputTokens            // where the provider meters the two apart
	OutputTokens           // likewise

	// Dimensions is their number.
	Dimensions = iota
)

// Reading is what a reply's headers say of one of the provider's buckets.
type Reading struct {
	Limit     float64       // zero: the provider did not say, or said "unknown"
	Remaining float64       // as of the moment when the provider took the request
	Reset     time.Duration // until the bucket is full; zero: not said
}

// Readings holds a reading for each dimension.
type Readings [Dimensions]Reading
