package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestEveryCommandHasExamplesAndIsInTheManual(t *testing.T) {
	manual := string(harness.Must(os.ReadFile("../../docs/configuration.md")))
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.CommandPath()) || !strings.Contains(manual, cmd.CommandPath()) {
			t.Errorf("%s lacks a summary, an example or a place in docs/configuration.md", cmd.CommandPath())
		}
		for _, child := range cmd.Commands() {
			walk(child)
		}
	}
	walk(rootCommand())
}

func TestCommandsThatOnlyPrint(t *testing.T) {
	d := newDesk(t, "")
	for command, want := range map[string]string{
		"version": "downloads Envoy 1.", "schema": string(config.Schema()), "completion bash": "__start_outrigger",
	} {
		stdout, stderr, status := d.outrigger(strings.Fields(command)...)
		if status != 0 || stderr != "" || !strings.Contains(stdout, want) {
			t.Errorf("%s: exit status %d, stderr %q, stdout %.200q", command, status, stderr, stdout)
		}
	}
}

func TestAMistakenCommandLineIsToldWhatToDo(t *testing.T) {
	d := newDesk(t, "")
	for command, want := range map[string]string{
		"check other.yaml": "name a configuration file with -c", "check --bogus": "see outrigger check --help", "image": "with --push",
	} {
		if _, stderr, status := d.outrigger(strings.Fields(command)...); status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit status %d, stderr %q", command, status, stderr)
		}
	}
}

func TestWhichFileIsRead(t *testing.T) {
	d := newDesk(t, "providers: {groq: {}}")
	d.write("other.json", `{"providers": {"mistral": {}}}`)
	rendered := func(args ...string) string {
		stdout, stderr, _ := d.outrigger(append([]string{"render", "envoy"}, args...)...)
		return stdout + stderr
	}
	expectIn(t, rendered(), "sni: api.groq.com")
	expectIn(t, rendered("-c", "other.json"), "sni: api.mistral.ai")
	expectIn(t, rendered("-c", "missing.yaml"), "cannot read the configuration: open missing.yaml")
	if err := os.Remove(filepath.Join(d.dir, usualFile)); err != nil {
		t.Fatal(err)
	}
	expectIn(t, rendered(), "sni: api.openai.com", "sni: api.anthropic.com")
}

func TestCheck(t *testing.T) {
	d := newDesk(t, `providers: {anthropic: {key_env: KEY_A}, openai: {key_env: KEY_UNSET}}
routes: [{model: claude-*, targets: [anthropic, [openai, openai/gpt-5], cache, {reply: Later.}]}]`)
	stdout, _, status := d.outrigger("check")
	expectIn(t, stdout, "Checked outrigger.yaml", "anthropic, then openai or openai/gpt-5, then cache, then reply",
		"warning: route claude-*: openai can never serve", "note: outrigger.yaml:3: providers.openai.key_env: the variable KEY_UNSET is not set")
	if status != 0 {
		t.Errorf("exit status %d", status)
	}

	for _, bad := range []string{"providers: {a: {url: 'http://127.0.0.1:1', rpm: x}}\nhold: y", "providers: {a: {url: 'https://127.0.0.1:1', ca_file: gone}}"} {
		d.save(bad)
		_, fromCheck, status := d.outrigger("check")
		if _, fromRun, _ := d.outrigger("run"); status != 1 || fromCheck != fromRun || !strings.Contains(fromCheck, "outrigger.yaml:3: ") {
			t.Errorf("exit status %d\ncheck: %srun: %s", status, fromCheck, fromRun)
		}
	}
}

func TestProbeFailsOnADeadBackupKey(t *testing.T) {
	a, b := harness.Provider(t, "a", nil), harness.Provider(t, "b", nil)
	d := newDesk(t, fmt.Sprintf(`providers: {a: {url: '%s', api: anthropic, key_env: KEY_A}, b: {url: '%s/v1', key_env: KEY_B}}
routes: [{model: m, targets: [a, b/backup]}]`, a.URL(), b.URL()))
	if stdout, stderr, status := d.outrigger("check", "--probe"); status != 0 || strings.Count(stdout, " ok\n") != 2 {
		t.Errorf("exit status %d\n%s%s", status, stdout, stderr)
	}
	b.Play(fake.Fail(class.Auth))
	stdout, stderr, status := d.outrigger("check", "--probe")
	expectIn(t, fmt.Sprint(stdout, stderr, "exit ", status), "b/backup  translated chat", "FAILED: auth (401)", "1 of 2 targets failed the probe\nexit 1")
}

func TestTheRenderedBootstrapServesOnItsOwn(t *testing.T) {
	a := harness.Provider(t, "a", nil)
	// A resolver fails a name under .onion without asking anyone.
	d := newDesk(t, fmt.Sprintf(`providers:
  gone: {url: 'https://gone.onion/v1', key_env: KEY_B}
  a: {url: '%s/v1', key_env: KEY_A}
routes: [{targets: [gone, a]}]
retry: {base: 1ms}`, strings.Replace(a.URL(), "127.0.0.1", "localhost", 1)))
	d.serveRendered()
	harness.Check(t, harness.Get("http://"+d.listen+"/healthz").Err)
	d.expectReadOnlyAdmin()
	d.expectAnswerFrom(a)
}

func TestAnEnvoyOfOnesOwnWithAnUnsetKeyIsUnhealthy(t *testing.T) {
	d := newDesk(t, "providers: {a: {url: 'http://127.0.0.1:1/v1', key_env: KEY_UNSET}, b: {url: 'http://127.0.0.1:1/v1', key_env: KEY_B}}")
	j := d.serveRendered()
	if reply := harness.Get("http://" + d.listen + "/healthz"); reply.Status != http.StatusServiceUnavailable {
		t.Errorf("got %v", reply)
	}
	harness.Await(t, "the variable's name in the log", func() bool { return strings.Contains(j.Output(), "KEY_UNSET") })
	if strings.Contains(j.Output(), "KEY_B") {
		t.Error("the log names a variable that is set")
	}
}

// serveRendered runs Envoy itself on the rendered bootstrap, and returns once it answers.
func (d *desk) serveRendered() *job {
	d.Helper()
	bootstrap, stderr, status := d.outrigger("render", "envoy", "--module", "filter.wasm", "--write-module")
	if status != 0 {
		d.Fatal(stderr)
	}
	d.write("envoy.yaml", bootstrap)
	j := d.start(harness.EnvoyPath(), "-c", "envoy.yaml", "--concurrency", "1", "--disable-hot-restart", "-l", "warn")
	harness.Await(d, "Envoy", func() bool { return harness.Get("http://"+d.listen+"/healthz").Status != 0 })
	return j
}
