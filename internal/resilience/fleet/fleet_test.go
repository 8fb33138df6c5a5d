package fleet

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/redis"
)

// A load says what share of all calls the ith of n Envoys gets.
var loads = map[string]func(i, n int) float64{
	"even": func(_, n int) float64 { return 1 / float64(n) },
	"lopsided": func(i, n int) float64 {
		if i == 0 {
			return 0.9
		}
		return 0.1 / float64(n-1)
	},
	"one_busy": func(i, _ int) float64 { return float64(1 - min(i, 1)) },
}

func (w *world) offer(perSecond float64, load func(i, n int) float64) {
	for i, e := range w.envoys {
		e.offered = perSecond * load(i, len(w.envoys))
	}
}

// wantUse runs for a while, and checks the attempts sent as a percentage of the limit.
func (w *world) wantUse(when string, d time.Duration, perSecond, least, most float64) {
	w.t.Helper()
	used := 100 * float64(w.run(d)) / (perSecond * d.Seconds())
	w.t.Logf("%s: %.1f%% of the limit", when, used)
	if used < least || used > most {
		w.t.Errorf("%s the fleet used %.1f%% of the limit, want %v to %v", when, used, least, most)
	}
}

func TestAFleetUsesOneLimit(t *testing.T) {
	for _, fleet := range []struct{ envoys, rpm int }{{3, 1200}, {3, 120}, {200, 12000}} {
		for name, load := range loads {
			t.Run(fmt.Sprintf("%d_envoys_%d_rpm_%s", fleet.envoys, fleet.rpm, name), func(t *testing.T) {
				t.Parallel()
				rate, span := float64(fleet.rpm)/60, max(20*time.Second, 240*time.Minute/time.Duration(fleet.rpm))
				w := newWorld(t, plan.Limits{RPM: fleet.rpm, Burst: fleet.rpm / 10}, fleet.envoys)
				w.run(3 * time.Second)
				w.offer(2*rate, load)
				w.run(15 * time.Second)
				before := w.syncs
				w.wantUse("with Redis", span, rate, 90, 102)
				t.Logf("Redis: %.0f syncs a second, %s µs each", float64(w.syncs-before)/span.Seconds(), w.scriptTime())
				w.down = true
				w.wantUse("without Redis", span, rate, 80, 110)
				w.restartRedis()
				w.down = false
				w.wantUse("after its restart", span, rate, 85, 102)
			})
		}
	}
}

func (w *world) scriptTime() []byte {
	return regexp.MustCompile(`cmdstat_eval:.*usec_per_call=(\d+)`).FindSubmatch(w.do(redis.Append(nil, "INFO", "commandstats")))[1]
}

func TestAFleetUsesOneLimitOfTokens(t *testing.T) {
	w := newWorld(t, plan.Limits{TPM: 600_000}, 3)
	w.setTokens(1000)
	w.run(3 * time.Second)
	w.offer(100, loads["one_busy"])
	w.wantUse("in the first minute, with a full bucket to spend,", time.Minute, 20, 90, 100)
	w.wantUse("from then on", time.Minute, 10, 90, 102)
}

func TestTheShareFollowsTheLoad(t *testing.T) {
	w := newWorld(t, plan.Limits{RPM: 1200, Burst: 20}, 3)
	for _, e := range w.envoys {
		e.offered = 40
		w.run(10 * time.Second)
		w.wantUse("ten seconds after the load moved", 10*time.Second, 20, 90, 102)
		e.offered = 0
	}
}

func TestAnIdleEnvoyWaitsForItsShareInsteadOfRefusing(t *testing.T) {
	w := newWorld(t, plan.Limits{RPM: 600, Burst: 10}, 20)
	w.run(5 * time.Second)
	for range 10 {
		w.envoys[7].call()
	}
	if w.run(5 * time.Second); w.sent != 10 {
		t.Errorf("%d of a burst of 10 were sent", w.sent)
	}
}

func TestADeadEnvoysShareComesBack(t *testing.T) {
	w := newWorld(t, plan.Limits{RPM: 1200, Burst: 20}, 3)
	w.offer(60, loads["even"])
	w.run(10 * time.Second)
	w.envoys[0].dead = true
	w.run(8 * time.Second)
	w.wantUse("after one of three died", 10*time.Second, 20, 90, 102)
}

