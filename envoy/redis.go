package envoy

import (
	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/state/redis"
)

// RedisClusters returns the clusters that lead to Redis, if the configuration names one: one for the configured server,
// and one for whichever node of a Redis Cluster it redirects to. Both use the TCP pool, which sends the body of the
// module's HTTP call as raw bytes.
func RedisClusters(c *config.Config, systemRoots string) []Object {
	if c.Redis == nil {
		return nil
	}
	cluster := func(name string) Object {
		cluster := serverCluster(name, *c.Redis, c.ConnectTimeout, systemRoots)
		cluster["upstream_config"] = extension("envoy.upstreams.http.tcp", "upstreams.http.tcp.v3.TcpConnectionPoolProto", Object{})
		return cluster
	}
	name := c.Plan.Redis.Cluster
	nodes := cluster(name + redis.NodesSuffix)
	delete(nodes, "load_assignment")
	nodes["lb_policy"] = "CLUSTER_PROVIDED"
	nodes["cluster_type"] = extension("envoy.clusters.dynamic_forward_proxy", "clusters.dynamic_forward_proxy.v3.ClusterConfig", Object{
		"dns_cache_config": Object{"name": "outrigger_redis", "dns_lookup_family": "ALL", "dns_refresh_rate": "10s"},
		// Despite its name, this keeps the stricter check: a node's certificate must be for the configured host, and not
		// for whatever name a redirect gives.
		"allow_insecure_cluster_options": true,
	})
	return []Object{cluster(name), nodes}
}
