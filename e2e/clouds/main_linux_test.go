package clouds

import (
	"os"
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
	harness.Isolate(m)
}
