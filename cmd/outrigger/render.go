package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/cli/embedded"
)

func renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print the configuration for an Envoy or Istio that you run",
		Example: `  outrigger render envoy --write-module > envoy.yaml
  outrigger render istio --help`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		renderEnvoyCommand(),
		renderIstioCommand(),
	)
	return cmd
}

func renderEnvoyCommand() *cobra.Command {
	var (
		paths               envoy.Paths
		pieces, writeModule bool
	)
	cmd := &cobra.Command{
		Use:   "envoy",
		Short: "Print an Envoy bootstrap",
		Long: `Print a complete bootstrap for Envoy 1.39 or later, or just the pieces to merge into your own.
It holds no key: Envoy reads the variables that the configuration names from its own environment.`,
		Example: `  outrigger render envoy --write-module > envoy.yaml && envoy -c envoy.yaml
  outrigger render envoy --pieces --module /etc/envoy/outrigger.wasm`,
		Args: noFileArgument,
	}
	file := addConfigFlag(cmd)
	cmd.Flags().StringVar(&paths.Module, "module", "outrigger.wasm", "the `path` where Envoy finds the Wasm module")
	cmd.Flags().StringVar(&paths.SystemRoots, "system-roots", envoy.SystemRoots(), "the `path` where Envoy finds the system's root certificates")
	cmd.Flags().BoolVar(&writeModule, "write-module", false, "also write the module to the path of --module")
	cmd.Flags().BoolVar(&pieces, "pieces", false, "print only the lists to append to those of an existing bootstrap")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := file.load()
		if err != nil {
			return err
		}
		if err := envoy.CheckCredentials(c); err != nil {
			return err
		}
		if writeModule {
			if err := saveModule(paths.Module); err != nil {
				return err
			}
		}
		render := envoy.Bootstrap
		if pieces {
			render = envoy.Pieces
		}
		text, err := envoy.YAML(render(c, paths))
		if err != nil {
			return err
		}
		_, err = cmd.OutOrStdout().Write(text)
		return err
	}
	return cmd
}

func saveModule(path string) error {
	code, err := embedded.Bytes()
	if err != nil {
		return err
	}
	return os.WriteFile(path, code, 0o644)
}
