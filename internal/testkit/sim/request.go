package sim

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const usualTokens = 1000

// request is what a client asks for.
type request struct {
	client       int
	tokens       float64
	priority     limiter.Priority
	conversation store.Fingerprint
	barred       uint8 // a bit for each target that cannot take it
	creates      bool  // it must not run twice
	streams      bool
	hasResort    bool
	timeout      time.Duration // zero for the route's
	hangUpAfter  time.Duration // zero for never
}

func plainRequest(client int) request { return request{client: client, tokens: 10} }

// anyCall starts a random call.
func (w *world) anyCall(k *worker) {
	oneIn := func(n int) bool { return w.dice.IntN(n) == 0 }
	r := request{
		client: w.dice.IntN(clients), tokens: float64(1 + w.dice.IntN(usualTokens)),
		conversation: store.Fingerprint(w.dice.Uint64()), streams: oneIn(2), hasResort: oneIn(10),
	}
	if oneIn(200) {
		r.tokens *= 200
	}
	if oneIn(8) {
		r.priority = limiter.Low
	}
	if oneIn(20) {
		r.barred = uint8(w.dice.Uint32())
	} else if oneIn(20) {
		r.creates, r.barred = true, ^uint8(1)
	}
	if oneIn(10) {
		r.timeout = between(w.dice, time.Millisecond, 10*time.Second)
	}
	if oneIn(15) {
		r.hangUpAfter = between(w.dice, time.Millisecond, pick(w.dice, time.Second, 25*time.Second))
	}
	w.begin(k, pick(w.dice, w.routes...), r)
}

// Eligible implements scheduler.Request.
func (r *request) Eligible(target int) bool { return r.barred&(1<<target) == 0 }

// Repeatable implements scheduler.Request.
func (r *request) Repeatable() bool { return !r.creates }

// HasResort implements scheduler.Request.
func (r *request) HasResort() bool { return r.hasResort }

// Conversation implements scheduler.Request.
func (r *request) Conversation() store.Fingerprint { return r.conversation }

// ReusesCache implements scheduler.Request.
func (*request) ReusesCache() bool { return false }

// Demand implements scheduler.Request.
func (c *call) Demand(target int) scheduler.Demand {
	s := c.route.sites[target]
	d := scheduler.Demand{Model: s.model, Load: limiter.Load{Calls: 1, Tokens: c.tokens, Input: c.tokens / 2}}
	if len(s.keys) > 1 {
		d.ClientKey = store.Fingerprint(1 + c.client)
	}
	return d
}

// Wake implements scheduler.Request.
func (c *call) Wake() {
	c.world.require(c.phase == waiting, Leaks, "a call that does not wait still has a place in line")
	c.worker.timers.RingBy(&c.timer, c.worker.now)
}

func (c *call) key(s *site) *key { return &s.keys[c.client%len(s.keys)] }
