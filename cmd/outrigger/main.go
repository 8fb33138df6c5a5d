// Outrigger keeps LLM calls succeeding through provider failures and rate limits. This is its command line.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/config"
)

func main() {
	err := rootCommand().Execute()
	if err == nil {
		return
	}
	exit := exitError{1, err}
	if errors.As(err, &exit); exit.cause != nil {
		fmt.Fprintln(os.Stderr, "outrigger:", exit.cause)
	}
	os.Exit(exit.status)
}

// exitError ends the program with a status of its own. With no cause, nothing is printed.
type exitError struct {
	status int
	cause  error
}

func (e exitError) Error() string { return fmt.Sprint("exit status ", e.status) }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "outrigger",
		Short: "Keep LLM calls succeeding through provider failures and rate limits",
		Long: `Outrigger keeps LLM calls succeeding through provider failures and rate limits.
It is a Wasm filter for Envoy. Applications keep their SDK and change only its base URL.`,
		Example: `  outrigger demo
  outrigger exec -- claude
  outrigger run -c outrigger.yaml`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(
		demoCommand(),
		initCommand(),
		execCommand(),
		runCommand(),
		checkCommand(),
		renderCommand(),
		statusCommand(),
		healthCommand(),
		imageCommand(),
		schemaCommand(),
		versionCommand(),
	)
	return root
}

// usualFile is read when no file is named.
const usualFile = "outrigger.yaml"

// configFlag is the -c flag of the commands that read a configuration.
type configFlag struct{ named string }

func addConfigFlag(cmd *cobra.Command) *configFlag {
	flag := &configFlag{}
	cmd.Flags().StringVarP(&flag.named, "config", "c", "", "the configuration `file` (default ./"+usualFile+" if there is one, else OpenAI and Anthropic with the client's key)")
	cobra.CheckErr(cmd.MarkFlagFilename("config", "yaml", "yml", "json"))
	return flag
}

// noFileArgument is cobra.NoArgs for those commands, where a stray argument is most likely the file.
func noFileArgument(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; name a configuration file with -c", args[0])
	}
	return nil
}

// path returns the file to read, or "" for the built-in default. Once the usual file has been found, it is
// the file for good: deleting it must not turn a running gateway into the default one.
func (f *configFlag) path() string {
	if _, err := os.Lstat(usualFile); f.named == "" && !errors.Is(err, fs.ErrNotExist) {
		f.named = usualFile
	}
	return f.named
}

func (f *configFlag) load() (*config.Config, error) {
	if path := f.path(); path != "" {
		return config.Load(path)
	}
	return config.Default(), nil
}
