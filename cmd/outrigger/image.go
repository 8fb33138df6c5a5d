package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/cli/embedded"
	"github.com/outrigger-dev/outrigger/internal/cli/image"
)

func imageCommand() *cobra.Command {
	var push, output string
	cmd := &cobra.Command{
		Use:   "image (--push REFERENCE | --output FILE)",
		Short: "Push or save the Wasm module as the OCI image that Istio pulls",
		Long: `Pack the Wasm module as an OCI image. The same module always gives the same image.
A push uses the credentials of docker login, and prints the image's name by digest, for render istio --image.
A file is an archive for docker load, crane push or skopeo copy.`,
		Example: `  outrigger image --push registry.example.com/outrigger:1
  outrigger image --output outrigger-image.tar`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&push, "push", "", "push to this `reference`, REGISTRY/REPOSITORY:TAG")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`")
	cmd.MarkFlagsMutuallyExclusive("push", "output")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if push == "" && output == "" {
			return errors.New("say where the image goes, with --push REGISTRY/REPOSITORY:TAG or --output FILE")
		}
		code, err := embedded.Bytes()
		if err != nil {
			return err
		}
		packed, err := image.New(code)
		if err != nil {
			return err
		}
		if output != "" {
			return packed.Save(output)
		}
		pinned, err := packed.Push(cmd.Context(), push)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), pinned)
		return err
	}
	return cmd
}
