//go:build image

package container

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestMain(m *testing.M) { harness.Isolate(m) }

// container is the unpacked image. It shares the test's network.
type container struct {
	v1.Config

	root string
}

func unpack(t *testing.T) container {
	t.Helper()
	image := harness.Must(tarball.ImageFromPath(harness.Built("outrigger-image.tar"), nil))
	c := container{harness.Must(image.ConfigFile()).Config, t.TempDir()}
	tar := exec.Command("tar", "-xp", "-C", c.root)
	tar.Stdin = mutate.Extract(image)
	harness.Must(tar.Output())
	return c
}

func mount(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.Command("mount", args...).CombinedOutput(); err != nil {
		t.Fatalf("mount %v: %s", args, output)
	}
}

// seal does what an engine does for --read-only. The volumes are folders of the test, by their path in the container.
func (c container) seal(t *testing.T, volumes map[string]string) {
	t.Helper()
	for target := range volumes {
		harness.Check(t, os.MkdirAll(c.root+target, 0o755))
	}
	harness.Check(t, os.Mkdir(c.root+"/proc", 0o755))
	harness.WriteFile(t, c.root+"/etc/hosts", []byte("127.0.0.1 localhost primary.test backup.test outrigger-redis.llm.svc\n"))
	harness.WriteFile(t, c.root+"/etc/resolv.conf", []byte("nameserver 127.0.0.1\n"))
	devices := []string{"/dev/null", "/dev/urandom"}
	for _, device := range devices {
		harness.WriteFile(t, c.root+device, nil)
	}
	mount(t, "--bind", "-o", "ro", c.root, c.root)
	t.Cleanup(func() { harness.Check(t, exec.Command("umount", "--lazy", c.root).Run()) })
	for _, device := range devices {
		mount(t, "--bind", device, c.root+device)
	}
	for target := range c.Volumes {
		mount(t, "-t", "tmpfs", "-o", "noexec", "none", c.root+target)
	}
	for target, source := range volumes {
		mount(t, "--bind", "-o", "ro", source, c.root+target)
	}
}

// command runs as the first process in the container, with the image's user, folder and environment alone.
func (c container) command(args ...string) *exec.Cmd {
	user, group, _ := strings.Cut(c.User, ":")
	cmd := exec.Command("unshare", append([]string{
		"--map-user", user, "--map-group", group, "--pid", "--fork", "--kill-child", "--mount-proc", "--root", c.root, "--wd", c.WorkingDir,
	}, args...)...)
	cmd.Env = c.Env
	return cmd
}

func (c container) healthy() bool { return c.command(c.Healthcheck.Test[1:]...).Run() == nil }

// start returns once the image's own health check passes.
func (c container) start(t *testing.T, args []string) *harness.Process {
	t.Helper()
	p := harness.Run(t, c.command(slices.Concat(c.Entrypoint, args)...))
	harness.Await(t, "the health check", func() bool { return p.Ended() || c.healthy() })
	if p.Ended() {
		t.Fatal("the container has ended")
	}
	return p
}

// folder returns a new folder with these files.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		harness.WriteFile(t, filepath.Join(dir, name), []byte(content))
	}
	return dir
}
