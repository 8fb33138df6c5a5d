package policy_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

const start = clock.Instant(time.Hour)

// script plays one call from a text in testdata, whose README gives the language.
type script struct {
	t     *testing.T
	route plan.Route
	names []string
	call  *policy.Call

	now       clock.Instant
	total     time.Duration
	jitter    float64
	spent     int
	creates   bool
	retries   bool
	resort    bool
	losesRace bool

	availabilities map[string]policy.Availability
	asked          []string // whose availabilities the latest decision asked for
	askedAt        clock.Instant
	last           policy.Decision
	running        []int
}

func newScript(t *testing.T) *script {
	return &script{
		t: t, now: start, total: 15 * time.Minute, jitter: 0.5, availabilities: map[string]policy.Availability{},
		route: plan.Route{Policy: plan.Policy{
			Retry: plan.Retry{MaxAttempts: 4, Base: 500 * time.Millisecond, Max: 30 * time.Second, Patience: 2 * time.Second, MaxWait: time.Minute},
			FallbackOn: class.SetOf(class.RateLimited, class.Overloaded, class.ServerError, class.Timeout, class.Connection,
				class.QuotaExhausted, class.TooLargeForLimit, class.Unavailable),
		}},
	}
}

// barred stands for a target that cannot take the request.
var barred = policy.Availability{Why: class.BadRequest}

func (s *script) Eligible(target int) bool { return s.availabilities[s.names[target]] != barred }
func (s *script) Repeatable() bool         { return !s.creates }
func (s *script) HasResort() bool          { return s.resort }

func (s *script) Availability(target int) policy.Availability {
	if !s.Eligible(target) || slices.Contains(s.asked, s.names[target]) {
		s.t.Errorf("the availability of %s was asked for in vain", s.names[target])
	}
	s.asked = append(s.asked, s.names[target])
	return s.availabilities[s.names[target]]
}

// do carries out one line, and returns what the policy made of it.
func (s *script) do(words []string) string {
	switch verb, rest := words[0], words[1:]; verb {
	case "route":
		s.setRoute(rest)
	case "set":
		s.set(rest[0], rest[1:])
	case "at":
		s.now = s.instant(rest[0])
	case "next":
		return s.next()
	case "fail":
		return s.fail(rest)
	case "contended":
		s.losesRace = true
	case "race":
		s.asked = nil
		target, ready := s.call.Race(s.now, s)
		if !ready {
			return "nobody"
		}
		return s.send(target, "race")
	case "asked":
		return strings.Join(s.asked, " ")
	case "review":
		return s.last.Review.Sub(start).String()
	default:
		s.setOutlook(verb, rest)
	}
	return ""
}

func (s *script) setRoute(stages []string) {
	for _, stage := range stages {
		equals := strings.Split(stage, "|")
		s.route.Stages = append(s.route.Stages, make([]plan.Target, len(equals)))
		for _, name := range equals {
			s.names, s.availabilities[name] = append(s.names, name), policy.Availability{Why: class.RateLimited}
		}
	}
}

func (s *script) set(name string, values []string) {
	retry := &s.route.Policy.Retry
	durations := map[string]*time.Duration{"max": &retry.Max, "patience": &retry.Patience, "max_wait": &retry.MaxWait, "total": &s.total, "wait_out": &retry.WaitOut}
	switch name {
	case "max_attempts":
		retry.MaxAttempts = int(s.number(values[0]))
	case "spent":
		s.spent = int(s.number(values[0]))
	case "jitter":
		s.jitter = s.number(values[0])
	case "creates":
		s.creates = true
	case "client_retry":
		s.retries = true
	case "resort":
		s.resort = true
	case "fallback_on":
		s.route.Policy.FallbackOn = 0
		for _, value := range values {
			s.route.Policy.FallbackOn |= class.SetOf(s.class(value))
		}
	default:
		*durations[name] = s.duration(values[0])
	}
}

