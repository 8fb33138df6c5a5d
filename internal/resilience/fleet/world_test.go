package fleet

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/redis"
	"github.com/outrigger-dev/outrigger/internal/state/store"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// world is a fleet in virtual time. Its Envoys run the real sync against a real Redis, whose clock alone is replaced.
type world struct {
	t      *testing.T
	now    clock.Instant
	timers timer.Queue
	rng    *rand.Rand
	plan   plan.Plan
	envoys []*envoy

	conn    net.Conn
	replies *bufio.Reader
	down    bool
	syncs   int

	length         time.Duration                    // of each attempt
	outcome        func(e *envoy) scheduler.Outcome // of each attempt
	sent           int                              // attempts
	open, mostOpen int
	owed, mostOwed float64 // tokens sent and not yet earned back at the rate of tpm
	owedAt         clock.Instant
}

func newWorld(t *testing.T, limits plan.Limits, envoys int) *world {
	t.Helper()
	redis := harness.StartRedis(t)
	w := &world{t: t, now: clock.Instant(time.Hour), rng: rand.New(rand.NewPCG(1, 2))}
	w.conn = harness.Must(new(net.Dialer).DialContext(t.Context(), "tcp", redis.Addr))
	t.Cleanup(func() { _ = w.conn.Close() })
	w.replies = bufio.NewReader(w.conn)
	w.outcome = func(e *envoy) scheduler.Outcome { return scheduler.Outcome{Use: limiter.Usage{Input: e.tokens}} }
	w.plan = plan.Plan{
		Providers: []plan.Provider{{Name: "a", Bases: []plan.Base{{API: plan.OpenAI}}, Limits: limits}},
		Routes: []plan.Route{{Stages: [][]plan.Target{{{Weight: 1}}}, Policy: plan.Policy{
			Retry:   plan.Retry{MaxAttempts: 1, MaxWait: 3 * time.Second},
			Breaker: plan.Breaker{Threshold: 2, Reset: 30 * time.Second},
		}}},
	}
	for range envoys {
		w.addEnvoy()
	}
	return w
}

type ringer func(clock.Instant)

func (r ringer) OnTimer(now clock.Instant) { r(now) }

func (w *world) at(at clock.Instant, do func()) {
	w.timers.Schedule(&timer.Timer{Handler: ringer(func(clock.Instant) { do() })}, at)
}

// run lets time pass, and returns the attempts that were sent meanwhile.
func (w *world) run(d time.Duration) int {
	end, before := w.now.Add(d), w.sent
	for w.timers.Next() <= end {
		w.now = max(w.now, w.timers.Next())
		w.timers.Fire(w.now)
	}
	w.now = end
	return w.sent - before
}

// do sends one command to Redis, and returns its reply as it came.
func (w *world) do(command []byte) []byte {
	_, err := w.conn.Write(command)
	reply, _ := w.replies.ReadBytes('\n')
	if size, sizeErr := strconv.Atoi(strings.TrimSpace(string(reply[min(1, len(reply)):]))); sizeErr == nil && reply[0] == '$' {
		body := make([]byte, size+2)
		_, err = io.ReadFull(w.replies, body)
		reply = append(reply, body...)
	}
	if err != nil {
		w.t.Fatal(err)
	}
	return reply
}

func (w *world) setTokens(tokens float64) {
	for _, e := range w.envoys {
		e.tokens = tokens
	}
}

func (w *world) waitUpTo(d time.Duration) { w.plan.Routes[0].Policy.Retry.MaxWait = d }

func (w *world) restartRedis() { w.do(redis.Append(nil, "FLUSHALL")) }

var virtualScript = strings.Replace(script, "redis.call('TIME')", "cjson.decode(redis.call('GET', 'time'))", 1)

// envoy is one Envoy with one worker.
type envoy struct {
	store.Memory
	*world
	worker  *scheduler.Worker
	route   *scheduler.Route
	syncer  *Syncer
	offered float64 // calls a second
	tokens  float64 // of each call
	served  int
	log     []string
	dead    bool
	cutOff  bool // from Redis
}

