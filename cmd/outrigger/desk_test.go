package main

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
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
	d := &desk{T: t, dir: t.TempDir(), listen: harness.FreeAddr(), admin: harness.FreeAddr()}
	d.env = []string{"TMPDIR=" + d.dir, "KEY_A=sk-key-a", "KEY_B=sk-key-b"}
	d.save(config)
	return d
}

func (d *desk) save(config string) {
	d.write(usualFile, fmt.Sprintf("listen: %s\nadmin: %s\n%s", d.listen, d.admin, config))
}

func (d *desk) write(name, content string) {
	harness.WriteFile(d, filepath.Join(d.dir, name), []byte(content))
}

// job is a running program, in a process group of its own as a shell would put it.
type job struct {
	*desk
	*harness.Process
}

func (d *desk) start(program string, args ...string) *job {
	d.Helper()
	cmd := harness.Command(d.dir, d.env, program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	j := &job{d, harness.Run(d, cmd)}
	d.Cleanup(func() {
		if !j.Ended() {
			j.signalGroup(syscall.SIGKILL)
		}
	})
	return j
}

// outrigger runs a command to its end.
func (d *desk) outrigger(args ...string) (stdout, stderr string, status int) {
	d.Helper()
	j := d.start(harness.Built("outrigger"), args...)
	status = j.Wait()
	return j.Stdout(), j.Stderr(), status
}

// serve starts outrigger run, and returns once that has said that it serves.
func (d *desk) serve() *job {
	d.Helper()
	j := d.start(harness.Built("outrigger"), "run", "--workers", "2")
	j.awaitLog("Metrics:", 1)
	return j
}

func (j *job) awaitLog(words string, times int) {
	j.Helper()
	harness.Await(j.T, words, func() bool { return strings.Count(j.Stderr(), words) >= times })
}

// signalGroup signals as a terminal or a service manager does: Envoy gets it too.
func (j *job) signalGroup(signal syscall.Signal) {
	harness.Check(j.T, syscall.Kill(-int(j.PID), signal))
}

// only is a configuration with one provider.
func only(p *fake.Provider) string { return fmt.Sprintf("providers: {a: {url: '%s/v1'}}\n", p.URL()) }

func (d *desk) chat(model, prompt string, stream bool) (int, string) {
	reply := harness.Fetch(http.MethodPost, "http://"+d.listen+"/v1/chat/completions",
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
	harness.Await(j.T, "the stream", func() bool { return p.Count() > before })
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
