//go:build soak

package soak

import (
	"context"
	"flag"
	"math"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/chaos"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var span = flag.Duration("time", 20*time.Minute, "how long memory is watched")

// The traffic is that of the chaos run, so that every way for a call to end has its chance to leak.
func TestFlatMemory(t *testing.T) {
	const (
		parts      = 10
		warmParts  = 4    // heaps and tables take these to reach their size
		mostGrowth = 0.05 // from the part after those to the last
	)
	storm := chaos.Start(t, chaos.Long(1, *span/parts))

	ctx, cancel := context.WithTimeout(t.Context(), *span)
	defer cancel()
	verdict := make(chan error)
	go func() {
		tally, err := storm.Run(ctx, math.MaxInt)
		t.Log(tally)
		verdict <- err
	}()
	var memory [parts]float64
	for i := range memory {
		memory[i] = typicalMemory(storm.Gateway.Envoy, *span/parts)
		t.Logf("%s: %.0f MB", *span/parts*time.Duration(i+1), memory[i])
	}
	if err := <-verdict; err != nil {
		t.Error(err)
	}
	growth := memory[parts-1]/memory[warmParts] - 1
	t.Logf("memory changed by %+.1f%% in the second half", 100*growth)
	if growth > mostGrowth {
		t.Errorf("that is not flat: want at most %.0f%%", 100*mostGrowth)
	}
}

// typicalMemory watches Envoy for a while, and returns the median.
func typicalMemory(envoy harness.PID, while time.Duration) float64 {
	samples := make([]float64, 20)
	for i := range samples {
		time.Sleep(while / time.Duration(len(samples)))
		samples[i] = envoy.Memory()
	}
	return harness.Median(samples)
}
