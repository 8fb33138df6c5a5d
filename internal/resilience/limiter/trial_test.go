package limiter_test

import (
	"cmp"
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	epoch    = clock.Instant(time.Hour)
	meanSize = 1000 // tokens of a prompt, and of an answer
)

// trial offers a modelled provider twice its limit, through two workers, in virtual time. Times are in seconds.
type trial struct {
	provider
	calls   float64 // a second that the provider's limit comes to
	seconds float64
	latency float64 // of an answer, on average; zero: 0.3
	streams bool    // headers come at the start of an answer, not at its end
	skew    float64 // a prompt's real tokens over their estimate; zero: 1
	cached  float64 // the share of prompts that are read from the cache, for free
	stated  plan.Limits
	offered float64 // times the limit; zero: 2
	oneWay  float64 // between the gateway and the provider; zero: 0.015
	calm    float64 // until then only a twentieth of the offered load comes, and the figures start after it
	connect float64 // more for an attempt that finds no idle connection
	batch   float64 // calls come in bursts that hold this many seconds of the offered load

	// At changeAt every limit is multiplied by change, and the figures start anew after settling more seconds.
	changeAt, change, settling float64
}

// figures are the result of a trial.
type figures struct{ attempts, refused, used, allowed float64 }

func (f figures) use() float64      { return 100 * f.used / f.allowed }
func (f figures) refusals() float64 { return 100 * f.refused / f.attempts }

type event struct {
	at float64
	do func()
}

// agenda is a heap of events.
type agenda []event

