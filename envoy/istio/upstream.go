package istio

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
)

// httpPort is the port of every ServiceEntry here. An HTTP service on 443 would disturb sidecars' TLS traffic.
const httpPort = 80

// upstream is the service through which the filter reaches a provider. Outside the cluster that is a
// ServiceEntry under a made-up host: a DestinationRule for the real one would wrap the calls that applications
// encrypt themselves in a second TLS.
type upstream struct {
	name string // of its resources; empty for a service of the cluster, which needs none
	host string
	port uint16
}

func (u upstream) cluster() string { return fmt.Sprintf("outbound|%d||%s", u.port, u.host) }

var notInNames = regexp.MustCompile(`[^a-z0-9]`)

// upstream returns the service of the ith provider.
func (m *mesh) upstream(i int) upstream {
	provider, server := m.config.Plan.Providers[i].Name, m.config.Servers[i]
	if host := service(server.Host); host != "" && !server.TLS {
		return upstream{host: host, port: server.Port} // and so over the mesh's own mTLS
	}
	// With the address in the name, a proxy that is slow to update never sends an old key to a new host.
	digest := sha256.Sum256([]byte(provider + " " + server.Address()))
	name := fmt.Sprintf("%s-%.30s-%x", m.name(), notInNames.ReplaceAllString(strings.ToLower(provider), "-"), digest[:3])
	return upstream{name, name + "." + m.Namespace + ".internal", httpPort}
}

// service returns the full name of the Kubernetes service that a host names, or "".
func service(host string) string {
	if short := strings.TrimSuffix(strings.TrimSuffix(host, "."), ".cluster.local"); strings.HasSuffix(short, ".svc") {
		return short + ".cluster.local"
	}
	return ""
}

// upstreams returns what Istio needs to reach every provider.
func (m *mesh) upstreams() []object {
	var resources []object
	for i, server := range m.config.Servers {
		u := m.upstream(i)
		if u.name == "" || m.ownsCluster(i) {
			continue
		}
		if server.CAFile != "" {
			resources = append(resources, m.resource("v1", "ConfigMap", u.name, object{"data": object{"ca.crt": m.roots[server.CAFile]}}))
		}
		resources = append(resources, m.serviceEntry(u, server), m.destinationRule(u, server))
	}
	return resources
}

func (m *mesh) serviceEntry(u upstream, server config.Server) object {
	resolution := "DNS_ROUND_ROBIN" // unlike DNS, it keeps its connections when the answer changes
	if server.IsIP() {
		resolution = "STATIC"
	}
	return m.networking("ServiceEntry", u.name, m.proxies(), object{
		"hosts":      []string{u.host},
		"location":   "MESH_EXTERNAL",
		"resolution": resolution,
		"ports":      []object{{"number": u.port, "name": "http", "protocol": "HTTP"}},
		"endpoints":  []object{{"address": strings.TrimSuffix(server.Host, "."), "ports": object{"http": server.Port}}},
	})
}

func (m *mesh) destinationRule(u upstream, server config.Server) object {
	return m.networking("DestinationRule", u.name, m.proxies(), object{"host": u.host, "trafficPolicy": object{
		"tls": m.verifiedTLS(u, server),
		"connectionPool": object{
			"tcp": object{
				"connectTimeout": envoy.Seconds(m.config.ConnectTimeout),
				// A reasoning model is silent for longer than NAT gateways remember a connection.
				"tcpKeepalive": object{"time": "30s", "interval": "10s", "probes": 6},
			},
			// Load balancers tend to drop a connection after a minute of rest.
			"http": object{"idleTimeout": "55s", "h2UpgradePolicy": "DO_NOT_UPGRADE"},
		},
	}})
}

// verifiedTLS checks the chain and the name of a server that speaks TLS.
func (m *mesh) verifiedTLS(u upstream, server config.Server) object {
	if !server.TLS {
		return object{"mode": "DISABLE"}
	}
	host := strings.TrimSuffix(server.Host, ".")
	tls := object{"mode": "SIMPLE", "subjectAltNames": []string{host}}
	if !server.IsIP() {
		tls["sni"] = host
	}
	if server.CAFile == "" {
		tls["caCertificates"] = "system"
	} else {
		tls["credentialName"] = "configmap://" + m.Namespace + "/" + u.name // the one form that sidecars may read too
	}
	return tls
}

// readRoots reads each ca_file, since the proxies do not have it.
func (m *mesh) readRoots() error {
	if err := m.config.CheckFiles(); err != nil {
		return err
	}
	servers := slices.Clone(m.config.Servers)
	if m.config.Redis != nil {
		servers = append(servers, *m.config.Redis)
	}
	if m.config.Proxy != nil {
		servers = append(servers, m.config.Proxy.Server)
	}
	m.roots = map[string]string{}
	for _, server := range servers {
		if server.CAFile != "" {
			bundle, err := os.ReadFile(server.CAFile)
			if err != nil {
				return err
			}
			m.roots[server.CAFile] = certificates(bundle)
		}
	}
	return nil
}

// certificates returns a PEM bundle without anything else that its file holds, such as a private key.
func certificates(bundle []byte) string {
	var text strings.Builder
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			text.Write(pem.EncodeToMemory(block))
		}
	}
	return text.String()
}
