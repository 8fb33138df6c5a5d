package harness

import (
	"log"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// Isolate is a TestMain that runs the tests anew as the first process in namespaces of their own, with no network
// but loopback. There they may take fixed ports and replace system files, nothing that they start can reach another
// machine, and all of it ends with them.
func Isolate(m *testing.M) {
	if os.Getpid() != 1 || os.Getenv("OUTRIGGER_ISOLATED") == "" {
		unshare, err := exec.LookPath("unshare")
		if err == nil {
			args := []string{unshare, "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--fork", "--kill-child"}
			err = syscall.Exec(unshare, append(args, os.Args...), append(os.Environ(), "OUTRIGGER_ISOLATED=1"))
		}
		log.Fatalln("these tests need Linux and its unshare:", err)
	}
	for _, device := range Must(net.Interfaces()) {
		if device.Flags&net.FlagUp != 0 {
			log.Fatalln("the network namespace is not new:", device.Name, "is up")
		}
	}
	Must(exec.Command("ip", "link", "set", "lo", "up").Output())
	m.Run()
}
