package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/cli/status"
)

func statusCommand() *cobra.Command {
	var (
		view  statusView
		watch bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each target's breaker, pause, headroom, queue and attempts per call",
		Long: `Show the state of each target, from the metrics on a running Envoy's admin port.
Attempts count from Envoy's start. Where clients pick a target's model or key, it shows the worst of those used lately.`,
		Example: `  outrigger status --watch
  outrigger status --admin 127.0.0.1:15000 --json`,
		Args: noFileArgument,
	}
	file := addConfigFlag(cmd)
	cmd.Flags().StringVar(&view.admin, "admin", "", "the admin port's `address` (default that of the configuration)")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show it anew every second, until interrupted")
	cmd.Flags().BoolVar(&view.json, "json", false, "print JSON, one line for each reading")
	cmd.MarkFlagsMutuallyExclusive("config", "admin")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		view.admin = strings.TrimSuffix(strings.TrimPrefix(view.admin, "http://"), "/")
		if view.admin == "" {
			c, err := file.load()
			if err != nil {
				return err
			}
			view.admin = c.Admin.String()
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if watch {
			return view.watch(ctx, cmd.OutOrStdout(), cmd.ErrOrStderr())
		}
		text, err := view.read(ctx)
		if err != nil {
			return err
		}
		_, err = io.WriteString(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

// statusView is where a status comes from and how it is shown.
type statusView struct {
	admin string
	json  bool
}

func (v statusView) read(ctx context.Context) (string, error) {
	report, err := status.Read(ctx, v.admin)
	if err != nil || !v.json {
		return report.Table(), err
	}
	line, err := json.Marshal(report)
	return string(line) + "\n", err
}

// watch outlasts a failed reading, since Envoy may be restarting.
func (v statusView) watch(ctx context.Context, out, problems io.Writer) error {
	for tick := time.Tick(time.Second); ctx.Err() == nil; {
		switch text, err := v.read(ctx); {
		case err == nil:
			if _, err := io.WriteString(out, v.heading()+text); err != nil {
				return err
			}
		case ctx.Err() == nil:
			_, _ = fmt.Fprintln(problems, "outrigger:", err)
		}
		select {
		case <-ctx.Done():
		case <-tick:
		}
	}
	return nil
}

// heading sets one table apart from the last: on a terminal it takes its place.
func (v statusView) heading() string {
	if v.json {
		return ""
	}
	start := "\n"
	if isatty.IsTerminal(os.Stdout.Fd()) {
		start = "\x1b[H\x1b[2J"
	}
	return start + v.admin + " at " + time.Now().Format(time.TimeOnly) + "\n"
}