func (w *world) addEnvoy() *envoy {
	e := &envoy{world: w, route: scheduler.NewRoute(&w.plan, &w.plan.Routes[0], nil)}
	e.worker = scheduler.NewWorker(&e.Memory, w.rng)
	e.worker.JoinFleet(true)
	e.syncer = Join(e, &plan.Redis{}, func(plan.Secret) string { return "" }, e.worker, []*scheduler.Route{e.route})
	e.repeat(func() clock.Instant { return e.syncer.Poll(w.now) })
	e.repeat(func() clock.Instant {
		e.worker.Maintain(w.now)
		return w.now.Add(time.Second)
	})
	e.repeat(func() clock.Instant {
		if e.offered == 0 {
			return w.now.Add(100 * time.Millisecond)
		}
		e.call()
		return w.now.Add(clock.Seconds(w.rng.ExpFloat64() / e.offered))
	})
	w.envoys = append(w.envoys, e)
	return e
}

func (e *envoy) repeat(step func() clock.Instant) {
	var again func()
	again = func() {
		if !e.dead {
			e.at(step(), again)
		}
	}
	e.at(e.now.Add(time.Duration(e.rng.Int64N(int64(minInterval)))), again)
}

func (e *envoy) Now() clock.Instant { return e.now }

func (e *envoy) Log(line string) { e.log = append(e.log, line) }

func (e *envoy) Post(_, _ string, request []byte, done func([]byte)) {
	var reply []byte
	if !e.down && !e.cutOff {
		e.syncs++
		e.do(redis.Append(nil, "SET", "time", fmt.Sprintf("[%d,%d]", e.now/1e9, e.now%1e9/1e3)))
		request = bytes.TrimSuffix(request, redis.Append(nil, "QUIT"))
		reply = e.do(bytes.Replace(request, redis.Append(nil, script)[4:], redis.Append(nil, virtualScript)[4:], 1))
	}
	e.at(e.now.Add(2*time.Millisecond), func() { done(reply) })
}

// caller is a call that any target can take.
type caller struct {
	*envoy
	call  *scheduler.Call
	timer timer.Timer
}

func (e *envoy) call() {
	c := &caller{envoy: e}
	c.timer.Handler = c
	c.call = e.worker.Begin(e.now, e.route, c, scheduler.Terms{Terms: policy.Terms{Deadline: clock.Never}})
	c.OnTimer(e.now)
}

func (c *caller) OnTimer(now clock.Instant) {
	switch d, permit := c.call.Next(now); d.Action {
	case policy.Wait:
		c.timers.Schedule(&c.timer, d.Review)
	case policy.Send:
		c.book()
		outcome := c.outcome(c.envoy)
		if outcome.Class == class.OK {
			permit.Alive(now)
		}
		end := func() {
			c.open--
			permit.End(c.now, &outcome)
		}
		if c.length == 0 {
			end()
		} else {
			c.at(now.Add(c.length), end)
		}
	case policy.GiveUp:
	}
}

func (e *envoy) book() {
	e.sent++
	e.served++
	e.open++
	earned := float64(e.plan.Providers[0].Limits.TPM) * e.now.Sub(e.owedAt).Minutes()
	e.owed, e.owedAt = max(0, e.owed-earned)+e.tokens, e.now
	e.mostOpen, e.mostOwed = max(e.mostOpen, e.open), max(e.mostOwed, e.owed)
}

func (*caller) HasRoom(int) bool                { return true }
func (*caller) Prepare(int) bool                { return true }
func (*caller) Shadow(int, time.Duration)       {}
func (*caller) Eligible(int) bool               { return true }
func (*caller) Repeatable() bool                { return true }
func (*caller) HasResort() bool                 { return false }
func (*caller) ReusesCache() bool               { return false }
func (*caller) Identity() breaker.Request       { return 1 }
func (*caller) Conversation() store.Fingerprint { return 1 }
func (c *caller) Wake()                         { c.timers.Schedule(&c.timer, c.now) }

func (c *caller) Demand(int) scheduler.Demand {
	return scheduler.Demand{Model: "m", Load: limiter.Load{Calls: 1, Tokens: c.tokens, Input: c.tokens}}
}

func (e *envoy) status() scheduler.Status {
	e.call()
	return e.worker.Snapshot(e.now, nil)["a"]
}
