//go:build soak

package soak

import (
	"net/http"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const bodies, bodySize = 200, 8 * harness.MB

func largeRequest() harness.Request {
	return harness.NewConversation(harness.Chat, bodySize).Ask("gpt-5", "Sum it up.", false)
}

// Each body fails once, and is rewritten for the fallback, which keeps them all waiting.
func TestLargeBodiesWithinMaxBuffered(t *testing.T) {
	tenfold(t, bodies, func(t *testing.T, n int) cost {
		gate := make(chan struct{})
		backup := newProvider(t, fake.Gated(gate, fake.OK))
		s := newScene(t, 2, harness.Map{
			"max_buffered": "3GiB",
			"providers": harness.Map{
				"primary": harness.Entry(newProvider(t, fake.Fail(class.TooLargeForLimit)), nil),
				"backup":  harness.Entry(backup, harness.Map{"key_env": harness.KeyEnv}),
			},
			"routes": []harness.Map{{"targets": []string{"primary", "backup/spare"}}},
		})
		calls := s.send(n, largeRequest())
		s.await("bodies have reached the fallback", n, backup.Open)
		held := s.cost()
		close(gate)
		calls.expectServed(n)
		return cost{s.cost().cpu, held.memory}
	})
}

func TestLargeBodiesPastMaxBuffered(t *testing.T) {
	const room = 512 * harness.MB * 3 / 4 // one target's part of the default
	gate := make(chan struct{})
	provider := newProvider(t, fake.Gated(gate, fake.OK))
	s := newScene(t, 2, only(provider))
	request := largeRequest()
	calls := s.send(bodies, request)
	s.await("bodies are held or refused", bodies, func() int { return provider.Open() + calls.Ended() })

	held, fit := provider.Open(), room/len(request.Body)
	t.Logf("%d of %d bodies are held, in %.0f MB", held, bodies, s.cost().memory)
	if held > fit || held < fit-1 { // the other worker may have a little in reserve
		t.Errorf("want the %d that fit", fit)
	}
	calls.expectRefused(bodies-held, http.StatusServiceUnavailable, "max_buffered")
	close(gate)
	calls.expectServed(held)
}
