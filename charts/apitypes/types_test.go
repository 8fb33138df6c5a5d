// Package apitypes checks the chart and its examples against the Go types of the APIs that they use. It is a module
// of its own, to keep those large libraries out of Outrigger's. Run it with `make test-chart`.
package apitypes

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	envoygateway "github.com/envoyproxy/gateway/api/v1alpha1"
	monitoring "github.com/prometheus-operator/prometheus-operator/pkg/apis/monitoring/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	istionetworking "istio.io/api/networking/v1beta1"
	istiosecurity "istio.io/api/security/v1beta1"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"
)

const examples = "../../examples/kubernetes/"

// decode refuses a resource with a field that its type lacks. Istio's types are those of 1.20, and hold the spec alone.
func decode(document string) error {
	var head struct {
		APIVersion, Kind string
		Spec             json.RawMessage
	}
	if err := yaml.Unmarshal([]byte(document), &head); err != nil {
		return err
	}
	switch into := map[string]any{
		"v1 ConfigMap":                                        &core.ConfigMap{},
		"v1 Service":                                          &core.Service{},
		"apps/v1 Deployment":                                  &apps.Deployment{},
		"policy/v1 PodDisruptionBudget":                       &policy.PodDisruptionBudget{},
		"networking.k8s.io/v1 NetworkPolicy":                  &networking.NetworkPolicy{},
		"monitoring.coreos.com/v1 ServiceMonitor":             &monitoring.ServiceMonitor{},
		"monitoring.coreos.com/v1 PrometheusRule":             &monitoring.PrometheusRule{},
		"gateway.networking.k8s.io/v1 HTTPRoute":              &gateway.HTTPRoute{},
		"gateway.envoyproxy.io/v1alpha1 BackendTrafficPolicy": &envoygateway.BackendTrafficPolicy{},
		"networking.istio.io/v1beta1 VirtualService":          &istionetworking.VirtualService{},
		"security.istio.io/v1 AuthorizationPolicy":            &istiosecurity.AuthorizationPolicy{},
	}[head.APIVersion+" "+head.Kind].(type) {
	case nil:
		return fmt.Errorf("no type for %s %s", head.APIVersion, head.Kind)
	case proto.Message:
		return protojson.Unmarshal(head.Spec, into)
	default:
		return yaml.UnmarshalStrict([]byte(document), into)
	}
}

func check(t *testing.T, manifest []byte, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for document := range strings.SplitSeq(string(manifest), "\n---\n") {
		if err := decode(document); err != nil {
			t.Errorf("%v in\n%s", err, document)
		}
	}
}

func TestTheChart(t *testing.T) {
	helm := exec.Command("helm", "template", "../outrigger", "--kube-version=1.30.0",
		"--set=image=registry.test/outrigger:1,secrets={keys},monitoring.enabled=true",
		"--values="+examples+"ambient.values.yaml", "--values="+examples+"sidecars.values.yaml")
	helm.Stderr = t.Output()
	manifest, err := helm.Output()
	check(t, manifest, err)
}

func TestTheExamples(t *testing.T) {
	for _, name := range []string{"envoy-gateway.yaml", "ambient.yaml", "sidecars.yaml"} {
		manifest, err := os.ReadFile(examples + name)
		check(t, manifest, err)
	}
}

func TestAMisspeltFieldIsFound(t *testing.T) {
	for _, document := range []string{
		"{apiVersion: gateway.envoyproxy.io/v1alpha1, kind: BackendTrafficPolicy, spec: {retry: {retries: 0}}}",
		"{apiVersion: networking.istio.io/v1beta1, kind: VirtualService, spec: {http: [{retry: {}}]}}",
	} {
		if err := decode(document); err == nil || !strings.Contains(err.Error(), "unknown field") {
			t.Errorf("%s: got %v", document, err)
		}
	}
}
