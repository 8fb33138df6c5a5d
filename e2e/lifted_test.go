package e2e

// Envoy's defaults would end each of these calls.

import (
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func TestABodyOverOneMebibyteIsRetriedWhole(t *testing.T) {
	s := start(t, setup{a: down, b: fake.OK})
	prompt := strings.Repeat("0123456789", 500_000)
	s.call(ask{prompt: prompt}).from(s.b)
	s.wantHits(3, 1)
	equal(t, "that the prompt arrived whole", s.hit(s.b, 0).JSON("messages.0.content").Str == prompt, true)
}

func TestAReplyOverOneMebibytePassesWhole(t *testing.T) {
	text := strings.Repeat(strings.Repeat("x", 9_999)+" ", 300)
	s := start(t, setup{a: fake.Answer{Text: text}, route: "hold: complete"})
	s.call(ask{}).says(text)
	s.call(streamed).says(text)
}

func TestACallMayTakeLongerThan15Seconds(t *testing.T) {
	s := start(t, setup{a: fake.Delay(17*time.Second, fake.OK)})
	s.call(ask{}).from(s.a)
	s.wantHits(1)
}

func TestOver1024CallsAreOpenAndRetriedAtOnce(t *testing.T) {
	const n = 1100
	allSent, fail := newGate()
	allRetried, answer := newGate()
	s := start(t, setup{
		on: private, route: "retry: {max_attempts: 2}",
		a: fake.Gated(allSent, down),
		b: fake.Gated(allRetried, fake.OK),
	})
	calls := s.begin(n, streamed)
	s.untilHits(s.a, n)
	fail()
	s.untilHits(s.b, n)
	answer()
	calls().from(s.b)
	s.wantHits(n, n)
	s.wantNothingLeft()
}
