package fleet

import (
	"fmt"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// newPatientWorld has its shares, and calls that wait up to a minute.
func newPatientWorld(t *testing.T, limits plan.Limits, envoys int) *world {
	t.Helper()
	w := newWorld(t, limits, envoys)
	w.waitUpTo(time.Minute)
	w.run(3 * time.Second)
	return w
}

func (w *world) wantSent(d time.Duration, want int) {
	w.t.Helper()
	if got := w.run(d); got != want {
		w.t.Fatalf("%d attempts were sent in %v, want %d", got, d, want)
	}
}

func (w *world) wantAllServed() {
	w.t.Helper()
	for i, e := range w.envoys {
		if e.offered > 0 && e.served == 0 {
			w.t.Errorf("Envoy %d sent nothing", i)
		}
	}
}

func TestSlotsMoveOnlyOnceTheirAttemptsHaveEnded(t *testing.T) {
	w := newPatientWorld(t, plan.Limits{MaxConcurrent: 8}, 3)
	w.length = 9 * time.Second
	for _, e := range w.envoys {
		for range 8 {
			e.call()
		}
		w.run(2 * time.Second)
	}
	if w.run(30 * time.Second); w.sent != 24 || w.mostOpen != 8 {
		t.Errorf("%d of 24 were sent, %d at once, want 8", w.sent, w.mostOpen)
	}
}

func TestAFleetFillsMaxConcurrentAndNeverPassesIt(t *testing.T) {
	for _, fleet := range []struct{ envoys, slots int }{{3, 5}, {3, 1}, {10, 4}, {3, 40}} {
		for name, load := range loads {
			t.Run(fmt.Sprintf("%d_envoys_%d_slots_%s", fleet.envoys, fleet.slots, name), func(t *testing.T) {
				t.Parallel()
				w := newPatientWorld(t, plan.Limits{MaxConcurrent: fleet.slots}, fleet.envoys)
				w.length = 4 * time.Second
				rate := float64(fleet.slots) / w.length.Seconds()
				w.offer(3*rate, load)
				w.run(20 * time.Second)
				w.wantUse("with Redis", 2*time.Minute, rate, 85, 100)
				if name == "even" {
					w.wantAllServed()
				}
				w.restartRedis()
				if w.run(20 * time.Second); w.mostOpen != fleet.slots {
					t.Errorf("%d attempts were open at once", w.mostOpen)
				}
			})
		}
	}
}

func TestWithoutRedisEveryEnvoyCanSendAnyCall(t *testing.T) {
	w := newPatientWorld(t, plan.Limits{TPM: 30_000, MaxConcurrent: 1}, 3)
	w.setTokens(25_000)
	w.down = true
	w.run(time.Second)
	for _, e := range w.envoys {
		e.call()
	}
	if w.sent != 3 {
		t.Errorf("%d of 3 were sent at once", w.sent)
	}
}

func TestCallsLargerThanAShareTakeTurns(t *testing.T) {
	w := newPatientWorld(t, plan.Limits{TPM: 30_000}, 3)
	w.waitUpTo(3 * time.Minute)
	w.setTokens(25_000)
	for _, e := range w.envoys {
		e.call()
	}
	w.wantSent(2*time.Second, 1)
	w.wantSent(38*time.Second, 0)
	w.wantSent(20*time.Second, 1)
	w.wantSent(30*time.Second, 0)
	w.wantSent(30*time.Second, 1)
}

func TestACallGetsItsShareOfTwoLimitsAtOnce(t *testing.T) {
	for _, limits := range []plan.Limits{{TPM: 30_000}, {MaxConcurrent: 1}, {TPM: 30_000, MaxConcurrent: 1}} {
		w := newWorld(t, limits, 0)
		w.plan.Routes[0].Stages[0][0].Limits = limits
		w.waitUpTo(6 * time.Minute)
		w.length = time.Second
		for range 3 {
			w.addEnvoy().tokens = 25_000
		}
		w.run(3 * time.Second)
		for _, e := range w.envoys {
			e.call()
			e.call()
		}
		if w.run(6 * time.Minute); w.sent != 6 || w.mostOpen != 1 {
			t.Errorf("under %+v, %d of 6 were sent, %d at once", limits, w.sent, w.mostOpen)
		}
	}
}

func TestSmallCallsElsewhereDoNotStarveALargeOne(t *testing.T) {
	for _, tokens := range []float64{15_000, 27_000} {
		w := newPatientWorld(t, plan.Limits{TPM: 30_000}, 3)
		w.setTokens(500)
		large := w.envoys[0]
		w.envoys[1].offered, w.envoys[2].offered = 2, 2
		w.run(90 * time.Second)
		large.tokens = tokens
		large.call()
		if w.run(time.Minute); large.served != 1 || w.mostOwed > 30_000 {
			t.Errorf("%d calls of %v tokens were sent, and the fleet's burst was %.0f", large.served, tokens, w.mostOwed)
		}
	}
}

func TestAFleetKeepsToTPMWhateverTheSizeOfItsCalls(t *testing.T) {
	const tpm = 30_000
	for _, fleet := range []struct {
		envoys       int
		tokens, most float64
	}{{3, 12_000, tpm}, {3, 25_000, tpm}, {3, tpm, 1.04 * tpm}, {20, 4000, tpm}} {
		t.Run(fmt.Sprintf("%d_envoys_%v_tokens", fleet.envoys, fleet.tokens), func(t *testing.T) {
			t.Parallel()
			w := newPatientWorld(t, plan.Limits{TPM: tpm}, fleet.envoys)
			w.setTokens(fleet.tokens)
			rate := tpm / fleet.tokens / 60
			w.offer(6*rate, loads["even"])
			w.run(time.Minute)
			w.wantUse("with Redis", 10*time.Minute, rate, 80, 110)
			if w.wantAllServed(); w.mostOwed > fleet.most {
				t.Errorf("the fleet's burst was %.0f tokens", w.mostOwed)
			}
		})
	}
}
