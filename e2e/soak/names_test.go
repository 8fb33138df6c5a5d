//go:build soak

package soak

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// Every call has a model and a key of its own, and leaves something to remember: a learned limit, or a pause too.
func TestDistinctModelsAndKeys(t *testing.T) {
	const (
		clients    = 32
		mostMemory = 150 // MB, however many names there are
	)
	tenfold(t, 100_000, func(t *testing.T, names int) cost {
		s := newScene(t, 2, only(newProvider(t, limitedByName())))
		var failed atomic.Int64
		harness.Loop(t.Context(), clients, names, func(n int) {
			request := small.Ask(fmt.Sprint("chosen-by-client-", n), "Who am I?", false)
			request.Header.Set("Authorization", fmt.Sprint("Bearer sk-", n))
			if reply := s.Client.Do(t.Context(), request, nil); reply.Err != nil && failed.Add(1) <= 3 {
				t.Errorf("call %d: %v", n, reply.Err)
			}
		})
		spent := s.cost()
		if failed.Load() > 0 || spent.memory > mostMemory {
			t.Errorf("%d calls failed, and memory grew by %.0f MB; want none, and at most %d", failed.Load(), spent.memory, mostMemory)
		}
		page, err := s.Admin("/stats")
		harness.Check(t, err)
		if strings.Contains(page, "chosen-by-client") {
			t.Error("a metric is named after a client's model")
		}
		return spent
	})
}

// limitedByName reports a limit with each answer, and throttles the first attempt with every tenth key.
func limitedByName() fake.Step {
	answer := fake.WithHeaders(fake.OK,
		"X-Ratelimit-Limit-Requests", "600", "X-Ratelimit-Remaining-Requests", "599", "X-Ratelimit-Reset-Requests", "100ms")
	var throttled sync.Map
	return fake.Func(func(x *fake.Exchange) {
		if key := x.Header.Get("Authorization"); strings.HasSuffix(key, "0") {
			if _, before := throttled.Swap(key, true); !before {
				fake.Throttle(fake.Milliseconds, 10*time.Millisecond).Play(x)
				return
			}
		}
		answer.Play(x)
	})
}
