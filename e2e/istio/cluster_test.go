//go:build istio

package istio

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const kubeconfig = `{"apiVersion": "v1", "kind": "Config", "current-context": "test",
  "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
  "clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": "certs/apiserver.crt"}}],
  "users": [{"name": "test", "user": {"token": "test"}}]}`

// startKubernetes runs an API server with Istio's resource definitions, and points kubectl at it.
func startKubernetes(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	key := x509.MarshalPKCS1PrivateKey(harness.Must(rsa.GenerateKey(rand.Reader, 2048)))
	harness.WriteFile(t, filepath.Join(dir, "accounts.key"), pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: key}))
	harness.WriteFile(t, filepath.Join(dir, "tokens.csv"), []byte("test,test,test,system:masters\n"))
	t.Setenv("KUBECONFIG", harness.WriteFile(t, filepath.Join(dir, "kubeconfig"), []byte(kubeconfig)))
	t.Setenv("KUBECACHEDIR", filepath.Join(dir, "cache"))
	t.Setenv("PATH", tool("kube/bin")+":"+os.Getenv("PATH"))

	harness.Run(t, harness.Command(dir, nil, "etcd", "--data-dir", "/var/lib/etcd"))
	harness.Run(t, harness.Command(dir, nil, "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--cert-dir=certs", "--token-auth-file=tokens.csv",
		"--service-account-key-file=accounts.key", "--service-account-signing-key-file=accounts.key",
		"--service-account-issuer=https://kubernetes.default.svc", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=127.1.0.0/24"))
	harness.Await(t, "the API server", func() bool { return exec.Command("kubectl", "get", "--raw", "/readyz").Run() == nil })
	kubectl(t, "", "create", "-f", tool("crd-all.gen.yaml"))
	kubectl(t, "", "wait", "--for=condition=established", "crd", "--all")
	for _, namespace := range []string{"istio-system", "edge", "apps"} {
		kubectl(t, "", "create", "namespace", namespace)
		kubectl(t, "", "-n", namespace, "create", "serviceaccount", "proxy")
	}
}

func kubectl(t *testing.T, input string, args ...string) string {
	t.Helper()
	return command(t, input, "kubectl", args...)
}

// meshConfig turns on the options that could get in Outrigger's way: a retry policy for every route, and no
// count of attempts. It names no metrics provider, since stock Envoy lacks Istio's filter for that.
const meshConfig = `
defaultProviders: {metrics: []}
defaultHttpRetryPolicy: {attempts: 2, retryOn: 5xx}
defaultConfig: {proxyHeaders: {attemptCount: {disabled: true}}}
`

const istiodURL = "http://127.0.0.1:8080"

func startIstiod(t *testing.T) *harness.Process {
	t.Helper()
	dir := t.TempDir()
	istiod := harness.Run(t, harness.Command(dir, []string{
		"POD_NAMESPACE=istio-system", "CLOUD_PLATFORM=none", "VALIDATION_WEBHOOK_CONFIG_NAME=", "INJECTION_WEBHOOK_CONFIG_NAME=",
		"PILOT_ENABLE_METADATA_EXCHANGE=false", "PILOT_ENABLE_ALPN_FILTER=false", // two more filters that stock Envoy lacks
		"PILOT_FILTER_GATEWAY_CLUSTER_CONFIG=true",
	}, tool("pilot-discovery"), "discovery", "--kubeconfig", os.Getenv("KUBECONFIG"), "--httpsAddr=", "--secureGRPCAddr=127.0.0.1:15012",
		"--meshConfig", harness.WriteFile(t, filepath.Join(dir, "mesh.yaml"), []byte(meshConfig)), "--shutdownDuration=1s"))
	harness.Await(t, "istiod", func() bool { return harness.Get(istiodURL+"/ready").Status == http.StatusOK })
	return istiod
}

// apply creates resources for the length of the test, once istiod's validation webhook has passed them.
func apply(t *testing.T, manifest string) {
	t.Helper()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		if resource := gjson.ParseBytes(harness.Must(yaml.YAMLToJSON([]byte(document)))); strings.Contains(resource.Get("apiVersion").Str, "istio.io") {
			admit(t, resource)
		}
	}
	kubectl(t, manifest, "apply", "--validate=strict", "--warnings-as-errors", "-f", "-")
	t.Cleanup(func() { kubectl(t, manifest, "delete", "--ignore-not-found", "-f", "-") })
}

func admit(t *testing.T, resource gjson.Result) {
	t.Helper()
	group, version, _ := strings.Cut(resource.Get("apiVersion").Str, "/")
	review := fmt.Sprintf(`{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {"uid": "1", "operation": "CREATE",
		"kind": {"group": %q, "version": %q, "kind": %s}, "object": %s}}`, group, version, resource.Get("kind").Raw, resource.Raw)
	reply, err := http.Post(istiodURL+"/validate", "application/json", strings.NewReader(review))
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	verdict := gjson.ParseBytes(harness.Must(io.ReadAll(reply.Body))).Get("response")
	// Every EnvoyFilter draws a warning that it is one.
	if !verdict.Get("allowed").Bool() || verdict.Get(`warnings.#(!%"EnvoyFilter exposes internal implementation details*")`).Exists() {
		t.Errorf("istiod says of %s %s: %s", resource.Get("kind"), resource.Get("metadata.name"), verdict)
	}
}
