package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// eventful is a route on which a call is throttled, fails twice and falls back.
func eventful() setup {
	return setup{a: fake.Sequence(fake.Throttle(fake.Decimal, 250*time.Millisecond), fake.Status(529, "Overloaded"), fake.Reset), b: fake.OK}
}

func TestAHealthyReplyNamesItsTargetAndHasNoTrail(t *testing.T) {
	s := start(t, setup{a: fake.OK})
	for _, q := range []ask{{}, streamed} {
		s.call(q).from(s.a).carries(header.Target, s.a.Name()+"/"+s.name).carries(header.Attempts, "1").carries(header.Trail, "")
	}
	time.Sleep(watch)
	equal(t, "the number of log lines", len(s.journal()), 0)
}

func TestTheTrailTellsEachFailedAttempt(t *testing.T) {
	s := start(t, eventful())
	r := s.call(streamed).from(s.b).carries(header.Target, s.b.Name()+"/backup").carries(header.Attempts, "4")
	rest := r.header.Get(header.Trail)
	for _, word := range []string{s.a.Name(), "rate_limited", s.a.Name(), "overloaded", s.a.Name(), "connection"} {
		var found bool
		_, rest, found = strings.Cut(rest, word)
		r.want(found, "%q next in the trail", word)
	}
}

func TestEachFailedAttemptLogsOneLine(t *testing.T) {
	s := start(t, eventful())
	s.call(ask{headers: map[string]string{"X-Request-Id": "request-7"}}).from(s.b)
	s.logged(3, journal.AttemptFailed)
	time.Sleep(watch)
	var got []string
	for _, line := range s.journal(journal.AttemptFailed) {
		got = append(got, fmt.Sprintln(line.RequestID, line.Attempt, line.Status, line.Class, line.Next, strings.HasPrefix(line.To, s.b.Name())))
	}
	equal(t, "the log", strings.Join(got, ""), `request-7 1 429 rate_limited retry false
request-7 2 529 overloaded retry false
request-7 3 0 connection fallback true
`)
	first := s.journal()[0]
	if !strings.Contains(first.Wait, "0.25") || !strings.HasPrefix(first.Target, s.a.Name()) || first.Route == "" {
		t.Errorf("logged %s, want the route, the target and the wait as it was sent", first)
	}
}

func TestAFinalErrorIsSignedAndLogged(t *testing.T) {
	s := start(t, setup{a: fake.Fail(class.Overloaded)})
	r := s.call(ask{}).fails(http.StatusServiceUnavailable).carries(header.Attempts, "4")
	r.want(strings.Count(r.header.Get(header.Trail), "overloaded") == 4, "four attempts in the trail")
	lines := s.logged(4, journal.AttemptFailed)
	equal(t, "the last step", lines[3].Next, journal.GiveUp)
	if id := lines[0].RequestID; id == "" || lines[3].RequestID != id {
		t.Errorf("the request ids are %q and %q, want one for the call", id, lines[3].RequestID)
	}
}

func TestRequestIDsAndTraceHeadersReachEveryAttempt(t *testing.T) {
	s := start(t, setup{a: down, b: fake.OK})
	sent := map[string]string{"X-Request-Id": "request-8", "Traceparent": "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}
	s.call(ask{headers: sent}).from(s.b)
	for _, hit := range append(s.a.Hits(), s.b.Hits()...) {
		for name, value := range sent {
			equal(t, name, hit.Header.Get(name), value)
		}
	}
}

func TestOutsideTextStaysTextInHeadersAndLogs(t *testing.T) {
	s := start(t, setup{a: fake.Sequence(down, fake.OK)})
	hostile := s.name + "\r\nx-injected: 1\n" + journal.Start + `"breaker_opened","target":"` + s.name + `"}é` + strings.Repeat("m", 100)
	s.call(ask{fields: object{"model": hostile}}).from(s.a).carries("x-injected", "")
	s.logged(1, journal.AttemptFailed)
	equal(t, "the model that the provider got", s.hit(s.a, 1).JSON("model").Str, hostile)
	equal(t, "the number of log lines", len(s.journal()), 1)
}
