package embedded_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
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

// layers are the module's folders, lowest first.
var layers = []string{"internal/core", "config/plan", "internal/state", "internal/resilience", "internal/llm", "internal/filter", "plugin"}

// layer returns the index of a package's layer, or -1 if it does not run in the module.
func layer(name string) int {
	if name == "internal/llm/vendors" {
		return -1
	}
	return slices.IndexFunc(layers, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

func TestImportsFollowTheFolders(t *testing.T) {
	for _, line := range goList(t, wasm, "-e", "-f", `{{.ImportPath}} {{join .Imports " "}}`, project+"...") {
		names := strings.Fields(line)
		from := strings.TrimPrefix(names[0], project)
		for _, name := range names[1:] {
			to, ours := strings.CutPrefix(name, project)
			switch {
			case !ours:
			case layer(from) >= 0 && (layer(to) < 0 || layer(to) > layer(from)):
				t.Errorf("%s imports %s, which is not below it", from, to)
			case layer(from) < 0 && layer(to) >= layer("internal/filter"):
				t.Errorf("%s runs on the host, and imports %s", from, to)
			}
		}
	}
}

func TestTheFilterNamesNoAPIOrVendor(t *testing.T) {
	named := regexp.MustCompile(`(?i)anthropic|openai|gemini|azure|bedrock|claude|codex|/llm/(chat|responses|interactions)`)
	for _, file := range goList(t, nil, "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`, project+"internal/filter/...") {
		text, err := os.ReadFile(file)
		if name := named.Find(text); err != nil || name != nil {
			t.Errorf("%s: %s %v", file, name, err)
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
