//go:build istio

package istio

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// gatewayIP is the address of the gateway's pod. Sidecars listen on 127.0.0.1.
const gatewayIP = "10.9.0.2"

func TestMain(m *testing.M) { harness.Isolate(m) }

// furnish gives the namespaces an address, the test's hosts, and a bundle of roots in place of the system's.
func furnish(t *testing.T, roots []byte, hosts ...string) {
	t.Helper()
	command(t, "", "ip", "address", "add", gatewayIP+"/32", "dev", "lo")
	command(t, "", "mount", "-t", "tmpfs", "none", "/var/lib")
	command(t, "", "mkdir", "-p", "/var/lib/istio/data") // the agent's cache of modules
	for path, content := range map[string]string{
		"/etc/hosts":                         "127.0.0.1 localhost " + strings.Join(hosts, " ") + "\n",
		"/etc/resolv.conf":                   "nameserver 127.0.0.1\n",
		"/etc/ssl/certs/ca-certificates.crt": string(roots),
	} {
		command(t, "", "mount", "--bind", harness.WriteFile(t, filepath.Join("/var/lib", path), []byte(content)), path)
	}
}

// tool returns the path of a file that `make test-istio` got.
func tool(name string) string { return filepath.Join(os.Getenv("ISTIO_TOOLS"), name) }

// command runs a program to its end and returns what it printed.
func command(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.Command(name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &problems
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &problems)
	}
	return strings.TrimSpace(string(output))
}