func (a agenda) Len() int           { return len(a) }
func (a agenda) Less(i, j int) bool { return a[i].at < a[j].at }
func (a agenda) Swap(i, j int)      { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(e any)        { *a = append(*a, e.(event)) }

func (a *agenda) Pop() any {
	*a = (*a)[:len(*a)-1]
	return nil
}

// run is a trial under way.
type run struct {
	trial
	figures
	rng     *rand.Rand
	t       float64
	agenda  agenda
	idle    int // connections
	route   *scheduler.Route
	workers [2]*scheduler.Worker
}

func (tr trial) run(seed uint64) figures {
	r := &run{trial: tr, rng: rand.New(rand.NewPCG(seed, 0))}
	r.setUp()
	r.limits = slices.Clone(r.limits)
	for i := range r.limits {
		r.limits[i].level = r.limits[i].size() * (1 - r.limits[i].spent)
	}
	r.count()
	if r.ban > 0 {
		r.after(max(banAt+r.ban, r.calm), r.count)
	}
	if r.change != 0 {
		r.after(r.changeAt, r.changeLimits)
	}
	r.arrive()
	r.maintain()
	for r.t < r.seconds {
		next := r.agenda[0]
		heap.Pop(&r.agenda)
		r.t = next.at
		next.do()
	}
	r.used = r.limits[0].used
	return r.figures
}

func (r *run) setUp() {
	// Fast trials have a short queue, which only saves time: it is never empty either way.
	retry := plan.Retry{
		MaxAttempts: 4, Base: 500 * time.Millisecond, Max: 30 * time.Second, Patience: 2 * time.Second,
		MaxWait: clock.Seconds(max(2, min(60, 100/r.calls), 3*r.ban, 3*r.batch)),
	}
	p := &plan.Plan{Providers: []plan.Provider{{Name: "modelled", Bases: []plan.Base{{API: plan.OpenAI}}, Limits: r.stated}}}
	route := &plan.Route{Stages: [][]plan.Target{{{Weight: 1}}}, Policy: plan.Policy{Retry: retry, Breaker: plan.Breaker{Threshold: 5}}}
	r.route = scheduler.NewRoute(p, route, nil)
	shared := &store.Memory{}
	for i := range r.workers {
		r.workers[i] = scheduler.NewWorker(shared, r.rng)
	}
}

// count starts the figures. What is allowed is all that the binding limit holds now and gains until the end.
func (r *run) count() {
	l := &r.limits[0]
	l.advance(r.t)
	l.used = 0
	r.figures = figures{allowed: l.level + l.rate*(r.seconds-r.t)}
	if l.fixed {
		r.allowed -= l.size() // the window that opens at the end
	}
}

func (r *run) changeLimits() {
	r.calls *= r.change
	for i := range r.limits {
		r.limits[i].advance(r.t)
		r.limits[i].rate *= r.change
	}
	r.after(r.settling, r.count)
}

func (r *run) now() clock.Instant { return epoch.Add(clock.Seconds(r.t)) }

func (r *run) after(seconds float64, do func()) {
	heap.Push(&r.agenda, event{r.t + seconds, do})
}

// about returns a number within half of the mean.
func (r *run) about(mean float64) float64 { return mean * (0.5 + r.rng.Float64()) }

func (r *run) maintain() {
	for _, w := range r.workers {
		w.Maintain(r.now())
	}
	r.after(1, r.maintain)
}

func (r *run) arrive() {
	rate := cmp.Or(r.offered, 2) * r.calls
	if r.t < r.calm {
		rate /= 20
	}
	if r.batch == 0 {
		r.begin()
		r.after(r.rng.ExpFloat64()/rate, r.arrive)
		return
	}
	seconds := r.about(r.batch)
	for range int(math.Round(seconds * rate)) {
		r.begin()
	}
	r.after(seconds, r.arrive)
}

func (r *run) begin() {
	c := &caller{run: r, input: r.about(meanSize), output: r.about(meanSize)}
	c.estimate = c.input / cmp.Or(r.skew, 1)
	if r.rng.Float64() < r.cached {
		c.input /= 10
	}
	c.call = r.workers[r.rng.IntN(len(r.workers))].Begin(r.now(), r.route, c, scheduler.Terms{Terms: policy.Terms{Deadline: clock.Never}})
	c.next()
}

// caller is one call, and the network between it and the provider.
type caller struct {
	*run
	call                    *scheduler.Call
	permit                  *scheduler.Permit
	estimate, input, output float64
	alarm                   int // only the latest counts
}

func (*caller) Eligible(int) bool               { return true }
func (*caller) HasRoom(int) bool                { return true }
func (*caller) Prepare(int) bool                { return true }
func (*caller) Shadow(int, time.Duration)       {}
func (*caller) Repeatable() bool                { return true }
func (*caller) ReusesCache() bool               { return false }
func (*caller) HasResort() bool                 { return false }
func (*caller) Identity() breaker.Request       { return 0 }
func (*caller) Conversation() store.Fingerprint { return 0 }
func (c *caller) Wake()                         { c.wakeIn(0.0001) }

func (c *caller) Demand(int) scheduler.Demand {
	return scheduler.Demand{Load: limiter.Load{Calls: 1, Tokens: c.estimate, Input: c.estimate}}
}

func (c *caller) wakeIn(seconds float64) {
	c.alarm++
	alarm := c.alarm
	c.after(seconds, func() {
		if alarm == c.alarm {
			c.next()
		}
	})
}

func (c *caller) next() {
	const lateness = 0.002
	oneWay := cmp.Or(c.oneWay, 0.015)
	c.alarm++
	switch d, permit := c.call.Next(c.now()); d.Action {
	case policy.Send:
		c.permit = permit
		wayThere := c.about(oneWay)
		if c.idle > 0 {
			c.idle--
		} else {
			wayThere += c.connect
		}
		c.after(wayThere, func() { c.reach(c.about(oneWay)) })
	case policy.Wait:
		c.wakeIn(d.Review.Sub(c.now()).Seconds() + c.about(lateness))
	case policy.GiveUp:
	}
}

// reach plays the provider's side of an attempt.
func (c *caller) reach(wayBack float64) {
	c.attempts++
	admitted, wait := c.admit(c.t, cost{limiter.Requests: 1, limiter.Tokens: c.input, limiter.InputTokens: c.input})
	readings := c.headers(c.t)
	if admitted {
		c.answer(readings, wayBack)
		return
	}
	c.refused++
	c.after(wayBack, func() {
		c.idle++
		c.permit.End(c.now(), &scheduler.Outcome{Class: class.RateLimited, Wait: wait, Readings: readings})
		c.call.Fail(c.now(), 0, policy.Failure{Class: class.RateLimited, Wait: wait, HasWait: wait > 0})
		c.next()
	})
}

func (c *caller) answer(readings limiter.Readings, wayBack float64) {
	const pieces = 4
	took := c.about(cmp.Or(c.latency, 0.3))
	for i := 1.0; i <= pieces; i++ {
		c.after(took*i/pieces, func() { c.spend(c.t, cost{limiter.OutputTokens: c.output / pieces}) })
	}
	heardIn := took + wayBack
	if c.streams {
		heardIn = min(took, 0.5)
	}
	c.after(heardIn, func() {
		if c.atReply {
			readings = c.headers(c.t)
		}
		c.permit.ObserveHeaders(c.now(), &readings)
	})
	c.after(took+wayBack, func() {
		c.idle++
		c.permit.End(c.now(), &scheduler.Outcome{Use: limiter.Usage{Input: c.input, Output: c.output, Reported: true}})
	})
}
