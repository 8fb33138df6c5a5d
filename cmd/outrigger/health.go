package main

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/config"
)

func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "health [ADDRESS]",
		Short: "Fail unless the gateway serves, as a container's health check",
		Long: `Ask /healthz at the address that clients call, by default 127.0.0.1:8787, and fail unless it answers 200.
It reads no configuration, since a gateway that has refused a bad file still serves the last good one.`,
		Example: "  outrigger health 127.0.0.1:9000",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			address := config.Default().Listen.String()
			if len(args) > 0 {
				address = args[0]
			}
			direct := http.Client{Transport: &http.Transport{}, Timeout: 5 * time.Second} // never through a proxy
			reply, err := direct.Get("http://" + address + "/healthz")
			if err != nil {
				return err
			}
			defer reply.Body.Close()
			if reply.StatusCode != http.StatusOK {
				reason, _ := io.ReadAll(io.LimitReader(reply.Body, 200)) // the status alone would do
				return fmt.Errorf("%s answered %d: %q", address, reply.StatusCode, strings.TrimSpace(string(reason)))
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "ok")
			return err
		},
	}
}
