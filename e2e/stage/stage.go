// Package stage serves the tests that start their own programs, where package rig's gateway will not do: it runs
// Envoy or any other program for the length of a test, and plays an outage in front of it.
package stage

import (
	"encoding/json"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/rig"
	"github.com/outrigger-dev/outrigger/envoy"
)

// Must returns the value of a step that is not under test.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// WriteFile makes a file and its folders, and returns its path.
func WriteFile(t *testing.T, path string, content []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Program is a running program.
type Program struct{ log string }

// Run starts a program in a folder, with NAME=value besides the test's environment, and ends it with the test.
// A test that fails shows the end of its log.
func Run(t *testing.T, dir string, env []string, name string, args ...string) Program {
	t.Helper()
	log := Must(os.Create(filepath.Join(t.TempDir(), "log")))
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), env...), log, log
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	program := Program{log.Name()}
	t.Cleanup(func() {
		_, _ = cmd.Wait(), log.Close()
		if text := program.Log(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(name), text[max(0, len(text)-5000):])
		}
	})
	return program
}

// Log returns all that the program has written.
func (p Program) Log() string { return string(Must(os.ReadFile(p.log))) }

// Await ends the test unless the condition comes to hold.
func Await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	if !rig.Eventually(rig.Patience, condition) {
		t.Fatalf("waited in vain for %s", what)
	}
}

// FreeAddr returns an address on loopback that nothing listens on.
func FreeAddr() netip.AddrPort { return netip.MustParseAddrPort(Must(rig.FreeAddr())) }

// Envoy runs Envoy with two workers, and returns its admin address once it is ready.
func Envoy(t *testing.T, bootstrap envoy.Object, env ...string) string {
	t.Helper()
	admin := FreeAddr()
	bootstrap["admin"] = envoy.Object{"address": Socket(admin)}
	file := WriteFile(t, filepath.Join(t.TempDir(), "envoy.json"), Must(json.Marshal(bootstrap)))
	Run(t, "", env, rig.EnvoyPath(), "--config-path", file, "--concurrency", "2", "--disable-hot-restart")
	Await(t, "Envoy", func() bool { return Get("http://"+admin.String()+"/ready").Status == http.StatusOK })
	return admin.String()
}

// Socket returns an address in Envoy's form.
func Socket(address netip.AddrPort) envoy.Object {
	return envoy.Object{"socket_address": envoy.Object{"address": address.Addr().String(), "port_value": address.Port()}}
}
