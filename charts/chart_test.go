// Package charts holds only the tests of the Helm chart. `make test-chart` checks it against the API types,
// `make test-istio` installs it on a real API server, and `make test-image` runs its pod.
package charts

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const example = "--set-file=config=../examples/kubernetes/outrigger.yaml"

func file(t *testing.T, text string) string {
	t.Helper()
	return harness.WriteFile(t, filepath.Join(t.TempDir(), "outrigger.yaml"), []byte(text))
}

func withConfig(t *testing.T, text string) string {
	t.Helper()
	return "--set-file=config=" + file(t, text)
}

func configOf(resources map[string]gjson.Result) string {
	return resources["ConfigMap/outrigger"].Get(`data.outrigger\.yaml`).Str
}

func TestTheRenderedFilePassesCheckAndSharesLimits(t *testing.T) {
	const own, plain = "outrigger-redis.llm.svc", "providers: {openai: {}}\n"
	for name, c := range map[string]struct {
		args  []string
		redis string
	}{
		"the default":          {nil, own},
		"the example":          {[]string{example}, own},
		"one replica":          {[]string{"--set=replicas=1"}, ""},
		"Redis turned off":     {[]string{"--set=redis.enabled=false"}, ""},
		"another Redis":        {[]string{withConfig(t, plain+"redis: {url: 'redis://redis.test'}")}, "redis.test"},
		"IPv6":                 {[]string{withConfig(t, plain+"listen: '[::]:8787'\nadmin: '[::]:8788'\n")}, own},
		"what Helm would mar":  {[]string{withConfig(t, "  # {{ indented }}\n---\n"+plain+"hedge: off # no newline")}, own},
		"Windows line endings": {[]string{withConfig(t, "providers:\r\n  openai: {}\r\n")}, own},
	} {
		t.Run(name, func(t *testing.T) {
			resources := harness.Must(harness.RenderChart(c.args...))
			path := file(t, configOf(resources))
			if output, err := exec.Command(harness.Built("outrigger"), "check", "-c", path).CombinedOutput(); err != nil {
				t.Fatalf("%s\n%s", configOf(resources), output)
			}
			got, ports := harness.Must(config.Load(path)), resources["Deployment/outrigger"].Get("spec.template.spec.containers.0.ports.#.containerPort").Array()
			if !got.Listen.Addr().IsUnspecified() || !got.Admin.Addr().IsUnspecified() || int64(got.Listen.Port()) != ports[0].Int() || int64(got.Admin.Port()) != ports[1].Int() {
				t.Errorf("it listens at %s and %s, and the pod's ports are %v", got.Listen, got.Admin, ports)
			}
			named := cmp.Or(got.Redis, &config.Server{}).Host
			if _, runs := resources["Deployment/outrigger-redis"]; named != c.redis || runs != (c.redis == own) {
				t.Errorf("the file names the Redis %q, want %q; the chart runs one: %v", named, c.redis, runs)
			}
		})
	}
}

func TestValuesThatCannotWorkAreRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"--set=image=":                                 "set image to",
		`--set-json=config={"providers": {}}`:          "config is the text",
		withConfig(t, "providers: ["):                  "config: ",
		withConfig(t, "listen: 127.0.0.1:8787"):        "leave out listen",
		withConfig(t, "admin: 0.0.0.0:9000"):           "leave out admin",
		withConfig(t, `{"providers": {"openai": {}}}`): "not as JSON",
	} {
		if _, err := harness.RenderChart(arg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arg, err, want)
		}
	}
}

func TestANewFileRestartsNoPod(t *testing.T) {
	before, after := harness.Must(harness.RenderChart()), harness.Must(harness.RenderChart(example))
	if configOf(before) == configOf(after) || before["Deployment/outrigger"].Raw != after["Deployment/outrigger"].Raw {
		t.Error("the file must change, and the Deployment must not")
	}
}

func TestTheGracePeriodOutlastsACall(t *testing.T) {
	pod := harness.Must(harness.RenderChart())["Deployment/outrigger"].Get("spec.template.spec")
	grace := pod.Get("terminationGracePeriodSeconds").Float() - pod.Get("containers.0.lifecycle.preStop.sleep.seconds").Float()
	if silence := envoy.LongestSilence(config.Default()); grace <= silence.Seconds() {
		t.Errorf("a pod gets %v s, and an answer may start after %v", grace, silence)
	}
}

func TestMonitoringHasTheAlertsAndFindsTheAdminPort(t *testing.T) {
	resources := harness.Must(harness.RenderChart("--set=monitoring.enabled=true"))
	alerts := harness.Must(yaml.YAMLToJSON(harness.Must(os.ReadFile("../examples/monitoring/alerts.yaml"))))
	if got := resources["PrometheusRule/outrigger"].Get("spec").Raw; got != string(alerts) {
		t.Errorf("the rules are %s", got)
	}
	monitor, service := resources["ServiceMonitor/outrigger"].Get("spec"), resources["Service/outrigger-metrics"]
	if monitor.Get("selector.matchLabels").Raw != service.Get("metadata.labels").Raw || monitor.Get("endpoints.0.port").Str != service.Get("spec.ports.0.name").Str {
		t.Errorf("%s does not find %s", monitor, service)
	}
}
