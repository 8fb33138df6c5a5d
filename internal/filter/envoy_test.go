package filter

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/core/task"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Each provider's host is its name. Routes and policies are named by their model.
const testConfig = `
max_body: 4KiB
max_buffered: 8KiB
providers:
  a: {url: "http://a/v1", key_env: KEY}
  b: {url: "http://b/v1", key_env: KEY}
  c: {url: "http://c/v1", key_env: KEY}
  claude: {url: "http://claude", api: anthropic, key_env: KEY}
  gpt: {url: "http://gpt/v1", vendor: openai, key_env: KEY}
  az: {url: "http://az/v1", vendor: azure, key_env: KEY}
  deep: {url: "http://deep/v1", vendor: deepseek, key_env: KEY}
  rock: {url: "http://rock", api: anthropic, vendor: azure, key_env: KEY}
  mine: {url: "http://mine", api: anthropic}
  gem: {url: "http://gem", api: gemini, key_env: KEY}
  slow: {url: "http://slow/v1", key_env: KEY, max_concurrent: 1}
routes:
  - {model: alone, targets: [a]}
  - {model: other, targets: [c]}
  - {model: two, targets: [a, b], retry: {patience: 0s}}
  - {model: three, targets: [a, b, c], retry: {patience: 0s}}
  - {model: named, targets: [a/old, b/new]}
  - {model: held, targets: [a, b], hold: complete, hedge: off, timeouts: {attempt: 1m}}
  - {model: hasty, targets: [a, b], hedge: off, timeouts: {first_token: 10s}}
  - {model: foreign, targets: [claude, a/chat-model], retry: {patience: 0s}}
  - {model: cached, targets: [a, cache], retry: {max_attempts: 1}}
  - {model: fitted, targets: [deep, gpt/gpt-5.5], retry: {max_attempts: 2}}
  - {model: gpt-5.5, targets: [gpt, az], retry: {max_attempts: 2}}
  - {model: thinker, targets: [claude, gpt/gpt-6-sol], retry: {max_attempts: 2}}
  - {model: reader, targets: [claude, gpt/gpt-5.5], retry: {max_attempts: 2}}
  - {model: gpt-5, targets: [gpt, gpt/gpt-5-pro], retry: {max_attempts: 2}}
  - {model: hosted, targets: [claude, "rock/anthropic.*"], retry: {max_attempts: 2}}
  - {model: rock, targets: [rock]}
  - {model: changed, targets: [{provider: claude, drop: [x], set: {y: [1]}, drop_betas: [bad-*]}, {provider: a, model: z, drop: [novel]}], retry: {max_attempts: 2}}
  - {model: accounts, targets: [a, b], retry: {max_attempts: 2, patience: 0s}}
  - {model: stored, targets: [a, b, gpt], retry: {max_attempts: 2, patience: 0s}}
  - {model: newest, targets: [claude, claude/claude-sonnet-5-5], retry: {max_attempts: 2}}
  - {model: schemaless, targets: [a, deep]}
  - {model: signed, targets: [gem]}
  - {model: subscribed, targets: [mine, claude], retry: {max_attempts: 2}}
  - {model: abroad, targets: [a/first, {provider: b, model: second, max_tokens: 7, set: {seed: 1}, drop: [novel]}], retry: {patience: 1m}}
  - {model: brittle, targets: [a, b], breaker: {threshold: 1}}
  - {model: narrow, targets: [slow, b], breaker: {threshold: 1}}
  - {model: slow, targets: [slow]}
  - {model: patient, targets: [a, b], retry: {max_attempts: 2, wait_out: 10s}}
  - {model: "m*", targets: [[{provider: b, model: m, max_tokens: 100, tpm: 1000000}, a], claude/other, cache, {reply: Later.}]}
`

// routerTurn is how long a busy outer router may take to act.
const routerTurn = 10 * time.Millisecond

// fakeEnvoy is a worker's host and the outer router, in virtual time. It shows what real Envoy cannot be made to do
// on demand, such as hours of silence; Envoy's own ways are proven in e2e.
type fakeEnvoy struct {
	store.Memory
	now     clock.Instant
	gateway *Gateway
	clients []*client
	shadows []*client
	events  []string // what clients, providers and the operator have seen
	calls   []journal.Line
	series  []string
	values  map[string]uint64
}

func newEnvoy(t *testing.T, configuration string) *fakeEnvoy {
	t.Helper()
	c, err := config.Parse("test", []byte(configuration))
	if err != nil {
		t.Fatal(err)
	}
	e := &fakeEnvoy{now: clock.Instant(time.Hour), values: map[string]uint64{}}
	e.gateway = New(e, rand.New(rand.NewPCG(1, 2))).Load(&c.Plan)
	return e
}

// Now lets only the work of a task take time.
func (e *fakeEnvoy) Now() clock.Instant {
	if task.Running() {
		e.now = e.now.Add(time.Millisecond)
	}
	return e.now
}

