package sim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/sim"
)

var defaults = config.Default().Plan.Policy

// named is a scenario under the default settings, with a healthy fallback that answers in 1 to 4 s.
type named struct {
	name     string
	duration time.Duration
	primary  sim.Provider
	callers  []sim.Caller
	check    func(*testing.T, plays) // of the first caller's calls; may be nil
}

func (n named) scenario() sim.Scenario {
	return sim.Scenario{Seed: *seed, Duration: n.duration, Policy: defaults, Providers: []sim.Provider{n.primary, answers(s, 4*s)}, Callers: n.callers}
}

// unlucky returns how many fewer calls the gateway may serve: none, unless a fault ends or the client is in a hurry.
// Probes notice the end within a second, and the gateway gives up each try a quarter of a second before an SDK would.
func (n named) unlucky() float64 {
	ends := slices.ContainsFunc(n.primary.Faults, func(f sim.Fault) bool { return f.Until != 0 })
	if c := n.callers[0]; ends || c.Timeout < m {
		return 2 * c.Rate
	}
	return 0
}

func answers(fastest, slowest time.Duration, faults ...sim.Fault) sim.Provider {
	return sim.Provider{Fastest: fastest, Slowest: slowest, Faults: faults}
}

func opens(opening sim.Opening, p sim.Provider) sim.Provider {
	p.Opening = opening
	return p
}

// steady returns a caller of whose calls the given share stream, and then the others.
func steady(client sim.Client, rate, streams float64, others ...sim.Caller) []sim.Caller {
	return append([]sim.Caller{{Client: client, Rate: rate, Streams: streams}}, others...)
}

func timeout(client sim.Client, d time.Duration) sim.Client {
	client.Timeout = d
	return client
}

func TestNeverWorseThanNoGateway(t *testing.T) {
	var table strings.Builder
	fmt.Fprintf(&table, "calls served\n%-64s |  calls | direct |  alone | with a fallback\n", "")
	for _, n := range slices.Concat(brownouts(), outages(), slowness(), badCallers(), refusals()) {
		t.Run(n.name, func(t *testing.T) {
			p := compare(t, n.scenario(), tolerance{calls: n.unlucky()})
			fmt.Fprintf(&table, "%-64s | %v\n", n.name, p)
			first := func(c *sim.Call) bool { return c.Caller == 0 }
			p = plays{p.direct.where(first), p.alone.where(first), p.backed.where(first)}
			if n.check == nil {
				n.check = fallbackServesAll
			}
			n.check(t, p)
		})
	}
	t.Log(table.String())
}

func fallbackServesAll(t *testing.T, p plays) {
	t.Helper()
	p.backed.none(t, "lost beside a healthy fallback", lost)
}

func noneIsLost(t *testing.T, p plays) {
	t.Helper()
	p.alone.none(t, "lost", lost)
	fallbackServesAll(t, p)
}

func primaryServesAll(t *testing.T, p plays) {
	t.Helper()
	p.alone.none(t, "lost", lost)
	p.backed.none(t, "lost or diverted", diverted)
}

// recoversBy checks that no call is lost beside a fallback, and that the primary has all later calls back.
func recoversBy(at time.Duration) func(*testing.T, plays) {
	return func(t *testing.T, p plays) {
		t.Helper()
		fallbackServesAll(t, p)
		primaryServesAll(t, plays{alone: p.alone.after(at), backed: p.backed.after(at)})
	}
}

func brownouts() (all []named) {
	for _, percent := range []float64{5, 30, 50, 70, 85, 95} {
		primary := answers(s, 20*s, sim.Fault{From: 20 * s, Share: percent / 100, Class: class.Overloaded})
		for _, load := range []struct {
			name     string
			client   sim.Client
			rate     float64
			duration time.Duration
		}{{"SDK", sim.SDK, 0.2, 60 * m}, {"SDK", sim.SDK, 30, 3 * m}, {"no retries", sim.Plain, 5, 5 * m}, {"Claude Code", sim.ClaudeCode, 2, 5 * m}} {
			name := fmt.Sprintf("%g%% brownout, %s, %g calls a second", percent, load.name, load.rate)
			all = append(all, named{name, load.duration, primary, steady(load.client, load.rate, 0.5), nil})
		}
	}
	for _, rate := range []float64{0.5, 6, 100} {
		primary := answers(8*s, 8*s, sim.Fault{Share: 0.3, Class: class.Overloaded})
		all = append(all, named{
			fmt.Sprintf("30%% brownout, 8 s answers, no retries, %g calls a second", rate), time.Duration(3000/rate) * s, primary, steady(sim.Plain, rate, 0),
			func(t *testing.T, p plays) { p.alone.atMost(t, 0.03, 0, "lost", lost) },
		})
	}
	return all
}

