package sim

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// scenario is a world's configuration and its load.
type scenario struct {
	plan    plan.Plan
	breaker plan.Breaker
	sites   []*site
	routes  []*route

	stormTime      time.Duration
	callsPerSecond float64
	raceChance     float64
}

// route is a route, with the site behind each of its targets.
type route struct {
	*scheduler.Route
	sites []*site
}

func newScenario(dice *rand.Rand) *scenario {
	s := &scenario{
		breaker:        plan.Breaker{Threshold: pick(dice, 1, 3, 5, 5, 30), Reset: oneOf(dice, time.Second, 2, 10, 30, 30)},
		stormTime:      between(dice, 90*time.Second, 200*time.Second),
		callsPerSecond: pick(dice, 5.0, 20, 50, 100),
		raceChance:     pick(dice, 0, 0.02, 0.2),
	}
	for range 2 + dice.IntN(3) {
		s.addProvider(dice)
	}
	for _, at := range s.sites {
		at.direct = s.newRoute(dice, [][]*site{{at}})
	}
	for range 1 + dice.IntN(3) {
		s.routes = append(s.routes, s.newRoute(dice, s.anyStages(dice)))
	}
	return s
}

// addProvider adds a provider with one or two models. The first provider takes its clients' keys and models.
func (s *scenario) addProvider(dice *rand.Rand) {
	index := len(s.plan.Providers)
	provider := plan.Provider{Name: "p" + strconv.Itoa(index), Bases: []plan.Base{{API: plan.OpenAI}}, Limits: s.anyLimits(dice, 3)}
	s.plan.Providers = append(s.plan.Providers, provider)
	common := newGates(provider.Limits)
	for _, model := range []string{"a", "b"}[:1+dice.IntN(2)] {
		at := &site{
			Target: plan.Target{Provider: index, Model: model, Weight: 1 + dice.IntN(3), Limits: s.anyLimits(dice, 5)},
			model:  model, keys: make([]key, 1), latency: oneOf(dice, time.Millisecond, 50, 300, 1500),
		}
		if index == 0 {
			at.keys = make([]key, clients)
		}
		if index == 0 && model == "a" {
			at.Model = ""
		}
		if dice.IntN(6) == 0 {
			at.allowance = s.anyRPM(dice)
		}
		at.gates = append(newGates(at.Limits), common...)
		s.sites = append(s.sites, at)
	}
}

// anyLimits returns, one time in so many, limits that are near the load.
func (s *scenario) anyLimits(dice *rand.Rand, oneIn int) (l plan.Limits) {
	if dice.IntN(oneIn) != 0 {
		return l
	}
	kinds := pick(dice, 1, 1, 2, 4, 3, 5, 7)
	if kinds&1 != 0 {
		l.RPM = s.anyRPM(dice)
		l.Burst = pick(dice, 1, 5, l.RPM/10)
	}
	if kinds&2 != 0 {
		l.TPM = s.anyRPM(dice) * usualTokens / 2
	}
	if kinds&4 != 0 {
		l.MaxConcurrent = 2 + s.anyRPM(dice)/100
	}
	return l
}

// anyRPM returns a rate near the load, and enough for the calls that follow the storm.
func (s *scenario) anyRPM(dice *rand.Rand) int {
	return max(180, int(60*s.callsPerSecond*pick(dice, 0.3, 0.7, 1.5)))
}

func (s *scenario) anyStages(dice *rand.Rand) (stages [][]*site) {
	order := dice.Perm(len(s.sites))
	for i, n := range order[:min(len(order), pick(dice, 1, 2, 2, 3, 4, 5))] {
		if i == 0 || dice.IntN(4) != 0 {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], s.sites[n])
	}
	return stages
}

func (s *scenario) newRoute(dice *rand.Rand, stages [][]*site) *route {
	made, planned := &route{}, &plan.Route{Policy: s.anyPolicy(dice)}
	for _, equals := range stages {
		var targets []plan.Target
		for _, at := range equals {
			targets, made.sites = append(targets, at.Target), append(made.sites, at)
		}
		planned.Stages = append(planned.Stages, targets)
	}
	made.Route = scheduler.NewRoute(&s.plan, planned, func(string) string { return "" })
	return made
}

func (s *scenario) anyPolicy(dice *rand.Rand) plan.Policy {
	fallbackOn := class.SetOf(class.RateLimited, class.Overloaded, class.ServerError, class.Timeout, class.Connection,
		class.QuotaExhausted, class.TooLargeForLimit)
	if dice.IntN(3) == 0 {
		fallbackOn = (fallbackOn | class.SetOf(class.ContextLength, class.ContentFilter)) & class.Set(dice.Uint32())
	}
	return plan.Policy{
		Retry: plan.Retry{
			MaxAttempts: pick(dice, 1, 2, 3, 4, 4, 4, 8),
			Base:        oneOf(dice, time.Millisecond, 100, 500),
			Max:         oneOf(dice, time.Second, 1, 30),
			Patience:    oneOf(dice, time.Second, 0, 2, 2, 10),
			MaxWait:     oneOf(dice, time.Second, 0, 3, 3, 10, 10, 60),
		},
		Timeouts:   plan.Timeouts{FirstToken: 3 * time.Second, Attempt: oneOf(dice, time.Second, 4, 25), Total: 90 * time.Second},
		Breaker:    s.breaker,
		FallbackOn: fallbackOn,
	}
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

func oneOf(dice *rand.Rand, unit time.Duration, counts ...int) time.Duration {
	return unit * time.Duration(pick(dice, counts...))
}

func between(dice *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(dice.Int64N(int64(high-low)))
}
