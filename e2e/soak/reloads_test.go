//go:build soak

package soak

import (
	"fmt"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// There are many routes, so that a few bytes left behind for each add up.
func TestReloadsLeaveNothingBehind(t *testing.T) {
	const (
		routes, reloads = 300, 20
		mostGrowth      = 1 // MB
	)
	provider, version := newProvider(t, fake.OK), 0
	nextConfig := func() harness.Map {
		version++
		list := make([]harness.Map, routes)
		for i := range list {
			list[i] = harness.Map{"model": fmt.Sprint("model-", i), "targets": []string{"only"}}
		}
		config := only(provider)
		config["routes"], config["retry"] = list, harness.Map{"base": fmt.Sprint(100+version, "ms")}
		return config
	}
	s := newScene(t, 2, nextConfig())
	heapAfter := func(reloads int) float64 {
		for range reloads {
			harness.Check(t, s.Reload(nextConfig()))
		}
		return settledMemory(t, s.Gateway).heap
	}
	warm := heapAfter(3)
	growth := heapAfter(reloads) - warm
	t.Logf("%d reloads of %d routes changed Envoy's heap by %+.2f MB", reloads, routes, growth)
	if growth > mostGrowth {
		t.Errorf("want at most %d MB", mostGrowth)
	}
}
