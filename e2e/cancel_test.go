package e2e

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// abandon makes n calls and hangs up on them once they have reached the primary.
// It returns when the gateway has hung up too.
func (s *scene) abandon(n int, q ask) {
	s.t.Helper()
	hangUp, now := newGate()
	before := s.a.Count()
	q.hangUp = hangUp
	calls := s.begin(n, q)
	s.untilHits(s.a, before+n)
	now()
	calls()
	for i := range n {
		s.untilDropped(s.a, before+i)
	}
	s.untilEnded()
}

func TestHangingUpEndsTheAttempt(t *testing.T) {
	s := start(t, setup{a: fake.Hang, b: fake.OK})
	s.abandon(3, ask{})
	s.wantHits(3, 0)
}

func TestHangingUpEndsTheWait(t *testing.T) {
	const wait = 4 * time.Second
	s := start(t, setup{a: fake.Sequence(fake.Throttle(fake.Seconds, wait), fake.OK), b: fake.OK})
	hangUp, now := newGate()
	call := s.begin(1, ask{hangUp: hangUp})
	s.logged(1, journal.AttemptFailed)
	now()
	call()
	time.Sleep(wait + 2*watch)
	s.wantHits(1, 0)
}

func TestHangingUpEndsTheStream(t *testing.T) {
	s := start(t, setup{a: fake.Answer{Fault: fake.Pings, After: 1}, b: fake.OK})
	hangUp, now := newGate()
	s.call(ask{stream: true, onText: now, hangUp: hangUp})
	s.untilDropped(s.a, 0)
	s.untilEnded()
	s.wantHits(1, 0)
}
