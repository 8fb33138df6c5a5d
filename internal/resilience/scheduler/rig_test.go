package scheduler

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const start = clock.Instant(time.Hour)

// rig is two workers on one store, and a clock that moves a nanosecond with each event.
type rig struct {
	t       *testing.T
	shared  tallied
	workers [2]*Worker
	plan    plan.Plan
	route   *Route
	now     clock.Instant
	waiting []*caller
	served  []string // the names of the calls that were sent, in order
}

// tallied counts the calls that would go to Envoy.
type tallied struct {
	store.Memory
	gets, sets int
}

func (s *tallied) Get(key string) ([]byte, uint32) {
	s.gets++
	return s.Memory.Get(key)
}

func (s *tallied) Set(key string, value []byte, version uint32) bool {
	s.sets++
	return s.Memory.Set(key, value, version)
}

// newRig has a provider for each of the limits, and a route through all of them in order.
func newRig(t *testing.T, limits ...plan.Limits) *rig {
	r := &rig{t: t, now: start}
	for i := range r.workers {
		r.workers[i] = NewWorker(&r.shared, rand.New(rand.NewPCG(uint64(i), 0)))
	}
	var stages [][]plan.Target
	for i, l := range limits {
		r.plan.Providers = append(r.plan.Providers, plan.Provider{Name: "p" + strconv.Itoa(i), Bases: []plan.Base{{}}, Limits: l})
		stages = append(stages, []plan.Target{{Provider: i, Weight: 1}})
	}
	r.setRoute(stages...)
	return r
}

func (r *rig) setRoute(stages ...[]plan.Target) {
	r.route = NewRoute(&r.plan, &plan.Route{Stages: stages, Policy: plan.Policy{
		Retry:      plan.Retry{MaxAttempts: 4, Base: time.Second / 2, Max: time.Minute, Patience: 2 * time.Second, MaxWait: time.Minute},
		Breaker:    plan.Breaker{Threshold: 2, Reset: 30 * time.Second},
		FallbackOn: class.SetOf(class.RateLimited, class.Overloaded, class.QuotaExhausted, class.TooLargeForLimit),
	}}, func(name plan.Secret) string { return string(name) })
}

func (r *rig) tick() clock.Instant {
	r.now++
	return r.now
}

// ask is a request. Its zero value will do.
type ask struct {
	name, model  string
	key          store.Fingerprint
	tokens       float64
	priority     limiter.Priority
	conversation store.Fingerprint

	from   breaker.Caller
	client *plan.Client

	cacheReadsFree, reusesCache, streams bool
}

// caller is a call and its latest decision.
type caller struct {
	*Call
	ask
	policy.Decision
	rig    *rig
	permit *Permit       // of its latest attempt
	shadow time.Duration // that it was told to send
}

func (c *caller) Shadow(_ int, timeout time.Duration) { c.shadow = timeout }

func (*caller) Eligible(int) bool                 { return true }
func (*caller) Repeatable() bool                  { return true }
func (*caller) HasRoom(int) bool                  { return true }
func (*caller) Prepare(int) bool                  { return true }
func (*caller) HasResort() bool                   { return false }
func (c *caller) Identity() breaker.Request       { return breaker.Request(c.conversation) }
func (c *caller) Conversation() store.Fingerprint { return c.conversation }
func (c *caller) ReusesCache() bool               { return c.reusesCache }
func (c *caller) Wake()                           { c.Review = c.rig.now }

func (c *caller) Demand(int) Demand {
	return Demand{
		Model: c.model, ClientKey: c.key, CacheReadsFree: c.cacheReadsFree,
		Load: limiter.Load{Calls: 1, Tokens: c.tokens, Input: c.tokens},
	}
}

// call begins a call on a worker, and takes its first decision.
func (r *rig) call(worker int, a ask) *caller {
	c := &caller{ask: a, rig: r}
	c.Call = r.workers[worker].Begin(r.tick(), r.route, c, Terms{Terms: policy.Terms{Deadline: clock.Never}, Priority: a.priority, Caller: a.from, Client: a.client, Streams: a.streams})
	if c.next(); c.Action == policy.Wait {
		r.waiting = append(r.waiting, c)
	}
	return c
}

func (c *caller) next() {
	var permit *Permit
	if c.Decision, permit = c.Next(c.rig.tick()); permit != nil {
		c.permit = permit
		c.rig.served = append(c.rig.served, c.name)
	}
}

// runTo lets time pass, with the workers tending and the waiting calls looking again when they are due.
func (r *rig) runTo(end time.Duration) {
	for r.now < start.Add(end) {
		ms := r.now.Sub(start).Milliseconds() + 1
		r.now = start.Add(time.Duration(ms) * time.Millisecond)
		if ms%1000 == 0 {
			r.workers[0].Maintain(r.tick())
			r.workers[1].Maintain(r.tick())
		}
		for i := range r.waiting { // the latest first, so that order is not the rig's doing
			if c := r.waiting[len(r.waiting)-1-i]; c.Action == policy.Wait && c.Review <= r.now {
				c.next()
			}
		}
	}
}

// race lets a rival act just before the nth write from now.
func (r *rig) race(n int, rival func()) {
	r.shared.BeforeSet = func() {
		if n--; n == 0 {
			rival()
		}
	}
}

func (r *rig) expectServed(want string) {
	r.t.Helper()
	if got := strings.Join(strings.Fields(strings.Join(r.served, " ")), " "); got != want {
		r.t.Fatalf("at %v the calls served are %q, want %q", r.now.Sub(start).Round(time.Millisecond), got, want)
	}
}

func (c *caller) sends(target int) *caller {
	c.rig.t.Helper()
	if c.Action != policy.Send || c.Target != target {
		c.rig.t.Fatalf("got %+v, want it sent to target %d", c.Decision, target)
	}
	return c
}

func (c *caller) waitsUntil(want time.Duration) *caller {
	c.rig.t.Helper()
	if got := c.At.Sub(start).Round(time.Millisecond); c.Action != policy.Wait || got != want {
		c.rig.t.Fatalf("got %+v at %v, want a wait until %v", c.Decision, got, want)
	}
	return c
}

func (c *caller) givesUp(why class.Class) {
	c.rig.t.Helper()
	if c.Action != policy.GiveUp || c.Why != why {
		c.rig.t.Fatalf("got %+v, want it to give up on %v", c.Decision, why)
	}
}

func (c *caller) ends(o Outcome) Shift { return c.permit.End(c.rig.tick(), &o) }

func (c *caller) succeeds() {
	c.permit.Alive(c.rig.tick())
	c.ends(Outcome{})
}

func (c *caller) hangsUp() {
	c.Leave(c.rig.tick())
	c.Action = policy.GiveUp
}
