package main

import (
	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/config"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the configuration, for editors",
		Example: `  outrigger schema > outrigger.schema.json
  # then start outrigger.yaml with this line:
  # yaml-language-server: $schema=outrigger.schema.json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(config.Schema())
			return err
		},
	}
}
