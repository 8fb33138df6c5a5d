package istio_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	bootstrap "github.com/envoyproxy/go-control-plane/envoy/config/bootstrap/v3"
	cluster "github.com/envoyproxy/go-control-plane/envoy/config/cluster/v3"
	core "github.com/envoyproxy/go-control-plane/envoy/config/core/v3"
	listener "github.com/envoyproxy/go-control-plane/envoy/config/listener/v3"
	route "github.com/envoyproxy/go-control-plane/envoy/config/route/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/bootstrap/internal_listener/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/clusters/dns/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/clusters/dynamic_forward_proxy/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/aws_request_signing/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/header_mutation/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/router/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/set_filter_state/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/upstream_codec/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/http/wasm/v3"
	hcm "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/http_connection_manager/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/filters/network/tcp_proxy/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/http/early_header_mutation/header_mutation/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/network/dns_resolver/cares/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/resource_monitors/downstream_connections/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/internal_upstream/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/transport_sockets/tls/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/tcp/v3"
	_ "github.com/envoyproxy/go-control-plane/envoy/extensions/upstreams/http/v3"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	networking "istio.io/api/networking/v1alpha3"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/envoy/istio"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// specTypes has Istio's type for each kind, and patchTypes has Envoy's for each kind of patch.
var (
	specTypes = map[string]proto.Message{
		"ServiceEntry": &networking.ServiceEntry{}, "DestinationRule": &networking.DestinationRule{},
		"Gateway": &networking.Gateway{}, "VirtualService": &networking.VirtualService{}, "EnvoyFilter": &networking.EnvoyFilter{},
	}
	patchTypes = map[string]proto.Message{
		"EXTENSION_CONFIG": &core.TypedExtensionConfig{}, "LISTENER": &listener.Listener{}, "CLUSTER": &cluster.Cluster{},
		"HTTP_FILTER": &hcm.HttpFilter{}, "HTTP_ROUTE": &route.Route{}, "VIRTUAL_HOST": &route.VirtualHost{},
	}
	// What a MERGE leaves out, because the message that it goes into has it.
	mergedInto = map[string]string{
		"HTTP_ROUTE":   `{"match": {"prefix": "/"}, "route": {"cluster": "any"}}`,
		"VIRTUAL_HOST": `{"name": "any", "domains": ["*"]}`,
	}
)

// decode reads JSON as a message of the same type as kind, and refuses unknown fields and types at any depth.
func decode(kind proto.Message, text string) (proto.Message, error) {
	message := kind.ProtoReflect().New().Interface()
	return message, protojson.Unmarshal([]byte(text), message)
}

// validate applies Envoy's rules to every message within, those packed in an Any too.
func validate(message proto.Message) error {
	return protorange.Range(message.ProtoReflect(), func(path protopath.Values) error {
		if inner, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			if ruled, ok := inner.Interface().(interface{ Validate() error }); ok {
				return ruled.Validate()
			}
		}
		return nil
	})
}

func checkPatch(applyTo, operation, value string) error {
	message, err := decode(patchTypes[applyTo], value)
	if err != nil {
		return err
	}
	if operation == "MERGE" {
		base := harness.Must(decode(message, mergedInto[applyTo]))
		proto.Merge(base, message)
		message = base
	}
	return validate(message)
}

const clouds = `
proxy: {url: "http://gateway@proxy.test:3128", password_file: /keys/proxy, no_proxy: [api.openai.com]}
providers: {bedrock: {region: us-east-1}, anthropic: {key_file: /keys/anthropic}, openai: {}}
`

func TestKeyFilesAreMountedAndTokensRefused(t *testing.T) {
	text := render(t, parse(t, clouds), istio.Options{}).text
	for _, want := range []string{`outrigger-keys-files-1 --from-file="/keys/proxy" --from-file="/keys/anthropic"`, `"mountPath":"/keys"`, "aws_request_signing"} {
		if !strings.Contains(text, want) {
			t.Errorf("the output lacks %s", want)
		}
	}
	_, err := istio.Render(parse(t, "providers: {vertex: {project: acme, region: us}}"), istio.Options{Image: image})
	if err == nil || !strings.Contains(err.Error(), "key_file") {
		t.Errorf("auth: google gives %v", err)
	}
}

func TestResourcesFitIstiosAndEnvoysTypes(t *testing.T) {
	for name, rendered := range map[string]manifest{
		"egress":            render(t, everything(t), istio.Options{Namespace: "egress"}),
		"clouds":            render(t, parse(t, clouds), istio.Options{}),
		"egress by default": render(t, config.Default(), istio.Options{Image: "r.test/outrigger@sha256:" + strings.Repeat("a", 64)}),
		"ingress":           render(t, everything(t), istio.Options{Mode: istio.Ingress, Hosts: []string{"llm.test"}, TLSSecret: "cert"}),
		"plain ingress":     render(t, config.Default(), istio.Options{Mode: istio.Ingress, Hosts: []string{"llm.test"}, Plaintext: true}),
		"sidecar":           render(t, parse(t, "{providers: {gemini: {}}, redis: {url: 'redis://redis.test'}}"), istio.Options{Mode: istio.Sidecar}),
	} {
		for _, resource := range rendered.resources {
			if resource.Get("apiVersion").Str == "v1" {
				continue // Kubernetes' own, which make test-istio gives to a real API server
			}
			what := fmt.Sprint(name, ": ", resource.Get("kind"), " ", resource.Get("metadata.name"))
			if _, err := decode(specTypes[resource.Get("kind").Str], resource.Get("spec").Raw); err != nil {
				t.Errorf("%s: %v", what, err)
			}
			for _, patch := range resource.Get("spec.configPatches").Array() {
				if err := checkPatch(patch.Get("applyTo").Str, patch.Get("patch.operation").Str, patch.Get("patch.value").Raw); err != nil {
					t.Errorf("%s: %s: %v", what, patch.Get("applyTo"), err)
				}
			}
		}
	}
}

func TestBootstrapsFitEnvoysTypes(t *testing.T) {
	paths := envoy.Paths{Module: "outrigger.wasm", SystemRoots: envoy.DebianRoots}
	for name, rendered := range map[string]envoy.Object{
		"default": envoy.Bootstrap(config.Default(), paths),
		"clouds":  envoy.Bootstrap(parse(t, clouds), paths),
		"whole":   envoy.Bootstrap(everything(t), paths),
		"pieces":  envoy.Pieces(everything(t), paths),
	} {
		message, err := decode(&bootstrap.Bootstrap{}, string(harness.Must(json.Marshal(rendered))))
		if err == nil {
			err = validate(message)
		}
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheCheckSeesInsidePatches(t *testing.T) {
	const wasm = `{"name": "a", "typed_config": {"@type": "` + envoy.WasmType + `", "config": %s}}`
	for config, want := range map[string]string{
		`{"allow_on_headers_stop": true}`:                        "unknown field",
		`{"vm_config": {"code": {"remote": {"sha256": "nil"}}}}`: "HttpUri: value is required",
	} {
		if err := checkPatch("EXTENSION_CONFIG", "ADD", fmt.Sprintf(wasm, config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", config, err, want)
		}
	}
}
