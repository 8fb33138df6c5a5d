package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/cli/embedded"
	"github.com/outrigger-dev/outrigger/internal/cli/image"
)

func imageCommand() *cobra.Command {
	var push, output, envoyPath string
	cmd := &cobra.Command{
		Use:   "image [--with-envoy PATH] (--push REFERENCE | --output FILE)",
		Short: "Push or save an image: the Wasm module for Istio, or the gateway as a container",
		Long: `Pack the Wasm module as an OCI image. The same module always gives the same image.
With --with-envoy, pack a container instead: this program, that Envoy, and this machine's C library and root
certificates. That needs Linux.

A push uses the credentials of docker login, and prints the image's name by digest.
A file is an archive for docker load, crane push or skopeo copy.`,
		Example: `  outrigger image --push registry.example.com/outrigger:1
  outrigger image --with-envoy bin/envoy --output outrigger-image.tar`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().StringVar(&push, "push", "", "push to this `reference`, REGISTRY/REPOSITORY:TAG")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to this `file`")
	cmd.Flags().StringVar(&envoyPath, "with-envoy", "", "pack a container that runs the Envoy at this `path`")
	cmd.MarkFlagsMutuallyExclusive("push", "output")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if push == "" && output == "" {
			return errors.New("say where the image goes, with --push REGISTRY/REPOSITORY:TAG or --output FILE")
		}
		packed, err := pack(cmd.Context(), envoyPath)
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

// pack returns the container if an Envoy is named, and else the module's image.
func pack(ctx context.Context, envoyPath string) (image.Image, error) {
	code, err := embedded.Bytes()
	if err != nil {
		return image.Image{}, err
	}
	if envoyPath == "" {
		return image.New(code)
	}
	self, err := os.Executable()
	if err != nil {
		return image.Image{}, err
	}
	return image.Container(ctx, self, envoyPath)
}