func TestAnEnvoyThatAloneLosesRedisGoesOnServingAndRejoins(t *testing.T) {
	w := newWorld(t, plan.Limits{RPM: 1200, Burst: 20}, 3)
	w.offer(60, loads["even"])
	w.run(10 * time.Second)
	lone := w.envoys[0]
	lone.cutOff, lone.served = true, 0
	if w.run(time.Minute); lone.served < 360 || lone.served > 440 {
		t.Errorf("it sent %d calls in a minute, want its third of 1,200", lone.served)
	}
	lone.cutOff = false
	w.run(2 * time.Second)
	w.wantUse("once it is back", 20*time.Second, 20, 90, 102)
}

func TestLosingRedisIsLoggedOnce(t *testing.T) {
	w := newWorld(t, plan.Limits{}, 1)
	e := w.envoys[0]
	var ups []bool
	for _, down := range []bool{false, true, false} {
		w.down = down
		w.run(10 * time.Second)
		ups = append(ups, e.syncer.Up(w.now))
	}
	want := []string{`{"outrigger":"redis_lost","reason":"no answer"}`, `{"outrigger":"redis_back"}`}
	if !slices.Equal(e.log, want) || !slices.Equal(ups, []bool{true, false, true}) {
		t.Errorf("the log is %q and Redis was up %v", e.log, ups)
	}
}

func TestEventsReachEveryEnvoy(t *testing.T) {
	for name, test := range map[string]struct {
		failure scheduler.Outcome
		want    scheduler.Status
	}{
		"pause":   {scheduler.Outcome{Class: class.RateLimited, Wait: time.Hour}, scheduler.Status{Pause: 3600, Spent: 100}},
		"parking": {scheduler.Outcome{Class: class.QuotaExhausted}, scheduler.Status{Parked: 1, Spent: 100}},
		"breaker": {scheduler.Outcome{Class: class.Overloaded}, scheduler.Status{Breaker: scheduler.BreakerOpen}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, plan.Limits{}, 2)
			w.waitUpTo(0)
			first, second := w.envoys[0], w.envoys[1]
			w.outcome = func(*envoy) scheduler.Outcome { return test.failure }
			first.call()
			first.call()
			w.run(600 * time.Millisecond)
			late := w.addEnvoy()
			w.run(300 * time.Millisecond)
			sent := w.sent
			for _, e := range []*envoy{second, late} {
				if got := e.status(); got != test.want || w.sent != sent {
					t.Errorf("another Envoy sent %d attempts and shows %+v, want none and %+v", w.sent-sent, got, test.want)
				}
			}

			w.outcome = func(*envoy) scheduler.Outcome { return scheduler.Outcome{} }
			w.run(61 * time.Second)
			first.call()
			w.run(time.Second)
			if got := second.worker.Snapshot(w.now, nil)["a"]; got != (scheduler.Status{}) {
				t.Errorf("after one Envoy's test succeeded another shows %+v", got)
			}
		})
	}
}

func TestEveryKeyIsVersionedInOneSlotAndExpires(t *testing.T) {
	w := newWorld(t, plan.Limits{RPM: 60, Burst: 6}, 2)
	w.outcome = func(*envoy) scheduler.Outcome { return scheduler.Outcome{Class: class.QuotaExhausted} }
	w.envoys[0].call()
	w.run(time.Second)
	const list = `local r = {} for _, k in ipairs(redis.call('KEYS', '*')) do
		if k ~= 'time' then r[#r+1] = k .. '=' .. tostring(redis.call('PTTL', k) > 0) end end return table.concat(r, ' ')`
	text, _, err := redis.Read(w.do(redis.Append(nil, "EVAL", list, "0")))
	keys := strings.Fields(text)
	if err != nil || len(keys) != 4 {
		t.Fatalf("the keys are %q (%v), want four", keys, err)
	}
	for _, key := range keys {
		if !strings.HasPrefix(key, "outrigger:{v1}:") || !strings.HasSuffix(key, "=true") {
			t.Errorf("%s has another prefix or never expires", key)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	for _, seed := range []string{"3 17 0.5 1 0 -0.25 2 1500 ab1ff", "1 0 NaN 1 0 0 0", "1 0 1 1 0 0 0 1e300 zz1ff", "1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseReply(1, text, 1)
		if err != nil {
			return
		}
		if part := a.grants[0].Part; !(part > 0 && part < 1.01) || a.size < 1 {
			t.Errorf("%q grants %v in a fleet of %d", text, part, a.size)
		}
		for _, event := range a.events {
			if event.Kind >= scheduler.EventKinds || event.Cause >= class.Count || event.Until < 1 {
				t.Errorf("%q brings %+v", text, event)
			}
		}
	})
}