func (s *script) setOutlook(name string, words []string) {
	if !slices.Contains(s.names, name) {
		s.t.Fatalf("%q is no command and no target", name)
	}
	o := policy.Availability{Why: class.RateLimited}
	switch words[0] {
	case "ready":
	case "busy":
		o.ReadyAt = s.instant(words[1])
	case "never":
		o.ReadyAt, o.Why = clock.Never, s.class(words[1])
	case "down", "blip":
		o.Down, o.InBlip, o.Why, o.ProbeAt = true, words[0] == "blip", s.class(words[1]), s.instant(words[2])
		if len(words) > 3 {
			o.RetryAt = s.instant(words[3])
		}
	case "parked":
		o.Down, o.Why, o.RetryAt = true, s.class(words[1]), clock.Never
	case "stalled":
		o.Stalled, o.Why = true, class.Timeout
	case "mostly_failing":
		o.MostlyFailing = true
	case "score":
		o.Score = s.number(words[1])
	case "barred":
		o = barred
	default:
		s.t.Fatalf("%q is no state of a target", words[0])
	}
	s.availabilities[name] = o
}

func (s *script) started() *policy.Call {
	if s.call == nil {
		call := policy.Begin(&s.route, s.now, policy.Terms{Deadline: s.now.Add(s.total), Spent: s.spent, ClientRetry: s.retries})
		s.call = &call
	}
	return s.call
}

// next asks for a decision. After a wait, it first lets the time pass, unless the script has.
func (s *script) next() string {
	if s.last.Action == policy.Wait && s.now == s.askedAt {
		s.now = s.last.At
	}
	s.asked, s.askedAt = nil, s.now
	d := s.started().Next(s.now, s)
	if s.last = d; s.losesRace && d.Action == policy.Send {
		s.losesRace = false
		return "lost " + s.names[d.Target]
	}
	switch d.Action {
	case policy.Send:
		return s.send(d.Target, map[bool]string{false: "send", true: "probe"}[d.Urgent])
	case policy.Wait:
		return fmt.Sprintf("%s %s until %v", map[bool]string{false: "wait for", true: "back off"}[d.Backoff], s.names[d.Target], d.At.Sub(start))
	case policy.GiveUp:
	}
	text := fmt.Sprintf("give up after %d: %v", s.call.Attempts(), d.Why)
	if d.Target != policy.NoTarget {
		text += map[bool]string{false: " at ", true: " from "}[d.Replay] + s.names[d.Target]
	}
	if d.At != 0 {
		text += ", come back at " + d.At.Sub(start).String()
	}
	return text
}

func (s *script) send(target int, verb string) string {
	s.call.Sent(target)
	s.running = append(s.running, target)
	return fmt.Sprintf("%s %s #%d", verb, s.names[target], s.call.Attempts())
}

// fail fails the newest or oldest attempt, and unless that is final or another is under way, asks what follows.
func (s *script) fail(words []string) string {
	f := policy.Failure{
		Class: s.class(words[0]), UnknownID: slices.Contains(words, "unknown_id"), NoRetry: slices.Contains(words, "no_retry"),
		Stale: slices.Contains(words, "stale"), GatewayKey: slices.Contains(words, "gateway_key"), Repairable: slices.Contains(words, "repairable"),
	}
	f.MayHaveRun = f.Class.Outage() && !slices.Contains(words, "unsent")
	if i := slices.Index(words, "wait"); i >= 0 {
		f.Wait, f.HasWait = s.duration(words[i+1]), true
	}
	i := len(s.running) - 1
	if slices.Contains(words, "oldest") {
		i = 0
	}
	disposition := s.call.Fail(s.now, s.running[i], f, s.jitter)
	switch s.running = slices.Delete(s.running, i, i+1); {
	case disposition == policy.Final:
		return "final after " + strconv.Itoa(s.call.Attempts())
	case len(s.running) > 0:
		return "goes on"
	case disposition == policy.PassedOver:
		return "passed over, " + s.next()
	default:
		return s.next()
	}
}

func (s *script) instant(text string) clock.Instant { return start.Add(s.duration(text)) }

func (s *script) duration(text string) time.Duration { return parse(s.t, time.ParseDuration, text) }

func (s *script) class(text string) class.Class { return parse(s.t, class.Parse, text) }

func (s *script) number(text string) float64 {
	return parse(s.t, func(text string) (float64, error) { return strconv.ParseFloat(text, 64) }, text)
}

func parse[T any](t *testing.T, read func(string) (T, error), text string) T {
	value, err := read(text)
	if err != nil {
		t.Fatal(err)
	}
	return value
}
