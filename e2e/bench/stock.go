//go:build bench

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/e2e/load"
	"github.com/outrigger-dev/outrigger/e2e/rig"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// openStock starts the Envoy that has no Wasm in it, which serves both alone and floor.
func (s *stage) openStock(provider *fake.Provider) error {
	aloneAddr, err1 := rig.FreeAddr()
	floorAddr, err2 := rig.FreeAddr()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	bootstrap, err := stockBootstrap(aloneAddr, floorAddr, provider)
	if err != nil {
		return err
	}
	cmd := exec.Command(rig.EnvoyPath(),
		"--config-yaml", string(bootstrap), "--concurrency", "1", "--disable-hot-restart", "--log-level", "error")
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error { return errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()) })
	for i, addr := range map[int]string{alone: aloneAddr, floor: floorAddr} {
		if !rig.Eventually(rig.Patience, func() bool { return listens(addr) }) {
			return fmt.Errorf("%s did not come up", cmd.Path)
		}
		s.subjects[i] = subject{client: load.NewClient("http://" + addr), envoy: load.Process(cmd.Process.Pid), model: "gpt-5"}
	}
	return nil
}

func listens(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	return err == nil && conn.Close() == nil
}

// stockBootstrap takes the filter out of what Outrigger renders, and adds a plain listener.
func stockBootstrap(aloneAddr, floorAddr string, provider *fake.Provider) ([]byte, error) {
	c, err := config.Parse("stock.yaml", fmt.Appendf(nil, "{listen: %q, providers: {only: {url: %q, api: openai}}}", floorAddr, provider.URL()))
	if err != nil {
		return nil, err
	}
	direct := envoy.Object{"virtual_hosts": []envoy.Object{{"name": "direct", "domains": []string{"*"}, "routes": []envoy.Object{{
		"match": envoy.Object{"prefix": "/"}, "route": envoy.Object{"cluster": c.Plan.Providers[0].Cluster},
	}}}}}
	attempts := envoy.AttemptsListener(envoy.Inline(direct), nil)
	manager := attempts["filter_chains"].([]envoy.Object)[0]["filters"].([]envoy.Object)[0]["typed_config"].(envoy.Object)
	router := manager["http_filters"].([]envoy.Object)[1:]
	manager["http_filters"] = router

	addr := netip.MustParseAddrPort(aloneAddr)
	plain := envoy.Object{
		"name":    "alone",
		"address": envoy.Object{"socket_address": envoy.Object{"address": addr.Addr(), "port_value": addr.Port()}},
		"filter_chains": []envoy.Object{{"filters": []envoy.Object{{"name": "http", "typed_config": envoy.Object{
			"@type": manager["@type"], "stat_prefix": "alone", "route_config": direct, "http_filters": router,
		}}}}},
	}
	bootstrap := envoy.Pieces(c, envoy.Paths{})
	bootstrap["static_resources"].(envoy.Object)["listeners"] = []envoy.Object{
		plain, envoy.CallsListener(c.Listen, envoy.Inline(envoy.CallRoutes(c))), attempts,
	}
	return json.Marshal(bootstrap)
}
