package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/internal/cli/starter"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first configuration from the keys in the environment",
		Long: `Write a first configuration from the keys in the environment, such as OPENAI_API_KEY. Each vendor
that has a key becomes a fallback for the others. The file names the variables and holds no key.
A file that exists is left as it is.`,
		Example: "  outrigger init",
		Args:    noFileArgument,
	}
	path := cmd.Flags().StringP("config", "c", usualFile, "the `file` to write")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		text, summary := starter.File(os.Getenv)
		file, err := os.OpenFile(*path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return fmt.Errorf("%s exists, and is left as it is; name another file with -c", *path)
		} else if err != nil {
			return err
		}
		_, err = file.WriteString(text)
		if err := errors.Join(err, file.Close()); err != nil {
			return errors.Join(err, os.Remove(*path))
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s. %s\n", *path, summary)
		return err
	}
	return cmd
}
