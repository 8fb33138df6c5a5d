//go:build soak

package soak

import (
	"context"
	"flag"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/chaos"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var span = flag.Duration("time", 20*time.Minute, "how long the storm lasts; at least 2m")

// The traffic is that of the chaos run, so that every way for a call to end has its chance to leak. Heaps and tables
// reach their size in its first half, and the second must leave next to nothing more behind.
func TestFlatMemory(t *testing.T) {
	// In MB. Over 300,000 calls, either is a leak of under 30 bytes a call, since a VM takes twice what it holds.
	const (
		mostHeapGrowth = 8  // slots of shared data are still being filled, and each rotated key has a record
		mostVMGrowth   = 16 // each worker may yet hold one more large request at a time than it ever has
	)
	if *span < 2*time.Minute {
		t.Fatal("-time must be at least 2m, since the VMs take most of a minute to reach their size")
	}
	storm := chaos.Start(t, chaos.Long(1, *span/20))
	half := func() memory {
		ctx, cancel := context.WithTimeout(t.Context(), *span/2)
		defer cancel()
		tally, err := storm.Run(ctx, math.MaxInt)
		t.Log(tally)
		if err != nil {
			t.Error(err)
		}
		m := memoryAtRest(t, storm.Gateway)
		t.Logf("at rest: %.1f MB in Envoy's heap, %.1f outside it, and %.0f resident", m.heap, m.other, storm.Gateway.Envoy.Memory())
		return m
	}
	first := half()
	second := half()
	heap, vms := second.heap-first.heap, second.other-first.other
	t.Logf("the second half changed Envoy's heap by %+.1f MB, and the VMs by %+.1f", heap, vms)
	if heap > mostHeapGrowth || vms > mostVMGrowth {
		t.Errorf("that is not flat: want at most %d and %d", mostHeapGrowth, mostVMGrowth)
	}
}

// memoryAtRest waits about a minute for the pools to empty. Their size follows the machine's speed, and would
// hide a leak or pass for one.
func memoryAtRest(t *testing.T, g *harness.Gateway) memory {
	t.Helper()
	g.Client.Close()
	harness.Await(t, "idle connections to close", func() bool {
		time.Sleep(time.Second)
		page, err := g.Admin("/stats?filter=^cluster." + envoy.AttemptsName + ".upstream_cx_active$")
		harness.Check(t, err)
		return strings.HasSuffix(page, ": 0\n")
	})
	return settledMemory(t, g)
}
