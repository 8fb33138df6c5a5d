//go:build bench

package teams

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var length = flag.Duration("length", 40*time.Second, "how long calls arrive")

// One team asks for the whole limit, which is 20 times its share, and each other for three quarters of its own.
func TestMeasureTwentyTeams(t *testing.T) {
	const teams, perSecond, warmUp = 20, 40.0, 5 * time.Second
	provider, clients, env := harness.Provider(t, "a", nil), harness.Map{}, []string{}
	for team := range teams {
		clients[fmt.Sprint("team", team)], env = harness.Map{"key_env": fmt.Sprint("TEAM", team)}, append(env, fmt.Sprintf("TEAM%d=sk-team-%[1]d", team))
	}
	gateway := harness.Start(t, harness.Options{Env: env, Config: harness.Map{
		"providers": harness.Map{"a": harness.Entry(provider, harness.Map{"key_env": harness.KeyEnv, "rpm": 60 * perSecond, "burst": 10})},
		"clients":   clients, "retry": harness.Map{"max_wait": "10s"},
	}})
	var (
		running sync.WaitGroup
		mu      sync.Mutex
		took    []time.Duration
		lost    int
	)
	start := time.Now()
	send := func(team int) {
		began := time.Now()
		reply := harness.Call{URL: gateway.URL(), Model: "m", Headers: map[string]string{"x-api-key": fmt.Sprint("sk-team-", team)}}.Send()
		mu.Lock()
		defer mu.Unlock()
		if team > 0 && began.Sub(start) > warmUp {
			if took = append(took, time.Since(began)); reply.Status != http.StatusOK || !strings.Contains(reply.Body, "[DONE]") {
				lost++
			}
		}
	}
	for team := range teams {
		rate, rng := 0.75*perSecond/teams, rand.New(rand.NewPCG(uint64(team), 0))
		if team == 0 {
			rate = perSecond
		}
		running.Go(func() {
			for at := time.Duration(0); at < *length; at += time.Duration(rng.ExpFloat64() / rate * float64(time.Second)) {
				time.Sleep(time.Until(start.Add(at)))
				running.Go(func() { send(team) })
			}
		})
	}
	time.Sleep(warmUp)
	before, from := provider.Count(), time.Now()
	time.Sleep(time.Until(start.Add(*length)))
	used := float64(provider.Count()-before) / time.Since(from).Seconds() / perSecond
	running.Wait()
	slices.Sort(took)
	p99 := took[len(took)*99/100]
	t.Logf("the other teams lost %d of %d calls, which took %v at the median and %v at the 99th percentile; %.1f%% of the limit was used",
		lost, len(took), took[len(took)/2].Round(time.Millisecond), p99.Round(time.Millisecond), 100*used)
	if lost > 0 || p99 >= time.Second || used < 0.95 {
		t.Error("want none lost, under a second, and 95%")
	}
}
