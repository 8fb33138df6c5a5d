package rig

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

var checkout = sync.OnceValue(func() string {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil { // the rig runs only under go test or go run
		panic(fmt.Errorf("finding the checkout: %w", err))
	}
	return filepath.Dir(strings.TrimSpace(string(goMod)))
})

// Built returns the path of a file that `make build` leaves in the checkout's bin/.
func Built(name string) string { return filepath.Join(checkout(), "bin", name) }

// EnvoyPath returns the Envoy to test with: the one at ENVOY_PATH, or else bin/envoy.
func EnvoyPath() string { return cmp.Or(os.Getenv("ENVOY_PATH"), Built("envoy")) }

// Command prepares a run of bin/outrigger with that Envoy.
func Command(args ...string) (*exec.Cmd, error) {
	cmd := exec.Command(Built("outrigger"), args...)
	// Looking at the binary also tells `go test` that its cached results depend on it.
	if _, err := os.Stat(cmd.Path); err != nil {
		return nil, fmt.Errorf("run `make build` first: %w", err)
	}
	cmd.Env = append(os.Environ(), "ENVOY_PATH="+EnvoyPath())
	return cmd, nil
}
