package envoy

import (
	"encoding/json"
	"maps"
	"net/netip"
	"strings"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/core/header"
)

// WasmType is the type of the filter's configuration.
const WasmType = typePrefix + "envoy.extensions.filters.http.wasm.v3.Wasm"

// Envoy's default of 100 headers is less than some proxies send.
const maxHeaders = 500

// connectionBuffer is the size of each of the five buffers between a provider and a client. They are small so that a
// slow reader slows its provider, and a slow provider an upload. The routes raise what the filter may hold.
const connectionBuffer = 192 << 10

// Inline gives a listener its route configuration as a part of itself.
func Inline(routes Object) Object { return Object{"route_config": routes} }

// DropEnvoyHeaders returns the header mutations that keep a client from setting Envoy's retries and timeouts.
func DropEnvoyHeaders() []Object {
	return []Object{{"remove_on_match": Object{"key_matcher": Object{"prefix": "x-envoy-"}}}}
}

// CallsListener returns the listener that clients call. It finds its routes as Inline says, or by an rds key.
func CallsListener(address netip.AddrPort, routes Object) Object {
	ignoreEnvoyHeaders := extension("ignore_envoy_headers", "http.early_header_mutation.header_mutation.v3.HeaderMutation", Object{
		"mutations": DropEnvoyHeaders(),
	})
	chains := httpChains(CallsName, routes, Object{
		"http_protocol_options": Object{
			"accept_http_10": true, "default_host_for_http_10": "localhost", // nginx proxies with HTTP/1.0 unless told otherwise
			"ignore_http_11_upgrade": []Object{{"prefix": "TLS/", "ignore_case": true}}, // Apache's client offers this unasked
		},
		"early_header_mutation_extensions": []Object{ignoreEnvoyHeaders},
		"preserve_external_request_id":     true,
		"normalize_path":                   true,
		"merge_slashes":                    true,
		"common_http_protocol_options":     Object{"max_headers_count": maxHeaders},
		// This timer would also cut a large reply to a client that sent Connection: close, at its first pause in reading.
		"delayed_close_timeout": "0s",
	})
	return Object{"name": CallsName, "address": bind(address), "per_connection_buffer_limit_bytes": connectionBuffer, "filter_chains": chains}
}

// AttemptsListener returns the internal listener. The filter is an item of http_filters, such as Filter returns.
func AttemptsListener(routes, filter Object) Object {
	// A cut while the filter holds a reply's headers skips its callbacks. The marker lets the next attempt decide.
	markCuts := Object{
		"filter": Object{"response_flag_filter": Object{"flags": []string{"UC", "UR", "UPE", "LR", "SI"}}},
		"headers_to_add": []Object{
			setHeader(header.Retry, "1"), setHeader(header.ConnectionAge, "%COMMON_DURATION(US_CX_BEG:DS_RX_BEG:us)%"),
		},
	}
	// Envoy keeps a connection pool for each value of a hashable filter state.
	pools := extension("connection_pool", "filters.http.set_filter_state.v3.Config", Object{"on_request_headers": []Object{
		headerState(header.Pool, "outrigger.pool", "envoy.hashable_string", "ONCE"),
		headerState(header.ProxyLogin, loginState, "envoy.string", "TRANSITIVE"), // for the tunnel, so that it is in no configuration
	}})
	chains := httpChains(AttemptsName, routes, Object{
		// On HTTP/2, a thousand retries or cancels would drop the connection and cut unrelated streams.
		"codec_type":             "HTTP1",
		"generate_request_id":    false,
		"local_reply_config":     Object{"mappers": []Object{markCuts}},
		"delayed_close_timeout":  "0.02s", // time for the outer router to read an early refusal; a cut waits as long
		"max_request_headers_kb": 96,      // whatever the outer listener took, and what it added
		// Only the calling side closes an idle connection, so that no attempt meets one that is closing.
		"common_http_protocol_options": Object{"max_headers_count": 2 * maxHeaders, "idle_timeout": "0s"},
	}, filter, pools)
	return Object{"name": AttemptsName, "internal_listener": Object{}, "per_connection_buffer_limit_bytes": connectionBuffer, "filter_chains": chains}
}

// headerState copies a request header, if it is there, into filter state that the upstream connection shares.
func headerState(name, key, factory, shared string) Object {
	return Object{
		"object_key": key, "factory_key": factory, "shared_with_upstream": shared, "skip_if_empty": true,
		"format_string": Object{"text_format_source": Object{"inline_string": "%REQ(" + name + ")%"}, "omit_empty_values": true},
	}
}

// httpChains returns the filter chains of a listener that speaks HTTP, with what both listeners have in common.
func httpChains(name string, routes, settings Object, filters ...Object) []Object {
	router := extension("envoy.filters.http.router", "filters.http.router.v3.Router", Object{
		"suppress_envoy_headers": true,
		"dynamic_stats":          false,
	})
	manager := Object{
		"stat_prefix":                  name,
		"stream_idle_timeout":          "0s",
		"server_header_transformation": "PASS_THROUGH",
		"upgrade_configs":              []Object{{"upgrade_type": "websocket"}},
		"http_filters":                 append(filters, router),
	}
	maps.Copy(manager, routes)
	maps.Copy(manager, settings)
	return []Object{{"filters": []Object{
		extension("envoy.filters.network.http_connection_manager", "filters.network.http_connection_manager.v3.HttpConnectionManager", manager),
	}}}
}

// LocalCode says that the module is the file at path.
func LocalCode(path string) Object { return Object{"local": Object{"filename": path}} }

// Filter returns the Wasm filter, as an item of http_filters or an extension configuration. The code is where
// Envoy finds the module, such as LocalCode returns. The variables are those that the module may read.
func Filter(c *config.Config, code Object, variables []string) Object {
	text := func(s string) Object { return typed("google.protobuf.StringValue", Object{"value": s}) }
	vm := Object{"vm_id": FilterName, "runtime": "envoy.wasm.runtime.v8", "code": code}
	if len(variables) > 0 {
		vm["environment_variables"] = Object{"host_env_keys": variables}
		// Envoy reuses a running VM, old variables and all, unless this differs. Shared data goes by vm_id, and stays.
		vm["configuration"] = text(strings.Join(variables, ","))
	}
	plan, _ := json.Marshal(c.Plan) // strings and numbers always marshal
	return extension(FilterName, "filters.http.wasm.v3.Wasm", Object{"config": Object{
		"name":                            FilterName,
		"configuration":                   text(string(plan)),
		"vm_config":                       vm,
		"allow_on_headers_stop_iteration": true,
		"failure_policy":                  "FAIL_RELOAD", // never open: without the filter, nothing checks a call
		"reload_config":                   Object{"backoff": Object{"base_interval": "0.01s"}},
	}})
}
