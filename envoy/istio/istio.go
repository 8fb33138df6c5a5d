// Package istio turns a configuration into the resources that put Outrigger into an Istio mesh.
//
//	Egress:   application ─▶ its sidecar ──mTLS──▶ egress gateway, with Outrigger ─▶ provider
//	Ingress:  client ─▶ ingress gateway, with Outrigger ─▶ provider
//	Sidecar:  application ─▶ its sidecar, with Outrigger ─▶ provider
//
// Istio's own listener takes the place of package envoy's calls listener, and every setting of that listener is
// made on one named route, so that other traffic stays as it is. The filter goes in by an EnvoyFilter, because
// a WasmPlugin can neither hold a request's headers nor enter the attempts listener.
package istio

import (
	"bytes"
	"slices"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
)

// object is a resource or a part of one, in its JSON form.
type object = envoy.Object

// Render returns YAML documents for kubectl apply, under a comment with the steps that must come first.
// It reads each ca_file, and no variable.
func Render(c *config.Config, options Options) ([]byte, error) {
	m, err := newMesh(c, options)
	if err != nil {
		return nil, err
	}
	text := bytes.NewBufferString(m.preface())
	for _, resource := range slices.Concat(m.upstreams(), m.filters(), m.routing()) {
		document, err := envoy.YAML(resource)
		if err != nil {
			return nil, err
		}
		text.WriteString("---\n")
		text.Write(document)
	}
	return text.Bytes(), nil
}

// mesh is a configuration as it will run in Istio.
type mesh struct {
	Options // checked, with defaults, and with every host that clients call

	config *config.Config    // its plan names Istio's clusters
	roots  map[string]string // the certificates of each ca_file, by path
}

func newMesh(c *config.Config, options Options) (*mesh, error) {
	own := *c.WithoutHost()
	m := &mesh{Options: options.withDefaults(), config: &own}
	if err := m.check(); err != nil {
		return nil, err
	}
	if err := m.checkKeys(); err != nil {
		return nil, err
	}
	if err := m.findHosts(); err != nil {
		return nil, err
	}
	if err := m.readRoots(); err != nil {
		return nil, err
	}
	own.Plan.Access.LocalOnly = false // a web page cannot reach a mesh by way of loopback
	for i := range own.Plan.Providers {
		if !m.ownsCluster(i) {
			own.Plan.Providers[i].Cluster = m.upstream(i).cluster()
		}
	}
	return m, nil
}

// name starts the name of every resource, so that the modes can stand side by side in one namespace.
func (m *mesh) name() string { return "outrigger-" + string(m.Mode) }

// resource returns a resource with its kind, and its name and labels in the mesh's namespace.
func (m *mesh) resource(apiVersion, kind, name string, fields object) object {
	fields["apiVersion"], fields["kind"] = apiVersion, kind
	fields["metadata"] = object{
		"name":      name,
		"namespace": m.Namespace,
		"labels":    object{"app.kubernetes.io/name": "outrigger", "app.kubernetes.io/instance": m.name()},
	}
	return fields
}

// networking returns a resource of Istio's that the given namespaces see.
func (m *mesh) networking(kind, name, exportTo string, spec object) object {
	spec["exportTo"] = []string{exportTo}
	return m.resource("networking.istio.io/v1", kind, name, object{"spec": spec})
}

// Values of exportTo.
const (
	everywhere    = "*"
	thisNamespace = "."
)

// proxies is the exportTo that reaches the proxies in which the filter runs, and as few others as it can.
func (m *mesh) proxies() string {
	if m.Mode == Sidecar && m.Namespace == m.RootNamespace {
		return everywhere
	}
	return thisNamespace
}
