//go:build chaos

package chaos_test

import (
	"flag"
	"testing"
	"time"
)

var calls = flag.Int("calls", 100_000, "how many calls to make")

func TestLongStorm(t *testing.T) { weather(t, *calls, 2*time.Minute) }
