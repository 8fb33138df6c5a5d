package fleet

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestEnvoysOnOneRedis(t *testing.T) {
	t.Parallel()
	const rpm = 1200
	redis := harness.StartRedis(t, "--requirepass", password)
	limited, backup := harness.Provider(t, "limited", nil), harness.Provider(t, "backup", nil)
	throttled, failing := harness.Provider(t, "throttled", nil), harness.Provider(t, "failing", nil)
	throttled.Play(fake.Throttle(fake.Seconds, time.Hour))
	failing.Play(fake.Fail(class.Overloaded))
	envoys := startEnvoys(t, 3, harness.Map{
		"redis": harness.Map{"url": redis.URL() + "/3", "password_env": "REDIS_PASSWORD"},
		"providers": harness.Map{
			"limited":   entry(limited, harness.Map{"rpm": rpm, "burst": 6}),
			"throttled": entry(throttled, nil), "failing": entry(failing, nil), "backup": entry(backup, nil),
		},
		"routes": []harness.Map{
			{"model": "limited", "targets": []string{"limited"}},
			{"model": "throttled", "targets": []string{"throttled/m", "backup"}},
			{"model": "failing", "targets": []string{"failing/m", "backup"}, "breaker": harness.Map{"threshold": 1, "reset": "1h"}},
		},
	})
	for _, e := range envoys {
		e.awaitRedis(t, 1)
	}

	for _, shared := range []struct {
		provider *fake.Provider
		gauge    metrics.Metric
	}{{throttled, metrics.Pause}, {failing, metrics.BreakerState}} {
		name := shared.provider.Name()
		envoys[0].wantAnswer(t, name, backup)
		for _, e := range envoys[1:] {
			e.awaitMetric(t, shared.gauge, func(v float64) bool { return v > 0 }, "target="+name+"/m")
			e.wantAnswer(t, name, backup)
		}
		if hits := shared.provider.Count(); hits != 1 {
			t.Errorf("%s was tried %d times, want once for the whole fleet", name, hits)
		}
	}

	// Three Envoys that did not share would use 300%. How near they come to 100% is for `make bench-fleet`.
	within := func(when string) {
		if used := use(limited, rpm, 4*time.Second); used == 0 || used > 115 {
			t.Errorf("%s the fleet used %.0f%% of its rpm", when, used)
		}
	}
	defer press(t, envoys, "limited", 4, 4, 4)()
	within("with Redis")
	redis.Kill()
	within("without Redis")
	for _, e := range envoys {
		e.awaitRedis(t, 0)
	}
	if err := redis.Restart(); err != nil {
		t.Fatal(err)
	}
	within("after its restart")
	for _, e := range envoys {
		e.awaitRedis(t, 1)
		e.awaitLog(t, journal.RedisBack)
		if lost := e.awaitLog(t, journal.RedisLost); len(lost) != 1 {
			t.Errorf("one outage was logged as %v", lost)
		}
	}
}

// One Envoy meets each kind of Redis in turn, by reloading.
func TestWaysToReachRedis(t *testing.T) {
	t.Parallel()
	provider := harness.Provider(t, "a", nil)
	config := func(redis harness.Map) harness.Map {
		redis["password_env"] = "REDIS_PASSWORD"
		return harness.Map{"redis": redis, "providers": harness.Map{"a": entry(provider, harness.Map{"rpm": 6000})}}
	}
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	e := startEnvoys(t, 1, config(harness.Map{"url": "redis://" + silent.Addr().String()}))[0]
	e.awaitLog(t, journal.RedisLost)
	e.wantAnswer(t, "m", provider)

	locked := harness.StartRedis(t, "--user", "default", "off", "--user", "gateway", "on", ">"+password, "~outrigger:*", "+@all")
	tlsArgs, caFile := redisCertificate(t)
	secure := port(harness.FreeAddr())
	harness.StartRedis(t, append(tlsArgs, "--requirepass", password, "--tls-port", secure)...)
	for _, step := range []struct {
		name  string
		redis harness.Map
		up    float64
	}{
		{"an ACL user", harness.Map{"url": "redis://gateway@" + locked.Addr}, 1},
		{"the wrong user", harness.Map{"url": "redis://stranger@" + locked.Addr}, 0},
		{"TLS", harness.Map{"url": "rediss://localhost:" + secure, "ca_file": caFile}, 1},
		{"TLS with the wrong name", harness.Map{"url": "rediss://127.0.0.1:" + secure, "ca_file": caFile}, 0},
	} {
		t.Log(step.name)
		if err := e.Reload(config(step.redis)); err != nil {
			t.Fatal(err)
		}
		e.awaitRedis(t, step.up)
		e.wantAnswer(t, "m", provider)
	}
	if output := e.Output(); !strings.Contains(output, "WRONGPASS") || strings.Contains(output, "a password") {
		t.Errorf("the log should give Redis's reason and not the password:\n%s", output)
	}
}
