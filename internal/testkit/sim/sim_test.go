package sim_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/sim"
)

const (
	s = time.Second
	m = time.Minute
)

// calls is a selection of the calls of one play.
type calls []*sim.Call

func (all calls) where(keep func(*sim.Call) bool) (some calls) {
	for _, c := range all {
		if keep(c) {
			some = append(some, c)
		}
	}
	return some
}

func (all calls) after(at time.Duration) calls {
	return all.where(func(c *sim.Call) bool { return c.At >= at })
}

func served(c *sim.Call) bool   { return c.Served }
func lost(c *sim.Call) bool     { return !c.Served }
func raced(c *sim.Call) bool    { return c.Raced }
func diverted(c *sim.Call) bool { return !c.Served || c.Provider != 0 }

func slowerThan(limit time.Duration) func(*sim.Call) bool {
	return func(c *sim.Call) bool { return !c.Served || c.Took > limit }
}

// atMost fails if more than a share of the calls, and a few more, are as described.
func (all calls) atMost(t *testing.T, share float64, few int, what string, is func(*sim.Call) bool) {
	t.Helper()
	if n := len(all.where(is)); len(all) == 0 || float64(n) > share*float64(len(all))+float64(few) {
		t.Errorf("%d of %d calls were %s, want at most %g%% and %d", n, len(all), what, 100*share, few)
	}
}

func (all calls) none(t *testing.T, what string, is func(*sim.Call) bool) {
	t.Helper()
	all.atMost(t, 0, 0, what, is)
}

// tolerance is by how much the gateway may serve fewer calls than a direct connection: a share of all calls, and some more.
type tolerance struct{ share, calls float64 }

// plays is a scenario played three ways.
type plays struct{ direct, alone, backed calls }

// compare plays a scenario with no gateway, through one with only the first provider, and through one with all. It
// fails where a gateway serves fewer calls.
func compare(t *testing.T, scenario sim.Scenario, tolerated tolerance) plays {
	t.Helper()
	p := plays{direct: scenario.Direct().Calls, backed: play(t, scenario).Calls}
	scenario.Providers = scenario.Providers[:1]
	p.alone = play(t, scenario).Calls
	without := len(p.direct.where(served))
	for name, all := range map[string]calls{"one provider": p.alone, "a fallback": p.backed} {
		if with := len(all.where(served)); float64(without-with) > tolerated.share*float64(len(all))+tolerated.calls {
			t.Errorf("of %d calls, %d are served with no gateway, and only %d with Outrigger and %s", len(all), without, with, name)
		}
	}
	return p
}

func play(t *testing.T, scenario sim.Scenario) sim.Result {
	t.Helper()
	result, err := scenario.Gateway()
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (p plays) String() string {
	row := fmt.Sprintf("%6d", len(p.direct))
	for _, all := range []calls{p.direct, p.alone, p.backed} {
		row += fmt.Sprintf(" | %5.1f%%", 100*float64(len(all.where(served)))/float64(len(all)))
	}
	return row
}
