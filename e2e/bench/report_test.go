//go:build bench

package bench

import (
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/outrigger-dev/outrigger/internal/cli/embedded"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// The goals that are the same for every column.
const (
	skippingGoal = 1.3 // times a healthy call
	latencyGoal  = 1.0 // ms
	idleGoal     = 250 // MB
)

// row is one figure of each column.
type row struct {
	name, format string
	figure       func([subjects]cost) float64
	goal         func(column) float64 // nil: it has none
}

var rows = []row{
	{"Envoy alone, CPU a call", "%.0f µs", cpu(alone), nil},
	{"Outrigger, CPU a call", "%.0f µs", cpu(outrigger), nil},
	{"Two listeners, no filter / alone", "%.2f", ratio(floor, alone), nil},
	{"Outrigger / alone", "%.2f", ratio(outrigger, alone), func(c column) float64 { return c.goal }},
	{"Past an open breaker / healthy", "%.2f", ratio(skipping, outrigger), func(column) float64 { return skippingGoal }},
	{"Latency added at the median", "%.2f ms", addedLatency, func(column) float64 { return latencyGoal }},
}

func cpu(subject int) func([subjects]cost) float64 {
	return func(round [subjects]cost) float64 { return round[subject].cpu.Seconds() * 1e6 }
}

func ratio(subject, base int) func([subjects]cost) float64 {
	return func(round [subjects]cost) float64 { return float64(round[subject].cpu) / float64(round[base].cpu) }
}

func addedLatency(round [subjects]cost) float64 {
	return (round[outrigger].latency - round[alone].latency).Seconds() * 1e3
}

func printTable(out io.Writer, results []result) error {
	fmt.Fprintf(out, "One worker, one call at a time, the median of %d rounds. Goals are in brackets.\n", len(results[0].rounds))
	fmt.Fprintf(out, "Each of a stream's %d events is sent once the last has arrived; its latency is that of one event.\n\n", events)
	if *against != "" {
		rows = append(rows, row{"Outrigger / the other build", "%.2f", ratio(outrigger, other), nil})
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, r := range results {
		fmt.Fprint(table, "\t", r.name)
	}
	for _, row := range rows {
		fmt.Fprint(table, "\n", row.name)
		for _, r := range results {
			value := r.median(row.figure)
			fmt.Fprintf(table, "\t"+row.format, value)
			if row.goal != nil {
				fmt.Fprint(table, beside(value, row.goal(r.column)))
			}
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}

func (s *stage) printFootprint(out io.Writer) {
	began := time.Now()
	g := harness.Start(s.t, harness.Options{Config: s.config})
	fmt.Fprintf(out, "\nModule: %.2f MB\n", float64(len(harness.Must(embedded.Bytes())))/1e6)
	fmt.Fprintf(out, "Start: %.1f s\n", time.Since(began).Seconds())
	time.Sleep(3 * time.Second) // Envoy gives back what compiling took
	idle := g.Envoy.Memory()
	fmt.Fprintf(out, "Idle Envoy with two workers: %.0f MB%s\n", idle, beside(idle, idleGoal))
}

func beside(value, goal float64) string {
	if value > goal {
		return fmt.Sprintf(" [over %g]", goal)
	}
	return fmt.Sprintf(" [%g]", goal)
}
