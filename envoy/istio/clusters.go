package istio

import (
	"slices"

	"github.com/outrigger-dev/outrigger/envoy"
)

// ownsCluster reports whether the ith provider needs what no DestinationRule can say: a signature or a tunnel.
func (m *mesh) ownsCluster(i int) bool {
	return m.config.Plan.Providers[i].Signed || m.config.Proxy.Carries(m.config.Servers[i])
}

// clusterPatches adds the clusters that Istio does not make, and the internal listeners that they lead to.
func (m *mesh) clusterPatches(in context) (patches []object) {
	c := m.config
	listeners, clusters := envoy.Helpers(c, envoy.DebianRoots)
	for i, server := range c.Servers {
		if m.ownsCluster(i) && slices.Index(c.Servers, server) == i {
			clusters = append(clusters, envoy.ProviderCluster(c, i, envoy.Paths{SystemRoots: envoy.DebianRoots}))
		}
	}
	for _, listener := range listeners {
		patches = append(patches, in.add("LISTENER", listener))
	}
	for _, cluster := range append(clusters, envoy.RedisClusters(c, envoy.DebianRoots)...) {
		m.inlineRoots(cluster)
		patches = append(patches, in.add("CLUSTER", cluster))
	}
	return patches
}

// inlineRoots puts a ca_file's content into a cluster, since the proxies lack the file.
func (m *mesh) inlineRoots(cluster object) {
	socket := within(cluster, "transport_socket", "typed_config")
	if inner := within(socket, "transport_socket", "typed_config"); inner != nil {
		socket = inner
	}
	validation := within(socket, "common_tls_context", "validation_context")
	if file, _ := within(validation, "trusted_ca")["filename"].(string); m.roots[file] != "" {
		validation["trusted_ca"] = object{"inline_string": m.roots[file]}
	}
}
