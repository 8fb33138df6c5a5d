package istio

import (
	"cmp"
	"strings"

	"github.com/outrigger-dev/outrigger/envoy"
)

const (
	extensions = "type.googleapis.com/envoy.extensions."
	// denyAllType is the filter that Istio's agent puts in the place of a module that it cannot pull.
	denyAllType = extensions + "filters.http.rbac.v3.RBAC"
	// newProxies matches Istio 1.31 and later. An older Envoy would refuse the patches, or lose the module under load.
	newProxies = `^(1\.(3[1-9]|[4-9]\d|\d{3,})|[2-9]|[1-9]\d+)\b`
)

// context is the part of a proxy's configuration that a patch applies to.
type context string

const (
	inGateways context = "GATEWAY"
	inSidecars context = "SIDECAR_OUTBOUND"
)

func (c context) patch(applyTo, operation string, match, value object) object {
	match["context"], match["proxy"] = c, object{"proxyVersion": newProxies}
	return object{"applyTo": applyTo, "match": match, "patch": object{"operation": operation, "value": value}}
}

func (c context) add(applyTo string, value object) object {
	return c.patch(applyTo, "ADD", object{}, value)
}

// filters returns the EnvoyFilters.
func (m *mesh) filters() []object {
	switch m.Mode {
	case Sidecar:
		return []object{m.envoyFilter(m.name(), object{"configPatches": m.patches(inSidecars, object{"portNumber": httpPort})})}
	case Ingress:
		// Any listener: the port behind the Service's 443 depends on how the gateway was installed.
		return []object{m.gatewayFilter(object{})}
	default:
		return []object{m.gatewayFilter(object{"portNumber": gatewayPort}), m.hopFilter()}
	}
}

func (m *mesh) envoyFilter(name string, spec object) object {
	return m.resource("networking.istio.io/v1alpha3", "EnvoyFilter", name, object{"spec": spec})
}

func (m *mesh) gatewayFilter(listener object) object {
	filter := m.envoyFilter(m.name(), object{
		"workloadSelector": object{"labels": m.Selector},
		"configPatches":    m.patches(inGateways, listener),
	})
	// No VirtualService leads to the providers, and a mesh may give gateways only the clusters that they refer to.
	var hosts []string
	for i := range m.config.Servers {
		if !m.ownsCluster(i) {
			hosts = append(hosts, m.upstream(i).host)
		}
	}
	within(filter, "metadata")["annotations"] = object{"envoyfilter.istio.io/referenced-services": strings.Join(hosts, ",")}
	return filter
}

// hopFilter keeps every sidecar from repeating or timing out a call on its way to the egress gateway.
func (m *mesh) hopFilter() object {
	filter := m.envoyFilter(m.name()+"-hop", object{"configPatches": []object{
		// First, so that the x-envoy- headers that Istio adds for the gateway's telemetry stay.
		inSidecars.patch("HTTP_FILTER", "INSERT_FIRST", httpFilters(object{"portNumber": httpPort}, object{}), headerFilter(hopRoute)),
		inSidecars.mergeRoute(hopRoute, object{"route": object{"timeout": "0s", "idle_timeout": "0s"}}),
	}})
	within(filter, "metadata")["namespace"] = m.RootNamespace
	return filter
}

// patches returns what puts the filter into a proxy whose calls arrive at the given listener.
func (m *mesh) patches(in context, listener object) []object {
	discovered := object{"name": envoy.FilterName, "config_discovery": object{
		"config_source": object{"ads": object{}, "initial_fetch_timeout": "0s"},
		"type_urls":     []string{envoy.WasmType, denyAllType},
	}}
	beforeRouter := httpFilters(listener, object{"subFilter": object{"name": "envoy.filters.http.router"}})
	patches := []object{
		in.add("EXTENSION_CONFIG", envoy.Filter(m.config, m.remoteCode(), m.config.Variables())), // the agent pulls modules only for these
		in.add("LISTENER", envoy.AttemptsListener(envoy.Inline(envoy.AttemptRoutes(m.config)), discovered)),
		in.add("CLUSTER", envoy.LoopCluster()),
		in.patch("HTTP_FILTER", "INSERT_BEFORE", beforeRouter, headerFilter(m.name())),
		in.mergeRoute(m.name(), envoy.CallRoute(m.config)),
	}
	for _, host := range m.Hosts {
		patches = append(patches, in.patch("VIRTUAL_HOST", "MERGE", virtualHosts(object{"domainName": host}), envoy.CallHost()))
	}
	return append(patches, m.clusterPatches(in)...)
}

// remoteCode names the image as istiod does for a WasmPlugin. The agent reads "nil" as no checksum.
func (m *mesh) remoteCode() object {
	_, digest, _ := strings.Cut(m.Image, "@sha256:")
	return object{"remote": object{
		"http_uri": object{"uri": "oci://" + m.Image, "cluster": "_", "timeout": "30s"},
		"sha256":   cmp.Or(digest, "nil"),
	}}
}

// headerFilter is off for every route but the one of the same name, where it drops a client's x-envoy- headers.
func headerFilter(route string) object {
	return object{"name": route, "disabled": true, "typed_config": object{"@type": extensions + "filters.http.header_mutation.v3.HeaderMutation"}}
}

// mergeRoute gives the named route of a VirtualService these settings, and turns on its headerFilter.
func (c context) mergeRoute(name string, settings object) object {
	settings["typed_per_filter_config"] = object{name: object{
		"@type":     extensions + "filters.http.header_mutation.v3.HeaderMutationPerRoute",
		"mutations": object{"request_mutations": envoy.DropEnvoyHeaders()},
	}}
	return c.patch("HTTP_ROUTE", "MERGE", virtualHosts(object{"route": object{"name": name}}), settings)
}

func virtualHosts(match object) object { return object{"routeConfiguration": object{"vhost": match}} }

func httpFilters(listener, filter object) object {
	filter["name"] = "envoy.filters.network.http_connection_manager"
	listener["filterChain"] = object{"filter": filter}
	return object{"listener": listener}
}

// within returns the object at a path of keys.
func within(o object, path ...string) object {
	for _, key := range path {
		o, _ = o[key].(object)
	}
	return o
}
