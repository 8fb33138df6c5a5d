// Package harness runs the real things that end-to-end tests and benchmarks need: the built bin/outrigger with its
// Envoy, a redis-server, any other program, fake providers, and a client that judges answers in every API.
// Everything listens on free ports of 127.0.0.1. What takes a test ends with it, and fails it if it cannot start.
package harness

import (
	"cmp"
	"crypto/tls"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// Patience is how long the harness waits for anything. It is long because test machines are busy.
const Patience = 3 * time.Minute

// Eventually polls until the condition holds, and reports whether it did so in time.
func Eventually(within time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(within); !condition(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Await ends the test unless the condition comes to hold.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !Eventually(Patience, condition) {
		t.Fatalf("waited in vain for %s", what)
	}
}

// Must returns the value of a step that fails only if the machine does.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WriteFile makes a file and its folders, and returns its path.
func WriteFile(t testing.TB, path string, content []byte) string {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Check(t, os.WriteFile(path, content, 0o600))
	return path
}

// Provider starts a fake provider, with TLS if a certificate is given.
func Provider(t testing.TB, name string, certificate *tls.Certificate) *fake.Provider {
	return Fake(t, fake.Options{Name: name, TLS: certificate})
}

// Fake starts a fake provider with any options.
func Fake(t testing.TB, options fake.Options) *fake.Provider {
	provider := Must(fake.Start(options))
	t.Cleanup(provider.Close)
	return provider
}

var checkout = sync.OnceValue(func() string {
	return filepath.Dir(strings.TrimSpace(string(Must(exec.Command("go", "env", "GOMOD").Output()))))
})

// Built returns the path of a file that `make build` leaves in the checkout's bin/.
func Built(name string) string {
	path := filepath.Join(checkout(), "bin", name)
	// Looking at the file also tells `go test` that its cached results depend on it.
	if _, err := os.Stat(path); err != nil {
		panic("run `make build` first: " + err.Error())
	}
	return path
}

// EnvoyPath returns the Envoy to test with: the one at ENVOY_PATH, or else bin/envoy.
func EnvoyPath() string {
	return cmp.Or(os.Getenv("ENVOY_PATH"), filepath.Join(checkout(), "bin", "envoy"))
}
