package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestRunFailsInOneSentence(t *testing.T) {
	const keyed = "providers: {a: {url: 'http://127.0.0.1:1/v1', key_env: TEST_KEY}}"
	occupy := func(d *desk, address string) {
		listener := harness.Must(net.Listen("tcp", address))
		d.Cleanup(func() { listener.Close() })
	}
	// Scripts that parallel tests have just written can be busy, so these are in testdata.
	pretend := func(script string) func(*desk) {
		return func(d *desk) { d.env = append(d.env, "ENVOY_PATH="+harness.Must(filepath.Abs("testdata/"+script))) }
	}
	for says, prepare := range map[string]func(*desk){
		"outrigger.yaml:3: providers.a.key_env: the variable TEST_KEY is not set": func(d *desk) { d.env = d.env[:len(d.env)-1] },
		"the variable TEST_KEY is empty":                                          func(d *desk) { d.env = append(d.env, "TEST_KEY=") },
		`outrigger.yaml:4: rtry: unknown key; did you mean "retry"?`:              func(d *desk) { d.save(keyed + "\nrtry: {}") },
		"already in use; stop what listens there, or set listen":                  func(d *desk) { occupy(d, d.listen) },
		"already in use; stop what listens there, or set admin":                   func(d *desk) { occupy(d, d.admin) },
		"is Envoy 1.38.3, and Outrigger needs 1.39 or later":                      pretend("old-envoy"),
		"does not report a version as Envoy does":                                 pretend("not-envoy"),
		"missing, which ENVOY_PATH names":                                         pretend("missing"),
	} {
		t.Run(says, func(t *testing.T) {
			d := newDesk(t, keyed)
			d.env = append(d.env, "TEST_KEY=sk-key")
			prepare(d)
			stdout, stderr, status := d.outrigger("run")
			if status != 1 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, says) {
				t.Errorf("exit status %d, stdout %q, stderr %q", status, stdout, stderr)
			}
		})
	}
}

func TestRunTellsWhatHappensAndDrainsOnCtrlC(t *testing.T) {
	a := harness.Provider(t, "a", nil)
	j := newDesk(t, only(a)+"retry: {base: 1ms}").serve()
	envoy := j.Child()
	expectIn(t, j.Stderr(), "export OPENAI_BASE_URL=http://"+j.listen+"/v1\n", "export ANTHROPIC_BASE_URL=http://"+j.listen+"\n")
	j.expectReadOnlyAdmin()

	a.Play(fake.Fail(class.ServerError), fake.OK)
	j.expectAnswerFrom(a)
	j.awaitLog("failed: server_error (500); retrying", 1)
	if stdout := j.Stdout(); !strings.HasPrefix(stdout, journal.Start+`"attempt_failed"`) || strings.Count(stdout, "\n") != 1 {
		t.Errorf("stdout is not the one line of JSON: %s", stdout)
	}
	if logCopy := harness.Must(os.Stat(harness.Must(filepath.Glob(j.dir + "/outrigger-*/*/*/stderr.log"))[0])); logCopy.Size() != 0 {
		t.Error("a copy of the log grows on disk")
	}

	// One stream is open, and another call has yet to fail and be retried, when Ctrl-C comes.
	finish := j.openStream(a, "m")
	failNow := make(chan struct{})
	a.Play(fake.Gated(failNow, fake.Fail(class.ServerError)), fake.OK)
	var retried sync.WaitGroup
	retried.Go(func() { j.expectAnswerFrom(a) })
	harness.Await(j.T, "the second call", func() bool { return a.Open() == 2 })
	j.signalGroup(syscall.SIGINT)
	harness.Await(j.T, "the port to close", func() bool {
		return harness.Get("http://"+j.listen+"/healthz").Status == 0
	})
	close(failNow)
	retried.Wait()
	expectIn(t, finish(), "[DONE]")

	if status := j.Wait(); status != 0 || envoy.Alive() {
		t.Errorf("exit status %d; Envoy is alive: %t", status, envoy.Alive())
	}
	if left := harness.Must(filepath.Glob(j.dir + "/outrigger-*")); len(left) > 0 || strings.Contains(j.Stderr(), "envoy:") {
		t.Errorf("files left: %v; stderr, which should have nothing from Envoy:\n%s", left, j.Stderr())
	}
}

// expectReadOnlyAdmin checks that no page of the admin port changes Envoy or shows a key.
func (d *desk) expectReadOnlyAdmin() {
	d.Helper()
	for _, page := range []string{
		"quitquitquit", "logging?level=trace", "runtime_modify?a=b", "drain_listeners", "healthcheck/fail", "reset_counters",
		"cpuprofiler?enable=y", "stats/recentlookups/enable", "stats/../quitquitquit", "quitquitquit?/stats", "reopen_logs",
	} {
		if reply := harness.Fetch(http.MethodPost, "http://"+d.admin+"/"+page, ""); reply.Status != http.StatusForbidden {
			d.Errorf("POST /%s: %d %s", page, reply.Status, reply.Body)
		}
	}
	for _, page := range []string{"ready", "stats", "stats?filter=wasm", "stats/prometheus", "clusters", "server_info", "config_dump"} {
		if reply := harness.Fetch(http.MethodGet, "http://"+d.admin+"/"+page, ""); reply.Status != http.StatusOK || strings.Contains(reply.Body, "sk-key") {
			d.Errorf("GET /%s: %d %.200s", page, reply.Status, reply.Body)
		}
	}
}

