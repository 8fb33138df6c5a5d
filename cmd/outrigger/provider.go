package main

import (
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

func providerCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "provider NAME PORT",
		Short: "Serve a fake provider, to try a configuration on",
		Long: `Serve a fake provider on a port of 127.0.0.1, until interrupted. It takes any key and any model,
and answers "hello from NAME" in the API of the call: OpenAI's, Anthropic's or Gemini's.`,
		Example: "  outrigger demo provider primary 9001",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, release := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer release()
			provider, err := fake.Start(fake.Options{Name: args[0], Addr: net.JoinHostPort("127.0.0.1", args[1]), Forget: true})
			if err != nil {
				return err
			}
			defer provider.Close()
			<-ctx.Done()
			return nil
		},
	}
}
