package istio

import "github.com/outrigger-dev/outrigger/envoy"

// redisPatches adds the clusters that lead to Redis. They hold the ca_file's content, since the proxies lack the file.
func (m *mesh) redisPatches(in context) (patches []object) {
	for _, cluster := range envoy.RedisClusters(m.config, envoy.DebianRoots) {
		if file := m.config.Redis.CAFile; file != "" {
			validation := within(cluster, "transport_socket", "typed_config", "common_tls_context", "validation_context")
			validation["trusted_ca"] = object{"inline_string": m.roots[file]}
		}
		patches = append(patches, in.add("CLUSTER", cluster))
	}
	return patches
}
