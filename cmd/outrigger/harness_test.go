package main

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/outrigger-dev/outrigger/e2e/rig"
	"github.com/outrigger-dev/outrigger/e2e/stage"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// These tests use the built binary as a person at a terminal does. Every provider is a fake on loopback.

// desk is a folder with an outrigger.yaml, and free ports for it.
type desk struct {
	*testing.T
	dir, listen, admin string
	env                []string
}

func newDesk(t *testing.T, config string) *desk {
	t.Helper()
	t.Parallel()
	d := &desk{T: t, dir: t.TempDir(), listen: stage.Must(rig.FreeAddr()), admin: stage.Must(rig.FreeAddr())}
	d.env = []string{"ENVOY_PATH=" + rig.EnvoyPath(), "TMPDIR=" + d.dir, "KEY_A=sk-key-a", "KEY_B=sk-key-b"}
	d.save(config)
	return d
}

func (d *desk) save(config string) {
	d.write(usualFile, fmt.Sprintf("listen: %s\nadmin: %s\n%s", d.listen, d.admin, config))
}

func (d *desk) write(name, content string) {
	if err := os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o700); err != nil {
		d.Fatal(err)
	}
}

// job is a running program, in a process group of its own as a shell would put it.
type job struct {
	*desk
	cmd    *exec.Cmd
	stdout string // a file
	stderr string
}

func (d *desk) start(program string, args ...string) *job {
	d.Helper()
	stdout, stderr := stage.Must(os.CreateTemp(d.dir, "stdout")), stage.Must(os.CreateTemp(d.dir, "stderr"))
	defer stdout.Close()
	defer stderr.Close()
	cmd := exec.CommandContext(d.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = d.dir, append(os.Environ(), d.env...), stdout, stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		d.Fatalf("%v; run make build first", err)
	}
	d.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
	return &job{d, cmd, stdout.Name(), stderr.Name()}
}

// outrigger runs a command to its end.
func (d *desk) outrigger(args ...string) (stdout, stderr string, status int) {
	d.Helper()
	j := d.start(rig.Built("outrigger"), args...)
	status = j.wait()
	return text(j.stdout), text(j.stderr), status
}

// serve starts outrigger run, and returns once that has said that it serves.
func (d *desk) serve() *job {
	d.Helper()
	j := d.start(rig.Built("outrigger"), "run", "--workers", "2")
	j.awaitLog("Metrics:", 1)
	return j
}

func text(path string) string { return string(stage.Must(os.ReadFile(path))) }

func (j *job) await(what string, condition func() bool) {
	j.Helper()
	if !rig.Eventually(rig.Patience, condition) {
		j.Fatalf("still waiting for %s; stderr:\n%s", what, text(j.stderr))
	}
}

func (j *job) awaitLog(words string, times int) {
	j.Helper()
	j.await(words, func() bool { return strings.Count(text(j.stderr), words) >= times })
}

func (j *job) wait() (status int) {
	j.Helper()
	j.await("its exit", func() bool { return !isAlive(&process.Process{Pid: int32(j.cmd.Process.Pid)}) })
	_ = j.cmd.Wait() // the status says it
	return j.cmd.ProcessState.ExitCode()
}

// signalGroup signals as a terminal or a service manager does: Envoy gets it too.
func (j *job) signalGroup(signal syscall.Signal) {
	if err := syscall.Kill(-j.cmd.Process.Pid, signal); err != nil {
		j.Fatal(err)
	}
}

func (j *job) envoy() *process.Process {
	return stage.Must((&process.Process{Pid: int32(j.cmd.Process.Pid)}).Children())[0]
}

func isAlive(p *process.Process) bool {
	status, err := p.Status()
	return err == nil && status[0] != process.Zombie
}

// only is a configuration with one provider.
func only(p *fake.Provider) string { return fmt.Sprintf("providers: {a: {url: '%s/v1'}}\n", p.URL()) }

func (d *desk) chat(model, prompt string, stream bool) (int, string) {
	reply := stage.Fetch(http.MethodPost, "http://"+d.listen+"/v1/chat/completions",
		fmt.Sprintf(`{"model":%q,"stream":%t,"messages":[{"role":"user","content":%q}]}`, model, stream, prompt))
	return reply.Status, reply.Body
}

func (d *desk) expectAnswerFrom(p *fake.Provider) {
	d.Helper()
	if status, body := d.chat("m", "hi", false); status != http.StatusOK || !strings.Contains(body, fake.Greeting(p.Name())) {
		d.Errorf("got %d %s, want the answer of %s", status, body, p.Name())
	}
}

// openStream starts a stream that stays open at the provider. Calling finish lets it end, and returns what the client got.
func (j *job) openStream(p *fake.Provider, model string) (finish func() string) {
	j.Helper()
	gate, result, before := make(chan struct{}), make(chan string, 1), p.Count()
	p.Play(fake.Answer{Gate: gate})
	go func() {
		_, body := j.chat(model, "hi", true)
		result <- body
	}()
	j.await("the stream", func() bool { return p.Count() > before })
	return func() string {
		close(gate)
		return <-result
	}
}

func expectIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
