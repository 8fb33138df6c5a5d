package envoy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
)

var paths = envoy.Paths{Module: "/m.wasm", SystemRoots: "/roots.pem"}

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("/o.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func asJSON(t *testing.T, v any) string {
	t.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// expect compares the values at gjson paths. An empty string stands for none.
func expect(t *testing.T, v any, want map[string]string) {
	t.Helper()
	text := asJSON(t, v)
	for path, value := range want {
		if got := gjson.Get(text, path).String(); got != value {
			t.Errorf("%s: got %q, want %q", path, got, value)
		}
	}
}

const validation = "transport_socket.typed_config.common_tls_context.validation_context."

func TestTheDefaultVerifiesBothProviders(t *testing.T) {
	expect(t, envoy.Clusters(config.Default(), paths), map[string]string{
		"#": "3",
		"#.load_assignment.endpoints.0.lb_endpoints.0.endpoint.address.socket_address.port_value": "[443,443]",
		"#.transport_socket.typed_config.sni":                                                     `["api.openai.com","api.anthropic.com"]`,
		"#." + validation + "match_typed_subject_alt_names.0.matcher.exact":                       `["api.openai.com","api.anthropic.com"]`,
		"#." + validation + "trusted_ca.filename":                                                 `["/roots.pem","/roots.pem"]`,
	})
}

func TestClusters(t *testing.T) {
	c := parse(t, `
providers:
  plain: {url: "http://localhost:81/a"}
  twin: {url: "http://localhost:81/b"}
  private: {url: "https://[::1]:8443", ca_file: ca.pem}
redis: {url: "rediss://cache.internal"}
timeouts: {connect: 250ms}`)
	expect(t, envoy.Clusters(c, paths), map[string]string{
		"#.name":            asJSON(t, []string{envoy.AttemptsName, c.Plan.Providers[1].Cluster, c.Plan.Providers[2].Cluster, c.Plan.Redis.Cluster, c.Plan.Redis.Cluster + "_nodes"}),
		"#.connect_timeout": `["0.25s","0.25s","0.25s","0.25s"]`,

		"1.cluster_type.typed_config.dns_lookup_family": "ALL",
		"1.transport_socket":                            "",

		"2.cluster_type":                                    "",
		"2.transport_socket.typed_config.sni":               "",
		"2." + validation + "trusted_ca.filename":           "/ca.pem",
		"2." + validation + "match_typed_subject_alt_names": `[{"matcher":{"exact":"::1"},"san_type":"IP_ADDRESS"}]`,

		"3.upstream_config.name":              "envoy.upstreams.http.tcp",
		"3.transport_socket.typed_config.sni": "cache.internal",

		"4.upstream_config.name":                            "envoy.upstreams.http.tcp",
		"4." + validation + "match_typed_subject_alt_names": `[{"matcher":{"exact":"cache.internal"},"san_type":"DNS"}]`,
	})
}

func TestEnvoysLimitsLieBeyondThoseOfEveryRoute(t *testing.T) {
	c := parse(t, `
providers: {openai: {}}
max_body: 100MiB
routes: [{targets: [openai], retry: {max_attempts: 9, max_wait: 1h}, timeouts: {total: 2h, idle: 1h}}]`)
	expect(t, envoy.CallRoute(c), map[string]string{
		"request_body_buffer_limit": asJSON(t, 104<<20),
	})
	expect(t, envoy.AttemptRoutes(c), map[string]string{
		"virtual_hosts.0.routes.#.route.idle_timeout":        `["0s","14460s"]`,
		"virtual_hosts.0.routes.1.request_body_buffer_limit": asJSON(t, 204<<20),
	})
}

func TestStandbysComeOnlyAsOftenAsARaceNeedsThem(t *testing.T) {
	for routes, want := range map[string]string{
		"{targets: [openai], hedge: 1s}":                                    "",
		"{targets: [openai, groq]}":                                         "4.95s",
		"{targets: [openai, groq], hedge: 40s}":                             "39.6s",
		"{targets: [openai, groq], hedge: 1.151s}":                          "1.14s",
		"{targets: [openai, groq], hedge: off}":                             "594s",
		"{targets: [openai, groq], timeouts: {first_token: 2s}}":            "1.98s",
		"{targets: [openai, groq]}, {targets: [groq, openai], hedge: 0.5s}": "0.495s",
	} {
		c := parse(t, "providers: {openai: {}, groq: {}}\nroutes: ["+routes+"]")
		expect(t, envoy.CallRoute(c), map[string]string{"route.retry_policy.per_try_timeout": want})
	}
}

func TestKeysTravelByNameAlone(t *testing.T) {
	t.Setenv("B_KEY", "sk-secret")
	c := parse(t, "providers: {openai: {key_env: B_KEY}, groq: {key_env: B_KEY}}\nclient_keys_env: C_KEYS\nredis: {url: 'redis://r', password_env: A_WORD}")
	expect(t, envoy.Filter(c, envoy.LocalCode(paths.Module), c.Variables()), map[string]string{
		"typed_config.config.vm_config.environment_variables.host_env_keys": `["A_WORD","B_KEY","C_KEYS"]`,
		"typed_config.config.vm_config.configuration.value":                 "A_WORD,B_KEY,C_KEYS",
		"typed_config.config.configuration.value":                           asJSON(t, c.Plan),
	})
	if strings.Contains(asJSON(t, envoy.Bootstrap(c, paths)), "sk-secret") {
		t.Error("the bootstrap holds a key")
	}
}

func TestPiecesLeaveTheProcessAlone(t *testing.T) {
	expect(t, envoy.Pieces(config.Default(), paths), map[string]string{"@keys": `["bootstrap_extensions","static_resources","stats_config"]`})
}

func TestNoReloadChangesAListener(t *testing.T) {
	fixed := func(c *config.Config) string {
		bootstrap, listener := envoy.Reloadable(c, "/run")
		return asJSON(t, []envoy.Object{bootstrap, listener})
	}
	other := parse(t, "providers: {groq: {key_env: K}}\nmax_body: 1MiB\nretry: {max_attempts: 20}\ntimeouts: {total: 1h, connect: 1s}")
	if before, after := fixed(config.Default()), fixed(other); before != after {
		t.Errorf("they differ:\n%s\n%s", before, after)
	}
}