func outages() []named {
	outage := func(span time.Duration) sim.Provider {
		return answers(s, 20*s, sim.Fault{From: m, Until: m + span, Class: class.ServerError})
	}
	hang := func(from, until time.Duration) sim.Provider {
		return answers(s, 4*s, sim.Fault{From: from, Until: until, Delay: sim.Hang})
	}
	slowThenHung := opens(sim.Pings, answers(40*s, 40*s, sim.Fault{From: 5 * m, Until: 15 * m, Delay: sim.Hang}))
	costsSeconds := func(t *testing.T, p plays) {
		primaryServesAll(t, plays{alone: p.alone.after(6 * m), backed: p.backed.after(6 * m)})
		p.backed.none(t, "lost or slower than 25 s", slowerThan(25*s))
		p.backed.after(90*s).atMost(t, 0.02, 0, "slower than 5 s", slowerThan(5*s))
	}
	return []named{
		{"3 s outage, SDK", 3 * m, outage(3 * s), steady(sim.SDK, 10, 0.5), recoversBy(2 * m)},
		{"40 s outage, SDK", 4 * m, outage(40 * s), steady(sim.SDK, 10, 0.5), recoversBy(3 * m)},
		{"40 s outage, no retries", 4 * m, outage(40 * s), steady(sim.Plain, 10, 0.5), recoversBy(3 * m)},
		{"40 s outage, Claude Code", 4 * m, outage(40 * s), steady(sim.ClaudeCode, 1, 1), func(t *testing.T, p plays) { p.alone.none(t, "lost", lost) }},
		{"2 min outage, Claude Code", 5 * m, outage(2 * m), steady(sim.ClaudeCode, 1, 1), recoversBy(4 * m)},
		{"2 min outage, Claude Code, one call a minute", 60 * m, outage(2 * m), steady(sim.ClaudeCode, 1.0/60, 1), recoversBy(10 * m)},
		{"a hang from a cold start, SDK", 20 * m, hang(0, 0), steady(sim.SDK, 0.5, 0.5), func(t *testing.T, p plays) {
			fallbackServesAll(t, p)
			p.backed.after(2*m).atMost(t, 0.05, 0, "slower than 5 s", slowerThan(5*s))
		}},
		{"a long hang, nine in ten calls are streams of pings", 20 * m, hang(m, 0), steady(sim.SDK, 5, 0.9), fallbackServesAll},
		{"a hang from a cold start, SDK with a 10 s timeout", 5 * m, opens(sim.Silence, hang(0, 0)), steady(timeout(sim.SDK, 10*s), 1, 0.5), nil},
		{"a hang that ends, whole replies", 10 * m, hang(m, 4*m), steady(sim.SDK, 2, 0), costsSeconds},
		{"a hang that ends, streams of pings", 10 * m, hang(m, 4*m), steady(sim.SDK, 2, 1), costsSeconds},
		{"a hang that ends, SDK with a 30 s timeout", 10 * m, hang(m, 4*m), steady(timeout(sim.SDK, 30*s), 2, 0), costsSeconds},
		{"an hour's hang, streams of pings, one call a minute", 70 * m, hang(10*m, 0), steady(sim.SDK, 1.0/60, 1), fallbackServesAll},
		{"a hang from a cold start, streams of pings", 20 * m, hang(0, 0), steady(sim.SDK, 0.5, 1), fallbackServesAll},
		{"a model that needs 40 s hangs for 10 min, streams of pings", 30 * m, slowThenHung, steady(sim.SDK, 2, 1), func(t *testing.T, p plays) {
			// Those that commit before the target has been silent for 60 s are lost, as they would be with no gateway.
			recoversBy(26*m)(t, plays{alone: p.alone.after(6*m + 5*s), backed: p.backed.after(6*m + 5*s)})
		}},
		{"one attempt in ten hangs", 10 * m, answers(s, 4*s, sim.Fault{Share: 0.1, Delay: sim.Hang}), steady(sim.SDK, 5, 0), rarelyRaced},
		{"100 stale connections", m, answers(s, 4*s, sim.Fault{From: 10 * s, Stale: 100}), steady(sim.Plain, 5, 0.5), primaryServesAll},
	}
}

func rarelyRaced(t *testing.T, p plays) {
	t.Helper()
	fallbackServesAll(t, p)
	p.backed.atMost(t, 0.02, 10, "raced", raced)
}

