package chaos_test

import (
	"flag"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/chaos"
)

var seed = flag.Uint64("seed", 1, "decides what befalls each call")

func TestShortStorm(t *testing.T) { weather(t, 3000, 3*time.Second) }

func weather(t *testing.T, calls int, slowest time.Duration) {
	t.Helper()
	tally, err := chaos.Start(t, *seed, slowest).Run(t.Context(), calls)
	t.Logf("seed %d: %s", *seed, tally)
	if err != nil {
		t.Error(err)
	}
}
