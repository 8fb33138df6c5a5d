package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestExecServesItsCommandThroughCtrlCAndEndsWithIt(t *testing.T) {
	a := harness.Fake(t, fake.Options{Name: "a", Step: fake.Fail(class.ServerError)})
	b := harness.Fake(t, fake.Options{Name: "b", Step: fake.Answer{Usage: fake.Usage{Input: 100_000, Output: 50_000}}})
	d := newDesk(t, fmt.Sprintf(`providers: {a: {url: '%s/v1'}, b: {url: '%s/v1', key_env: KEY_B, price: {input: 1, output: 4}}}
routes: [{targets: [a, b/backup]}]
retry: {base: 1ms}`, a.URL(), b.URL()))
	j := d.start(harness.Built("outrigger"), "exec", "sh", "-c",
		`trap 'echo interrupted' INT; trap 'exit 7' TERM; echo "$ANTHROPIC_BASE_URL"; while :; do sleep 0.1; done`)
	harness.Await(t, "the command", func() bool { return strings.HasSuffix(j.Stdout(), "\n") || j.Ended() })
	url, envoy := j.Stdout(), j.Child()
	if strings.Contains(url, d.listen) {
		t.Error("exec took the file's port")
	}
	d.listen = strings.TrimSpace(strings.TrimPrefix(url, "http://"))

	j.signalGroup(syscall.SIGINT)
	harness.Await(t, "the command's trap", func() bool { return j.Stdout() != url })
	_, stream := d.chat("m", "hi", true)
	expectIn(t, stream, "[DONE]")
	if j.Output() != url+"interrupted\n" {
		t.Errorf("more than the command's own output:\n%s", j.Output())
	}

	harness.Check(t, syscall.Kill(int(j.PID), syscall.SIGTERM))
	if status := j.Wait(); status != 7 || envoy.Alive() {
		t.Errorf("exit status %d; Envoy is alive: %t", status, envoy.Alive())
	}
	expectIn(t, j.Stderr(), "b/backup  1       150,000  $0.30\n", "Calls served: 1 of 1")
	left := harness.Must(filepath.Glob(d.dir + "/outrigger-*"))
	if len(left) != 1 {
		t.Fatalf("want the log alone to be left: %q", left)
	}
	expectIn(t, j.Stderr(), left[0])
	expectIn(t, string(harness.Must(os.ReadFile(left[0]))), "falling back to b/backup")
}

func TestExecFailsBeforeItServes(t *testing.T) {
	d := newDesk(t, "providers: {a: {url: 'http://127.0.0.1:1/v1', key_env: KEY_UNSET}}")
	for command, want := range map[string]string{
		"exec": "1 outrigger: name a command", "exec -- no-such-program": "127 outrigger: ", "exec -- echo ran": "1 outrigger: outrigger.yaml:3: ",
	} {
		stdout, stderr, status := d.outrigger(strings.Fields(command)...)
		if got := fmt.Sprint(status, " ", stdout, stderr); !strings.HasPrefix(got, want) || strings.Count(got, "\n") != 1 {
			t.Errorf("%s: %s", command, got)
		}
	}
}

func TestInitWritesAFileOnce(t *testing.T) {
	d := newDesk(t, "# mine")
	d.env = append(d.env, "GROQ_API_KEY=gsk-secret")
	read := func(name string) string { return string(harness.Must(os.ReadFile(filepath.Join(d.dir, name)))) }
	if _, stderr, status := d.outrigger("init"); status != 1 || !strings.Contains(stderr, "exists") || !strings.HasSuffix(read(usualFile), "# mine") {
		t.Errorf("over a file: exit status %d, %s", status, stderr)
	}
	stdout, _, _ := d.outrigger("init", "-c", "new.yaml")
	expectIn(t, stdout+read("new.yaml"), "Wrote new.yaml", "groq: {key_env: GROQ_API_KEY}")
}
