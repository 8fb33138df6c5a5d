//go:build harm

package harm

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"text/tabwriter"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var only = flag.String("only", "", "play only the scenarios whose model holds this `text`")

// tolerance is the share of a scenario's calls that Outrigger may serve fewer of, since retries are random.
const tolerance = 0.02

// scenario is a provider's behaviour, and the traffic that meets it.
type scenario struct {
	model, story string
	primary      func() fake.Step // called once for each side, since a step may keep count
	play         func(*side)

	anthropic bool // the API of the client and the providers; otherwise OpenAI's
	backup    bool // the route has a healthy fallback
	rescued   bool // a direct call is lost, so the bar for Outrigger is every call
	alone     bool // it strains a whole gateway, and gets one of its own
}

func TestNeverWorseThanNoGateway(t *testing.T) {
	chosen := slices.DeleteFunc(scenarios, func(s scenario) bool { return !strings.Contains(s.model, *only) })
	if len(chosen) == 0 {
		t.Fatalf("no scenario's model holds %q", *only)
	}
	var without, with, sharing []*side
	for _, s := range chosen {
		without, with = append(without, newSide(t, s)), append(with, newSide(t, s))
	}
	for _, s := range with {
		if s.alone {
			serve(t, s)
		} else {
			sharing = append(sharing, s)
		}
	}
	serve(t, sharing...)

	var playing sync.WaitGroup
	for _, s := range slices.Concat(without, with) {
		playing.Go(func() { s.play(s) })
	}
	playing.Wait()

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Scenario\tCalls\tServed without\tServed with\tBy the fallback\tAttempts without\tAttempts with")
	for i, s := range with {
		direct := without[i]
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\n", s.story, s.calls, direct.served, s.served, s.byBackup, direct.attempts(), s.attempts())
		bar := direct.served
		if s.rescued {
			bar = s.calls
		}
		if float64(bar-s.served) > tolerance*float64(s.calls) {
			t.Errorf("%s: Outrigger served %d calls, want %d; the last loss was %.400v", s.model, s.served, bar, s.loss)
		}
	}
	harness.Check(t, table.Flush())
}

// serve puts one gateway in front of the sides. Its first provider is a public one, which no route names.
func serve(t *testing.T, sides ...*side) {
	t.Helper()
	if len(sides) == 0 {
		return
	}
	public := harness.Provider(t, "public", nil)
	providers, routes := harness.Map{"a-public": harness.Entry(public, harness.Map{"key_env": harness.KeyEnv})}, []harness.Map{}
	for _, s := range sides {
		targets := []string{s.model}
		if s.backup {
			targets = append(targets, s.model+"-backup")
		}
		for i, name := range targets {
			entry := harness.Entry(s.providers[i], harness.Map{"key_env": harness.KeyEnv})
			if s.anthropic {
				maps.Copy(entry, harness.Map{"api": "anthropic", "url": s.providers[i].URL()})
			}
			providers[name] = entry
		}
		routes = append(routes, harness.Map{"model": s.model, "targets": targets})
	}
	gateway := harness.Start(t, harness.Options{Config: harness.Map{"providers": providers, "routes": routes}})
	for _, s := range sides {
		s.gateway, s.addr = gateway, gateway.Addr
		t.Cleanup(s.hangUp) // before the gateway drains
	}
	t.Cleanup(func() {
		if public.Count() > 0 {
			t.Errorf("%d prompts went to a provider that no route names", public.Count())
		}
	})
}
