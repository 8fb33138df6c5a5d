//go:build bench

package fleet

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestMeasureThreeEnvoysOnOneRPM(t *testing.T) {
	const rpm, span = 3000, 20 * time.Second
	for name, callers := range map[string][]int{"even": {10, 10, 10}, "lopsided": {40, 2, 0}} {
		t.Run(name, func(t *testing.T) {
			redis, provider := harness.StartRedis(t), harness.Provider(t, "a", nil)
			envoys := startEnvoys(t, 3, harness.Map{
				"redis": harness.Map{"url": redis.URL()}, "providers": harness.Map{"a": entry(provider, harness.Map{"rpm": rpm})},
			})
			for _, e := range envoys {
				e.awaitRedis(t, 1)
			}
			defer press(t, envoys, "m", callers...)()
			use(provider, rpm, 10*time.Second) // the burst goes first
			with := use(provider, rpm, span)
			redis.Kill()
			without := use(provider, rpm, span)
			t.Logf("%.1f%% of rpm with Redis, %.1f%% after it was killed", with, without)
			if with < 90 || with > 102 || without > 110 {
				t.Error("want 90 to 102%, and then at most 110%")
			}
		})
	}
}
