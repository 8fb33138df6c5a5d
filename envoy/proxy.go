package envoy

import (
	"github.com/outrigger-dev/outrigger/config"
)

// A provider's cluster reaches an egress proxy through an internal listener, which opens the tunnel. TLS runs inside it.
//
//	provider's cluster, with TLS ─▶ internal listener "tunnel" ──CONNECT──▶ cluster "proxy" ─▶ provider
const (
	tunnelName = "outrigger_tunnel" // also the namespace of the endpoint's metadata
	proxyName  = "outrigger_proxy"
	loginState = "outrigger.proxy_login" // the filter state that holds the module's header.ProxyLogin
)

// tunnelListener returns the listener that opens tunnels. It holds nothing of the configuration.
func tunnelListener() Object {
	tunnel := extension("envoy.filters.network.tcp_proxy", "filters.network.tcp_proxy.v3.TcpProxy", Object{
		"stat_prefix":  tunnelName,
		"cluster":      proxyName,
		"idle_timeout": "0s",
		"tunneling_config": Object{
			"hostname":       "%DYNAMIC_METADATA(" + tunnelName + ":to)%",
			"headers_to_add": []Object{setHeader("proxy-authorization", "%FILTER_STATE("+loginState+":PLAIN)%")},
		},
	})
	return Object{
		"name": tunnelName, "internal_listener": Object{}, "per_connection_buffer_limit_bytes": connectionBuffer,
		"filter_chains": []Object{{"filters": []Object{tunnel}}},
	}
}

// ProxyClusters returns the cluster of the egress proxy, if there is one.
func ProxyClusters(c *config.Config, systemRoots string) []Object {
	if c.Proxy == nil {
		return nil
	}
	cluster := serverCluster(proxyName, c.Proxy.Server, c.ConnectTimeout, systemRoots)
	cluster["typed_extension_protocol_options"] = http1(maxHeaders)
	return []Object{cluster}
}

// throughTunnel makes a server's cluster connect by way of the proxy, which also resolves the server's name.
func throughTunnel(cluster Object, server config.Server) {
	delete(cluster, "cluster_type")
	delete(cluster, "upstream_connection_options")
	cluster["load_assignment"] = Object{"cluster_name": cluster["name"], "endpoints": []Object{{"lb_endpoints": []Object{{
		"endpoint": Object{"address": internal(tunnelName)},
		"metadata": Object{"filter_metadata": Object{tunnelName: Object{"to": server.Address()}}},
	}}}}}
	cluster["transport_socket"] = extension("envoy.transport_sockets.internal_upstream", "transport_sockets.internal_upstream.v3.InternalUpstreamTransport", Object{
		"passthrough_metadata": []Object{{"name": tunnelName, "kind": Object{"host": Object{}}}},
		"transport_socket":     cluster["transport_socket"],
	})
}
