package request

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// ClientOptions are what a client asks of Outrigger in its headers.
type ClientOptions struct {
	Timeout      time.Duration // zero: none
	SDKTimeout   time.Duration // likewise. The SDK enforces it itself, and most count it anew at each read or write
	Priority     limiter.Priority
	HoldComplete bool
	Retry        bool // it is an SDK's own retry of an earlier call
}

// ErrTimeout refuses a deadline that cannot be read. Ignoring it would keep the caller waiting past what it meant.
var ErrTimeout = errors.New(header.Timeout + " must be a positive duration such as 1500ms, or a number of seconds")

// ReadClientOptions reads Outrigger's own request headers, and the timeouts that the official SDKs announce.
func ReadClientOptions(h header.List) (ClientOptions, error) {
	var o ClientOptions
	for _, field := range h {
		switch name, value := field[0], field[1]; name {
		case header.Priority:
			if strings.EqualFold(value, "low") {
				o.Priority = limiter.Low
			}
		case header.Hold:
			o.HoldComplete = strings.EqualFold(value, "complete")
		case header.Timeout:
			if !shorten(&o.Timeout, value) {
				return o, ErrTimeout
			}
		case "x-stainless-retry-count":
			count, _ := strconv.Atoi(value)
			o.Retry = count > 0
		case "x-stainless-timeout", "x-stainless-read-timeout", "x-server-timeout":
			shorten(&o.SDKTimeout, value)
		}
	}
	return o, nil
}

// shorten brings a timeout down to the one in text, and reports whether text has one.
func shorten(timeout *time.Duration, text string) bool {
	stated := parseTimeout(text)
	if stated > 0 && (*timeout == 0 || stated < *timeout) {
		*timeout = stated
	}
	return stated > 0
}

// parseTimeout returns zero for what is no timeout.
func parseTimeout(text string) time.Duration {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && seconds > 0 {
		return clock.Seconds(seconds)
	}
	timeout, _ := time.ParseDuration(text)
	return timeout
}
