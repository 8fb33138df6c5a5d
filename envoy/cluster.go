package envoy

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config"
)

// Clusters returns every cluster of a configuration: the loop, one for each server, and Redis.
func Clusters(c *config.Config, paths Paths) []Object {
	clusters := []Object{LoopCluster()}
	for i, server := range c.Servers {
		if slices.Index(c.Servers, server) == i {
			clusters = append(clusters, ProviderCluster(c, i, paths))
		}
	}
	clusters = append(clusters, collectorClusters(c, paths.SystemRoots)...)
	return append(clusters, RedisClusters(c, paths.SystemRoots)...)
}

// LoopCluster returns the cluster that leads to the attempts listener.
func LoopCluster() Object {
	cluster := baseCluster(AttemptsName, internal(AttemptsName))
	cluster["typed_extension_protocol_options"] = http1(2 * maxHeaders)
	return cluster
}

// ProviderCluster returns the cluster of the ith provider's server.
func ProviderCluster(c *config.Config, i int, paths Paths) Object {
	server := c.Servers[i]
	cluster := serverCluster(c.Plan.Providers[i].Cluster, server, c.ConnectTimeout, paths.SystemRoots)
	var filters []Object
	if c.Plan.Providers[i].Signed {
		filters = signingFilters(server.Signing, paths.AWSCredentials)
	}
	cluster["typed_extension_protocol_options"] = http1(maxHeaders, filters...)
	if c.Proxy.Carries(server) {
		throughTunnel(cluster, server)
	}
	return cluster
}

// Helpers returns the internal listeners and clusters that key files and a proxy need, if there are any.
func Helpers(c *config.Config, systemRoots string) (listeners, clusters []Object) {
	if listeners, clusters = keyFiles(c); c.Proxy != nil {
		listeners = append(listeners, tunnelListener())
	}
	return listeners, append(clusters, ProxyClusters(c, systemRoots)...)
}

// baseCluster lifts Envoy's limits of 1,024 requests and 3 retries at a time. The filter has its own.
func baseCluster(name string, address Object) Object {
	const plenty = 1_000_000
	return Object{
		"name":                              name,
		"per_connection_buffer_limit_bytes": connectionBuffer,
		"circuit_breakers": Object{"thresholds": []Object{{
			"max_connections": plenty, "max_pending_requests": plenty, "max_requests": plenty, "max_retries": plenty,
		}}},
		"load_assignment": Object{
			"cluster_name": name,
			"endpoints":    []Object{{"lb_endpoints": []Object{{"endpoint": Object{"address": address}}}}},
		},
	}
}

// http1 gives each call a connection of its own, which suits long streams and carries WebSocket.
func http1(headers int, filters ...Object) Object {
	const options = "envoy.extensions.upstreams.http.v3.HttpProtocolOptions"
	settings := Object{
		"explicit_http_config": Object{"http_protocol_options": Object{}},
		// Load balancers tend to drop a connection after a minute of rest.
		"common_http_protocol_options": Object{"idle_timeout": "55s", "max_headers_count": headers},
	}
	if filters != nil {
		settings["http_filters"] = filters
	}
	return Object{options: typed(options, settings)}
}

func serverCluster(name string, server config.Server, connect time.Duration, systemRoots string) Object {
	cluster := baseCluster(name, socket(server.Host, server.Port))
	cluster["connect_timeout"] = Seconds(connect)
	// A reasoning model is silent for longer than NAT gateways remember a connection.
	cluster["upstream_connection_options"] = Object{"tcp_keepalive": Object{"keepalive_time": 30, "keepalive_interval": 10, "keepalive_probes": 6}}
	if !server.IsIP() {
		cluster["cluster_type"] = dns()
	}
	if server.TLS {
		cluster["transport_socket"] = verifiedTLS(server, systemRoots)
	}
	return cluster
}

// dns tries all addresses of a name, of both families, and keeps the last ones when a lookup fails.
func dns() Object {
	return extension("envoy.cluster.dns", "clusters.dns.v3.DnsCluster", Object{
		"all_addresses_in_single_endpoint": true,
		"dns_lookup_family":                "ALL",
		"dns_refresh_rate":                 "10s",
		"dns_failure_refresh_rate":         Object{"base_interval": "1s", "max_interval": "5s"},
		// Envoy starts serving once the first lookup has ended, well or not. By default that can take over a minute.
		"typed_dns_resolver_config": extension("envoy.network.dns_resolver.cares", "network.dns_resolver.cares.v3.CaresDnsResolverConfig", Object{
			"query_timeout_seconds": 1,
			"query_tries":           2,
		}),
	})
}

// verifiedTLS checks the chain and the name. Envoy checks neither unless it is told to.
func verifiedTLS(server config.Server, systemRoots string) Object {
	context, kind, name := Object{}, "IP_ADDRESS", strings.TrimSuffix(server.Host, ".")
	if !server.IsIP() {
		context["sni"], kind = name, "DNS"
	}
	context["common_tls_context"] = Object{
		"tls_params": Object{"tls_minimum_protocol_version": "TLSv1_2", "tls_maximum_protocol_version": "TLSv1_3"},
		"validation_context": Object{
			"trusted_ca":                    Object{"filename": cmp.Or(server.CAFile, systemRoots)},
			"match_typed_subject_alt_names": []Object{{"san_type": kind, "matcher": Object{"exact": name}}},
		},
	}
	return extension("envoy.transport_sockets.tls", "transport_sockets.tls.v3.UpstreamTlsContext", context)
}

// DebianRoots is where Debian, Ubuntu and Alpine, and so Envoy's and Istio's images, keep the system's roots.
const DebianRoots = "/etc/ssl/certs/ca-certificates.crt"

// SystemRoots returns this machine's bundle of root certificates. Envoy has no notion of one.
func SystemRoots() string {
	for _, path := range []string{os.Getenv("SSL_CERT_FILE"), DebianRoots, "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"} {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return DebianRoots
}
