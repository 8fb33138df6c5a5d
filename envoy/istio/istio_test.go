package istio_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/envoy/istio"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const image = "registry.test/outrigger:1"

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("outrigger.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// everything has each kind of server. Its ca_file holds a private key too.
func everything(t *testing.T) *config.Config {
	t.Helper()
	bundle := append(harness.Must(fake.NewAuthority()).PEM(), "-----BEGIN PRIVATE KEY-----\nc2VjcmV0\n-----END PRIVATE KEY-----\n"...)
	return parse(t, fmt.Sprintf(`
client_keys_env: CLIENT_KEYS
timeouts: {connect: 1140ms}
redis: {url: "rediss://redis.test", password_env: REDIS_PASSWORD, ca_file: %[1]q}
providers:
  openai: {key_env: OPENAI_API_KEY}
  Private_1: {url: "https://llm.corp.test:8443/v1", api: openai, ca_file: %[1]q}
  private.1: {url: "https://192.0.2.1/v1", api: openai}
  vllm: {url: "http://vllm.models.svc:8000/v1", api: openai}
routes:
  - {host: "*.llm.test", targets: [vllm]}
  - {host: "team-?.test", targets: [vllm]}
  - {targets: [openai, Private_1, private.1, vllm]}
`, harness.WriteFile(t, filepath.Join(t.TempDir(), "ca.pem"), bundle)))
}

// manifest is what Render gave.
type manifest struct {
	text      string
	resources []gjson.Result
}

func render(t *testing.T, c *config.Config, options istio.Options) manifest {
	t.Helper()
	options.Image = cmp.Or(options.Image, image)
	text, err := istio.Render(c, options)
	if err != nil {
		t.Fatal(err)
	}
	m := manifest{text: string(text)}
	for _, document := range strings.Split(m.text, "\n---\n")[1:] {
		m.resources = append(m.resources, gjson.ParseBytes(harness.Must(yaml.YAMLToJSONStrict([]byte(document)))))
	}
	return m
}

// find returns the first resource of a kind that has a value at a path.
func (m manifest) find(kind, path, value string) gjson.Result {
	for _, resource := range m.resources {
		if resource.Get("kind").Str == kind && resource.Get(path).Str == value {
			return resource
		}
	}
	return gjson.Result{}
}

func (m manifest) named(kind, name string) gjson.Result { return m.find(kind, "metadata.name", name) }

// patch returns the value of the egress gateway's first patch of a kind.
func (m manifest) patch(applyTo string) gjson.Result {
	return m.named("EnvoyFilter", "outrigger-egress").Get(`spec.configPatches.#(applyTo=="` + applyTo + `").patch.value`)
}

func (m manifest) plan(t *testing.T) (p plan.Plan) {
	t.Helper()
	if err := json.Unmarshal([]byte(m.patch("EXTENSION_CONFIG").Get("typed_config.config.configuration.value").Str), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func expect(t *testing.T, resource gjson.Result, path, want string) {
	t.Helper()
	if got := resource.Get(path).String(); got != want {
		t.Errorf("%s %s: %s is %s, want %s", resource.Get("kind"), resource.Get("metadata.name"), path, got, want)
	}
}

func TestEachProviderIsReachedWithVerifiedTLS(t *testing.T) {
	m := render(t, everything(t), istio.Options{})
	providers := m.plan(t).Providers
	for i, want := range []struct{ endpoint, name, sni, roots string }{
		{`{"address":"api.openai.com","ports":{"http":443}}`, "api.openai.com", "api.openai.com", "system"},
		{`{"address":"llm.corp.test","ports":{"http":8443}}`, "llm.corp.test", "llm.corp.test", ""},
		{`{"address":"192.0.2.1","ports":{"http":443}}`, "192.0.2.1", "", "system"},
	} {
		host := strings.TrimPrefix(providers[i].Cluster, "outbound|80||")
		expect(t, m.find("ServiceEntry", "spec.hosts.0", host), "spec.endpoints.0", want.endpoint)
		rule := m.find("DestinationRule", "spec.host", host)
		expect(t, rule, "spec.trafficPolicy.tls.[mode,subjectAltNames]", `["SIMPLE",["`+want.name+`"]]`)
		expect(t, rule, "spec.trafficPolicy.tls.sni", want.sni)
		expect(t, rule, "spec.trafficPolicy.tls.caCertificates", want.roots)
		expect(t, rule, "spec.trafficPolicy.connectionPool.tcp.connectTimeout", "1.14s")
		if want.roots == "" {
			name := strings.TrimPrefix(rule.Get("spec.trafficPolicy.tls.credentialName").Str, "configmap://istio-system/")
			if roots := m.named("ConfigMap", name).Get(`data.ca\.crt`).Str; !strings.Contains(roots, "BEGIN CERTIFICATE") {
				t.Errorf("the ConfigMap %q holds %q", name, roots)
			}
		}
	}
	if got := providers[3].Cluster; got != "outbound|8000||vllm.models.svc.cluster.local" {
		t.Errorf("a service of the cluster is reached through %s, not through Istio's own cluster", got)
	}
}

func TestOnlyPlainCallsToTheNamedHostsAreTakenOver(t *testing.T) {
	m := render(t, everything(t), istio.Options{Hosts: []string{"llm.corp.test", "extra.test"}})
	const hosts = `["*.llm.test","api.openai.com","extra.test","llm.corp.test"]`
	expect(t, m.named("ServiceEntry", "outrigger-egress"), "spec.[hosts,resolution,ports.#.number]", `[`+hosts+`,"NONE",[80]]`)
	expect(t, m.named("VirtualService", "outrigger-egress"), "spec.hosts", hosts)
	if m.find("DestinationRule", "spec.host", "api.openai.com").Exists() {
		t.Error("a rule for the real host would change the calls that applications encrypt themselves")
	}
}

func TestNoRetriesStackOnOurs(t *testing.T) {
	m := render(t, config.Default(), istio.Options{})
	expect(t, m.named("VirtualService", "outrigger-egress"), "spec.http.[0.retries.attempts,1.directResponse.status]", "[0,503]")
	expect(t, m.patch("HTTP_ROUTE"), "route.retry_policy.retry_on", "retriable-headers")
}

func TestKeysComeFromASecretAndAreInNoOutput(t *testing.T) {
	variables := []string{"CLIENT_KEYS", "OPENAI_API_KEY", "REDIS_PASSWORD"}
	for _, name := range variables {
		t.Setenv(name, "hunter2")
	}
	m := render(t, everything(t), istio.Options{Secret: "llm"})
	for _, secret := range []string{"hunter2", "PRIVATE KEY", "c2VjcmV0", "ca.pem"} {
		if strings.Contains(m.text, secret) {
			t.Errorf("the output holds %q", secret)
		}
	}
	for _, name := range variables {
		if want := `{"name":"` + name + `","valueFrom":{"secretKeyRef":{"key":"` + name + `","name":"llm"}}}`; !strings.Contains(m.text, want) {
			t.Errorf("the output lacks %s", want)
		}
	}
	expect(t, m.patch("EXTENSION_CONFIG"), "typed_config.config.vm_config.environment_variables", `{"host_env_keys":["`+strings.Join(variables, `","`)+`"]}`)
}

func TestRenderingLeavesTheConfigurationAsItWas(t *testing.T) {
	c := config.Default()
	if render(t, c, istio.Options{}).plan(t).Access.LocalOnly {
		t.Error("the filter would refuse every Host but loopback")
	}
	if fresh := config.Default(); !c.Plan.Access.LocalOnly || c.Plan.Providers[0].Cluster != fresh.Plan.Providers[0].Cluster {
		t.Errorf("the caller's plan became %+v", c.Plan)
	}
}

func TestResourcesReachTheProxiesThatNeedThem(t *testing.T) {
	for name, test := range map[string]struct {
		options istio.Options
		want    []string // kind, namespace and exportTo or selector of each resource
	}{
		"egress": {istio.Options{Namespace: "edge", Gateway: "llm"}, []string{
			`["ServiceEntry","edge",["."]]`, `["DestinationRule","edge",["."]]`,
			`["EnvoyFilter","edge",{"istio":"llm"}]`, `["EnvoyFilter","istio-system"]`,
			`["Service","edge",{"istio":"llm"}]`, `["DestinationRule","edge",["*"]]`, `["Gateway","edge",{"istio":"llm"}]`,
			`["ServiceEntry","edge",["*"]]`, `["VirtualService","edge",["*"]]`,
		}},
		"ingress": {istio.Options{Mode: istio.Ingress, Namespace: "edge", Hosts: []string{"llm.test"}, Plaintext: true, Selector: map[string]string{"app": "in"}}, []string{
			`["ServiceEntry","edge",["."]]`, `["DestinationRule","edge",["."]]`, `["EnvoyFilter","edge",{"app":"in"}]`,
			`["Gateway","edge",{"app":"in"}]`, `["VirtualService","edge",["."]]`,
		}},
		"all sidecars": {istio.Options{Mode: istio.Sidecar, RootNamespace: "root"}, []string{
			`["ServiceEntry","root",["*"]]`, `["DestinationRule","root",["*"]]`, `["EnvoyFilter","root"]`,
			`["ServiceEntry","root",["*"]]`, `["VirtualService","root",["*"]]`,
		}},
		"one namespace's sidecars": {istio.Options{Mode: istio.Sidecar, Namespace: "apps"}, []string{
			`["ServiceEntry","apps",["."]]`, `["DestinationRule","apps",["."]]`, `["EnvoyFilter","apps"]`,
			`["ServiceEntry","apps",["."]]`, `["VirtualService","apps",["."]]`,
		}},
	} {
		var got []string
		for _, resource := range render(t, parse(t, "providers: {openai: {}}"), test.options).resources {
			got = append(got, resource.Get("[kind,metadata.namespace,spec.exportTo,spec.selector,spec.workloadSelector.labels]").Raw)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got\n%s", name, strings.Join(got, "\n"))
		}
	}
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	const open, keyed = "providers: {openai: {}}", "providers: {openai: {key_env: OPENAI_API_KEY}}"
	type options = istio.Options
	host := []string{"llm.test"}
	for _, test := range []struct {
		file    string
		options options
		want    string
	}{
		{keyed, options{Image: image, Mode: istio.Sidecar}, "names OPENAI_API_KEY, but sidecars hold no keys"},
		{open + "\nclient_keys_env: KEYS", options{Image: image, Mode: istio.Sidecar}, "sidecars hold no keys"},
		{open + "\nredis: {url: 'redis://r.test', password_env: PASS}", options{Image: image, Mode: istio.Sidecar}, "sidecars hold no keys"},
		{keyed, options{Image: image, Mode: istio.Ingress, Hosts: host, TLSSecret: "cert"}, "add client_keys_env"},
		{open, options{}, "--image must say"},
		{open, options{Image: "outrigger"}, "REGISTRY/REPOSITORY:TAG"},
		{open, options{Image: image, Mode: "ambient"}, "--mode is egress, ingress or sidecar"},
		{open, options{Image: image, Mode: istio.Ingress, TLSSecret: "cert"}, "needs --host"},
		{open, options{Image: image, Mode: istio.Ingress, Hosts: host}, "either --tls-secret"},
		{open, options{Image: image, Mode: istio.Ingress, Hosts: host, TLSSecret: "cert", Plaintext: true}, "either --tls-secret"},
		{open, options{Image: image, TLSSecret: "cert"}, "are for --mode ingress"},
		{open, options{Image: image, Mode: istio.Sidecar, Gateway: "edge"}, "are for gateways"},
		{open, options{Image: image, Namespace: "a; b"}, `--namespace "a; b" is not a Kubernetes name`},
		{open, options{Image: image, Hosts: []string{"llm.test:80"}}, `--host "llm.test:80" is not a name`},
		{"providers: {ollama: {}}", options{Image: image}, "give one with --host"},
		{"providers: {openai: {ca_file: missing.pem}}", options{Image: image}, "outrigger.yaml:1"},
	} {
		if _, err := istio.Render(parse(t, test.file), test.options); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s with %+v: got %v, want %q", test.file, test.options, err, test.want)
		}
	}
}