func TestASecondSignalStopsAtOnce(t *testing.T) {
	a := harness.Provider(t, "a", nil)
	j := newDesk(t, only(a)).serve()
	envoy := j.Child()
	finish := j.openStream(a, "m")
	j.signalGroup(syscall.SIGTERM)
	j.awaitLog("Draining", 1)
	if !envoy.Alive() {
		t.Error("Envoy ended on the first signal")
	}
	j.signalGroup(syscall.SIGTERM)
	if status := j.Wait(); status != 0 || envoy.Alive() || strings.Contains(finish(), "[DONE]") {
		t.Errorf("exit status %d; Envoy is alive: %t", status, envoy.Alive())
	}
}

func TestKillingOutriggerLeavesNoEnvoy(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux ties a child's life to its parent's")
	}
	j := newDesk(t, only(harness.Provider(t, "a", nil))).serve()
	envoy := j.Child()
	j.Kill()
	harness.Await(j.T, "Envoy to end", func() bool { return !envoy.Alive() })
}

func TestRunFailsWhenEnvoyDies(t *testing.T) {
	j := newDesk(t, only(harness.Provider(t, "a", nil))).serve()
	harness.Check(t, syscall.Kill(int(j.Child()), syscall.SIGKILL))
	if status := j.Wait(); status != 1 {
		t.Errorf("exit status %d", status)
	}
	expectIn(t, j.Stderr(), "outrigger: the Envoy process ended (signal: killed)")
}

func TestReload(t *testing.T) {
	down, b, c, slow := harness.Provider(t, "down", nil), harness.Provider(t, "b", nil), harness.Provider(t, "c", nil), harness.Provider(t, "slow", nil)
	down.Play(fake.Fail(class.ServerError))
	config := func(backup *fake.Provider, keyEnv, more string) string {
		return fmt.Sprintf(`
providers:
  down: {url: '%s/v1', key_env: KEY_A}
  backup: {url: '%s/v1', key_env: %s}
  %s
routes: [{model: m, targets: [down, backup]}, {model: slow, targets: [slow]}]
breaker: {threshold: 1, reset: 1h}`, down.URL(), backup.URL(), keyEnv, more)
	}
	j := newDesk(t, config(b, "KEY_A", fmt.Sprintf("slow: {url: '%s/v1'}\nmax_body: 1MiB", slow.URL()))).serve()
	j.expectAnswerFrom(b)
	hitsOnDown := down.Count()
	finish := j.openStream(slow, "slow")

	var (
		traffic sync.WaitGroup
		enough  atomic.Bool
	)
	defer traffic.Wait()
	defer enough.Store(true)
	for range 2 {
		traffic.Go(func() {
			for !enough.Load() {
				if status, body := j.chat("m", "hi", false); status != http.StatusOK {
					t.Errorf("a call was dropped: %d %s", status, body)
					return
				}
			}
		})
	}

	// New servers, a new key variable (and so a new VM), and a body limit beyond what Envoy had room for.
	next := config(c, "KEY_B", fmt.Sprintf("slow: {url: '%s/v1'}\nmax_body: 8MiB", c.URL()))
	j.save(next)
	j.awaitLog("Reloaded", 1)
	harness.Await(j.T, "the new backup", func() bool { return c.Count() > 0 })
	if got := c.Hits()[0].Header.Get("authorization"); got != "Bearer sk-key-b" {
		t.Errorf("the new backup got the key %q", got)
	}

	for i, bad := range []struct{ config, says string }{
		{next + "\nrtry: {}", `did you mean "retry"?`},
		{strings.Replace(next, "KEY_B", "KEY_UNSET", 1), "KEY_UNSET is not set"},
	} {
		j.save(bad.config)
		j.awaitLog("the old configuration stays", i+1)
		expectIn(t, j.Stderr(), bad.says)
	}
	j.write(usualFile, next)
	j.awaitLog("a change of listen or admin needs a restart", 1)
	j.signalGroup(syscall.SIGHUP)
	j.awaitLog("a change of listen or admin needs a restart", 2)
	enough.Store(true)
	traffic.Wait()

	c.Play(fake.Fail(class.RateLimited), fake.OK)
	if status, body := j.chat("slow", strings.Repeat("x", 7<<20), false); status != http.StatusOK {
		t.Errorf("a body within the new limit was not retried: %d %s", status, body)
	}
	expectIn(t, finish(), "[DONE]")
	if down.Count() != hitsOnDown {
		t.Errorf("the open breaker was forgotten: %d hits, then %d", hitsOnDown, down.Count())
	}
}

func TestASlowReaderGetsAllOfItsReplyBeforeTheExit(t *testing.T) {
	const size = 24 << 20 // more than the sockets hold
	a := harness.Provider(t, "a", nil)
	a.Play(fake.Raw(http.StatusOK, "application/octet-stream", strings.Repeat("x", size)))
	j := newDesk(t, only(a)).serve()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: harness.Patience}
	reply, err := client.Get("http://" + j.listen + "/v1/files/f/content")
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	j.signalGroup(syscall.SIGTERM)
	j.awaitLog("Draining", 1)

	var total int64
	for err == nil {
		var n int64
		n, err = io.CopyN(io.Discard, reply.Body, 512<<10)
		total += n
		time.Sleep(40 * time.Millisecond)
	}
	if status := j.Wait(); total != size || status != 0 {
		t.Errorf("got %d of %d bytes, then %v; exit status %d", total, size, err, status)
	}
}
