//go:build soak

package soak

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// memory is what Envoy has in use, in MB, split so that a leak shows. Its resident size also has the pages that its
// allocator keeps for reuse, which grow with each new peak of load.
type memory struct {
	heap  float64 // Envoy's live objects, shared data among them
	other float64 // code, stacks and the VMs, each of which stays as large as it has ever been
}

func memoryOf(t *testing.T, g *harness.Gateway) memory {
	t.Helper()
	page, err := g.Admin("/memory")
	harness.Check(t, err)
	allocator := func(field string) float64 { return gjson.Get(page, field).Float() / harness.MB }
	return memory{heap: allocator("allocated"), other: g.Envoy.Memory() - allocator("total_physical_bytes")}
}

// settledMemory returns the reading with the smallest heap in two seconds, since Envoy frees some things late.
func settledMemory(t *testing.T, g *harness.Gateway) memory {
	t.Helper()
	least := memoryOf(t, g)
	for range 10 {
		time.Sleep(200 * time.Millisecond)
		if m := memoryOf(t, g); m.heap < least.heap {
			least = m
		}
	}
	return least
}
