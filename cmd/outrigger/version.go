package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/launch"
)

// currentVersion is the tag or commit that Go recorded in the binary.
func currentVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "(devel)" && build.Main.Version != "" {
		return build.Main.Version
	}
	return "devel"
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version",
		Example: "  outrigger version",
		Args:    cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintf(cmd.OutOrStdout(), "outrigger %s (%s, %s/%s; downloads Envoy %s unless ENVOY_PATH is set)\n",
				currentVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, launch.EnvoyVersion)
		},
	}
}
