package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/cli/check"
	"github.com/outrigger-dev/outrigger/internal/cli/credential"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the configuration, and with --probe every target",
		Long: `Check the configuration: report what run would refuse, list the routes, and warn of targets that
could not serve. With --probe, send one tiny call to every target of every route, so that a dead backup
key is found before the outage.`,
		Example: `  outrigger check -c outrigger.yaml
  outrigger check --probe --model claude-haiku-4-5`,
		Args: noFileArgument,
	}
	file := addConfigFlag(cmd)
	probe := cmd.Flags().Bool("probe", false, "call every target, for at most 16 tokens each, and fail if one does")
	models := cmd.Flags().StringSlice("model", nil, "a `model` for the probe to ask for where the client picks it; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := file.load()
		if err != nil {
			return err
		}
		if err := c.CheckFiles(); err != nil {
			return err
		}
		summarize(cmd.OutOrStdout(), c)
		if !*probe {
			return nil
		}
		return report(cmd.OutOrStdout(), check.Probe(cmd.Context(), c, *models))
	}
	return cmd
}

func summarize(out io.Writer, c *config.Config) {
	fmt.Fprintf(out, "Checked %s: it is valid. Clients call %s.\n\n", c.Name, c.Listen)
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ROUTE\tTARGETS")
	for i := range c.Plan.Routes {
		fmt.Fprintf(table, "%s\t%s\n", c.Plan.Routes[i].Name, chain(&c.Plan, &c.Plan.Routes[i]))
	}
	fmt.Fprintln(table, "(no route)\tthe provider whose host the call names, else the first that speaks its API")
	table.Flush()

	var notes []string
	for _, warning := range check.Warnings(&c.Plan) {
		notes = append(notes, "warning: "+warning)
	}
	if err := c.CheckVariables(); err != nil {
		notes = append(notes, "note: "+strings.ReplaceAll(err.Error(), "\n", "\nnote: "))
	}
	for _, name := range c.Plan.Secrets {
		if file := c.Credentials[name]; file.Kind == config.KeyFile {
			if _, err := credential.ReadFile(file); err != nil {
				notes = append(notes, fmt.Sprintf("note: %s: %v", name, err))
			}
		}
	}
	if len(notes) > 0 {
		fmt.Fprintf(out, "\n%s\n", strings.Join(notes, "\n"))
	}
}

// chain returns a route's targets in the order in which they are tried.
func chain(p *plan.Plan, route *plan.Route) string {
	var steps []string
	for _, stage := range route.Stages {
		labels := make([]string, len(stage))
		for i, target := range stage {
			labels[i] = p.Label(target)
		}
		steps = append(steps, strings.Join(labels, " or "))
	}
	for _, resort := range route.Resorts {
		if resort.Cache {
			steps = append(steps, "cache")
		} else {
			steps = append(steps, "reply")
		}
	}
	return strings.Join(steps, ", then ")
}

func report(out io.Writer, results []check.Result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nROUTE\tTARGET\tCALL\tTIME\tRESULT")
	failed := 0
	for _, r := range results {
		outcome := cmp.Or(r.Note, "ok")
		if r.Fault != "" {
			outcome = "FAILED: " + r.Fault
			failed++
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%v\t%s\n", cmp.Or(r.Route, "(no route)"), r.Target, cmp.Or(r.Asked, "none"), r.Took.Round(time.Millisecond), outcome)
	}
	table.Flush()
	if failed > 0 {
		return fmt.Errorf("%d of %d targets failed the probe", failed, len(results))
	}
	return nil
}
