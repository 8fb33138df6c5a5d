//go:build bench

package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	slowCalls = 5000
	// standbyEvery is how often the outer router sends a copy of a call that has no reply.
	standbyEvery = 5 * time.Second
)

// slowLoad is calls that wait for their provider's answer. Only a call with a fallback has standbys.
type slowLoad struct {
	name    string
	size    int
	targets []string
}

var slowLoads = []slowLoad{
	{"1 KB, no standbys", harness.KB, []string{"primary"}},
	{"1 KB, with standbys", harness.KB, []string{"primary", "backup/spare"}},
	{"32 KB, with standbys", 32 * harness.KB, []string{"primary", "backup/spare"}},
}

func TestSlowCalls(t *testing.T) {
	if !wanted(slowPart) {
		t.Skip()
	}
	table := newTable(os.Stdout)
	fmt.Fprintln(table, "\tMemory\tFor each\tCPU, of one core\tFor each, every 5 s")
	for _, build := range builds() {
		for _, load := range slowLoads {
			if build != "" {
				load.name += ", the other build"
			}
			t.Run(load.name, func(t *testing.T) { load.printRow(t, table, build) })
		}
	}
	fmt.Printf("\nWhat %d calls cost Envoy while they wait for their provider, on two workers.\n\n", slowCalls)
	harness.Check(t, table.Flush())
}

// printRow starts an Envoy for the load alone, since a VM's memory never shrinks.
func (l slowLoad) printRow(t *testing.T, table io.Writer, build string) {
	gate := make(chan struct{})
	provider := harness.Fake(t, fake.Options{Name: "provider", Forget: true, Step: fake.Gated(gate, fake.OK)})
	entry := harness.Entry(provider, harness.Map{"key_env": harness.KeyEnv})
	g := harness.Start(t, harness.Options{Binary: build, Config: harness.Map{
		"providers": harness.Map{"primary": entry, "backup": entry},
		"routes":    []harness.Map{{"targets": l.targets}},
	}})
	idle := harness.Must(g.MemoryInUse())
	request := harness.NewConversation(harness.Chat, l.size).Ask("gpt-5", "Think hard.", false)
	calls := harness.AtOnce(t, slowCalls, func(ctx context.Context) harness.Reply { return g.Client.Do(ctx, request, nil) })
	harness.Await(t, "every call to reach the provider", func() bool { return provider.Open() >= slowCalls })

	time.Sleep(standbyEvery) // until each has its first
	const rounds = 3
	before := g.Envoy.CPU()
	time.Sleep(rounds * standbyEvery)
	cpu, memory := (g.Envoy.CPU()-before)/rounds, harness.Must(g.MemoryInUse())-idle
	close(gate)
	calls.Expect(slowCalls, http.StatusOK, fake.Greeting("provider"))
	if provider.Count() != slowCalls {
		t.Errorf("%d calls made %d attempts", slowCalls, provider.Count())
	}
	fmt.Fprintf(table, "%s\t%.0f MB\t%.0f KB\t%.1f%%\t%d µs\n", l.name, memory, memory*harness.MB/harness.KB/slowCalls,
		100*cpu.Seconds()/standbyEvery.Seconds(), (cpu / slowCalls).Microseconds())
}
