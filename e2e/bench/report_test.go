//go:build bench

package bench

import (
	"fmt"
	"io"
	"text/tabwriter"
)

// row is one figure of each column, which compares a subject with a base.
type row struct {
	name, format  string
	figure        func(subject, base cost) float64
	subject, base int
}

var rows = []row{
	{"Envoy alone, CPU a call", "%.0f µs", cpu, alone, alone},
	{"Outrigger, CPU a call", "%.0f µs", cpu, outrigger, alone},
	{"Two listeners, no filter / alone", "%.2f", ratio, floor, alone},
	{"Outrigger / alone", "%.2f", ratio, outrigger, alone},
	{"Past an open breaker / healthy", "%.2f", ratio, skipping, outrigger},
	{"Latency added at the median", "%.2f ms", addedLatency, outrigger, alone},
	{"Outrigger / the other build", "%.2f", ratio, outrigger, other},
	{"Translated to Messages / alone", "%.2f", ratio, translated, alone},
	{"Translated, latency added", "%.2f ms", addedLatency, translated, alone},
	{"Translated / the other build", "%.2f", ratio, translated, otherTranslated},
}

func cpu(subject, _ cost) float64 { return subject.cpu.Seconds() * 1e6 }

func ratio(subject, base cost) float64 { return float64(subject.cpu) / float64(base.cpu) }

func addedLatency(subject, base cost) float64 {
	return (subject.latency - base.latency).Seconds() * 1e3
}

func newTable(out io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(out, 0, 0, 3, ' ', 0) }

func (s *stage) printTable(out io.Writer, results []result) error {
	fmt.Fprintf(out, "One worker, one call at a time, the median of %d rounds.\n", len(results[0].rounds))
	fmt.Fprintf(out, "Each of a stream's %d events is sent once the last has arrived; its latency is that of one event.\n\n", events)
	table := newTable(out)
	for _, r := range results {
		fmt.Fprint(table, "\t", r.name)
	}
	for _, row := range rows {
		if s.subjects[row.subject].client == nil || s.subjects[row.base].client == nil {
			continue
		}
		fmt.Fprint(table, "\n", row.name)
		for _, r := range results {
			fmt.Fprintf(table, "\t"+row.format, r.median(func(round [subjects]cost) float64 { return row.figure(round[row.subject], round[row.base]) }))
		}
	}
	fmt.Fprintln(table)
	return table.Flush()
}
