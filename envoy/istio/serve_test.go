package istio_test

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"testing"

	route "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/envoy/istio"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// gateway is a proxy as Istio would make it, before any patch. It heeds x-envoy- headers from anyone, and has
// a route for the VirtualService and one for other traffic.
const gateway = `{
  "bootstrap_extensions": [{"name": "envoy.bootstrap.internal_listener", "typed_config": {
    "@type": "type.googleapis.com/envoy.extensions.bootstrap.internal_listener.v3.InternalListener", "buffer_size_kb": 64}}],
  "static_resources": {"clusters": [], "listeners": [{"filter_chains": [{"filters": [{"name": "http", "typed_config": {
    "@type": "type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
    "stat_prefix": "gateway",
    "internal_address_config": {"cidr_ranges": [{"address_prefix": "0.0.0.0", "prefix_len": 1}]},
    "route_config": {"virtual_hosts": [
      {"name": "llm", "domains": ["llm.test"], "routes": [{"match": {"prefix": "/"}, "direct_response": {"status": 503}}]},
      {"name": "other", "domains": ["*"], "routes": [{"match": {"prefix": "/"}, "route": {"cluster": "other"}}]}]},
    "http_filters": [{"name": "envoy.filters.http.router", "typed_config": {
      "@type": "type.googleapis.com/envoy.extensions.filters.http.router.v3.Router"}}]}}]}]}]}}`

const manager = ".filter_chains.0.filters.0.typed_config"

// proxy is a bootstrap that is being patched.
type proxy struct{ json string }

func (p *proxy) get(path string) string { return gjson.Get(p.json, "static_resources."+path).Raw }

func (p *proxy) set(path string, value any) {
	p.json = harness.Must(sjson.Set(p.json, "static_resources."+path, value))
}

func (p *proxy) setJSON(path, value string) { p.set(path, gjson.Parse(value).Value()) }

func (p *proxy) merge(path string, kind proto.Message, value string) {
	merged := harness.Must(decode(kind, p.get(path)))
	proto.Merge(merged, harness.Must(decode(kind, value)))
	p.setJSON(path, string(harness.Must(protojson.MarshalOptions{UseProtoNames: true}.Marshal(merged))))
}

func (p *proxy) addCluster(name, address string) {
	to := netip.MustParseAddrPort(address)
	c := config.Default()
	c.Servers[0], c.Plan.Providers[0].Cluster = config.Server{Host: to.Addr().String(), Port: to.Port()}, name
	p.set("clusters.-1", envoy.ProviderCluster(c, 0, envoy.Paths{}))
}

// apply does what istiod and its agent do with the resources.
func (p *proxy) apply(t *testing.T, m manifest) {
	t.Helper()
	const filters, host = "listeners.0" + manager + ".http_filters", "listeners.0" + manager + ".route_config.virtual_hosts.0"
	var module string
	for _, patch := range m.named("EnvoyFilter", "outrigger-egress").Get("spec.configPatches").Array() {
		switch value := patch.Get("patch.value").Raw; patch.Get("applyTo").Str + " " + patch.Get("patch.operation").Str {
		case "EXTENSION_CONFIG ADD":
			module = harness.Must(sjson.Set(value, "typed_config.config.vm_config.code", envoy.LocalCode(harness.Built("outrigger.wasm"))))
		case "LISTENER ADD":
			p.setJSON("listeners.-1", value)
		case "CLUSTER ADD":
			p.setJSON("clusters.-1", value)
		case "HTTP_FILTER INSERT_BEFORE":
			p.setJSON(filters, "["+value+","+p.get(filters+".0")+"]")
		case "HTTP_ROUTE MERGE":
			p.merge(host+".routes.0", &route.Route{}, value)
		case "VIRTUAL_HOST MERGE":
			p.merge(host, &route.VirtualHost{}, value)
		default:
			t.Fatalf("this test cannot apply %s", patch)
		}
	}
	p.setJSON("listeners.1"+manager+`.http_filters.#(name==`+gjson.Get(module, "name").Raw+`)`, module)
	for _, entry := range m.resources {
		if endpoint := entry.Get("spec.endpoints.0"); endpoint.Exists() {
			p.addCluster(fmt.Sprint("outbound|", entry.Get("spec.ports.0.number"), "||", entry.Get("spec.hosts.0")),
				fmt.Sprint(endpoint.Get("address"), ":", endpoint.Get("ports.http")))
		}
	}
}

func TestThePatchesServeOnRealEnvoy(t *testing.T) {
	primary, backup, other := harness.Provider(t, "primary", nil), harness.Provider(t, "backup", nil), harness.Provider(t, "other", nil)
	c := parse(t, fmt.Sprintf(`
providers:
  primary: {url: "%s/v1", api: openai, key_env: PRIMARY_KEY}
  backup: {url: "%s/v1", api: openai, key_env: BACKUP_KEY}
routes: [{targets: [primary, backup]}]
retry: {base: 1ms}
breaker: {threshold: 100}
`, primary.URL(), backup.URL()))
	address, p := harness.FreeAddr(), proxy{gateway}
	p.set("listeners.0.address", harness.Socket(address))
	p.addCluster("other", other.Addr())
	p.apply(t, render(t, c, istio.Options{Hosts: []string{"llm.test"}}))
	harness.Envoy(t, 2, gjson.Parse(p.json).Value().(envoy.Object), "PRIMARY_KEY=one", "BACKUP_KEY=two")
	call := harness.Call{URL: "http://" + address, Host: "llm.test", Model: "m", Headers: harness.Steering()}

	t.Run("a stream falls back, whatever the client tells Envoy", func(t *testing.T) {
		if key := call.FallsBack(t, primary, backup, 4).Header.Get("Authorization"); key != "Bearer two" {
			t.Errorf("the backup got the key %q", key)
		}
	})
	t.Run("a large request is sent again", func(t *testing.T) {
		large := call
		large.Prompt = strings.Repeat("8 bytes ", 1<<20)
		if hit := large.FallsBack(t, primary, backup, 4); len(hit.Body) < len(large.Prompt) {
			t.Errorf("the backup got %d bytes", len(hit.Body))
		}
	})
	t.Run("other traffic stays as it was", func(t *testing.T) {
		other.Play(fake.Fail(class.ServerError), fake.OK)
		plain := harness.Call{URL: call.URL, Headers: harness.Steering()}
		delete(plain.Headers, "x-envoy-upstream-rq-timeout-ms")
		if reply := plain.Send(); reply.Status != http.StatusOK || other.Count() != 2 {
			t.Errorf("its own retry header gave %d requests and %v", other.Count(), reply)
		}
		if slices.ContainsFunc(other.Hits(), func(hit fake.Hit) bool { return hit.Header.Get(header.Call) != "" }) {
			t.Errorf("it was given %s", header.Call)
		}
	})
}
