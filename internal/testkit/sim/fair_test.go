package sim_test

import (
	"math"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/sim"
)

// Shares are measured from when every bucket has been emptied.
const fairFrom, fairUntil = 90 * s, 210 * s

func team(weight int, rate, size float64) sim.Caller {
	return sim.Caller{Client: sim.Plain, Rate: rate, Size: size, Named: &plan.Client{Weight: weight}}
}

func limited(caller sim.Caller, limits plan.Limits) sim.Caller {
	caller.Named.Limits = limits
	return caller
}

func stated(limits plan.Limits) sim.Provider {
	return sim.Provider{Fastest: s, Slowest: s, Limits: limits}
}

func playTeams(t *testing.T, p sim.Provider, callers []sim.Caller) calls {
	t.Helper()
	for i := range callers {
		if callers[i].Key = i + 1; callers[i].Named != nil {
			callers[i].Named.Name = strconv.Itoa(i)
		}
	}
	policy := defaults
	policy.Retry.MaxWait = 20 * s
	return play(t, sim.Scenario{Seed: *seed, Duration: fairUntil, Policy: policy, Providers: []sim.Provider{p}, Callers: callers}).Calls
}

// perSecond returns the rate at which served calls left.
func (all calls) perSecond() float64 {
	sent := all.where(func(c *sim.Call) bool { return c.Served && c.SentAt >= fairFrom && c.SentAt < fairUntil })
	return float64(len(sent)) / (fairUntil - fairFrom).Seconds()
}

func (all calls) of(caller int) calls {
	return all.where(func(c *sim.Call) bool { return c.Caller == caller })
}

func TestClientsShareWhatIsScarce(t *testing.T) {
	const all = -1 // it asks for less than its share, and loses nothing
	eightASecond := stated(plan.Limits{RPM: 480, Burst: 2})
	low := team(9, 10, 1)
	low.LowPriority = true
	for name, test := range map[string]struct {
		provider sim.Provider
		callers  []sim.Caller
		want     []float64 // calls a second
		capacity float64   // in calls of size 1 a second, or in calls where tokens are not scarce
		byTokens bool
	}{
		"by weight, whoever asks for more": {eightASecond, []sim.Caller{team(3, 10, 1), team(1, 20, 1)}, []float64{6, 2}, 8, false},
		"what one leaves is lent":          {eightASecond, []sim.Caller{team(9, 2, 1), team(2, 10, 1), team(1, 10, 1)}, []float64{all, 4, 2}, 8, false},
		"unnamed keys are equals": {
			eightASecond, []sim.Caller{{Client: sim.Plain, Rate: 20}, {Client: sim.Plain, Rate: 6}}, []float64{4, 4}, 8, false},
		"priority comes before weight": {eightASecond, []sim.Caller{team(1, 5, 1), low}, []float64{all, 3}, 8, false},
		"tokens, where those are scarce": { // a call uses half of the 1,000 tokens that it reserves
			stated(plan.Limits{RPM: 6000, Burst: 100, TPM: 240_000}), []sim.Caller{team(1, 12, 1), team(1, 6, 4)}, []float64{4, 1}, 8, true},
		"calls, where tokens are plenty": {
			stated(plan.Limits{RPM: 480, Burst: 2, TPM: 10_000_000}), []sim.Caller{team(1, 10, 1), team(1, 10, 8)}, []float64{4, 4}, 8, false},
		"slots": {stated(plan.Limits{MaxConcurrent: 8}), []sim.Caller{team(3, 10, 1), team(1, 10, 1)}, []float64{6, 2}, 8, false},
		"a learned limit": {
			sim.Provider{Fastest: s, Slowest: s, RPM: 480}, []sim.Caller{team(3, 10, 1), team(1, 20, 1)}, []float64{6, 2}, 8, false},
		"a limit both stated and learned": {
			sim.Provider{Fastest: s, Slowest: s, RPM: 480, Limits: plan.Limits{RPM: 480, Burst: 48}},
			[]sim.Caller{team(3, 10, 1), team(1, 20, 1)}, []float64{6, 2}, 8, false},
		"a client's own rpm": {
			eightASecond, []sim.Caller{limited(team(9, 10, 1), plan.Limits{RPM: 60, Burst: 6}), team(1, 12, 1)}, []float64{1, 7}, 8, false},
		"a client's own tpm and slots": {
			eightASecond, []sim.Caller{limited(team(9, 5, 1), plan.Limits{TPM: 30_000}), limited(team(9, 5, 1), plan.Limits{MaxConcurrent: 1}), team(1, 10, 1)},
			[]float64{1, 0.9, 6.1}, 8, false},
	} {
		t.Run(name, func(t *testing.T) {
			played, used := playTeams(t, test.provider, test.callers), 0.0
			for i, want := range test.want {
				got := played.of(i).perSecond()
				if want == all {
					played.of(i).none(t, "lost within their share", lost)
				} else if math.Abs(got-want) > 0.12*want {
					t.Errorf("client %d sent %.2f calls a second, want %g", i, got, want)
				}
				if test.byTokens {
					got *= test.callers[i].Size
				}
				used += got
			}
			if used < 0.97*test.capacity {
				t.Errorf("%.2f of %g a second were used while calls waited", used, test.capacity)
			}
		})
	}
}

// This is the benchmark of docs/teams.md.
func TestTwentyTeamsBesideAGreedyOne(t *testing.T) {
	const perSecond, teams = 40, 20
	for name, p := range map[string]sim.Provider{
		"stated":  {Fastest: s, Slowest: 8 * s, Limits: plan.Limits{RPM: 60 * perSecond, Burst: 6 * perSecond}},
		"learned": {Fastest: s, Slowest: 8 * s, RPM: 60 * perSecond},
	} {
		t.Run(name, func(t *testing.T) {
			callers := []sim.Caller{team(1, perSecond, 1)} // 20 times its share
			for range teams - 1 {
				callers = append(callers, team(1, 0.75*perSecond/teams, 1))
			}
			played := playTeams(t, p, callers)
			others := played.where(func(c *sim.Call) bool { return c.Caller != 0 }).after(fairFrom)
			waits := make([]time.Duration, len(others))
			for i, c := range others {
				waits[i] = c.SentAt - c.At
			}
			slices.Sort(waits)
			p99, used := waits[len(waits)*99/100], played.perSecond()/perSecond
			t.Logf("%d calls of the other teams waited %v at the median and %v at the 99th percentile; %.1f%% of the limit was used",
				len(waits), waits[len(waits)/2].Round(time.Millisecond), p99.Round(time.Millisecond), 100*used)
			if others.none(t, "lost", lost); p99 >= s || used < 0.95 {
				t.Error("want under a second, and 95%")
			}
		})
	}
}
