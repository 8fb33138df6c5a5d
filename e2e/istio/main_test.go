//go:build istio

package istio

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// gatewayIP is the address of the gateway's pod. Sidecars listen on 127.0.0.1.
const gatewayIP = "10.9.0.2"

// TestMain runs the tests anew as the first process in namespaces of their own. There they may take fixed ports
// and replace system files, nothing that they start can reach another machine, and all of it ends with them.
func TestMain(m *testing.M) {
	if os.Getpid() == 1 && os.Getenv("OUTRIGGER_ISOLATED") != "" {
		m.Run()
		return
	}
	unshare, err := exec.LookPath("unshare")
	if err == nil {
		args := []string{unshare, "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"}
		err = syscall.Exec(unshare, append(args, os.Args...), append(os.Environ(), "OUTRIGGER_ISOLATED=1"))
	}
	fmt.Fprintln(os.Stderr, "these tests need Linux and its unshare:", err)
	os.Exit(1)
}

// furnish gives the namespaces a network, the test's hosts, and a bundle of roots in place of the system's.
func furnish(t *testing.T, roots []byte, hosts ...string) {
	t.Helper()
	command(t, "", "ip", "link", "set", "lo", "up")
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