func (e *fakeEnvoy) Date() time.Time                             { return time.Unix(1_800_000_000, int64(e.now)) }
func (e *fakeEnvoy) Record(id uint32, value uint64)              { e.values[e.series[id]] += value }
func (*fakeEnvoy) TickEvery(time.Duration)                       {}
func (*fakeEnvoy) Nudge()                                        {}
func (*fakeEnvoy) Post(_, _ string, _ []byte, done func([]byte)) { done(nil) }

func (*fakeEnvoy) Getenv(name string) string {
	return map[string]string{"KEY": "sk-the-gateways-key", "ONE": "sk-team-one", "TWO": "sk-team-two"}[name]
}

func (e *fakeEnvoy) Define(_ metrics.Type, name string) uint32 {
	e.series = append(e.series, name)
	return uint32(len(e.series) - 1)
}

func (e *fakeEnvoy) Log(text string) {
	var line journal.Line
	_ = json.Unmarshal([]byte(text), &line) // a bad line shows as an empty one
	if line.Event == journal.CallEnded {
		e.calls = append(e.calls, line)
		return
	}
	e.see("log %s %s %s", strings.TrimPrefix(string(line.Event), string(journal.AttemptFailed)), line.Class, line.Next)
}

func (e *fakeEnvoy) see(format string, args ...any) {
	e.events = append(e.events, strings.Join(strings.Fields(fmt.Sprintf(format, args...)), " "))
}

// pass lets time go by.
func (e *fakeEnvoy) pass(d time.Duration) {
	for end := e.now.Add(d); ; {
		if e.gateway.Next() <= e.now { // a nudge comes before the router's turn
			e.gateway.Tick()
		}
		next := clock.Never
		for _, c := range e.clients {
			next = min(next, c.route())
		}
		for _, c := range e.shadows {
			next = min(next, c.route())
		}
		if next = min(next, e.gateway.Next()); next > end {
			e.now = max(e.now, end)
			return
		}
		e.now = max(e.now, next)
	}
}

// wantIdle hangs up every client, and checks that nothing is left of any call.
func (e *fakeEnvoy) wantIdle(t *testing.T) {
	t.Helper()
	for _, c := range slices.Concat(e.clients, e.shadows) {
		c.hangUp()
	}
	e.pass(lingerTime)
	g := e.gateway
	if left := [...]int64{g.Streams, g.Waiting, g.Calls, int64(len(g.calls) + g.Lane.Len() + g.Memory.Kept), g.Memory.Buffered.Held(), g.Memory.Draining.Held()}; left != [6]int64{} {
		t.Errorf("streams, waiters, calls, jobs, and kept, buffered and draining bytes are %v, want none", left)
	}
	stacks := make([]byte, 64<<10)
	if strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "[coroutine") {
		t.Error("a task was neither finished nor cancelled")
	}
}

// client is one call, as the outer router has it.
type client struct {
	envoy   *fakeEnvoy
	headers header.List
	body    string
	partial bool // the rest of its body never comes
	direct  bool // it is the filter's own, and does not pass the outer router

	streams   []*fakeStream // open, oldest first
	passes    int
	copied    int // bytes of its body, into the VM
	nextPass  clock.Instant
	isStandby bool // the next pass is one

	missesCuts bool // the reply's headers came while a pass was due

	status   int
	reply    header.List
	received string
}

func (e *fakeEnvoy) post(path, body string, more header.List) *client {
	h := header.List{{":method", "POST"}, {":path", path}, {":authority", "localhost"}}
	c := &client{envoy: e, headers: slices.Concat(h, more, header.List{{header.Call, strconv.Itoa(len(e.clients))}}), body: body}
	e.clients = append(e.clients, c)
	return c
}

// route does what the outer router has to do by now, and returns when it next has something to do.
func (c *client) route() clock.Instant {
	for _, s := range slices.Clone(c.streams) {
		if s.answered && s.headers[Response].Get(header.Retry) != "" && !c.direct {
			if s.pass == c.passes {
				c.nextPass, c.isStandby = 0, false
			}
			s.close()
		}
	}
	for _, s := range slices.Clone(c.streams) {
		if s.answered && c.status == 0 {
			c.missesCuts = c.nextPass < c.envoy.now.Add(routerTurn)
			c.status, _ = strconv.Atoi(s.headers[Response].Get(":status"))
			c.reply, c.nextPass = s.headers[Response], clock.Never
			if c.direct {
				c.envoy.see("shadow ends")
			} else {
				c.envoy.see("client gets %d %s", c.status, c.reply.Get(header.Target))
			}
			c.closeAllBut(s)
		}
	}
	for _, s := range slices.Clone(c.streams) {
		if c.received, s.delivered = c.received+s.delivered, ""; s.reset && !c.missesCuts {
			c.envoy.see("client is cut off")
		}
		if s.reset || (s.answered && s.ended && len(s.bodies[Response]) == 0) {
			s.close()
		}
	}
	if c.nextPass <= c.envoy.now {
		c.send()
		return c.route()
	}
	return c.nextPass
}

