//go:build agents

package agents

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// gateway is the one Envoy, which each test gives its own configuration. The first test that needs it starts it.
var gateway *harness.Gateway

func TestMain(m *testing.M) {
	if harness.Isolate(m); gateway != nil {
		if err := gateway.Stop(); err != nil {
			log.Fatal(err)
		}
	}
}

// notes are the files that the task reads, one in each turn. Only the agent's tool can bring one's text to the model.
var notes = []string{"The tide turns at noon.", "The wind is from the west."}

const (
	prompt   = "Read the two notes."
	lastWord = "Both notes are read."
	// verdict answers a call that offers no tool. Gemini CLI picks its model by one.
	verdict = `{"complexity_reasoning": "Two files.", "complexity_score": 90}`
	// mostCalls ends a loop in which the agent's tool keeps failing.
	mostCalls = 6
)

// task is one run of an agent: three turns, with a tool call in each of the first two.
type task struct {
	*testing.T
	agent
	dir string

	mu       sync.Mutex
	servedBy []string // the role of the provider that answered each turn
}

func newTask(t *testing.T, a agent) *task {
	k := &task{T: t, agent: a, dir: t.TempDir()}
	for turn, text := range notes {
		harness.WriteFile(t, k.note(turn), []byte(text+"\n"))
	}
	return k
}

func (k *task) note(turn int) string { return filepath.Join(k.dir, fmt.Sprintf("note%d.txt", turn)) }

// turnOf counts the notes whose text a request holds.
func turnOf(hit fake.Hit) (turn int) {
	for turn < len(notes) && bytes.Contains(hit.Body, []byte(notes[turn])) {
		turn++
	}
	return turn
}

// inTurn plays one step in a turn, and another in the rest.
func inTurn(turn int, then, otherwise fake.Step) fake.Step {
	return fake.Func(func(x *fake.Exchange) {
		if turnOf(x.Hit) == turn {
			then.Play(x)
		} else {
			otherwise.Play(x)
		}
	})
}

// model does the task as a reasoning model would, behind a vendor's checks.
func (k *task) model(role, vendor string) fake.Step {
	return fake.Strict(fake.Func(func(x *fake.Exchange) {
		if !x.JSON("tools.0").Exists() && !x.JSON(`input.#(type=="additional_tools")`).Exists() {
			fake.Answer{Text: verdict}.Play(x)
			return
		}
		k.mu.Lock()
		k.servedBy = append(k.servedBy, role)
		calls := len(k.servedBy)
		k.mu.Unlock()
		answer := fake.Answer{Reasons: true, Text: lastWord}
		if turn := turnOf(x.Hit); turn < len(notes) && calls < mostCalls {
			call := k.read(k.note(turn), vendor != k.vendor)
			call.ID = fmt.Sprint("call_", calls)
			answer.Text, answer.Tools = "I will read a note.", []fake.ToolCall{call}
			if k.terse {
				answer.Text = ""
			}
		}
		answer.Play(x)
	}))
}

// provider starts a fake, and returns its entry in the configuration.
func (k *task) provider(role, vendor string, step fake.Step) (*fake.Provider, harness.Map) {
	p := harness.Fake(k, fake.Options{Name: role, Step: step})
	k.Cleanup(func() { k.describe(p) })
	entry := harness.Map{"vendor": vendor, "url": p.URL(), "key_env": harness.KeyEnv}
	if vendor == "openai" {
		entry["url"] = p.URL() + "/v1"
	}
	return p, entry
}

// describe shows a failed test what a provider saw.
func (k *task) describe(p *fake.Provider) {
	for _, hit := range p.Hits() {
		if k.Failed() {
			k.Logf("%s: %d for %s %s in turn %d, ending %s", p.Name(), hit.Status, hit.Method, hit.Path, turnOf(hit), hit.Body[max(0, len(hit.Body)-200):])
		}
	}
}

// route returns a configuration that sends every call to the primary, and then to the backup's model if it names one.
// The providers are named after the test, since a breaker outlasts a reload.
func (k *task) route(primary, backup harness.Map, model string) harness.Map {
	name := fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(k.Name())))
	providers, targets := harness.Map{"primary-" + name: primary}, []string{"primary-" + name}
	if backup != nil {
		providers["backup-"+name], targets = backup, append(targets, strings.TrimSuffix("backup-"+name+"/"+model, "/"))
	}
	return harness.Map{"providers": providers, "routes": []harness.Map{{"targets": targets}}}
}

// run has the agent do the task through the shared gateway.
func (k *task) run(config harness.Map) *harness.Process {
	k.Helper()
	if gateway == nil {
		gateway = harness.Must(harness.Launch(harness.Options{Workers: 1, Config: config}))
	} else {
		harness.Check(k, gateway.Reload(config))
	}
	g := gateway
	before := len(g.Stderr())
	k.Cleanup(func() {
		if k.Failed() {
			k.Logf("the gateway said:\n%s", g.Stderr()[before:])
		}
	})
	return k.start(g.URL(), nil, "OPENAI_BASE_URL="+g.URL()+"/v1", "ANTHROPIC_BASE_URL="+g.URL(), "GOOGLE_GEMINI_BASE_URL="+g.URL())
}

// exec has the agent do the task under `outrigger exec`.
func (k *task) exec(config harness.Map) *harness.Process {
	k.Helper()
	file := harness.WriteFile(k, filepath.Join(k.TempDir(), "outrigger.yaml"), []byte(jsonOf(config)))
	return k.start("", []string{harness.Built("outrigger"), "exec", "-c", file, "--"}, "ENVOY_PATH="+harness.EnvoyPath(), harness.KeyEnv+"=sk-gateway")
}

// start runs the agent to its end, which must be a good one.
func (k *task) start(url string, wrapper []string, env ...string) *harness.Process {
	k.Helper()
	home := k.TempDir()
	for name, content := range k.home {
		harness.WriteFile(k, filepath.Join(home, name), []byte(strings.ReplaceAll(content, "$URL", url)))
	}
	args := slices.Concat(wrapper, k.command, []string{prompt})
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = k.dir, slices.Concat(k.env, env, []string{"HOME=" + home, "TMPDIR=" + k.TempDir(), "PATH=" + os.Getenv("PATH")})
	p := harness.Run(k, cmd)
	if status := p.Wait(); status != 0 {
		k.Errorf("%s ended with status %d", k.name, status)
	}
	return p
}

// expectDone checks that the agent said the model's last word, and who served each turn.
func (k *task) expectDone(p *harness.Process, servedBy ...string) {
	k.Helper()
	k.mu.Lock()
	defer k.mu.Unlock()
	if !strings.Contains(p.Stdout(), lastWord) || !slices.Equal(k.servedBy, servedBy) {
		k.Errorf("the turns were served by %q, want %q and the last word", k.servedBy, servedBy)
	}
}

// refusals counts the requests that the providers would not take as they were sent.
func refusals(providers ...*fake.Provider) (n int) {
	for _, p := range providers {
		for _, hit := range p.Hits() {
			if hit.Status == http.StatusBadRequest || hit.Status == http.StatusNotFound {
				n++
			}
		}
	}
	return n
}
