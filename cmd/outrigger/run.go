package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/cli/launch"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Start Envoy with Outrigger, and serve",
		Long: `Start Envoy with Outrigger, and serve. It is the Envoy at ENVOY_PATH, or else a pinned version
that is downloaded once.

A change to the file takes effect without dropping a call. Ctrl-C or SIGTERM lets the calls under way
finish, and a second one stops at once. Each failed attempt is a line on stderr, and also a line of
JSON on stdout where that is not a terminal.`,
		Example: `  outrigger run
  outrigger run -c outrigger.yaml --workers 2 >> attempts.jsonl`,
		Args: noFileArgument,
	}
	file := addConfigFlag(cmd)
	workers := cmd.Flags().Uint16("workers", 0, "Envoy's worker threads, each with a copy of the module (default one for each core)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return run(cmd.Context(), file, int(*workers)) }
	return cmd
}

func run(ctx context.Context, file *configFlag, workers int) error {
	serving, draining, release := stopSignals(ctx)
	defer release()
	changes := config.Watch(serving, file.path()) // before the first reading, so that no change is missed
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	signal.Ignore(syscall.SIGPIPE) // Ctrl-C also ends the reader of a pipe, and the drain must go on

	c, err := file.load()
	if err != nil {
		return err
	}
	console := newConsole()
	gateway, err := launch.Start(serving, c, launch.Options{Workers: workers, Journal: console.journal, Log: console.envoy})
	if err != nil {
		return unlessDone(serving, err)
	}
	defer gateway.Stop()
	console.welcome(c)

	for {
		select {
		case <-gateway.Done():
			return gateway.Err()
		case <-serving.Done():
			console.say("Draining: calls under way may finish. Press Ctrl-C again to stop at once.")
			return unlessDone(draining, gateway.Drain(draining))
		case <-changes:
		case <-hangups:
		}
		if err := reload(serving, gateway, file); err == nil {
			console.say("Reloaded the configuration.")
		} else if serving.Err() == nil {
			console.say(fmt.Sprintf("Not reloaded; the old configuration stays:\n%v", err))
		}
	}
}

func reload(ctx context.Context, gateway *launch.Gateway, file *configFlag) error {
	c, err := file.load()
	if err != nil {
		return err
	}
	return gateway.Reload(ctx, c)
}

// stopSignals returns a context that ends at the first Ctrl-C or SIGTERM, and one that ends at the second.
func stopSignals(ctx context.Context) (first, second context.Context, release func()) {
	second, endSecond := context.WithCancel(ctx)
	first, endFirst := context.WithCancel(second)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		endFirst()
		<-signals
		endSecond()
	}()
	return first, second, endSecond
}

// unlessDone drops an error that only says that the user asked to stop.
func unlessDone(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}
