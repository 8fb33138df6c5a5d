//go:build bench

package bench

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/cli/embedded"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// column is one kind of call.
type column struct {
	name   string
	size   int
	stream bool
}

var columns = []column{
	{"1KB", harness.KB, false},
	{"100KB", 100 * harness.KB, false},
	{"1MB", harness.MB, false},
	{"stream", harness.KB, true},
}

// The parts of the benchmark.
const (
	healthyPart    = "healthy"    // the CPU of a call that is passed on as it is
	translatedPart = "translated" // the CPU of a call from Chat to Messages
	pausePart      = "pause"      // how long a large request holds up another stream
	slowPart       = "slow"       // thousands of calls that wait for their provider
	footprintPart  = "footprint"  // the module's size, and Envoy's start
)

var parts = []string{healthyPart, translatedPart, pausePart, slowPart, footprintPart}

var (
	part    = flag.String("part", "", "measure only this `part`: "+strings.Join(parts, ", "))
	only    = flag.String("column", "", "measure only the CPU of this `column`: 1KB, 100KB, 1MB or stream")
	span    = flag.Duration("time", 20*time.Second, "how long to measure each column")
	against = flag.String("against", "", "also measure the outrigger at this absolute `path`, in the same run")
	profile = flag.Bool("profile", false, "make only healthy calls through Outrigger, or translated ones, for a profiler to watch")
)

func TestMain(m *testing.M) {
	if flag.Parse(); *part != "" && !slices.Contains(parts, *part) {
		fmt.Fprintf(os.Stderr, "no part is named %q; there are %s\n", *part, strings.Join(parts, ", "))
		os.Exit(2)
	}
	m.Run()
}

// wanted reports whether the flags ask for a part.
func wanted(name string) bool {
	if *part != "" {
		return name == *part
	}
	return name == healthyPart || name == translatedPart || (*only == "" && !*profile)
}

// builds returns the outriggers to measure: this one, which has no path, and the one that -against names.
func builds() []string { return slices.Compact([]string{"", *against}) }

func TestCost(t *testing.T) {
	if !wanted(healthyPart) && !wanted(translatedPart) {
		t.Skip()
	}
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
	harness.Check(t, s.printTable(os.Stdout, results))
}

func TestFootprint(t *testing.T) {
	if !wanted(footprintPart) {
		t.Skip()
	}
	provider, began := harness.Fake(t, fake.Options{}), time.Now()
	g := harness.Start(t, harness.Options{Config: fullRoutes(provider, provider)})
	fmt.Printf("\nModule: %.2f MB\n", float64(len(harness.Must(embedded.Bytes())))/1e6)
	fmt.Printf("Start: %.1f s\n", time.Since(began).Seconds())
	time.Sleep(3 * time.Second) // Envoy gives back what compiling took
	fmt.Printf("Idle Envoy with two workers: %.0f MB\n", g.Envoy.Memory())
}

func (s *stage) profile(chosen []column) {
	watched := cmp.Or(s.subjects[outrigger], s.subjects[translated])
	for _, c := range chosen {
		s.round(watched, c, warmUp)
		fmt.Printf("%s for %s: perf record -g -p %d\n", c.name, *span, watched.envoy)
		fmt.Printf("%s of CPU a call\n", s.round(watched, c, *span).cpu)
	}
}
