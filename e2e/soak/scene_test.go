//go:build soak

package soak

import (
	"context"
	"strconv"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	// quick bounds a refusal or a timeout's delay. It allows for a busy machine: what it tells apart is a call
	// that waited for others, who are not let go until it has ended.
	quick = 10 * time.Second
	// steepest is the most that ten times the load may cost. Linear is 10, and quadratic 100.
	steepest = 25
	// slack is the MB that the allocators take for any load, and nothing to take a ratio of.
	slack = 10
)

// small is the conversation of most calls.
var small = harness.NewConversation(harness.Chat, harness.KB)

// scene is a gateway of its own for one test.
type scene struct {
	*harness.Gateway
	t     *testing.T
	start cost
}

// newScene starts a gateway. It must be at rest, and never have crashed, when the test ends.
func newScene(t *testing.T, workers int, config harness.Map) *scene {
	t.Helper()
	g := harness.Start(t, harness.Options{Config: config, Workers: workers})
	t.Cleanup(func() { harness.Check(t, g.Settle()) })
	s := &scene{Gateway: g, t: t}
	s.start = s.cost()
	return s
}

func newProvider(t *testing.T, step fake.Step) *fake.Provider {
	return harness.Fake(t, fake.Options{Name: "provider", Step: step, Forget: true})
}

// only returns the configuration of one provider.
func only(p *fake.Provider) harness.Map {
	return harness.Map{"providers": harness.Map{"only": harness.Entry(p, nil)}}
}

// cost is Envoy's CPU time, and the memory that it uses, in MB.
type cost struct {
	cpu    time.Duration
	memory float64
}

// cost returns what Envoy has spent since it began to serve.
func (s *scene) cost() cost {
	s.t.Helper()
	cpu := s.Envoy.CPU()
	memory, err := s.MemoryInUse()
	harness.Check(s.t, err)
	return cost{cpu - s.start.cpu, memory - s.start.memory}
}

// tenfold runs a load at a tenth of its size and in full, and compares what they cost.
func tenfold(t *testing.T, size int, run func(t *testing.T, size int) cost) {
	t.Helper()
	var costs []cost
	for _, n := range []int{size / 10, size} {
		t.Run(strconv.Itoa(n), func(t *testing.T) {
			c := run(t, n)
			t.Logf("%s of CPU and %.0f MB: %s and %.1f KB for each", c.cpu.Round(time.Millisecond), c.memory,
				(c.cpu / time.Duration(n)).Round(time.Microsecond), c.memory*harness.MB/harness.KB/float64(n))
			costs = append(costs, c)
		})
	}
	if len(costs) < 2 {
		return // one has failed, or was not asked for
	}
	cpu, memory := float64(costs[1].cpu)/float64(costs[0].cpu), costs[1].memory/max(slack, costs[0].memory)
	t.Logf("ten times as many cost %.1f times the CPU and %.1f times the memory", cpu, memory)
	if max(cpu, memory) > steepest {
		t.Errorf("that is not linear: want at most %d times", steepest)
	}
}

// crowd is calls that are all made at once.
type crowd struct {
	harness.Crowd
	t *testing.T
}

// atOnce begins n calls. Those that are left when the test ends hang up.
func (s *scene) atOnce(n int, call func(ctx context.Context) harness.Reply) crowd {
	return crowd{harness.AtOnce(s.t, n, call), s.t}
}

// send begins n calls with one request.
func (s *scene) send(n int, request harness.Request) crowd {
	return s.atOnce(n, func(ctx context.Context) harness.Reply { return s.Client.Do(ctx, request, nil) })
}

// expectServed takes the next n replies, which must be whole answers.
func (c crowd) expectServed(n int) {
	c.t.Helper()
	c.Expect(n, 200, fake.Greeting("provider"))
}

// expectRefused takes the next n replies, which must be quick and name the limit.
func (c crowd) expectRefused(n, status int, limit string) {
	c.t.Helper()
	median, longest := c.Expect(n, status, limit)
	c.t.Logf("%d refused with %d: in %s at the median, and %s at most", n, status, median, longest)
	if longest > quick {
		c.t.Errorf("want each within %s", quick)
	}
}

// await waits until a count is reached.
func (s *scene) await(what string, want int, count func() int) {
	s.t.Helper()
	if !harness.Eventually(time.Minute, func() bool { return count() >= want }) {
		s.t.Fatalf("%d %s; want %d", count(), what, want)
	}
}
