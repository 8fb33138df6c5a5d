//go:build agents

package agents

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestMain(m *testing.M) { harness.Isolate(m) }

// agent is how one program is run without a terminal, and how a model has it write a file.
type agent struct {
	name    string
	program string // a glob under node_modules
	api     string // of its provider
	args    func(task string) []string
	env     func(gatewayURL string) []string
	write   func(path, content string) (tool string, arguments harness.Map)
}

var agents = []agent{{
	name: "claude-code", program: "@anthropic-ai/claude-code-linux-*/claude", api: "anthropic",
	args: func(task string) []string { return []string{"-p", task, "--allowedTools", "Write"} },
	env: func(gatewayURL string) []string {
		return []string{
			"ANTHROPIC_BASE_URL=" + gatewayURL, "ANTHROPIC_API_KEY=sk-dummy",
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1", "DISABLE_ERROR_REPORTING=1",
		}
	},
	write: func(path, content string) (string, harness.Map) {
		return "Write", harness.Map{"file_path": path, "content": content}
	},
}}

// run has the agent do a task in a folder, and returns what it printed.
func (a agent) run(t *testing.T, gateway *harness.Gateway, dir, task string) string {
	t.Helper()
	programs, _ := filepath.Glob(filepath.Join(os.Getenv("AGENTS_DIR"), "node_modules", a.program))
	if len(programs) == 0 {
		t.Fatalf("%s is not installed; run make test-agents", a.name)
	}
	cmd := exec.Command(programs[0], a.args(task)...)
	cmd.Dir, cmd.Env = dir, append(a.env(gateway.URL()), "HOME="+t.TempDir(), "TMPDIR="+t.TempDir(), "PATH="+os.Getenv("PATH"))
	running := harness.Run(t, cmd)
	if status := running.Wait(); status != 0 {
		t.Errorf("%s ended with status %d", a.name, status)
	}
	return running.Stdout()
}

// The outage begins in the middle of the task, when the agent reports its tool's result. All settings are defaults.
func TestAnAgentFinishesItsTaskThroughAnOutageOfItsOnlyProvider(t *testing.T) {
	const outage, callID, content, lastWord = 40 * time.Second, "call_write_1", "Still afloat.\n", "The note is written."
	for _, a := range agents {
		t.Run(a.name, func(t *testing.T) {
			dir := t.TempDir()
			note := filepath.Join(dir, "note.txt")
			tool, arguments := a.write(note, content)
			provider := harness.Fake(t, fake.Options{Step: fake.When(callID,
				fake.For(outage, fake.Fail(class.ServerError), fake.Answer{Text: lastWord}),
				fake.Answer{Tools: []fake.ToolCall{{ID: callID, Name: tool, Arguments: string(harness.Must(json.Marshal(arguments)))}}})})
			gateway := harness.Start(t, harness.Options{Config: harness.Map{"providers": harness.Map{
				"only": harness.Map{"url": provider.URL(), "api": a.api, "key_env": harness.KeyEnv},
			}}})

			began := time.Now()
			said := a.run(t, gateway, dir, "Write note.txt.")
			took := time.Since(began)
			t.Logf("ended after %s and %d attempts", took.Round(time.Second), provider.Count())
			if written, _ := os.ReadFile(note); string(written) != content || !strings.Contains(said, lastWord) || took < outage {
				t.Errorf("it wrote %q and said %q", written, said)
			}
		})
	}
}
