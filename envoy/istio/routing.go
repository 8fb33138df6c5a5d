package istio

import "net/http"

// gatewayPort is Outrigger's own port on an egress gateway.
const gatewayPort = 8787

// hopRoute names the sidecars' route to the egress gateway. The route into the filter has the mesh's name.
const hopRoute = "outrigger-hop"

// routing returns the resources that lead calls to the filter.
func (m *mesh) routing() []object {
	switch m.Mode {
	case Ingress:
		return []object{m.ingressGateway(), m.virtualService(thisNamespace, []string{m.name()}, m.filterRoute(object{}))}
	case Sidecar:
		return []object{m.hostsEntry(m.proxies()), m.virtualService(m.proxies(), []string{"mesh"}, m.filterRoute(object{"port": httpPort}))}
	default:
		return m.egressRouting()
	}
}

func (m *mesh) egressRouting() []object {
	hop := object{
		"name":    hopRoute,
		"match":   []object{{"gateways": []string{"mesh"}, "port": httpPort}},
		"route":   []object{{"destination": object{"host": m.name(), "port": object{"number": gatewayPort}}}},
		"retries": object{"attempts": 0}, // by default a sidecar would make each call up to three times
	}
	mutualTLS := object{"mode": "ISTIO_MUTUAL"}
	return []object{
		// A Service of its own leaves the gateway's Service, and the rules for it, alone.
		m.resource("v1", "Service", m.name(), object{"spec": object{
			"selector": m.Selector,
			"ports":    []object{{"name": "http", "port": gatewayPort}},
		}}),
		m.networking("DestinationRule", m.name(), everywhere, object{"host": m.name(), "trafficPolicy": object{"tls": mutualTLS}}),
		m.gateway("HTTPS", gatewayPort, object{"hosts": []string{"./*"}, "tls": mutualTLS}),
		m.hostsEntry(everywhere),
		m.virtualService(everywhere, []string{"mesh", m.name()}, hop, m.filterRoute(object{"gateways": []string{m.name()}})),
	}
}

func (m *mesh) ingressGateway() object {
	if m.Plaintext {
		return m.gateway("HTTP", httpPort, object{"hosts": m.Hosts})
	}
	return m.gateway("HTTPS", 443, object{"hosts": m.Hosts, "tls": object{"mode": "SIMPLE", "credentialName": m.TLSSecret}})
}

func (m *mesh) gateway(protocol string, port int, server object) object {
	server["port"] = object{"name": m.name(), "number": port, "protocol": protocol}
	return m.resource("networking.istio.io/v1", "Gateway", m.name(), object{"spec": object{"selector": m.Selector, "servers": []object{server}}})
}

// hostsEntry makes sidecars read plain HTTP calls to the hosts. With no resolution, Istio gives the hosts no
// address of its own, so calls to port 443 go where they went before.
func (m *mesh) hostsEntry(exportTo string) object {
	return m.networking("ServiceEntry", m.name(), exportTo, object{
		"hosts":      m.Hosts,
		"location":   "MESH_EXTERNAL",
		"resolution": "NONE",
		"ports":      []object{{"number": httpPort, "name": "http", "protocol": "HTTP"}},
	})
}

func (m *mesh) virtualService(exportTo string, gateways []string, routes ...object) object {
	return m.networking("VirtualService", m.name(), exportTo, object{"hosts": m.Hosts, "gateways": gateways, "http": routes})
}

// filterRoute is the route whose action the EnvoyFilter replaces. So it inherits no retry or timeout from the
// mesh, and without the EnvoyFilter no call leaves unchecked or unencrypted.
func (m *mesh) filterRoute(match object) object {
	match["uri"] = object{"prefix": "/"}
	return object{"name": m.name(), "match": []object{match}, "directResponse": object{
		"status": http.StatusServiceUnavailable,
		"body":   object{"string": "The EnvoyFilter " + m.name() + " has not reached this proxy, or the proxy is older than Istio 1.31.\n"},
	}}
}
