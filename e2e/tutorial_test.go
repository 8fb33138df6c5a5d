package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// tutorialStep finds a block of commands, and the block of their output if one follows.
var tutorialStep = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```)?")

// onFreePorts moves the page's four ports, so that the test can run beside a reader's own gateway.
func onFreePorts(page string) string {
	listen, admin := harness.FreeAddr(), harness.FreeAddr()
	moves := []string{"127.0.0.1:8787", listen, "\nproviders:", fmt.Sprintf("\nlisten: %s\nadmin: %s\nproviders:", listen, admin)}
	for _, port := range []string{"9001", "9002"} {
		_, free, _ := net.SplitHostPort(harness.FreeAddr())
		moves = append(moves, port, free)
	}
	return strings.NewReplacer(moves...).Replace(page)
}

// shows reports whether output is what the page shows, where an ellipsis stands for any text within a line.
func shows(shown, output string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(shown)), "…", ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(strings.TrimSpace(strings.ReplaceAll(output, "\r", "")))
}

func TestGettingStartedGoesAsWritten(t *testing.T) {
	t.Parallel()
	page := onFreePorts(string(harness.Must(os.ReadFile("../docs/getting-started.md"))))
	steps := tutorialStep.FindAllStringSubmatch(page, -1)[1:] // make test has done the first, which is the build
	const commands, shown, separator = 1, 2, "--- end of step ---"
	var script strings.Builder
	for _, step := range steps {
		script.WriteString(step[commands] + "echo " + separator + "\n")
	}

	env := []string{"PATH=" + filepath.Dir(harness.Built("outrigger")) + ":" + os.Getenv("PATH"), "no_proxy=*"}
	cmd := harness.Command(t.TempDir(), env, "sh", "-ec", script.String())
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	shell := harness.Run(t, cmd)
	if status := shell.Wait(); status != 0 {
		_ = syscall.Kill(-int(shell.PID), syscall.SIGTERM) // the jobs that it left, if any
		t.Fatalf("the commands ended with status %d", status)
	}
	outputs := strings.Split(shell.Stdout(), separator)
	for i, step := range steps {
		if !shows(step[shown], outputs[i]) {
			t.Errorf("%s\nprinted:%s\nbut the page shows:\n%s", step[commands], outputs[i], step[shown])
		}
	}
	equal(t, "what they wrote to stderr", shell.Stderr(), "")
}
