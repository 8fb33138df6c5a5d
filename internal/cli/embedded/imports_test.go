package embedded_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const project = "github.com/outrigger-dev/outrigger/"

func goList(t *testing.T, env []string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(out)), "\n")
}

var wasm = []string{"GOOS=wasip1", "GOARCH=wasm"}

// Each import makes the module slower to load and larger in every worker.
func TestTheModuleHoldsNoHostSideLibrary(t *testing.T) {
	hostSide := regexp.MustCompile(`yaml|func-e|cobra|^net(/http)?$|^regexp|^crypto/tls$|^` + project + `(config|envoy)$`)
	for _, dependency := range goList(t, wasm, "-deps", project+"plugin") {
		if hostSide.MatchString(dependency) {
			t.Errorf("the module imports %s", dependency)
		}
	}
}

func TestOnlyThePluginImportsTheSDK(t *testing.T) {
	found := false
	for _, env := range [][]string{nil, wasm} {
		for _, line := range goList(t, env, "-e", "-f", "{{.ImportPath}} {{.Imports}}", project+"...") {
			name, imports, _ := strings.Cut(line, " ")
			switch {
			case !strings.Contains(imports, "proxy-wasm-go-sdk"):
			case name == project+"plugin":
				found = true
			default:
				t.Errorf("%s imports the SDK", name)
			}
		}
	}
	if !found {
		t.Error("not even the plugin imports the SDK")
	}
}
