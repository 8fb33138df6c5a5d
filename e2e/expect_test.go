package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	// soon bounds what should take no time at all, on however busy a machine.
	soon = 15 * time.Second
	// longestCall is when a client gives up.
	longestCall = 90 * time.Second
	// watch is how long a test looks out for something that must not happen. A slow machine can only make it pass.
	watch = 500 * time.Millisecond
	// pace is the time between two polls that cost the gateway something.
	pace = 200 * time.Millisecond
)

// reply is what a client got. Its methods end the test unless they hold, and return the reply for the next.
type reply struct {
	t      *testing.T
	api    plan.API
	onText func()
	heard  strings.Builder

	sent   time.Time
	took   time.Duration
	status int
	header http.Header
	body   bytes.Buffer // as it came over the wire
	text   string       // as the SDK understood it
	err    error        // what the SDK raised
}

func (r *reply) hear(text string) {
	r.heard.WriteString(text)
	r.text = r.heard.String()
	if text != "" && r.onText != nil {
		r.onText()
	}
}

func (r *reply) json(path string) gjson.Result { return gjson.GetBytes(r.body.Bytes(), path) }

func (r *reply) want(holds bool, what string, args ...any) *reply {
	r.t.Helper()
	if !holds {
		r.t.Fatalf("want %s\ngot status %d after %v, text %.80q, error %.300v\n%v\n%.1500s",
			fmt.Sprintf(what, args...), r.status, r.took, r.text, r.err, r.header, &r.body)
	}
	return r
}

func (r *reply) says(text string) *reply {
	r.t.Helper()
	return r.want(r.err == nil && r.text == text, "the answer %.80q", text)
}

func (r *reply) from(p *fake.Provider) *reply {
	r.t.Helper()
	return r.says(fake.Greeting(p.Name()))
}

// ok is for replies whose text no SDK has read.
func (r *reply) ok() *reply {
	r.t.Helper()
	return r.want(r.err == nil && r.status == http.StatusOK, "status 200")
}

// fails wants one of the statuses, with an error in the client's own format.
func (r *reply) fails(statuses ...int) *reply {
	r.t.Helper()
	inFormat := r.json("error.message").Str != "" && (r.json("type").Str == "error") == (r.api == plan.Anthropic)
	return r.want(slices.Contains(statuses, r.status) && inFormat, "status %v with an error in the format of %s", statuses, r.api)
}

// breaks wants the SDK to raise, after that much of a stream which does not look complete.
func (r *reply) breaks(text string) *reply {
	r.t.Helper()
	r.want(r.status == http.StatusOK && r.text == text && r.err != nil && r.took < longestCall, "%q and then an error", text)
	return r.lacks("message_stop").lacks(`"finish_reason":"`).lacks("response.completed")
}

func (r *reply) mentions(text string) *reply {
	r.t.Helper()
	return r.want(strings.Contains(r.body.String(), text), "%q in the body", text)
}

func (r *reply) lacks(text string) *reply {
	r.t.Helper()
	return r.want(!strings.Contains(r.body.String(), text), "no %q in the body", text)
}

// carries wants a header, or with "" its absence.
func (r *reply) carries(name, value string) *reply {
	r.t.Helper()
	return r.want(r.header.Get(name) == value, "the header %s: %q", name, value)
}

func (r *reply) retryAfter(least, most float64) *reply {
	r.t.Helper()
	seconds, err := strconv.ParseFloat(r.header.Get("Retry-After"), 64)
	return r.want(err == nil && least <= seconds && seconds <= most, "Retry-After from %v to %v", least, most)
}

func (r *reply) after(least time.Duration) *reply {
	r.t.Helper()
	return r.want(r.took >= least, "a reply after %v at the earliest", least)
}

func (r *reply) promptly() *reply {
	r.t.Helper()
	return r.want(r.took < soon, "a reply without a wait")
}

type replies []*reply

func (all replies) from(p *fake.Provider) {
	all[0].t.Helper()
	for _, r := range all {
		r.from(p)
	}
}

func (all replies) ok() {
	all[0].t.Helper()
	for _, r := range all {
		r.ok()
	}
}

// wantHits wants so many requests to have reached a, b and c.
func (s *scene) wantHits(want ...int) {
	s.t.Helper()
	var got []int
	for _, p := range []*fake.Provider{s.a, s.b, s.c}[:len(want)] {
		got = append(got, p.Count())
	}
	if !slices.Equal(got, want) {
		s.t.Fatalf("the providers got %v requests, want %v", got, want)
	}
}

// hit returns a provider's nth request, counting from 0.
func (s *scene) hit(p *fake.Provider, n int) fake.Hit {
	s.t.Helper()
	hits := p.Hits()
	if n >= len(hits) {
		s.t.Fatalf("%s got %d requests, want at least %d", p.Name(), len(hits), n+1)
	}
	return hits[n]
}

// wantGap wants a provider's nth request to have come no sooner than this after its first.
func (s *scene) wantGap(p *fake.Provider, n int, least time.Duration) {
	s.t.Helper()
	if gap := s.hit(p, n).At.Sub(s.hit(p, 0).At); gap < least {
		s.t.Fatalf("request %d came %v after the first, want at least %v", n, gap, least)
	}
}

func (s *scene) until(what string, condition func() bool) {
	s.t.Helper()
	if !harness.Eventually(2*soon, condition) {
		s.t.Fatalf("waited in vain until %s", what)
	}
}

func (s *scene) untilHits(p *fake.Provider, n int) {
	s.t.Helper()
	s.until(fmt.Sprintf("%s has %d requests", p.Name(), n), func() bool { return p.Count() >= n })
}

func (s *scene) untilDropped(p *fake.Provider, n int) {
	s.t.Helper()
	s.until("the gateway hangs up on "+p.Name(), func() bool { return s.hit(p, n).Dropped })
}

// journal returns the log lines about the scene's providers, or only those of some events.
func (s *scene) journal(events ...journal.Event) []journal.Line {
	return slices.DeleteFunc(s.gateway.Journal(), func(line journal.Line) bool {
		return !strings.HasPrefix(line.Target, s.name) || len(events) > 0 && !slices.Contains(events, line.Event)
	})
}

// logged waits for n lines of an event, and returns all that there are.
func (s *scene) logged(n int, event journal.Event) []journal.Line {
	s.t.Helper()
	s.until(fmt.Sprintf("the log has %d lines of %s", n, event), func() bool { return len(s.journal(event)) >= n })
	return s.journal(event)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %.300v, want %.300v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// newGate returns a channel and the function that closes it, which may be called many times.
func newGate() (gate <-chan struct{}, open func()) {
	c := make(chan struct{})
	return c, sync.OnceFunc(func() { close(c) })
}