func slowness() (all []named) {
	for opening, kind := range []string{"whole", "thinking", "streams of pings", "silent streams"} {
		streams := float64(min(opening, 1))
		with := func(p sim.Provider) sim.Provider { return opens(sim.Opening(opening), p) }
		keepsItsCallsFrom := func(at time.Duration) func(*testing.T, plays) {
			return func(t *testing.T, p plays) {
				recoversBy(at)(t, p)
				p.alone.none(t, "lost", lost)
				p.backed.after(at).none(t, "raced", raced)
			}
		}
		for _, rate := range []float64{0.05, 2} {
			// A stream with no life at 30 s looks like a hang, until the breaker has opened and its first shadow is answered.
			learnsIn := 175*s + time.Duration(15/rate*float64(s))
			if sim.Opening(opening) <= sim.Thinking {
				learnsIn = 0
			}
			name, callers := fmt.Sprintf(", %s, %g calls a second", kind, rate), steady(sim.SDK, rate, streams)
			all = append(all,
				named{"every answer takes 70 s" + name, 20 * m, with(answers(70*s, 70*s)), callers, keepsItsCallsFrom(learnsIn)},
				named{"answers slow to 70 s" + name, 25 * m, with(answers(s, 4*s, sim.Fault{From: 5 * m, Delay: 70 * s})), callers, keepsItsCallsFrom(13 * m)},
			)
		}
		all = append(all, named{"answers of 1 to 120 s, " + kind, 15 * m, with(answers(s, 120*s)), steady(sim.SDK, 2, streams), rarelyRaced})
	}
	slowing := opens(sim.Pings, answers(s, 4*s, sim.Fault{From: 5 * m, Delay: 70 * s}))
	all = append(all, named{"answers slow to 70 s, half are streams of pings", 25 * m, slowing, steady(sim.SDK, 2, 0.5), recoversBy(9 * m)})
	return append(all, named{"four minutes of thinking", 20 * m, opens(sim.Thinking, answers(4*m, 4*m)), steady(sim.ClaudeCode, 0.2, 1), primaryServesAll})
}

func badCallers() (all []named) {
	for key, whose := range []string{"everyone's key", "its own key"} {
		for _, bad := range []struct {
			name   string
			client sim.Client
			fault  *sim.Fault
		}{
			{"always draws a 500", sim.SDK, &sim.Fault{Class: class.ServerError}},
			{"always hangs", timeout(sim.SDK, m), &sim.Fault{Delay: sim.Hang}},
			{"hangs up at 21 s", timeout(sim.Plain, 21*s), nil},
			{"draws a 402", sim.SDK, &sim.Fault{Class: class.QuotaExhausted, RequestOnly: true}},
			{"draws a 429", sim.SDK, &sim.Fault{Class: class.RateLimited, Wait: 20 * s, RequestOnly: true}},
			{"draws a 403", sim.SDK, &sim.Fault{Class: class.Auth}},
		} {
			trickle := sim.Caller{Client: bad.client, Fault: bad.fault, Key: key, From: 30 * s, Rate: 0.5}
			burst := trickle
			burst.From, burst.Until, burst.Rate = 2*m, 2*m+s, 30
			name := fmt.Sprintf("a caller with %s %s", whose, bad.name)
			all = append(all, named{name, 5 * m, answers(23*s, 25*s), steady(sim.Plain, 2, 0, trickle, burst), primaryServesAll})
		}
		// Under one key, a flood that drowns the other calls looks like an outage, and may divert them. It loses none.
		flood := sim.Caller{Client: sim.SDK, Fault: &sim.Fault{Class: class.ServerError}, Key: key, From: m, Rate: 5}
		lateFlood, firstFlood, secondFlood := flood, flood, flood
		lateFlood.From, lateFlood.Rate = 20*m, 2
		firstFlood.From, secondFlood.Key = 0, 2
		check := []func(*testing.T, plays){noneIsLost, primaryServesAll}[key]
		name := "a caller with " + whose + " floods, and draws 500s"
		all = append(all,
			named{name, 10 * m, answers(s, 20*s), steady(sim.Plain, 0.5, 0.5, flood), check},
			named{name + ", few others", 10 * m, answers(s, 20*s), steady(sim.Plain, 0.2, 0.5, flood), noneIsLost}, // some are 30 s apart
			named{name + ", another call every 5 min", 60 * m, answers(s, 20*s), steady(sim.Plain, 1.0/300, 0.5, lateFlood), noneIsLost},
			named{name + ", before any answer", 10 * m, answers(s, 20*s), steady(sim.Plain, 0.05, 0.5, firstFlood), noneIsLost},
			named{name + ", as does another", 10 * m, answers(s, 20*s), steady(sim.Plain, 0.2, 0.5, flood, secondFlood), noneIsLost},
		)
	}
	return all
}

