package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/cli/demo"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch a short outage, with and without Outrigger",
		Long: `Watch a short outage, with and without Outrigger. It takes about twenty seconds.

Real Envoy runs between a streaming client and two fake providers, so no key is needed and no provider is
called. It is the Envoy at ENVOY_PATH, or else a pinned version that is downloaded once.`,
		Example: "  outrigger demo",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			signal.Ignore(syscall.SIGPIPE) // or `outrigger demo | head` would leave its Envoy behind
			ctx, release := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer release()
			color := isatty.IsTerminal(os.Stdout.Fd()) && os.Getenv("NO_COLOR") == ""
			return unlessDone(ctx, demo.Run(ctx, os.Stdout, color))
		},
	}
	cmd.AddCommand(providerCommand())
	return cmd
}
