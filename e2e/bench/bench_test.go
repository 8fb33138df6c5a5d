//go:build bench

package bench

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// column is one kind of call.
type column struct {
	name   string
	size   int
	stream bool
	goal   float64 // times the CPU of Envoy alone
}

var columns = []column{
	{"1KB", harness.KB, false, 3.5},
	{"100KB", 100 * harness.KB, false, 4},
	{"1MB", harness.MB, false, 5},
	{"stream", harness.KB, true, 1.5},
}

var (
	only    = flag.String("column", "", "measure only this `column`: 1KB, 100KB, 1MB or stream")
	span    = flag.Duration("time", 20*time.Second, "how long to measure each column")
	against = flag.String("against", "", "also measure the outrigger at this absolute `path`, in the same run")
	profile = flag.Bool("profile", false, "make only healthy calls through Outrigger, for a profiler to watch")
)

func TestCost(t *testing.T) {
	chosen := slices.DeleteFunc(columns, func(c column) bool { return *only != "" && c.name != *only })
	if len(chosen) == 0 {
		t.Fatalf("no column is named %q; there are 1KB, 100KB, 1MB and stream", *only)
	}
	s := newStage(t)
	if *profile {
		s.profile(chosen)
		return
	}
	results := make([]result, len(chosen))
	for i, c := range chosen {
		results[i] = s.measure(c)
	}
	harness.Check(t, printTable(os.Stdout, results))
	if *only == "" {
		s.printFootprint(os.Stdout)
	}
}

func (s *stage) profile(chosen []column) {
	healthy := s.subjects[outrigger]
	for _, c := range chosen {
		s.round(healthy, c, warmUp)
		fmt.Printf("%s for %s: perf record -g -p %d\n", c.name, *span, healthy.envoy)
		fmt.Printf("%s of CPU a call\n", s.round(healthy, c, *span).cpu)
	}
}
