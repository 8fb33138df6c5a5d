package harness

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Loop has some clients make the calls from 0 to calls-1 between them, each client one at a time. They begin no
// more once the context has ended. It returns how many were made.
func Loop(ctx context.Context, clients, calls int, call func(n int)) int {
	var (
		next  atomic.Int64
		group sync.WaitGroup
	)
	for range clients {
		group.Go(func() {
			for ctx.Err() == nil {
				n := int(next.Add(1)) - 1
				if n >= calls {
					return
				}
				call(n)
			}
		})
	}
	group.Wait()
	return min(calls, int(next.Load()))
}

// Median returns the middle one of the values, of which there must be some.
func Median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
