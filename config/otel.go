package config

import (
	"strings"
)

// Collector is where spans go, by OTLP over HTTP.
type Collector struct {
	Server
	Cluster string // Envoy's name for the server
	Path    string
}

func (f *file) otelField() field {
	var location, caFile string
	return field{"otel", "Sends a span for each call and each attempt to an OpenTelemetry collector.", object(
		field{"endpoint", "The collector's base URL for OTLP over HTTP, such as http://collector:4318.", line(&location, maxText)},
		caFileField(&caFile),
	).requiring("endpoint").check(func(v value) {
		u, server, err := parseURL(location, "http")
		if err == nil {
			err = checkNoKey(u)
		}
		if err != nil {
			v.at("endpoint").fail("%v", err)
			return
		}
		f.trust(v, &server, caFile)
		const traces = "/v1/traces"
		base := strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), traces)
		f.Collector = Collector{Server: server, Cluster: server.cluster("otel"), Path: base + traces}
		f.Plan.Accounting.Spans, f.Plan.Accounting.AskUsage = true, true
	})}
}
