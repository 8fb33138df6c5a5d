package e2e

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// reload has the gateway take what the test has changed in its route or providers.
func (s *scene) reload() {
	s.t.Helper()
	harness.Check(s.t, s.gateway.Reload(s.pool.config(s.t, s.gateway)))
}

func TestAReloadKeepsStreamsAndBreakers(t *testing.T) {
	reloaded, finish := newGate()
	s := start(t, setup{on: private, a: down, b: fake.OK, c: fake.OK, route: "targets: [$a, $b], " + staysOpen})
	s.trip()
	s.b.Play(fake.Answer{Gate: reloaded})
	var flowing atomic.Bool
	stream := s.begin(1, ask{stream: true, onText: func() { flowing.Store(true) }})
	s.until("the stream flows", flowing.Load)

	s.route["targets"] = []string{s.a.Name(), s.c.Name()}
	s.reload()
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
	s.reload()
	s.a.Play(fake.OK)
	finish()
	(<-created).ok()
	s.wantGap(s.a, 1, time.Second)
}

func TestAnEditOfRPMKeepsConversationsOnTheirMembers(t *testing.T) {
	s := start(t, setup{on: private, a: fake.OK, aWith: "rpm: 6000", b: fake.OK, bWith: "rpm: 6000", route: twoEquals})
	members := map[string]string{}
	for i := range 20 {
		opening := fmt.Sprint("Conversation ", i)
		members[opening] = s.call(turn(opening, 0)).ok().text
	}
	s.gateway.providers[s.a.Name()].(harness.Map)["rpm"] = 6600
	s.reload()
	s.wantCount(6600, metrics.Limit, "target="+s.a.Name(), "kind=rpm")
	for opening, member := range members {
		s.call(turn(opening, 1)).says(member)
	}
}
