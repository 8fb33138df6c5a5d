package chaos_test

import (
	"flag"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/chaos"
)

var seed = flag.Uint64("seed", 1, "decides what befalls each call")

func TestShortStorm(t *testing.T) {
	weather(t, chaos.Start(t, chaos.Options{Seed: *seed, Slowest: 3 * time.Second, Rarity: 6}), 3000)
}

func weather(t *testing.T, storm *chaos.Storm, calls int) {
	t.Helper()
	tally, err := storm.Run(t.Context(), calls)
	t.Logf("seed %d: %s", *seed, tally)
	if err != nil {
		t.Error(err)
	}
}
