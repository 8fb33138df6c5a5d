//go:build soak

package soak

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestClientsThatDoNotRead(t *testing.T) {
	const many, mostForEach = 150, 2 // MB; among a few readers, the VMs' own growth would outweigh theirs
	tenfold(t, many, func(t *testing.T, readers int) cost {
		provider := newProvider(t, fake.When("flood", fake.Flood(64*harness.MB), fake.OK))
		s := newScene(t, 2, only(provider))
		flood := small.Ask("gpt-5", "flood", true)
		for range readers {
			harness.Stall(t, s.Addr, flood, len(flood.Body))
		}
		s.await("streams are open", readers, provider.Open)
		harness.Await(t, "the buffers to fill, and Envoy to rest", func() bool {
			before := s.Envoy.CPU()
			time.Sleep(2 * time.Second)
			return s.Envoy.CPU()-before < 40*time.Millisecond
		})
		full := s.cost()
		if provider.Open() != readers || (readers == many && full.memory > mostForEach*many) {
			t.Errorf("%d streams are open in %.0f MB; want all, in %d MB for each at most", provider.Open(), full.memory, mostForEach)
		}
		s.send(1, small.Ask("gpt-5", "Room for me?", false)).expectServed(1)
		return full
	})
}
