package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/cli/child"
	"github.com/outrigger-dev/outrigger/internal/cli/launch"
	"github.com/outrigger-dev/outrigger/internal/cli/status"
)

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run one command with its LLM calls going through Outrigger",
		Long: `Run one command with its LLM calls going through Outrigger, which serves on free ports for as long.
It points the OpenAI, Anthropic and Gemini SDKs, Claude Code, Codex and Gemini CLI there.

The terminal and Ctrl-C belong to the command. When it has ended, exec prints on stderr who served
how many calls and what they cost, and exits with the command's status.`,
		Example: `  outrigger exec -- claude
  outrigger exec -c ci.yaml -- python agent.py`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a command, as in: outrigger exec -- claude")
			}
			return nil
		},
	}
	cmd.Flags().SetInterspersed(false) // what follows the command's name is the command's
	file := addConfigFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return execute(cmd.Context(), file, args) }
	return cmd
}

func execute(ctx context.Context, file *configFlag, command child.Command) error {
	if code, err := command.Find(); err != nil {
		return exitError{code, err}
	}
	c, err := execConfig(file, command)
	if err != nil {
		return err
	}
	log, err := os.CreateTemp("", "outrigger-exec-*.log")
	if err != nil {
		return err
	}
	defer keepIfWritten(log)
	signals := make(chan os.Signal, len(child.Signals))
	signal.Notify(signals, append(child.Signals, syscall.SIGPIPE)...) // ignored ones would stay so in the command
	gateway, err := startQuietly(ctx, c, console{log, io.Discard})
	if err != nil {
		return err
	}
	defer gateway.Stop()

	pointed, env := command.Point(&c.Plan, launch.URL(c.Listen), os.Getenv)
	code, err := pointed.Run(env, signals)
	if err == nil {
		fmt.Fprint(os.Stderr, "\n", receipt(ctx, gateway, c))
	}
	return exitError{code, err}
}

func execConfig(file *configFlag, command child.Command) (c *config.Config, err error) {
	if file.path() == "" {
		c, err = command.DefaultConfig(os.Getenv)
	} else {
		c, err = file.load()
	}
	if err != nil {
		return nil, err
	}
	c.Plan.Accounting.AskUsage = true
	return c, launch.UseFreePorts(c)
}

// startQuietly shows nothing but word of a download. Until the command runs, a signal still ends the start.
func startQuietly(ctx context.Context, c *config.Config, log console) (*launch.Gateway, error) {
	ctx, release := signal.NotifyContext(ctx, child.Signals...)
	defer release()
	gateway, err := launch.Start(ctx, c, launch.Options{Workers: 1, Journal: log.journal, Log: func(text string) {
		if strings.HasPrefix(text, "downloading") {
			fmt.Fprintln(os.Stderr, "outrigger:", text)
		} else {
			log.envoy(text)
		}
	}})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return gateway, nil
}

func receipt(ctx context.Context, gateway *launch.Gateway, c *config.Config) string {
	select {
	case <-gateway.Done():
		return fmt.Sprintf("Outrigger stopped serving before the command ended: %v.\n", gateway.Err())
	default:
	}
	// The last call is counted when it has ended, which can be a moment after its client has.
	draining, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = gateway.Drain(draining) // a call that outlasts the command is cut
	report, err := status.Read(ctx, c.Admin.String())
	if err != nil {
		return fmt.Sprintf("Outrigger cannot tell what it served: %v.\n", err)
	}
	return cmp.Or(report.Receipt(), "No call came through Outrigger. If the command made any, a setting of its own names another URL.\n")
}

func keepIfWritten(log *os.File) {
	defer log.Close()
	if info, err := log.Stat(); err == nil && info.Size() > 0 {
		fmt.Fprintln(os.Stderr, "Outrigger's log is in", log.Name())
	} else {
		os.Remove(log.Name())
	}
}
