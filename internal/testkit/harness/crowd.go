package harness

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"
)

// Crowd is calls that are all made at once.
type Crowd struct {
	t       testing.TB
	replies chan Reply // as they end
}

// AtOnce begins n calls. Those that are left when the test ends hang up.
func AtOnce(t testing.TB, n int, call func(ctx context.Context) Reply) Crowd {
	c := Crowd{t, make(chan Reply, n)}
	var calls sync.WaitGroup
	for range n {
		calls.Go(func() { c.replies <- call(t.Context()) })
	}
	t.Cleanup(calls.Wait)
	return c
}

// Ended returns how many replies have come that Expect has not taken.
func (c Crowd) Ended() int { return len(c.replies) }

// Expect takes the next n replies, which must have the status and say the text. It returns how long they took.
func (c Crowd) Expect(n, status int, text string) (median, longest time.Duration) {
	c.t.Helper()
	took, wrong := make([]time.Duration, n), 0
	for i := range n {
		reply := <-c.replies
		took[i], longest = reply.Took, max(longest, reply.Took)
		said := reply.Text
		if reply.Err != nil {
			said = reply.Err.Error()
		}
		if reply.Status != status || !strings.Contains(said, text) {
			if wrong++; wrong <= 3 {
				c.t.Errorf("after %s: status %d, %.300s", reply.Took, reply.Status, said)
			}
		}
	}
	if wrong > 0 {
		c.t.Errorf("%d of %d calls did not get status %d and %q", wrong, n, status, text)
	}
	return Median(took).Round(time.Millisecond), longest.Round(time.Millisecond)
}
