//go:build istio

package istio

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// pod is what Kubernetes and the injector would tell a proxy.
type pod struct {
	role, namespace, ip string
	ports               int // the first of its own
	labels              string
	annotations         string
	env                 []string
}

// proxy is a running agent with its Envoy.
type proxy struct {
	*harness.Process
	admin string
}

func (p pod) start(t *testing.T) proxy {
	t.Helper()
	dir := t.TempDir()
	for path, content := range map[string]string{
		"etc/istio/proxy/.keep":               "",
		"etc/istio/pod/annotations":           p.annotations,
		"var/run/secrets/tokens/istio-token":  kubectl(t, "", "-n", p.namespace, "create", "token", "proxy", "--audience=istio-ca"),
		"var/run/secrets/istio/root-cert.pem": secret(t, "istio-system", "istio-ca-secret", "ca-cert.pem"),
	} {
		harness.WriteFile(t, filepath.Join(dir, path), []byte(content))
	}
	agent := harness.Run(t, harness.Command(dir, append(p.env,
		"CLOUD_PLATFORM=none", // or the agent would look for a cloud's metadata server
		"POD_NAME="+p.role, "POD_NAMESPACE="+p.namespace, "SERVICE_ACCOUNT=proxy", "INSTANCE_IP="+p.ip,
		"ISTIOD_SAN=istiod.istio-system.svc", "ISTIO_META_CLUSTER_ID=Kubernetes", "ISTIO_META_ISTIO_VERSION=1.31.0",
		"ISTIO_METAJSON_LABELS="+p.labels, "ISTIO_META_INTERCEPTION_MODE=NONE",
		fmt.Sprint("ENVOY_STATUS_PORT=", p.ports+21), fmt.Sprint("ENVOY_PROMETHEUS_PORT=", p.ports+90),
		fmt.Sprintf("PROXY_CONFIG={binaryPath: %q, discoveryAddress: '127.0.0.1:15012', concurrency: 2, terminationDrainDuration: 0.1s, "+
			"proxyAdminPort: %d, statusPort: %d, proxyHeaders: {attemptCount: {disabled: true}}}", harness.EnvoyPath(), p.ports, p.ports+20),
	), tool("pilot-agent"), "proxy", p.role, "--domain", p.namespace+".svc.cluster.local", "--templateFile", tool("envoy_bootstrap.json")))
	running := proxy{agent, fmt.Sprint("127.0.0.1:", p.ports)}
	harness.Await(t, "the "+p.role, func() bool { return harness.Get("http://"+running.admin+"/ready").Status == http.StatusOK })
	return running
}

// startSidecar runs an application's proxy. With no iptables, it listens on 127.0.0.1 at each service's port.
func startSidecar(t *testing.T) proxy {
	t.Helper()
	return pod{role: "sidecar", namespace: "apps", ip: "127.0.0.1", ports: 16000, labels: `{"app": "agent"}`}.start(t)
}

// deployment is a gateway as Istio's chart installs it, and its pod as an endpoint of any Service that selects it.
const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: istio-%[1]s, namespace: edge}
spec:
  selector: {matchLabels: {istio: %[1]s}}
  template:
    metadata: {labels: {istio: %[1]s}}
    spec: {containers: [{name: istio-proxy, image: auto}]}
---
apiVersion: networking.istio.io/v1
kind: WorkloadEntry
metadata: {name: istio-%[1]s, namespace: edge}
spec: {address: ` + gatewayIP + `, serviceAccount: proxy, labels: {istio: %[1]s}}
`

// startGateway installs a gateway, follows the commands at the head of the manifest, and runs the pod that results.
// The keys are in the environment of those commands alone, so they reach the proxy only by way of the Secret.
func startGateway(t *testing.T, name, manifest string, keys ...string) proxy {
	t.Helper()
	apply(t, fmt.Sprintf(deployment, name))
	t.Cleanup(func() { kubectl(t, "", "-n", "edge", "delete", "secrets", "--all") })
	for line := range strings.Lines(manifest) {
		if step, ok := strings.CutPrefix(line, "#   "); ok {
			command(t, step, "env", append(keys, "sh")...)
		}
	}
	template := gjson.Get(kubectl(t, "", "-n", "edge", "get", "deployment", "istio-"+name, "-o", "json"), "spec.template")
	p := pod{role: "router", namespace: "edge", ip: gatewayIP, ports: 15000, labels: template.Get("metadata.labels").Raw}
	for key, value := range template.Get("metadata.annotations").Map() {
		p.annotations += fmt.Sprintf("%s=%q\n", key, value.Str)
	}
	for _, variable := range template.Get(`spec.containers.#(name=="istio-proxy").env`).Array() {
		source := variable.Get("valueFrom.secretKeyRef")
		p.env = append(p.env, variable.Get("name").Str+"="+secret(t, "edge", source.Get("name").Str, source.Get("key").Str))
	}
	p.env = append(p.env, podRoleVariables...)
	return p.start(t)
}

func secret(t *testing.T, namespace, name, key string) string {
	t.Helper()
	data := gjson.Get(kubectl(t, "", "-n", namespace, "get", "secret", name, "-o", "json"), "data")
	return string(harness.Must(base64.StdEncoding.DecodeString(data.Map()[key].Str)))
}
