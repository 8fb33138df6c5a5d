package sim_test

import (
	"flag"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/sim"
)

var (
	seed  = flag.Uint64("seed", 1, "the first seed")
	calls = flag.Int("calls", 1_000_000, "go on to further seeds until this many calls have been made")
	rule  = flag.String("rule", "", "pass over the worlds in which another rule than this breaks first")
)

func TestTheRulesHoldInEveryWorld(t *testing.T) {
	var total sim.Tally
	next := *seed
	for ; total[sim.Calls] < *calls; next++ {
		tally, err := sim.Run(next)
		if err != nil && strings.Contains(err.Error(), *rule) {
			t.Fatalf("seed %d: %v\nrerun it with: go test ./internal/testkit/sim -seed %d -calls 1", next, err, next)
		}
		for event, count := range tally {
			total[event] += count
		}
	}
	t.Logf("%9d worlds", next-*seed)
	for event, count := range total {
		t.Logf("%9d %v", count, sim.Event(event))
		if count == 0 && *calls >= 1_000_000 {
			t.Errorf("there were no %v, so the rules on them were not put to the test", sim.Event(event))
		}
	}
}

func TestASeedAlwaysPlaysTheSame(t *testing.T) {
	for next := *seed; next < *seed+8; next++ {
		first, _ := sim.Run(next)
		if second, _ := sim.Run(next); first != second {
			t.Errorf("seed %d: one run counted %v, the next %v", next, first, second)
		}
	}
}
