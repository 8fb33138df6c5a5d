//go:build chaos

package chaos_test

import (
	"flag"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/chaos"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var calls = flag.Int("calls", 500_000, "how many calls to make")

func TestLongStorm(t *testing.T) {
	storm := chaos.Start(t, chaos.Long(*seed, 2*time.Minute))
	if runtime.GOOS == "linux" {
		defer logCPU(t, "Envoy", storm.Gateway.Envoy)()
		defer logCPU(t, "outrigger run", storm.Gateway.PID)()
		defer logCPU(t, "the clients and providers", harness.PID(os.Getpid()))()
	}
	weather(t, storm, *calls)
}

// logCPU returns a function that logs what a process has spent since.
func logCPU(t *testing.T, name string, process harness.PID) func() {
	before := process.CPU()
	return func() {
		t.Logf("%s of CPU for each call in %s", ((process.CPU() - before) / time.Duration(*calls)).Round(time.Microsecond), name)
	}
}
