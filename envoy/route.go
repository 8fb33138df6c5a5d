package envoy

import (
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/header"
)

// Every limit here follows from the configuration and lies beyond it, so that the filter is always the one to act.

// readAhead is more than Envoy adds to a body between two looks of the filter.
const readAhead = 4 << 20

// CallRoute returns the route of the outer router, without its match. It sends a call to the attempts listener,
// and again whenever the reply carries the marker. Its virtual host should set include_request_attempt_count.
func CallRoute(c *config.Config) Object {
	attempts := 0
	for _, policy := range c.Policies() {
		attempts = max(attempts, policy.Retry.MaxAttempts)
	}
	return Object{
		"request_body_buffer_limit":  c.Plan.MaxBody + readAhead, // past it, Envoy silently stops retrying
		"request_headers_to_add":     []Object{setHeader(header.Call, "%UNIQUE_ID%")},
		"request_headers_to_remove":  []string{header.Cluster, header.Retry},
		"response_headers_to_remove": []string{header.Retry},
		"route": Object{
			"cluster":      AttemptsName,
			"timeout":      "0s",
			"idle_timeout": "0s",
			"retry_policy": Object{
				"retry_on":          "retriable-headers",
				"retriable_headers": []Object{{"name": header.Retry, "present_match": true}},
				"num_retries":       attempts + 2, // some passes send nothing, such as one that replays the last error
				"retry_back_off":    Object{"base_interval": "0.001s", "max_interval": "0.001s"},
			},
		},
	}
}

// CallRoutes returns the route configuration of the calls listener.
func CallRoutes(c *config.Config) Object {
	route := CallRoute(c)
	route["match"] = Object{"prefix": "/"}
	return Object{"name": CallsName, "virtual_hosts": []Object{{
		"name":                          CallsName,
		"domains":                       []string{"*"},
		"include_request_attempt_count": true,
		"routes":                        []Object{route},
	}}}
}

// AttemptRoutes returns the route configuration of the attempts listener, which goes where the filter says.
func AttemptRoutes(c *config.Config) Object {
	route := func(idle time.Duration, headers ...Object) Object {
		match := Object{"prefix": "/"}
		if headers != nil {
			match["headers"] = headers
		}
		return Object{
			"match": match,
			// This bounds what the filter may hold in either direction. A translation can be larger than its original.
			"request_body_buffer_limit": 2*max(c.Plan.MaxBody, plan.MaxHeldReply) + readAhead,
			"route":                     Object{"cluster_header": header.Cluster, "timeout": "0s", "idle_timeout": seconds(idle)},
		}
	}
	webSocket := Object{"name": "upgrade", "present_match": true}
	return Object{
		"name": AttemptsName,
		// Envoy adds x-forwarded-proto, which would tell a provider that the call came without TLS.
		"request_headers_to_remove": []string{header.Cluster, header.Call, header.AttemptCount, "x-forwarded-proto"},
		"virtual_hosts": []Object{{
			"name":    AttemptsName,
			"domains": []string{"*"},
			"routes":  []Object{route(0, webSocket), route(LongestSilence(c))},
		}},
	}
}

// LongestSilence lies above every wait and timeout of the filter. Only a call whose VM has died is silent so long.
func LongestSilence(c *config.Config) time.Duration {
	var longest time.Duration
	for _, policy := range c.Policies() {
		longest = max(longest, policy.Timeouts.Total+policy.Timeouts.Idle+policy.Retry.MaxWait)
	}
	return longest + time.Minute
}
