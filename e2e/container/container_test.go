//go:build image

package container

import (
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const gatewayURL = "http://127.0.0.1:8787"

func port(p *fake.Provider) uint16 { return netip.MustParseAddrPort(p.Addr()).Port() }

func TestTheImageIsWhole(t *testing.T) {
	c := unpack(t)
	// The namespace makes the container's user the owner of every file, which under an engine it is not.
	harness.Check(t, filepath.Walk(c.root, func(path string, info fs.FileInfo, err error) error {
		if err == nil && path != c.root && info.Mode()&0o005 != info.Mode()>>6&0o005 {
			t.Errorf("%s has mode %v, which shuts out all but root", path, info.Mode())
		}
		return err
	}))
	if _, err := config.ReadRoots(c.root + envoy.DebianRoots); err != nil {
		t.Error(err)
	}
	own, builtIn := harness.Must(config.Load(c.root+c.WorkingDir+"/outrigger.yaml")), config.Default()
	if own.Listen.String() != "0.0.0.0:8787" || fmt.Sprint(own.Servers) != fmt.Sprint(builtIn.Servers) || len(own.Variables()) > 0 {
		t.Errorf("the image's own file serves %v at %s", own.Servers, own.Listen)
	}
}

func TestTheContainerServesAndDrains(t *testing.T) {
	authority := harness.Must(fake.NewAuthority())
	primary, backup := harness.Provider(t, "primary", nil), harness.Provider(t, "backup", harness.Must(authority.Issue("backup.test")))
	c := unpack(t)
	c.seal(t, map[string]string{c.WorkingDir: folder(t, map[string]string{"ca.pem": string(authority.PEM()), "outrigger.yaml": fmt.Sprintf(`
listen: 0.0.0.0:8787
providers:
  primary: {url: "http://primary.test:%d/v1"}
  backup: {url: "https://backup.test:%d/v1", ca_file: ca.pem}
routes: [{targets: [primary, backup]}]
retry: {base: 1ms, patience: 30s}
`, port(primary), port(backup))})})
	if c.healthy() {
		t.Fatal("the health check passes before the start")
	}
	engine := c.start(t, c.Cmd)
	outrigger := engine.Child()

	t.Run("it has no privilege, and cannot write to its root", func(t *testing.T) {
		process := fmt.Sprint("/proc/", outrigger)
		status, users := string(harness.Must(os.ReadFile(process+"/status"))), strings.Fields(string(harness.Must(os.ReadFile(process+"/uid_map"))))
		if users[0] != "65532" || !strings.Contains(status, "CapEff:\t0000000000000000") {
			t.Errorf("its user is %s, with\n%s", users[0], status)
		}
		if err := os.Mkdir(process+"/root/new", 0o700); !strings.Contains(fmt.Sprint(err), "read-only") {
			t.Errorf("writing there: %v", err)
		}
	})
	call := harness.Call{URL: gatewayURL, Model: "any"}
	t.Run("it falls back to a name, over TLS", func(t *testing.T) { call.FallsBack(t, primary, backup, 4) })
	t.Run("a stream outlasts SIGTERM", func(t *testing.T) {
		closed := make(chan struct{})
		backup.Play(fake.Answer{Gate: closed})
		reply := call.SendAnd(func() {
			harness.Check(t, syscall.Kill(int(outrigger), syscall.SIGTERM))
			harness.Await(t, "the health check to fail", func() bool { return !c.healthy() })
			close(closed)
		})
		if status := engine.Wait(); reply.Text != fake.Greeting("backup") || status != 0 {
			t.Errorf("the call got %v, and the container ended with %d", reply, status)
		}
	})
}
