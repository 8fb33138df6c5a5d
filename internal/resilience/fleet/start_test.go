package fleet

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
)

func TestANewEnvoyAdmitsNothingBeforeItHasItsShare(t *testing.T) {
	w := newPatientWorld(t, plan.Limits{MaxConcurrent: 4}, 1)
	w.length = 5 * time.Second
	for range 4 {
		w.envoys[0].call()
	}
	late := w.addEnvoy()
	for range 4 {
		late.call()
	}
	if w.run(20 * time.Second); w.sent != 8 || w.mostOpen != 4 {
		t.Errorf("%d of 8 were sent, %d at once, want 4", w.sent, w.mostOpen)
	}
}

func TestEnvoysThatStartWithoutRedisKeepToTheLimitThroughAShortOutage(t *testing.T) {
	w := newWorld(t, plan.Limits{RPM: 1200, Burst: 20}, 3)
	w.down = true
	w.offer(60, loads["even"])
	w.wantUse("in the first 30 s without Redis", 30*time.Second, 20, 50, 100)
	w.down = false
	w.run(2 * time.Second)
	w.wantUse("once Redis is there", 20*time.Second, 20, 90, 102)
}

func TestALoneEnvoyThatNeverReachesRedisLosesNoCall(t *testing.T) {
	// Each limit allows two calls a second, and 1.9 come.
	for name, limits := range map[string]plan.Limits{
		"rpm": {RPM: 120, Burst: 12}, "tpm": {TPM: 120_000}, "max_concurrent": {MaxConcurrent: 8},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, limits, 1)
			w.waitUpTo(time.Minute)
			w.setTokens(1000)
			w.down, w.length = true, 4*time.Second
			const calls = 600
			for range calls {
				w.envoys[0].call()
				w.run(time.Second * 10 / 19)
			}
			if w.run(time.Minute); w.sent != calls {
				t.Errorf("%d of %d calls were sent", w.sent, calls)
			}
		})
	}
}

func TestALoneEnvoyWithoutRedisGrowsToTheWholeLimitAndNoFurther(t *testing.T) {
	w := newWorld(t, plan.Limits{RPM: 1200, Burst: 1}, 1)
	w.down = true
	w.offer(40, loads["even"])
	w.run(2 * time.Minute)
	w.wantUse("after two minutes", 20*time.Second, 20, 95, 101)
}

func TestAProvisionalShareServesACallOfAnySize(t *testing.T) {
	w := newWorld(t, plan.Limits{TPM: 30_000}, 1)
	w.setTokens(25_000)
	w.down = true
	w.envoys[0].call()
	w.wantSent(time.Second, 1)
}