func (c *client) send() {
	c.passes++
	s := &fakeStream{client: c, pass: c.passes}
	s.headers[Request] = append(slices.Clone(c.headers),
		[2]string{header.AttemptCount, strconv.Itoa(c.passes)}, [2]string{header.Standby, strconv.FormatBool(c.isStandby)})
	s.bodies[Request] = []byte(c.body)
	s.attempt, c.streams = c.envoy.gateway.NewAttempt(s), append(c.streams, s)
	every := c.envoy.gateway.standbyInterval
	if c.nextPass, c.isStandby = c.envoy.now.Add(every), true; c.partial || c.direct || every == 0 {
		c.nextPass = clock.Never
	}
	s.callback(Request, func() Flow { return s.attempt.RequestHeaders(false) })
	s.callback(Request, func() Flow { return s.attempt.RequestBody(len(c.body), !c.partial) })
}

func (c *client) hangUp() {
	c.nextPass = clock.Never
	c.closeAllBut(nil)
}

func (c *client) closeAllBut(winner *fakeStream) {
	for _, s := range slices.Clone(c.streams) {
		if s != winner {
			s.close()
		}
	}
}

// fakeStream is one pass of a request through the filter.
type fakeStream struct {
	client  *client
	attempt *Attempt
	pass    int

	headers   [2]header.List
	bodies    [2][]byte
	provider  string // that has the request
	details   string
	delivered string // to the outer router

	answered, local, ended, reset, cut bool
	panics                             bool // at the next read of the reply
}

func (s *fakeStream) callback(side Side, do func() Flow) {
	if !s.local && !s.reset {
		defer s.attempt.Recover()
		if do() == Continue {
			s.Resume(side)
		}
	}
}

func (s *fakeStream) respond(status int, h header.List) {
	s.headers[Response] = append(header.List{{":status", strconv.Itoa(status)}}, h...)
	s.callback(Response, func() Flow { return s.attempt.ResponseHeaders(false) })
}

func (s *fakeStream) piece(data string, end bool) {
	if !s.local {
		s.bodies[Response], s.ended = append(s.bodies[Response], data...), end
		s.callback(Response, func() Flow { return s.attempt.ResponseBody(len(s.bodies[Response]), end) })
	}
}

// breakOff is the provider's cut. While the reply's headers are held, Envoy makes a marked reply of its own.
func (s *fakeStream) breakOff() {
	if s.cut = true; s.answered {
		s.reset = true
	} else {
		s.Reply(503, header.List{{header.Retry, "1"}}, nil)
	}
}

func (s *fakeStream) close() {
	if s.provider != "" && s.headers[Response] == nil {
		s.client.envoy.see("%s is dropped", s.provider)
	}
	s.client.streams = slices.DeleteFunc(s.client.streams, func(other *fakeStream) bool { return other == s })
	s.attempt.Done()
}

func (*fakeStream) Tag(journal.Attribute, string)         {}
func (*fakeStream) Enter()                                {}
func (s *fakeStream) Details() string                     { return s.details }
func (s *fakeStream) Cut() bool                           { return s.cut }
func (s *fakeStream) Reset()                              { s.reset = true }
func (s *fakeStream) Headers(side Side) header.List       { return slices.Clone(s.headers[side]) }
func (s *fakeStream) SetHeaders(side Side, h header.List) { s.headers[side] = h }

func (s *fakeStream) Loop(h header.List, body []byte) {
	e := s.client.envoy
	e.shadows = append(e.shadows, &client{envoy: e, headers: h, body: string(body), direct: true})
}

func (s *fakeStream) Reply(status int, h header.List, body []byte) {
	s.headers[Response] = append(header.List{{":status", strconv.Itoa(status)}}, h...)
	s.answered, s.local, s.ended, s.delivered, s.bodies[Response] = true, true, true, string(body), nil
}

func (s *fakeStream) Body(side Side, from, size int) []byte {
	if s.panics {
		panic("a secret prompt")
	}
	if side == Request {
		s.client.copied += size
	}
	return slices.Clone(s.bodies[side][from : from+size])
}

func (s *fakeStream) Splice(side Side, n int, with []byte) {
	s.bodies[side] = slices.Concat(with, s.bodies[side][n:])
}

func (s *fakeStream) Resume(side Side) {
	switch {
	case side == Response:
		s.answered, s.delivered, s.bodies[Response] = true, s.delivered+string(s.bodies[Response]), nil
	case s.provider == "":
		s.provider, s.details = s.headers[Request].Get(":authority"), "via_upstream"
		s.client.envoy.see("%s is asked", s.provider)
	}
}
