package limiter

import (
	"testing"
	"time"
)

func TestARoundedLevelIsNoShortWindow(t *testing.T) {
	var fit bucketFit
	fit.update(Reading{Limit: 500, Remaining: 499, Reset: 120 * time.Millisecond}, 1)
	rate, _ := fit.update(Reading{Limit: 500, Remaining: 498, Reset: 136 * time.Millisecond}, 1) // 498.87 are left
	if rate != 500.0/60 {
		t.Errorf("got %.0f a minute, want 500", rate*60)
	}
}
