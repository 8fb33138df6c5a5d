package secret_test

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/secret"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const file, token plan.Secret = "file:/key", "oauth:issuer"

// envoy has two workers, of which the first cannot reach the secrets' cluster.
type envoy struct {
	store.Shared
	now     clock.Instant
	reply   string
	fetches int
	workers [2]*secret.Store
}

type host struct {
	*envoy
	reaches bool
}

func (host) Getenv(name string) string { return " value of " + name + "\n" }
func (h host) Now() clock.Instant      { return h.now }
func (h host) Post(_, _ string, _ []byte, done func([]byte)) {
	if !h.reaches {
		done(nil)
		return
	}
	h.fetches++
	done([]byte(h.reply))
}

func start(name plan.Secret) *envoy {
	e := &envoy{Shared: &store.Memory{}, now: 1}
	for i := range e.workers {
		e.workers[i] = secret.NewStore(host{e, i == 1})
		e.workers[i].Watch([]plan.Secret{name})
	}
	return e
}

// serve lets three seconds pass while the cluster gives that reply.
func (e *envoy) serve(reply string) {
	e.reply = reply
	for range 12 {
		e.now = e.now.Add(250 * time.Millisecond)
		e.workers[0].Poll(e.now)
		e.workers[1].Poll(e.now)
	}
}

func (e *envoy) want(t *testing.T, name plan.Secret, value string) {
	t.Helper()
	for i, w := range e.workers {
		if w.Poll(e.now); w.Get(name) != value {
			t.Errorf("worker %d has %q, want %q", i, w.Get(name), value)
		}
	}
}

func TestTheLastGoodValueHoldsUntilItIsWithdrawn(t *testing.T) {
	e := start(file)
	if len(e.workers[0].Pending()) != 1 {
		t.Error("a secret that was never fetched is not pending")
	}
	e.want(t, "KEY", "value of KEY")
	for _, step := range [][2]string{{"one\n", "one"}, {"", "one"}, {" \n", "one"}, {"o\x01ne", "one"}, {"two", "two"}, {plan.Withdrawn, ""}, {"three", "three"}} {
		e.serve(step[0])
		e.want(t, file, step[1])
	}
	e.fetches = 0
	if e.serve("three"); e.fetches > 3 || len(e.workers[0].Pending()) > 0 {
		t.Errorf("%d fetches in three seconds, and %v pending", e.fetches, e.workers[0].Pending())
	}
}

func TestThePreviousKeyStandsInUntilTheNewOneHasWorked(t *testing.T) {
	e := start(file)
	w := e.workers[1]
	e.serve("old")
	if w.Refused(file, "old") {
		t.Error("the only key has a replacement")
	}
	e.serve("ne")
	if !w.Refused(file, "ne") {
		t.Error("half a key has no replacement")
	}
	e.want(t, file, "old")
	e.serve("new")
	e.want(t, file, "new")
	if !w.Refused(file, "ne") {
		t.Error("an attempt that was under way during the change is not repeated")
	}
	w.Worked(file, w.Get(file))
	if w.Refused(file, "new") {
		t.Error("the old key came back after the new one had worked")
	}
}

func TestAnOldTokenNeverComesBack(t *testing.T) {
	e := start(token)
	e.serve("old")
	e.serve("new")
	if e.workers[1].Refused(token, "new") {
		t.Error("a token that may have expired stands in")
	}
}
