package clouds

import (
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// TestMain leaves the chains nothing to find but the tests' own dummies.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "ANTHROPIC_") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	isolates := exec.Command("unshare", "--map-root-user", "--net", "--mount", "--pid", "--mount-proc", "--fork", "ip", "link", "set", "lo", "up")
	if err := isolates.Run(); err != nil {
		log.Println("skipped, since these tests run only in a network namespace of their own:", err)
		return
	}
	harness.Isolate(m)
}
