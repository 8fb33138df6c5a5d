package envoy

import "github.com/outrigger-dev/outrigger/config"

// RedisClusters returns the clusters that lead to Redis, if the configuration names one. They use the TCP pool, which
// sends the body of the module's HTTP call as raw bytes.
func RedisClusters(c *config.Config, systemRoots string) []Object {
	if c.Redis == nil {
		return nil
	}
	cluster := serverCluster(c.Plan.Redis.Cluster, *c.Redis, c.ConnectTimeout, systemRoots)
	cluster["upstream_config"] = extension("envoy.upstreams.http.tcp", "upstreams.http.tcp.v3.TcpConnectionPoolProto", Object{})
	return []Object{cluster}
}
