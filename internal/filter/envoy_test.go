package filter

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// These tests are for what real Envoy cannot be made to do on demand: panics, lost state, hours of silence.
// Everything else about an attempt is tested in e2e.

// fakeEnvoy is a Host in virtual time.
type fakeEnvoy struct {
	store.Memory
	now     clock.Instant
	worker  *Worker
	gateway *Gateway
	series  []string
	values  map[string]uint64
	log     []string
	calls   int
}

const testConfig = `
providers:
  a: {url: "http://127.0.0.1:1/v1", key_env: KEY}
  b: {url: "http://127.0.0.1:2", api: anthropic, key_env: KEY}
  slow: {url: "http://127.0.0.1:3/v1", key_env: KEY, max_concurrent: 1}
  metered: {url: "http://127.0.0.1:4/v1", key_env: KEY, tpm: 1000000}
routes:
  - {model: alone, targets: [a]}
  - {model: three, targets: [a, metered, slow], retry: {patience: 1ms}}
  - {model: held, targets: [a, metered], hold: complete}
  - {model: foreign, targets: [b, a/chat-model]}
  - {model: cached, targets: [a, cache], retry: {max_attempts: 1}}
  - {model: slow, targets: [slow]}
  - {targets: [[{provider: metered, model: m, max_tokens: 100}, a], b/other, cache, {reply: Later.}]}
`

func newEnvoy(t *testing.T) *fakeEnvoy {
	t.Helper()
	c, err := config.Parse("test", []byte(testConfig))
	if err != nil {
		t.Fatal(err)
	}
	e := &fakeEnvoy{now: clock.Instant(time.Hour), values: map[string]uint64{}}
	e.worker = NewWorker(e, rand.New(rand.NewPCG(1, 2)))
	e.gateway = e.worker.Load(&c.Plan)
	return e
}

func (e *fakeEnvoy) Now() clock.Instant                          { return e.now }
func (e *fakeEnvoy) Date() time.Time                             { return time.Unix(1_800_000_000, int64(e.now)) }
func (e *fakeEnvoy) Log(line string)                             { e.log = append(e.log, line) }
func (e *fakeEnvoy) Record(id uint32, value uint64)              { e.values[e.series[id]] += value }
func (*fakeEnvoy) Getenv(string) string                          { return "sk-the-gateways-key" }
func (*fakeEnvoy) TickEvery(time.Duration)                       {}
func (*fakeEnvoy) Nudge()                                        {}
func (*fakeEnvoy) Post(_, _ string, _ []byte, done func([]byte)) { done(nil) }

func (e *fakeEnvoy) Define(_ metrics.Type, name string) uint32 {
	e.series = append(e.series, name)
	return uint32(len(e.series) - 1)
}

// pass lets time go by.
func (e *fakeEnvoy) pass(d time.Duration) {
	end := e.now.Add(d)
	for e.worker.timers.Next() <= end {
		e.now = max(e.now, e.worker.timers.Next())
		e.worker.Tick()
	}
	e.now = end
}

// wantIdle checks that nothing is left of any call.
func (e *fakeEnvoy) wantIdle(t *testing.T) {
	t.Helper()
	w := e.worker
	if left := [...]int64{w.open, w.waiting, int64(len(w.calls)), int64(w.kept), w.budget.Held(), w.draining.Held()}; left != [6]int64{} {
		t.Errorf("attempts, waiters, calls, and kept, buffered and draining bytes are %v, want none", left)
	}
}

// fakeStream is one pass of a request through the filter.
type fakeStream struct {
	*Attempt
	id, path, request string
	more              header.List
	pass              int

	headers   [2]header.List
	bodies    [2][]byte
	forwarded bool // the request has gone to a provider
	answered  *answer
	reset     bool
	cut       bool   // by the provider
	trap      func() // runs when a body is read
}

// post starts a call.
func (e *fakeEnvoy) post(path, body string, more ...[2]string) *fakeStream {
	e.calls++
	return e.send(strconv.Itoa(e.calls), 1, path, body, more...)
}

// send is the outer router sending a call's request for the nth time.
func (e *fakeEnvoy) send(id string, n int, path, body string, more ...[2]string) *fakeStream {
	s := &fakeStream{id: id, pass: n, path: path, request: body, more: more}
	s.headers[Request] = append(header.List{
		{":method", "POST"}, {":path", path}, {":authority", "localhost"}, {header.Call, id}, {header.AttemptCount, strconv.Itoa(n)},
	}, more...)
	s.bodies[Request] = []byte(body)
	s.Attempt = e.gateway.NewAttempt(s)
	s.callback(func() { s.RequestHeaders(false) })
	s.callback(func() { s.forwarded = s.RequestBody(len(body), true) == Continue })
	return s
}

// again is the outer router's next pass, after this one was marked or cut.
func (e *fakeEnvoy) again(s *fakeStream) *fakeStream {
	s.Done()
	e.pass(time.Millisecond)
	return e.send(s.id, s.pass+1, s.path, s.request, s.more...)
}

func (s *fakeStream) wantSentTo(t *testing.T, host string) {
	t.Helper()
	if got := s.headers[Request].Get(":authority"); !s.forwarded || got != host {
		t.Fatalf("sent %v, to %s, answer %+v; want it sent to %s", s.forwarded, got, s.answered, host)
	}
}

func (s *fakeStream) callback(do func()) {
	if s.answered == nil && !s.reset {
		defer s.Recover()
		do()
	}
}

// respond is the provider's reply, in pieces.
func (s *fakeStream) respond(status int, contentType string, end bool, pieces ...string) {
	s.headers[Response] = header.List{{":status", strconv.Itoa(status)}, {"content-type", contentType}}
	s.callback(func() { s.ResponseHeaders(false) })
	for i, piece := range pieces {
		s.bodies[Response] = append(s.bodies[Response], piece...)
		s.callback(func() {
			if s.ResponseBody(len(s.bodies[Response]), end && i == len(pieces)-1) == Continue {
				s.bodies[Response] = nil
			}
		})
	}
}

func (s *fakeStream) wantAnswer(t *testing.T, status int) {
	t.Helper()
	if s.answered == nil || s.answered.status != status {
		t.Fatalf("the filter answered %+v, want status %d", s.answered, status)
	}
}

func (*fakeStream) Enter()                                {}
func (*fakeStream) Details() string                       { return "via_upstream" }
func (s *fakeStream) Cut() bool                           { return s.cut }
func (s *fakeStream) Reset()                              { s.reset = true }
func (s *fakeStream) Headers(side Side) header.List       { return slices.Clone(s.headers[side]) }
func (s *fakeStream) SetHeaders(side Side, h header.List) { s.headers[side] = h }

func (s *fakeStream) Answer(status int, h header.List, body []byte) {
	s.answered = &answer{status, h, body}
}

func (s *fakeStream) Body(side Side, from, size int) []byte {
	if s.trap != nil {
		s.trap()
	}
	return slices.Clone(s.bodies[side][from : from+size])
}

func (s *fakeStream) Splice(side Side, n int, with []byte) {
	s.bodies[side] = slices.Concat(with, s.bodies[side][n:])
}

func (s *fakeStream) Resume(side Side) {
	s.forwarded = true
	s.bodies[side] = nil
}