func refusals() []named {
	refuses := func(f sim.Fault) sim.Provider {
		f.From, f.Until = m, 3*m
		return answers(s, 20*s, f)
	}
	callers := steady(sim.SDK, 5, 0.5)
	limited := answers(s, 20*s)
	limited.RPM = 200
	return []named{
		{"the key expires for 2 min", 6 * m, refuses(sim.Fault{Class: class.Auth, KeyRefused: true}), callers, recoversBy(5 * m)},
		{"a CDN refuses the gateway for 2 min", 6 * m, refuses(sim.Fault{Class: class.Unavailable}), callers, recoversBy(5 * m)},
		{"the quota is spent for 2 min", 6 * m, refuses(sim.Fault{Class: class.QuotaExhausted}), callers, recoversBy(5 * m)},
		{"the quota is spent for 2 min, 70 s answers", 6 * m, answers(70*s, 70*s, sim.Fault{From: m, Until: 3 * m, Class: class.QuotaExhausted}), callers, recoversBy(5 * m)},
		{"429s for 5 min, Claude Code", 4 * m, answers(s, 20*s, sim.Fault{Until: 5 * m, Class: class.RateLimited, Wait: 20 * s}), steady(sim.ClaudeCode, 4, 1), nil},
		{"429s for 2 min", 6 * m, refuses(sim.Fault{Class: class.RateLimited, Wait: 5 * s}), callers, nil},
		{"half as many calls again as the provider's limit", 10 * m, limited, callers, nil},
		{"a key that never worked", m, answers(s, s, sim.Fault{Class: class.Auth, KeyRefused: true}), callers, func(t *testing.T, p plays) {
			p.backed.none(t, "sent to the fallback", func(c *sim.Call) bool { return c.Attempts[1] > 0 })
		}},
	}
}

func TestAnOutageOpensTheBreakerPromptly(t *testing.T) {
	for _, rate := range []float64{0.1, 1, 10, 100, 1000} {
		for _, keys := range []int{1, 3} {
			// The time of ten calls, or of a burst that one caller might have made.
			from, limit := max(10*s, time.Duration(100/rate)*s), max(4*s, time.Duration(10/rate)*s)
			n := named{duration: from + 2*limit, primary: answers(s, 120*s, sim.Fault{From: from, Class: class.ServerError})}
			for key := range keys {
				n.callers = append(n.callers, sim.Caller{Client: sim.SDK, Rate: rate / float64(keys), Key: key, Streams: 0.5})
			}
			if at := play(t, n.scenario()).Openings; len(at) != 1 || at[0] < from || at[0] > from+limit {
				t.Errorf("at %g calls a second with %d keys, an outage from %v opened the breaker at %v", rate, keys, from, at)
			}
		}
	}
}

func TestAnOpenBreakerShedsTheLoadOfTheOnlyProvider(t *testing.T) {
	all := outageOfTheOnlyProvider(t, class.Overloaded)
	all.atMost(t, 0, 171, "sent", func(c *sim.Call) bool { return c.Attempts[0] > 0 }) // one a second
	all.none(t, "held for long", func(c *sim.Call) bool { return c.Took > s/2 })
}

func TestServerErrorsGetFirstAttemptsAndNoRetries(t *testing.T) {
	all := outageOfTheOnlyProvider(t, class.ServerError)
	all.none(t, "not sent", func(c *sim.Call) bool { return c.Attempts[0] == 0 })
	all.atMost(t, 0.01, 0, "sent twice", func(c *sim.Call) bool { return c.Attempts[0] > 1 })
	all.atMost(t, 0.01, 0, "held for long", func(c *sim.Call) bool { return c.Took > s/2 })
}

// outageOfTheOnlyProvider returns the calls of 170 s of an outage, from its tenth second on.
func outageOfTheOnlyProvider(t *testing.T, failure class.Class) calls {
	t.Helper()
	n := named{duration: 4 * m, primary: answers(s, 20*s, sim.Fault{From: m, Class: failure})}
	for key := range 2 {
		n.callers = append(n.callers, sim.Caller{Client: sim.Plain, Rate: 5, Key: key, Streams: 0.5})
	}
	scenario := n.scenario()
	scenario.Providers = scenario.Providers[:1]
	return calls(play(t, scenario).Calls).after(70 * s)
}

func TestWaitOutLosesNoCallAndSharesItsProbes(t *testing.T) {
	scenario := named{duration: 3 * m, primary: answers(s, 20*s, sim.Fault{From: 10 * s, Until: 2 * m, Class: class.Overloaded}), callers: steady(sim.Plain, 5, 0.5)}.scenario()
	scenario.Policy.Retry.WaitOut = 5 * m
	p := compare(t, scenario, tolerance{})
	p.alone.none(t, "lost", lost)
	p.alone.after(20*s).atMost(t, 0, 12, "sent twice", func(c *sim.Call) bool { return c.Attempts[0] > 1 })
}
