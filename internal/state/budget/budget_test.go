package budget_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/budget"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	limit  = 1 << 20
	second = clock.Instant(time.Second)
)

func pair() (shared *store.Memory, a, b *budget.Budget) {
	shared = &store.Memory{}
	return shared, budget.New(shared, "test", 1), budget.New(shared, "test", 2)
}

func TestWorkersShareOneLimit(t *testing.T) {
	_, a, b := pair()
	if a.Take(1, limit+1, limit) || !a.Take(2, limit, limit) || a.Take(3, 1, limit) || b.Take(4, 1, limit) {
		t.Fatalf("they hold %d and %d, want all and nothing", a.Held(), b.Held())
	}
	a.Release(5, limit/2)
	if !b.Take(6, limit/2-limit/100, limit) || b.Take(7, limit/50, limit) {
		t.Fatalf("they hold %d and %d, want about half each", a.Held(), b.Held())
	}
}

func TestSmallCallsLeaveSharedDataAlone(t *testing.T) {
	shared, a, _ := pair()
	writes := 0
	shared.BeforeSet = func() { writes++ }
	for now := range clock.Instant(1000) {
		a.Take(now, 500, limit)
		a.Release(now, 500)
	}
	if writes != 1 {
		t.Errorf("1000 calls made %d writes, want 1", writes)
	}
}

func TestAnIdleWorkerGivesBackItsSpare(t *testing.T) {
	_, a, b := pair()
	a.Take(1, 10, limit)
	a.Release(2, 10)
	if a.Renew(second); !b.Take(second, limit, limit) {
		t.Error("the whole limit is not free")
	}
}

func TestALeaseLastsWhileItsWorkerLives(t *testing.T) {
	_, a, b := pair()
	a.Take(0, limit, limit)
	for now := second; now <= 20*second; now += second {
		if b.Take(now, 1, limit) {
			t.Fatalf("the lease was gone after %v", now.Sub(0))
		}
		a.Renew(now)
	}
	if !b.Take((20 * second).Add(lease.Term), limit, limit) {
		t.Error("a dead worker still holds its bytes")
	}
}

func TestRacingWorkersStayWithinTheLimit(t *testing.T) {
	shared, a, b := pair()
	dice, now, refusals := rand.New(rand.NewPCG(3, 4)), clock.Instant(0), 0
	step := func(w *budget.Budget) {
		now++
		if dice.IntN(3) == 0 {
			w.Release(now, dice.Int64N(w.Held()+1))
		} else if !w.Take(now, dice.Int64N(limit/3), limit) {
			refusals++
		}
	}
	for range 5000 {
		shared.BeforeSet = func() {
			shared.BeforeSet = nil
			step(b)
		}
		if step(a); a.Held()+b.Held() > limit {
			t.Fatalf("they hold %d and %d of %d", a.Held(), b.Held(), limit)
		}
	}
	if refusals == 0 {
		t.Error("the limit was never reached")
	}
}
