// Package sim runs the real policy, breaker and limiter in virtual time, and holds them to the rules of a call.
//
// A seed makes a world: a configuration, some workers on one shared store, and providers that fail in every way
// for a while and then heal. The world drives package scheduler as the filter does. Beside it, it keeps books of
// its own on what each call was told and what it did, and every decision is checked against those.
//
// Where workers race, the books cannot know who came first. They then give the benefit of the doubt.
package sim

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/filter/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	dawn = clock.Instant(time.Hour)

	maxSkew  = 2 * time.Millisecond // how stale a worker's reading of the clock may be
	maxRaces = 4                    // that one event may lose
	// blur is how far the books' idea of a moment may be from a worker's.
	blur = 10 * time.Millisecond

	healTime  = 150 * time.Second // enough for the longest reset, and for two tests of a parked target
	drainTime = 150 * time.Second // enough for every call to end, every bucket to fill and every pace to lapse
)

// world is one run.
type world struct {
	*scenario
	dice    *rand.Rand
	shared  store.Memory
	workers []*worker
	tally   Tally
	broken  error

	now     clock.Instant
	stalled time.Duration // all steps of the clock together
	healed  bool
	open    int // calls that have not ended

	acting    *worker       // whose event is running, unless another has cut in
	races     int           // how often others have cut into that event
	overrun   float64       // the tokens that attempts ending within that event used beyond their reservations
	deadUntil clock.Instant // a dead worker's seats may last until then
}

// worker is one thread of Envoy.
type worker struct {
	*scheduler.Worker
	world   *world
	timers  timer.Queue
	tending timer.Timer
	skew    time.Duration
	now     clock.Instant
	calls   []*call
	lapsed  bool // its seats may have run out while the clock stepped
}

// Ring is the housekeeping of each second.
func (k *worker) Ring(now clock.Instant) {
	k.timers.RingBy(&k.tending, now.Add(time.Second))
	k.world.acting = nil // Maintain writes in the order of a map, so a race there would not play the same twice
	k.Maintain(now)
	k.lapsed = false
}

func (k *worker) due() clock.Instant { return k.timers.Next().Add(k.skew) }

// Run plays the world of a seed, and returns the first breach of a rule.
func Run(seed uint64) (Tally, error) {
	w := &world{dice: rand.New(rand.NewPCG(seed, 0)), now: dawn}
	w.scenario = newScenario(w.dice)
	w.shared.BeforeSet = w.race
	for range 1 + w.dice.IntN(6) {
		w.workers = append(w.workers, w.newWorker())
	}

	for end := w.now.Add(w.stormTime); w.now < end && w.broken == nil; {
		w.pass(time.Duration(w.dice.ExpFloat64() / w.callsPerSecond * float64(time.Second)))
		w.mishap()
		w.act(pick(w.dice, w.workers...), w.anyCall)
	}
	w.heal()
	w.pass(drainTime)
	w.checkRest()
	return w.tally, w.broken
}

func (w *world) newWorker() *worker {
	k := &worker{Worker: scheduler.NewWorker(&w.shared, w.dice), world: w, skew: between(w.dice, 0, maxSkew)}
	k.tending.Ringer = k
	k.timers.RingBy(&k.tending, w.now)
	return k
}

// pass runs all that is due within the span.
func (w *world) pass(span time.Duration) {
	for end := w.now.Add(span); w.broken == nil; {
		next := w.workers[0]
		for _, k := range w.workers[1:] {
			if k.due() < next.due() {
				next = k
			}
		}
		w.now = max(w.now, min(end, next.due()))
		if next.due() > end {
			return
		}
		w.act(next, ring)
	}
}

func ring(k *worker) { k.timers.Ring(k.now) }

// act runs one event on a worker.
func (w *world) act(k *worker, event func(*worker)) {
	w.acting, w.races, w.overrun = k, 0, 0
	w.enter(k, event)
	w.acting = nil
}

func (w *world) enter(k *worker, event func(*worker)) {
	w.now++
	k.now = w.now.Add(-k.skew)
	event(k)
}

// race lets another worker act between one's read of shared data and its write.
func (w *world) race() {
	k := w.acting
	if k == nil || w.races == maxRaces || w.dice.Float64() >= w.raceChance {
		return
	}
	rival := pick(w.dice, w.workers...)
	if rival == k {
		return
	}
	w.acting = nil
	w.races++
	w.tally[Races]++
	switch {
	case rival.due() <= w.now.Add(time.Millisecond):
		w.now = max(w.now, rival.due())
		w.enter(rival, ring)
	case len(rival.calls) > 0 && (w.healed || w.dice.IntN(2) == 0):
		w.enter(rival, func(*worker) { pick(w.dice, rival.calls...).hurry() })
	case !w.healed:
		w.enter(rival, w.anyCall)
	}
	w.acting = k
}

// raced reports whether the running event has overlapped with another.
func (w *world) raced() bool { return w.races > 0 }

// mishap now and then kills a worker, or steps the clock as a frozen machine does.
func (w *world) mishap() {
	switch w.dice.IntN(3000) {
	case 0:
		i := w.dice.IntN(len(w.workers))
		for k := w.workers[i]; len(k.calls) > 0; {
			k.calls[0].vanish()
		}
		w.workers[i], w.deadUntil = w.newWorker(), w.now.Add(lease.Term+blur)
		w.tally[Deaths]++
	case 1:
		step := between(w.dice, 0, 12*time.Second)
		w.now, w.stalled = w.now.Add(step), w.stalled+step
		for _, k := range w.workers {
			k.lapsed = k.lapsed || step > lease.Term-2*time.Second
		}
		w.tally[Steps]++
	}
}

// lapsed reports whether a living worker's seats may be missing.
func (w *world) lapsed() bool {
	for _, k := range w.workers {
		if k.lapsed {
			return true
		}
	}
	return false
}

// heal ends all faults, and sends every target a trickle of calls, with each key.
func (w *world) heal() {
	const every = 3 * time.Second
	w.healed = true
	for range healTime / every {
		for _, s := range w.sites {
			for key := range s.keys {
				w.pass(every / time.Duration(len(w.sites)*len(s.keys)))
				w.act(pick(w.dice, w.workers...), func(k *worker) { w.begin(k, s.direct, plainRequest(key)) })
			}
		}
	}
}

// checkRest looks at a world in which nothing has happened for a long time.
func (w *world) checkRest() {
	w.require(w.open == 0, Ends, "calls are left that never ended")
	for _, k := range w.workers {
		statuses := k.Snapshot(w.now, nil)
		for _, at := range w.sites {
			label := w.plan.Label(at.Target)
			s := statuses[label]
			w.require(s.Breaker == scheduler.BreakerClosed, Heals, "the breaker of "+label+" never closed")
			w.require(s.Parked == 0 && s.Pause == 0, Heals, label+" was never freed")
			w.require(s.Queue == 0, Leaks, "a place in line is left at "+label)
			w.require(s.Spent == 0, Leaks, "a permit is still out at "+label)
		}
	}
}

func (w *world) require(holds bool, rule Rule, breach string) {
	if !holds && w.broken == nil {
		w.broken = fmt.Errorf("at %v, rule %q is broken: %s", w.now.Sub(dawn), rule, breach)
	}
}
