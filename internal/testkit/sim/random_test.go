package sim_test

import (
	"cmp"
	"flag"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/sim"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the named scenarios, and the first of the random ones")
	seeds = flag.Uint64("seeds", 100, "how many random scenarios each test plays")
)

func eachSeed(t *testing.T, test func(*testing.T, uint64)) {
	t.Helper()
	for next := *seed; next < *seed+*seeds; next++ {
		if !t.Run(strconv.FormatUint(next, 10), func(t *testing.T) { test(t, next) }) {
			t.Logf("replay it with: go test ./internal/testkit/sim -run %s -seed %d -seeds 1", t.Name(), next)
		}
	}
}

func TestNeverWorseInRandomScenarios(t *testing.T) {
	var total plays
	eachSeed(t, func(t *testing.T, seed uint64) {
		scenario := anyScenario(seed)
		// A last caller comes once every fault has passed, and must soon have the primary back.
		calm := scenario.Duration + 5*m
		scenario.Callers = append(scenario.Callers, sim.Caller{Client: sim.SDK, Rate: 0.1, From: calm, Until: calm + 8*m})
		p := compare(t, scenario, tolerance{share: 0.01, calls: 2}) // a retry that comes at another time meets other faults
		p.alone.after(calm).none(t, "lost after the faults", lost)
		p.backed.after(calm+5*m).atMost(t, 0, 1, "diverted long after the faults", diverted)
		total = plays{append(total.direct, p.direct...), append(total.alone, p.alone...), append(total.backed, p.backed...)}
		if t.Failed() {
			t.Logf("%+v\n%+v", scenario.Providers, scenario.Callers)
		}
	})
	t.Logf("calls, and those served directly, alone and with a fallback: %v", total)
}

func TestPromisesHoldUnderAnySettings(t *testing.T) {
	events := map[string]int{}
	eachSeed(t, func(t *testing.T, seed uint64) {
		for event, n := range play(t, anySettings(seed)).Events {
			events[event] += n
		}
	})
	for _, event := range slices.Sorted(maps.Keys(events)) {
		t.Logf("%9d %s", events[event], event)
	}
	for _, event := range []string{
		"races", "waits", "moves to a fallback", "attempts while waiting out", "breakers opened", "cancelled attempts",
		"clashing writes", "dead workers", "freezes", "failures: unavailable", "failures: auth", "failures: rate_limited",
	} {
		if events[event] == 0 && *seeds >= 100 {
			t.Errorf("there were no %s, so the rules on them were not put to the test", event)
		}
	}
}

