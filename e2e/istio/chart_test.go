//go:build istio

package istio

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// TestChart has the API server judge the chart and its examples for Istio. No kubelet runs the pods.
func TestChart(t *testing.T) {
	command(t, "", "mount", "-t", "tmpfs", "none", "/var/lib")
	startKubernetes(t)
	kubectl(t, "", "create", "namespace", "llm")
	// A pod that the strictest standard would refuse draws a warning, which is an error below.
	kubectl(t, "", "label", "namespace", "llm", "pod-security.kubernetes.io/warn=restricted")
	strictly := []string{"apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-f"}

	const examples = "../../examples/kubernetes/"
	everything := []string{
		"--set-file=config=" + examples + "outrigger.yaml", "--set=secrets={llm-keys,more.keys}",
		"--set=serviceAccountName=llm,env[0].name=NO_PROXY,env[0].value=.svc,imagePullSecrets[0].name=pull,podLabels.team=ai",
	}
	for _, mesh := range []string{"ambient", "sidecars"} {
		everything = append(everything, "--values="+examples+mesh+".values.yaml")
		kubectl(t, "", append(strictly, examples+mesh+".yaml")...)
	}
	for _, values := range [][]string{nil, everything, {"--set=replicas=1"}} {
		kubectl(t, command(t, "", "helm", append([]string{"template"}, harness.Chart(values...)...)...), append(strictly, "-")...)
	}
	for _, values := range [][]string{nil, everything} {
		command(t, "", "helm", append([]string{"upgrade", "--install"}, harness.Chart(values...)...)...)
	}
	const kinds = "deployments,services,configmaps,poddisruptionbudgets,networkpolicies"
	if made := strings.Fields(kubectl(t, "", "-n", "llm", "get", kinds, "-o", "name", "-l", "app.kubernetes.io/instance=outrigger")); len(made) != 7 {
		t.Errorf("the release has %v", made)
	}
}
