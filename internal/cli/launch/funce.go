package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	funce "github.com/tetratelabs/func-e"
	"github.com/tetratelabs/func-e/api"
	funceadmin "github.com/tetratelabs/func-e/experimental/admin"
	"golang.org/x/mod/semver"
)

const (
	// EnvoyVersion is the one that func-e downloads where ENVOY_PATH is not set.
	EnvoyVersion = "1.40.2"
	// oldestEnvoy is the first in which Go's collector does not kill the VM under load.
	oldestEnvoy = "1.39"

	runID = "envoy"
)

// run runs Envoy until it ends, or until the context does, which kills it. func-e keeps its files of the run in dir.
func run(ctx context.Context, dir string, args []string, more ...api.RunOption) error {
	return funce.Run(ctx, args, append([]api.RunOption{
		api.EnvoyPath(os.Getenv("ENVOY_PATH")), api.EnvoyVersion(EnvoyVersion),
		api.ConfigHome(dir), api.StateHome(dir), api.RuntimeDir(dir), api.RunID(runID),
		api.Out(io.Discard), api.EnvoyOut(io.Discard), api.EnvoyErr(io.Discard),
		funceadmin.WithStartupHook(func(context.Context, funceadmin.AdminClient, string) error { return nil }),
	}, more...)...)
}

// checkVersion also has func-e download Envoy, if it must.
func checkVersion(ctx context.Context, dir string, log func(string)) error {
	var banner strings.Builder
	progress := &lineWriter{each: func(line string) {
		if log != nil && strings.HasPrefix(line, "downloading") {
			log(line)
		}
	}}
	path := os.Getenv("ENVOY_PATH")
	switch err := cmp.Or(run(ctx, dir, []string{"--version"}, api.EnvoyOut(&banner), api.Out(progress)), ctx.Err()); {
	case err != nil && path == "":
		return fmt.Errorf("cannot get Envoy %s (%w); set ENVOY_PATH to an Envoy binary of %s or later", EnvoyVersion, err, oldestEnvoy)
	case err != nil:
		return fmt.Errorf("cannot run %s, which ENVOY_PATH names: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	// The banner reads "envoy  version: <commit>/1.40.2/Clean/RELEASE/BoringSSL".
	_, build, _ := strings.Cut(banner.String(), " version: ")
	fields := strings.Split(build, "/")
	if len(fields) < 2 || !semver.IsValid("v"+fields[1]) {
		return fmt.Errorf("%s, which ENVOY_PATH names, does not report a version as Envoy does", path)
	}
	if semver.Compare(semver.MajorMinor("v"+fields[1]), "v"+oldestEnvoy) < 0 {
		return fmt.Errorf("%s is Envoy %s, and Outrigger needs %s or later; point ENVOY_PATH at a newer one, or unset it", path, fields[1], oldestEnvoy)
	}
	return nil
}

// runShielded runs Envoy out of reach of the signals that a terminal or a service manager sends to all of our
// processes, since Envoy would exit on them without draining. It takes the goroutine's thread for good.
func runShielded(ctx context.Context, dir string, args []string, log *output) error {
	// A child inherits its signal mask from the thread that starts it. On Linux func-e also has the child
	// killed when that thread dies, so that even SIGKILL leaves no Envoy behind.
	runtime.LockOSThread()
	if err := blockStopSignals(); err != nil {
		return fmt.Errorf("cannot block signals: %w", err)
	}
	// func-e copies the log to a file, which would grow for as long as the gateway runs.
	logCopy := filepath.Join(dir, "envoy-runs", runID, "stderr.log")
	if err := errors.Join(os.Remove(logCopy), os.Symlink(os.DevNull, logCopy)); err != nil {
		return err
	}
	return run(ctx, dir, args, api.EnvoyErr(&lineWriter{each: log.take}))
}