func TestASeedAlwaysPlaysTheSame(t *testing.T) {
	for next := *seed; next < *seed+4; next++ {
		if !reflect.DeepEqual(play(t, anySettings(next)), play(t, anySettings(next))) {
			t.Errorf("seed %d played in two ways", next)
		}
	}
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

func seconds(rng *rand.Rand, choices ...int) time.Duration {
	return s * time.Duration(pick(rng, choices...))
}

// anyScenario has the default settings, about a thousand calls, and a fallback that may have faults of its own.
func anyScenario(seed uint64) sim.Scenario {
	rng := rand.New(rand.NewPCG(seed, 1))
	scenario := sim.Scenario{Seed: seed, Policy: defaults, Duration: seconds(rng, 240, 600, 3600)}
	scenario.Providers = []sim.Provider{anyProvider(rng, scenario.Duration, 1+rng.IntN(3)), anyProvider(rng, scenario.Duration, rng.IntN(2))}
	for range 1 + rng.IntN(3) {
		scenario.Callers = append(scenario.Callers, sim.Caller{
			Client: pick(rng, sim.SDK, sim.SDK, sim.ClaudeCode, sim.Plain, timeout(sim.SDK, 3*m)),
			Rate:   pick(rng, 100.0, 300, 1000) / scenario.Duration.Seconds(), Key: rng.IntN(2), Streams: pick(rng, 0, 0.5, 1),
		})
	}
	if rng.IntN(3) == 0 {
		bad := scenario.Callers[0]
		bad.Key, bad.Rate = rng.IntN(3), bad.Rate/4
		bad.Fault = pick(rng, &sim.Fault{Class: class.ServerError}, &sim.Fault{Delay: sim.Hang}, &sim.Fault{Class: class.Auth},
			&sim.Fault{Class: class.BadRequest}, &sim.Fault{Class: class.QuotaExhausted, RequestOnly: true})
		scenario.Callers = append(scenario.Callers, bad)
	}
	return scenario
}

func anyProvider(rng *rand.Rand, duration time.Duration, faults int) sim.Provider {
	p := opens(sim.Opening(rng.IntN(4)), answers(s, seconds(rng, 2, 10, 30, 120)))
	for range faults {
		f := pick(rng,
			sim.Fault{Class: class.Overloaded}, sim.Fault{Class: class.ServerError, Delay: seconds(rng, 0, 2, 30)},
			sim.Fault{Class: class.Connection, Unsent: true}, sim.Fault{Class: class.Overloaded, Wait: seconds(rng, 1, 5)},
			sim.Fault{Class: class.ServerError, Midway: true}, sim.Fault{Delay: sim.Hang}, sim.Fault{Delay: seconds(rng, 40, 70, 120)},
			sim.Fault{Class: class.RateLimited, Wait: seconds(rng, 0, 1, 20)}, sim.Fault{Stale: 100},
			sim.Fault{Class: class.QuotaExhausted}, sim.Fault{Class: class.Unavailable}, sim.Fault{Class: class.Auth, KeyRefused: true},
		)
		f.From = time.Duration(rng.Int64N(int64(duration)))
		if f.Until = f.From + seconds(rng, 3, 20, 60, 300); f.Class.Outage() || f.Class == class.OK {
			f.Share = pick(rng, 1, 1, 1, 0.05, 0.3, 0.6, 0.95)
		}
		p.Faults = append(p.Faults, f)
	}
	// A provider checks keys and money before it does any work.
	slices.SortStableFunc(p.Faults, func(a, b sim.Fault) int { return cmp.Compare(b.Class, a.Class) })
	return p
}

// anySettings adds all that a user may configure, and crashes. Some settings trade calls for something else, so
// these scenarios are audited and not compared.
func anySettings(seed uint64) sim.Scenario {
	rng, scenario := rand.New(rand.NewPCG(seed, 2)), anyScenario(seed)
	scenario.Crashes = rng.IntN(2) == 0
	for range rng.IntN(3) {
		scenario.Providers = append(scenario.Providers, anyProvider(rng, scenario.Duration, rng.IntN(3)))
	}
	rpm := 1 + int(60*scenario.Callers[0].Rate)
	for i := range scenario.Providers {
		p := &scenario.Providers[i]
		p.Equal, p.ClientKeys, p.RPM = i > 0 && rng.IntN(4) == 0, i == 0 && rng.IntN(3) == 0, pick(rng, 0, 0, 0, rpm)
		if rng.IntN(3) == 0 {
			p.Limits = plan.Limits{RPM: pick(rng, 0, rpm), Burst: pick(rng, 1, 5), TPM: pick(rng, 0, 500*rpm), MaxConcurrent: pick(rng, 0, 3, 20)}
		}
	}
	for i := range scenario.Callers {
		c := &scenario.Callers[i]
		c.Creates, c.LowPriority, c.Timeout = rng.IntN(8) == 0, rng.IntN(4) == 0, pick(rng, c.Timeout, c.Timeout, 10*s)
	}
	scenario.Policy = plan.Policy{
		Retry: plan.Retry{
			MaxAttempts: pick(rng, 1, 2, 4, 4, 8), Base: s / 2, Max: seconds(rng, 1, 30),
			Patience: seconds(rng, 0, 2, 10), MaxWait: seconds(rng, 0, 3, 10, 60), WaitOut: seconds(rng, 0, 0, 0, 60),
		},
		Timeouts:   plan.Timeouts{FirstToken: seconds(rng, 5, 600), Attempt: seconds(rng, 25, 600), Total: seconds(rng, 90, 900)},
		Breaker:    plan.Breaker{Threshold: pick(rng, 1, 5, 5, 30), Reset: seconds(rng, 2, 30)},
		Hedge:      pick(rng, plan.Hedge{}, plan.Hedge{}, plan.Hedge{Off: true}, plan.Hedge{After: 2 * s}),
		FallbackOn: defaults.FallbackOn & class.Set(pick(rng, 0xffff, 0xffff, rng.Uint32())),
	}
	return scenario
}
