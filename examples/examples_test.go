// Package examples holds only tests, which keep the examples true.
package examples

import (
	"flag"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/envoy/istio"
	"github.com/outrigger-dev/outrigger/internal/cli/status"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var update = flag.Bool("update", false, "rewrite the marked parts of envoy/envoy.yaml")

const merged, module = "envoy/envoy.yaml", "/etc/envoy/outrigger.wasm"

func read(path string) string { return string(harness.Must(os.ReadFile(path))) }

// markedPart finds a piece in its place: the indentation, and the path of its list.
var markedPart = regexp.MustCompile(`(?ms)^( +)# >>> (\S+)\n.*?# <<<\n`)

// lists returns each list in an object as YAML, by its path.
func lists(prefix string, o envoy.Object, into map[string]string) map[string]string {
	for key, value := range o {
		if inner, ok := value.(envoy.Object); ok {
			lists(prefix+key+".", inner, into)
		} else {
			into[prefix+key] = strings.TrimPrefix(string(harness.Must(envoy.YAML(envoy.Object{"list": value}))), "list:\n")
		}
	}
	return into
}

func TestTheEnvoyExampleHoldsEveryPieceAsRendered(t *testing.T) {
	pieces := lists("", envoy.Pieces(harness.Must(config.Load("envoy/outrigger.yaml")), envoy.Paths{Module: module}), map[string]string{})
	want := markedPart.ReplaceAllStringFunc(read(merged), func(part string) string {
		match := markedPart.FindStringSubmatch(part)
		indent, path := match[1], match[2]
		var text strings.Builder
		for line := range strings.Lines("  # >>> " + path + "\n" + pieces[path] + "  # <<<\n") {
			text.WriteString(indent + strings.TrimPrefix(line, "  "))
		}
		delete(pieces, path)
		return text.String()
	})
	for path := range pieces {
		t.Errorf("%s has no place for %s", merged, path)
	}
	if *update {
		harness.WriteFile(t, merged, []byte(want))
	}
	if read(merged) != want {
		t.Errorf("%s is out of date; run go test ./examples -update", merged)
	}
}

func TestTheEnvoyExampleServesBothItsListeners(t *testing.T) {
	large, small, site := harness.Provider(t, "large", nil), harness.Provider(t, "small", nil), harness.Provider(t, "site", nil)
	calls, web := harness.FreeAddr(), harness.FreeAddr()
	moves := []string{module, harness.Built("outrigger.wasm")}
	for port, address := range map[string]string{"8001": large.Addr(), "8002": small.Addr(), "3000": site.Addr(), "8787": calls, "8080": web} {
		moves = append(moves, "port_value: "+port, fmt.Sprint("port_value: ", netip.MustParseAddrPort(address).Port()))
	}
	var bootstrap envoy.Object
	if err := yaml.Unmarshal([]byte(strings.NewReplacer(moves...).Replace(read(merged))), &bootstrap); err != nil {
		t.Fatal(err)
	}
	_, admin := harness.Envoy(t, 2, bootstrap)

	large.Play(fake.Fail(class.QuotaExhausted))
	if reply := (harness.Call{URL: "http://" + calls, Model: "qwen3-235b"}).Send(); reply.Text != fake.Greeting("small") {
		t.Errorf("the call got %v", reply)
	}
	if reply := (harness.Call{URL: "http://" + web}).Send(); reply.Status != http.StatusOK || site.Count() != 1 || reply.Header.Get(header.Target) != "" {
		t.Errorf("the web site's visitor got %v", reply)
	}
	if report, err := status.Read(t.Context(), admin); err != nil || report.Targets[0].Name != "large" || report.Targets[0].Attempts != 1 {
		t.Errorf("the status is %+v, %v", report, err)
	}
}

func TestTheIstioExampleRendersItsTwoCommands(t *testing.T) {
	text, err := istio.Render(harness.Must(config.Load("istio/outrigger.yaml")), istio.Options{Image: "registry.example.com/outrigger:1"})
	if commands := strings.Count(string(text), "\n#   kubectl "); err != nil || commands != 2 {
		t.Errorf("got %d commands, %v", commands, err)
	}
}
