package envoy

import (
	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

// traceCalls adds a span for each call to the settings of the calls listener, if there is a collector.
func traceCalls(c *config.Config, settings Object) Object {
	return trace(c, settings, "outrigger call", []Object{
		tag(journal.SpanTarget, "%RESP("+header.Target+")%"), tag("outrigger.attempts", "%RESP("+header.Attempts+")%"),
	})
}

// traceAttempts does the same for each pass through the filter, with the attributes that the filter leaves.
func traceAttempts(c *config.Config, settings Object) Object {
	left := func(a journal.Attribute) string { return "%FILTER_STATE(wasm." + string(a) + ":PLAIN)%" }
	var tags []Object
	for _, a := range journal.Attributes {
		tags = append(tags, tag(a, left(a)))
	}
	return trace(c, settings, left(journal.SpanName), tags)
}

func trace(c *config.Config, settings Object, name string, tags []Object) Object {
	to := c.Collector
	if to.Cluster == "" {
		return settings
	}
	scheme := "http://"
	if to.TLS {
		scheme = "https://"
	}
	settings["tracing"] = Object{
		"operation":   name,
		"custom_tags": append(tags, tag("http.url", "%PATH(NQ)%")), // Envoy's own has the query, which may hold a key
		"provider": Object{"name": "envoy.tracers.opentelemetry", "typed_config": typed("envoy.config.trace.v3.OpenTelemetryConfig", Object{
			"service_name": FilterName,
			"http_service": Object{"http_uri": Object{"uri": scheme + to.Address() + to.Path, "cluster": to.Cluster, "timeout": "5s"}},
		})},
	}
	return settings
}

func tag(name journal.Attribute, value string) Object {
	return Object{"tag": string(name), "value": value}
}

func collectorClusters(c *config.Config, systemRoots string) []Object {
	if c.Collector.Cluster == "" {
		return nil
	}
	cluster := serverCluster(c.Collector.Cluster, c.Collector.Server, c.ConnectTimeout, systemRoots)
	delete(cluster, "circuit_breakers") // Envoy's own limits bound the spans that wait for a collector that is down
	if c.Proxy.Carries(c.Collector.Server) {
		throughTunnel(cluster, c.Collector.Server)
	}
	return []Object{cluster}
}
