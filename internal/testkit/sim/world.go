package sim

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	start = clock.Instant(time.Hour)

	workers = 3
	// overlap is how close two workers' events must be for one to run in the middle of the other.
	overlap = 10 * time.Millisecond
	// restTime is enough for every bucket to fill and every learned rate to lapse.
	restTime = 150 * time.Second
)

// world is one play of a scenario.
type world struct {
	*Scenario
	route     *scheduler.Route // nil with no gateway
	providers []*provider
	workers   []*worker
	shared    store.Memory
	rng       *rand.Rand

	now     clock.Instant
	acting  *worker       // whose event is running, unless another has cut in
	frozen  time.Duration // all freezes together
	pending int           // calls and sources of calls that have not ended

	result Result
	breach error
}

// worker is one thread of Envoy. The timers of its clients are kept with its own.
type worker struct {
	*scheduler.Worker
	world       *world
	timers      timer.Queue
	maintenance timer.Timer
	calls       []*call
	now         clock.Instant
}

// OnTimer is the housekeeping of each second.
func (k *worker) OnTimer(now clock.Instant) {
	w := k.world
	k.timers.Schedule(&k.maintenance, now.Add(time.Second))
	w.acting = nil // it writes in the order of a map, so an overlap would not play the same twice
	k.Maintain(now)
	if w.Crashes && w.pending > 0 && w.rng.IntN(300) == 0 {
		k.crash(now)
	}
}

// crash kills the worker, and tells the scheduler nothing of its calls.
func (k *worker) crash(now clock.Instant) {
	k.world.count("dead workers")
	k.Worker = scheduler.NewWorker(&k.world.shared, k.world.rng)
	for len(k.calls) > 0 {
		c := k.calls[0]
		for _, a := range c.running {
			a.provider.inFlight--
		}
		c.forget()
		c.client.receive(now, response{class: class.Connection})
	}
}

// Direct plays the scenario with no gateway: every client calls the first provider.
func (s *Scenario) Direct() Result {
	w := newWorld(s)
	w.play()
	return w.result
}

// Gateway plays the scenario through Outrigger. The error is the first broken promise.
func (s *Scenario) Gateway() (Result, error) {
	w := newWorld(s)
	w.route, w.shared.BeforeSet = s.newRoute(), w.cutIn
	w.play()
	for end := w.now.Add(restTime); w.now < end && w.breach == nil; {
		w.step()
	}
	w.auditRest()
	return w.result, w.breach
}

func (s *Scenario) newRoute() *scheduler.Route {
	p, route := &plan.Plan{}, &plan.Route{Policy: s.Policy}
	for i, provider := range s.Providers {
		planned := plan.Provider{Name: "p" + strconv.Itoa(i), Bases: []plan.Base{{}}, Limits: provider.Limits}
		if !provider.ClientKeys {
			planned.Key = "KEY"
		}
		if !provider.Equal {
			route.Stages = append(route.Stages, nil)
		}
		stage := &route.Stages[len(route.Stages)-1]
		p.Providers, *stage = append(p.Providers, planned), append(*stage, plan.Target{Provider: i, Model: model, Weight: 1})
	}
	return scheduler.NewRoute(p, route, func(name plan.Secret) string { return string(name) })
}

func newWorld(s *Scenario) *world {
	w := &world{Scenario: s, rng: rand.New(rand.NewPCG(s.Seed, 0)), now: start, result: Result{Events: map[string]int{}}}
	for i, p := range s.Providers {
		w.providers = append(w.providers, &provider{Provider: p, index: i})
	}
	for range workers {
		k := &worker{Worker: scheduler.NewWorker(&w.shared, w.rng), world: w}
		k.maintenance.Handler = k
		k.timers.Schedule(&k.maintenance, start)
		w.workers = append(w.workers, k)
	}
	for _, k := range w.workers {
		for i, caller := range s.Callers {
			a := &arrivals{worker: k, caller: i, rng: rand.New(rand.NewPCG(w.rng.Uint64(), w.rng.Uint64())), at: start.Add(caller.From)}
			a.Handler = a
			w.pending++
			a.schedule()
		}
	}
	return w
}

func (w *world) play() {
	for w.pending > 0 && w.breach == nil {
		if w.Crashes && w.rng.IntN(10_000) == 0 {
			w.freeze(time.Duration(w.rng.Int64N(int64(2 * lease.Term))))
		}
		w.step()
	}
}

func (w *world) freeze(span time.Duration) {
	w.count("freezes")
	w.now, w.frozen = w.now.Add(span), w.frozen+span
}

func (w *world) step() {
	w.acting = w.nextWorker(nil)
	w.run(w.acting)
	w.acting = nil
}

func (w *world) nextWorker(except *worker) (next *worker) {
	for _, k := range w.workers {
		if k != except && (next == nil || k.timers.Next() < next.timers.Next()) {
			next = k
		}
	}
	return next
}

func (w *world) run(k *worker) {
	w.now = max(w.now+1, k.timers.Next())
	k.now = w.now
	k.timers.Fire(k.now)
}

// cutIn lets another worker act between one's read of shared data and its write.
func (w *world) cutIn() {
	k := w.acting
	if k == nil || w.rng.IntN(4) != 0 {
		return
	}
	if rival := w.nextWorker(k); rival.timers.Next() <= k.now.Add(overlap) {
		w.count("clashing writes")
		w.acting = nil
		w.run(rival)
		w.acting = k
	}
}

func (w *world) count(event string) { w.result.Events[event]++ }

func (w *world) require(holds bool, breach string) {
	if !holds && w.breach == nil {
		w.breach = fmt.Errorf("at %v, %s", w.now.Sub(start), breach)
	}
}
