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
var Labels = []string{"route", "result", "target", "class", "kind"}

// The metrics. docs/operating.md says what each means.
var (
	Calls      = Metric{"calls_total", Counter, []string{"route", "result"}}
	Fallbacks  = Metric{"fallbacks_total", Counter, []string{"route", "target"}}
	Attempts   = Metric{"attempts_total", Counter, []string{"target", "class"}}
	Retries    = Metric{"retries_total", Counter, []string{"target"}}
	Races      = Metric{"races_total", Counter, []string{"target"}}
	Tokens     = Metric{"tokens_total", Counter, []string{"target", "kind"}} // input, output
	FirstToken = Metric{"first_token_milliseconds", Histogram, []string{"target"}}
	QueueWait  = Metric{"queue_wait_milliseconds", Histogram, []string{"target"}}

	QueueDepth   = Metric{"queue_depth", Gauge, []string{"target"}}
	BreakerState = Metric{"breaker_state", Gauge, []string{"target"}} // 0 closed, 1 probing, 2 open
	Pause        = Metric{"pause_seconds", Gauge, []string{"target"}}
	Parked       = Metric{"parked", Gauge, []string{"target"}}
	Unavailable  = Metric{"unavailable", Gauge, []string{"target"}}
	Headroom     = Metric{"headroom_percent", Gauge, []string{"target"}}
	Limit        = Metric{"limit", Gauge, []string{"target", "kind"}} // rpm, tpm; 0 where none is known

	OpenAttempts = Metric{"open_attempts", Gauge, nil}
	CallStates   = Metric{"call_states", Gauge, nil}
	Buffered     = Metric{"buffered_bytes", Gauge, nil}
	RedisUp      = Metric{"redis_up", Gauge, nil} // served only where redis is configured
	Panics       = Metric{"panics_total", Counter, nil}
)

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

	// Results is their number.
	Results = iota
)

// String returns the result's label.
func (r Result) String() string {
	return [Results]string{"ok", "fallback", "cache", "reply", "rejected", "failed", "broken", "refused", "cancelled"}[r]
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
