package e2e

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// large is a call of which four fit the private gateway's max_buffered.
var large = ask{prompt: strings.Repeat("x", 900<<10)}

func (s *scene) request(size int, prompt string, stream bool) harness.Request {
	return harness.NewConversation(harness.Chat, size).Ask(s.name, prompt, stream)
}

func TestStalledUploadsTakeNoRoom(t *testing.T) {
	s := start(t, setup{on: private, a: fake.OK})
	for range 16 {
		harness.Stall(t, s.gateway.Addr, s.request(900<<10, "", false), 1)
	}
	s.wantCount(16, metrics.CallStates)
	s.together(2, large).from(s.a)
}

func TestAStalledUploadIsDroppedWithin30Seconds(t *testing.T) {
	s := start(t, setup{a: fake.OK})
	conn := harness.Stall(t, s.gateway.Addr, s.request(harness.MB, "", false), 1)
	harness.Check(t, conn.SetDeadline(time.Now().Add(30*time.Second+soon)))
	reply, err := io.ReadAll(conn)
	if err != nil || !strings.HasPrefix(string(reply), "HTTP/1.1 408") {
		t.Errorf("got %q and %v, want 408 and the connection closed", reply, err)
	}
}

func TestOneTargetGetsThreeQuartersOfMaxBufferedAndAllTogetherNoMoreThanAll(t *testing.T) {
	gate, open := newGate()
	other := prepare(t, setup{on: private, a: fake.Gated(gate, fake.OK)})
	s := start(t, setup{on: private, a: fake.Gated(gate, fake.OK)})
	stuck := s.begin(3, large)
	s.untilHits(s.a, 3)
	s.call(large).fails(http.StatusServiceUnavailable).promptly()

	last := other.begin(1, large)
	other.untilHits(other.a, 1)
	other.call(large).fails(http.StatusServiceUnavailable).promptly().mentions("max_buffered")
	open()
	stuck().from(s.a)
	last().from(other.a)
	s.wantHits(3)
	s.wantNothingLeft()
	s.together(3, large).from(s.a)
}

func TestAClientThatDoesNotReadSlowsItsProviderAndIsNotItsFault(t *testing.T) {
	const readers = 4
	var flooded atomic.Int32
	flood := fake.Func(func(x *fake.Exchange) {
		fake.Flood(64 * harness.MB).Play(x) // far more than the sockets hold
		flooded.Add(1)
	})
	s := start(t, setup{a: fake.When("flood", flood, fake.OK), b: fake.OK, route: staysOpen + ", timeouts: {idle: 2s}"})
	request := s.request(harness.KB, "flood", true)
	for range readers {
		harness.Stall(t, s.gateway.Addr, request, len(request.Body))
	}
	s.untilHits(s.a, readers)
	time.Sleep(6 * time.Second) // well past idle
	equal(t, "the floods that the gateway took whole or cut", flooded.Load(), 0)
	equal(t, "the failures logged", len(s.journal(journal.AttemptFailed)), 0)
	s.call(ask{}).from(s.a)
}
