//go:build bench

package bench

import (
	"fmt"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// startStock starts the Envoy that has no Wasm in it, which serves both alone and floor.
func startStock(t *testing.T, provider *fake.Provider) (ways [floor + 1]subject) {
	addrs := map[int]string{alone: harness.FreeAddr(), floor: harness.FreeAddr()}
	stock, _ := harness.Envoy(t, 1, stockBootstrap(addrs[alone], addrs[floor], provider))
	for i, addr := range addrs {
		ways[i] = subject{client: harness.NewClient("http://" + addr), envoy: stock.PID, model: "gpt-5"}
	}
	return ways
}

// stockBootstrap takes the filter out of what Outrigger renders, and adds a plain listener.
func stockBootstrap(aloneAddr, floorAddr string, provider *fake.Provider) envoy.Object {
	c := harness.Must(config.Parse("stock.yaml", fmt.Appendf(nil, "{listen: %q, providers: {only: {url: %q, api: openai}}}", floorAddr, provider.URL())))
	direct := envoy.Object{"virtual_hosts": []envoy.Object{{"name": "direct", "domains": []string{"*"}, "routes": []envoy.Object{{
		"match": envoy.Object{"prefix": "/"}, "route": envoy.Object{"cluster": c.Plan.Providers[0].Cluster},
	}}}}}
	attempts := envoy.AttemptsListener(envoy.Inline(direct), nil)
	manager := attempts["filter_chains"].([]envoy.Object)[0]["filters"].([]envoy.Object)[0]["typed_config"].(envoy.Object)
	router := manager["http_filters"].([]envoy.Object)[1:]
	manager["http_filters"] = router

	plain := envoy.Object{
		"name":    "alone",
		"address": harness.Socket(aloneAddr),
		"filter_chains": []envoy.Object{{"filters": []envoy.Object{{"name": "http", "typed_config": envoy.Object{
			"@type": manager["@type"], "stat_prefix": "alone", "route_config": direct, "http_filters": router,
		}}}}},
	}
	bootstrap := envoy.Pieces(c, envoy.Paths{})
	bootstrap["static_resources"].(envoy.Object)["listeners"] = []envoy.Object{
		plain, envoy.CallsListener(c.Listen, envoy.Inline(envoy.CallRoutes(c))), attempts,
	}
	return bootstrap
}
