package clock_test

import (
	"math"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

func TestAddStopsAtNever(t *testing.T) {
	for _, c := range []struct {
		from clock.Instant
		d    time.Duration
		want clock.Instant
	}{
		{10, 5, 15},
		{10, -15, -5},
		{10, math.MaxInt64, clock.Never},
		{clock.Never - 1, 2, clock.Never},
		{clock.Never, 0, clock.Never},
	} {
		if got := c.from.Add(c.d); got != c.want || (got != clock.Never && got.Sub(c.from) != c.d) {
			t.Errorf("%d + %d = %d, want %d", c.from, c.d, got, c.want)
		}
	}
}

func TestSecondsRoundsUpAndStopsAtACentury(t *testing.T) {
	const century = 100 * 365 * 24 * time.Hour
	for seconds, want := range map[float64]time.Duration{
		0: 0, 1.5: 1500 * time.Millisecond, 1e-12: 1, 1.0 / 3: 333333334, 1e30: century, math.Inf(1): century,
	} {
		if got := clock.Seconds(seconds); got != want {
			t.Errorf("Seconds(%v) = %v, want %v", seconds, got, want)
		}
	}
}
