//go:build soak

package soak

import (
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// memory is what Envoy has in use, in MB. Its resident size says less, since that includes the pages that its
// allocator keeps for reuse: tens of MB after the module is compiled, and more after each new peak of load.
type memory struct {
	heap float64 // Envoy's live objects, shared data among them
	rest float64 // code, stacks and the VMs, each of which stays as large as it has ever been
}

func (m memory) total() float64 { return m.heap + m.rest }

func memoryOf(t *testing.T, g *harness.Gateway) memory {
	t.Helper()
	page, err := g.Admin("/memory")
	harness.Check(t, err)
	allocator := func(field string) float64 { return gjson.Get(page, field).Float() / harness.MB }
	return memory{heap: allocator("allocated"), rest: g.Envoy.Memory() - allocator("total_physical_bytes")}
}
