package main

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/cli/launch"
)

// version is the tag or commit. The Makefile sets it.
var version = "devel"

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  outrigger version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "outrigger %s (%s, %s/%s; downloads Envoy %s unless ENVOY_PATH is set)\n",
				version, runtime.Version(), runtime.GOOS, runtime.GOARCH, launch.EnvoyVersion)
		},
	}
}
