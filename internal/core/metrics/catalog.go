// Package metrics names what Outrigger measures, and packs labels into the names that Envoy takes.
package metrics

import "strings"

// Type is the kind of a metric.
type Type uint8

// The types.
const (
	Counter Type = iota
	Gauge
	Histogram
)

// Prefix starts the name of every metric.
const Prefix = "outrigger_"

// Metric is one family of time series.
type Metric struct {
	Name   string // without Prefix
	Type   Type
	Labels []string
}

// Labels lists every label in use. None is the tail of another, so that one pattern finds each.
var Labels = []string{"route", "result", "target", "class", "kind", "client"}

// The metrics. docs/operating.md says what each means.
var (
	Calls           = Metric{"calls_total", Counter, []string{"route", "result"}}
	Fallbacks       = Metric{"fallbacks_total", Counter, []string{"route", "target"}}
	FallbackBlocked = Metric{"fallback_blocked_total", Counter, []string{"route", "target"}}
	Attempts        = Metric{"attempts_total", Counter, []string{"target", "class"}}
	Retries         = Metric{"retries_total", Counter, []string{"target"}}
	Races           = Metric{"races_total", Counter, []string{"target"}}
	FirstToken      = Metric{"first_token_milliseconds", Histogram, []string{"target"}}
	QueueWait       = Metric{"queue_wait_milliseconds", Histogram, []string{"target"}}

	ClientCalls  = Metric{"client_calls_total", Counter, []string{"client", "target", "result"}}
	CallDuration = Metric{"call_milliseconds", Histogram, []string{"client", "target"}}
	Tokens       = Metric{"tokens_total", Counter, []string{"client", "target", "kind"}} // input, cache_read, cache_write, output
	Cost         = Metric{"cost_microdollars_total", Counter, []string{"client", "target"}}
	RetryCost    = Metric{"retry_cost_microdollars_total", Counter, []string{"client", "target"}}
	Estimated    = Metric{"estimated_attempts_total", Counter, []string{"client", "target"}}
	Unpriced     = Metric{"unpriced_attempts_total", Counter, []string{"client", "target"}}
	Rescued      = Metric{"rescued_calls_total", Counter, []string{"kind"}} // a Rescue
	RescuedCost  = Metric{"rescued_cost_microdollars_total", Counter, []string{"kind"}}

	QueueDepth   = Metric{"queue_depth", Gauge, []string{"target"}}
	BreakerState = Metric{"breaker_state", Gauge, []string{"target"}} // 0 closed, 1 probing, 2 open
	Pause        = Metric{"pause_seconds", Gauge, []string{"target"}}
	Parked       = Metric{"parked", Gauge, []string{"target"}}
	Unavailable  = Metric{"unavailable", Gauge, []string{"target"}}
	Headroom     = Metric{"headroom_percent", Gauge, []string{"target"}}
	Limit        = Metric{"limit", Gauge, []string{"target", "kind"}} // rpm, tpm; 0 where none is known

	ClientQueue = Metric{"client_queue_depth", Gauge, []string{"client"}}

	OpenAttempts = Metric{"open_attempts", Gauge, nil}
	CallStates   = Metric{"call_states", Gauge, nil}
	Buffered     = Metric{"buffered_bytes", Gauge, nil}
	RedisUp      = Metric{"redis_up", Gauge, nil} // served only where redis is configured
	Panics       = Metric{"panics_total", Counter, nil}
)

// The labels that stand in where there is no name.
const (
	Unnamed  = "unnamed" // the client of a call that none of the configuration's clients made
	NoTarget = "none"    // the target of a call that made no attempt
)

// Rescue is what served a call that would else have failed or hung.
type Rescue string

// The rescues.
const (
	ByRetry    Rescue = "retry"
	ByRace     Rescue = "race"
	ByFallback Rescue = "fallback"
)

// Rescues lists them.
var Rescues = []Rescue{ByRetry, ByRace, ByFallback}

// Result is how a call ended: the result label of Calls.
type Result uint8

// The results.
const (
	Served    Result = iota // by the route's first stage
	FellBack                // served by a later stage
	Cached                  // answered from the cache
	Replied                 // answered with the route's fixed reply
	Rejected                // the provider refused the request itself, as with a 400
	Failed                  // no target could serve it
	Broken                  // its stream failed after the commit
	Refused                 // by Outrigger, before any route: no key, too large, nowhere to go
	Cancelled               // the client hung up
	Throttled               // Outrigger's own queue turned it away

	// Results is their number.
	Results = iota
)

// String returns the result's label.
func (r Result) String() string {
	return [Results]string{"ok", "fallback", "cache", "reply", "rejected", "failed", "broken", "refused", "cancelled", "throttled"}[r]
}

// Packed returns the name of one series. Wasm metrics have no labels, so they go into the name, in the form
// that Istio's extraStatTags unpack too. Values must come from the configuration.
func (m Metric) Packed(values ...string) string {
	var labels strings.Builder
	for i, label := range m.Labels {
		labels.WriteString(label + "=.=" + strings.ReplaceAll(values[i], ";", "_") + ";.;")
	}
	return Prefix + labels.String() + m.Name
}

// Pattern returns the regular expression with which Envoy takes a label out of a packed name.
func Pattern(label string) string { return "(" + label + `=\.=(.*?);\.;)` }
