package e2e

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestAReloadKeepsStreamsAndBreakers(t *testing.T) {
	reloaded, finish := newGate()
	s := start(t, setup{on: private, a: down, b: fake.OK, c: fake.OK, route: "targets: [$a, $b], " + staysOpen})
	s.trip()
	s.b.Play(fake.Answer{Gate: reloaded})
	var flowing atomic.Bool
	stream := s.begin(1, ask{stream: true, onText: func() { flowing.Store(true) }})
	s.until("the stream flows", flowing.Load)

	s.route["targets"] = []string{s.a.Name(), s.c.Name()}
	if err := s.gateway.Reload(private.config(t, s.gateway)); err != nil {
		t.Fatal(err)
	}
	s.b.Play(fake.OK)
	s.until("calls take the new route", func() bool { return s.call(ask{}).ok().text == fake.Greeting(s.c.Name()) })
	finish()
	stream().from(s.b)
	s.wantHits(3)
	equal(t, "Envoy's process", s.gateway.Child(), s.gateway.Envoy)
}

func TestACallKeepsItsHistoryThroughAReloadThatNamesOtherVariables(t *testing.T) {
	reloaded, finish := newGate()
	s := start(t, setup{on: &pool{settings: steadyRetries}, a: fake.Gated(reloaded, fake.Throttle(fake.Seconds, time.Second)), byHost: true})
	created := make(chan *reply)
	go func() { created <- s.post("/v1/batches", `{}`) }()
	s.untilHits(s.a, 1)

	s.gateway.providers["added"] = harness.Map{"url": s.a.URL(), "key_env": "KEY_C"}
	if err := s.gateway.Reload(s.pool.config(t, s.gateway)); err != nil {
		t.Fatal(err)
	}
	s.a.Play(fake.OK)
	finish()
	(<-created).ok()
	s.wantGap(s.a, 1, time.Second)
}
