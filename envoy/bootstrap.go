package envoy

import (
	"maps"
	"math"
	"net/netip"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// Bootstrap returns a whole configuration for Envoy, with nothing left to discover.
func Bootstrap(c *config.Config, paths Paths) Object {
	bootstrap := Pieces(c, paths)
	maps.Copy(bootstrap, process(c.Admin))
	return bootstrap
}

// Pieces returns the lists to append to those of an existing bootstrap. They change nothing for other traffic.
func Pieces(c *config.Config, paths Paths) Object {
	c = c.WithoutHost()
	attempts := AttemptsListener(traceAttempts(c, Inline(AttemptRoutes(c))), Filter(c, LocalCode(paths.Module), c.Variables()))
	listeners, clusters := Helpers(c, paths.SystemRoots)
	return withResources(Object{
		"listeners": append([]Object{CallsListener(c.Listen, traceCalls(c, Inline(CallRoutes(c)))), attempts}, listeners...),
		"clusters":  append(Clusters(c, paths), clusters...),
	})
}

// withResources returns static resources together with what they need from the bootstrap.
func withResources(resources Object) Object {
	return Object{
		"static_resources": resources,
		"stats_config":     Object{"stats_tags": statsTags()},
		"bootstrap_extensions": []Object{
			extension("envoy.bootstrap.internal_listener", "bootstrap.internal_listener.v3.InternalListener", Object{"buffer_size_kb": connectionBuffer >> 10}),
		},
	}
}

// statsTags returns the rules that turn the module's packed names into Prometheus labels.
func statsTags() []Object {
	tags := make([]Object, len(metrics.Labels))
	for i, label := range metrics.Labels {
		tags[i] = Object{"tag_name": label, "regex": metrics.Pattern(label)}
	}
	return tags
}

// readOnlyPages are the admin pages that change nothing and hold no key. Any web page can POST to a local
// port, so Envoy must answer no other.
const readOnlyPages = `/(ready|stats|stats/prometheus|clusters|listeners|memory|server_info|config_dump)(\?.*)?`

// process returns the settings of an Envoy that runs Outrigger alone.
func process(admin netip.AddrPort) Object {
	// Connections are bounded by open files alone. Saying so spares a warning at each start.
	connections := extension("envoy.resource_monitors.global_downstream_max_connections",
		"resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig",
		Object{"max_active_downstream_connections": math.MaxInt32})
	return Object{
		"admin": Object{
			"address":     bind(admin),
			"allow_paths": []Object{{"safe_regex": Object{"regex": readOnlyPages}}},
		},
		"overload_manager":     Object{"resource_monitors": []Object{connections}},
		"stats_flush_interval": "1s", // histograms are only as fresh as this
		// Envoy would otherwise keep all that compiling the module, or a burst of large calls, has ever taken.
		"memory_allocator_manager": Object{"bytes_to_release": 32 << 20}, // each second
	}
}
