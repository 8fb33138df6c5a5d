package examples

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/cli/status"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const dashboard, alerts, manual = "monitoring/dashboard.json", "monitoring/alerts.yaml", "../docs/operating.md"

var (
	selector = regexp.MustCompile(`\b(` + metrics.Prefix + `[a-z_]+)(?:\{(.*?)\})?`)
	matcher  = regexp.MustCompile(`(\w+)[=!~]+\\?"(.*?)\\?"`)
)

// afterAnOutage returns a gateway with Redis that has served one call from its fallback, and throttled another.
func afterAnOutage(t *testing.T) *harness.Gateway {
	t.Helper()
	primary, backup, redis := harness.Provider(t, "primary", nil), harness.Provider(t, "backup", nil), harness.StartRedis(t)
	gateway := harness.Start(t, harness.Options{Env: []string{"TEAM=sk-team"}, Config: harness.Map{
		"clients":   harness.Map{"team": harness.Map{"key_env": "TEAM", "rpm": 1, "burst": 4}},
		"providers": harness.Map{"primary": harness.Map{"url": primary.URL()}, "backup": harness.Map{"url": backup.URL()}},
		"routes":    []harness.Map{{"targets": []string{"primary", "backup/small"}}},
		"retry":     harness.Map{"base": "1ms", "max_wait": "5s"},
		"breaker":   harness.Map{"threshold": 3, "reset": "1h"},
		"redis":     harness.Map{"url": redis.URL()},
	}})
	call := harness.Call{URL: gateway.URL(), Model: "large", Headers: map[string]string{"x-api-key": "sk-team"}}
	call.FallsBack(t, primary, backup, 4)
	call.Send()
	return gateway
}

func TestMonitoringOnRealEnvoy(t *testing.T) {
	gateway := afterAnOutage(t)

	t.Run("status shows the outage", func(t *testing.T) {
		want := []status.Target{
			{Name: "backup", Breaker: status.Closed, HeadroomPercent: 100},
			{Name: "backup/small", Breaker: status.Closed, HeadroomPercent: 100, Attempts: 1, AttemptsPerCall: 1},
			{Name: "primary", Breaker: status.Open, HeadroomPercent: 100, Attempts: 3, Retries: 2, AttemptsPerCall: 3},
		}
		var report status.Report
		if !harness.Eventually(harness.Patience, func() bool {
			line := harness.Must(exec.Command(harness.Built("outrigger"), "status", "--admin", gateway.AdminAddr, "--json").Output())
			return json.Unmarshal(line, &report) == nil && report.Saved.Fallback == 1 && slices.EqualFunc(report.Targets, want, func(got, want status.Target) bool {
				got.Usage = status.Usage{}
				return got == want
			})
		}) {
			t.Errorf("got %+v", report.Targets)
		}
	})

	page := harness.Must(gateway.Admin("/stats/prometheus?filter=" + metrics.Prefix))
	t.Run("every series that is named is served", func(t *testing.T) {
		for _, file := range slices.Concat(harness.Must(filepath.Glob("../*.md")), harness.Must(filepath.Glob("../docs/*.md")), []string{dashboard, alerts}) {
			for _, named := range selector.FindAllStringSubmatch(read(file), -1) {
				if name := named[1]; name != envoy.CallsName && name != envoy.AttemptsName && !serves(page, name, named[2]) {
					t.Errorf("%s names %s, which is not served", file, named[0])
				}
			}
		}
	})
	t.Run("every metric that is served is in the manual", func(t *testing.T) {
		for name := range harness.Must(gateway.Metrics()) {
			if strings.HasPrefix(name, metrics.Prefix) && !strings.Contains(read(manual), "`"+name+"`") {
				t.Errorf("%s does not name %s", manual, name)
			}
		}
	})
}

// serves reports whether the page has the metric with each label and value that the matchers spell out.
func serves(page, name, matchers string) bool {
	has := func(labels string) bool {
		return regexp.MustCompile(`(?m)^` + name + `(_count)?\{.*` + labels).MatchString(page)
	}
	for _, m := range matcher.FindAllStringSubmatch(matchers, -1) {
		for value := range strings.SplitSeq(m[2], "|") {
			if strings.HasPrefix(value, "$") { // a variable of the dashboard
				value = ".*"
			}
			if !has(`\b` + m[1] + `="` + value + `"`) {
				return false
			}
		}
	}
	return has("")
}

func TestTheDashboardIsJSON(t *testing.T) {
	if !json.Valid([]byte(read(dashboard))) {
		t.Errorf("%s is not JSON", dashboard)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	const cases = "monitoring/alerts_test.yaml"
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(alerts), -1) {
		if !strings.Contains(read(cases), `alertname="`+alert[1]+`"`) {
			t.Errorf("%s has no case for %s", cases, alert[1])
		}
	}
	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") == "" {
		t.Skip("promtool, which comes with Prometheus, is not on the PATH")
	}
	if out, err := exec.Command("promtool", "test", "rules", cases).CombinedOutput(); err != nil {
		t.Errorf("promtool, which comes with Prometheus: %v\n%s", err, out)
	}
}
