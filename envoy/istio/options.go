package istio

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/outrigger-dev/outrigger/envoy"
)

// Mode is the kind of proxy that the filter runs in.
type Mode string

// The modes.
const (
	Egress  Mode = "egress"  // a gateway to which every sidecar sends its LLM calls
	Ingress Mode = "ingress" // a gateway that clients outside the mesh call
	Sidecar Mode = "sidecar" // each application's own proxy
)

// Defaults of Options.
const (
	SystemNamespace = "istio-system"
	KeysSecret      = "outrigger-keys"
)

// Options say where in the mesh Outrigger goes. Errors call each by the name of its flag.
type Options struct {
	Mode  Mode   // empty: Egress
	Image string // the module's image, with its registry and a tag or digest

	// Namespace is the gateway's. For sidecars it is the one whose pods get the filter, or the root for all pods.
	Namespace     string // empty: RootNamespace
	RootNamespace string // empty: SystemNamespace

	Gateway  string            // the gateway's Deployment; empty: istio-egressgateway or istio-ingressgateway
	Selector map[string]string // the labels of its pods; empty: those that Istio's charts give a gateway of that name
	Secret   string            // holds every variable that the configuration names; empty: KeysSecret

	// Hosts are names that clients call. Inside the mesh, the hosts of the providers and routes are added.
	Hosts []string

	TLSSecret string // the certificate of an ingress gateway
	Plaintext bool   // an ingress gateway serves plain HTTP, because TLS ends in front of it
}

func (o Options) withDefaults() Options {
	o.Mode = cmp.Or(o.Mode, Egress)
	o.Image = strings.TrimPrefix(o.Image, "oci://")
	o.RootNamespace = cmp.Or(o.RootNamespace, SystemNamespace)
	o.Namespace = cmp.Or(o.Namespace, o.RootNamespace)
	if o.Mode == Sidecar {
		return o
	}
	o.Secret = cmp.Or(o.Secret, KeysSecret)
	o.Gateway = cmp.Or(o.Gateway, "istio-"+string(o.Mode)+"gateway")
	if len(o.Selector) == 0 {
		o.Selector = map[string]string{"istio": strings.TrimPrefix(o.Gateway, "istio-")}
	}
	return o
}

// dnsName is the form of a host, and of a name in Kubernetes.
var dnsName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?(\.[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`)

func (o Options) check() error {
	switch {
	case !slices.Contains([]Mode{Egress, Ingress, Sidecar}, o.Mode):
		return fmt.Errorf("--mode is egress, ingress or sidecar, not %q", o.Mode)
	case o.Image == "":
		return errors.New("--image must say where Istio pulls the module from; `outrigger image --push REGISTRY/outrigger:TAG` puts it there")
	case o.Mode == Sidecar && (o.Gateway != "" || o.Secret != "" || len(o.Selector) > 0):
		return errors.New("--gateway, --selector and --secret are for gateways; choose sidecars with --namespace")
	case o.Mode != Ingress && (o.TLSSecret != "" || o.Plaintext):
		return errors.New("--tls-secret and --plaintext are for --mode ingress")
	case o.Mode == Ingress && len(o.Hosts) == 0:
		return errors.New("an ingress gateway needs --host, the name that clients call")
	case o.Mode == Ingress && (o.TLSSecret != "") == o.Plaintext:
		return errors.New("an ingress gateway needs either --tls-secret, its certificate, or --plaintext where TLS ends in front of it")
	}
	if _, err := name.ParseReference(o.Image, name.StrictValidation); err != nil {
		return fmt.Errorf("--image %q is neither REGISTRY/REPOSITORY:TAG nor REGISTRY/REPOSITORY@DIGEST", o.Image)
	}
	return o.checkNames()
}

func (o Options) checkNames() error {
	for _, given := range []struct{ flag, name string }{
		{"root-namespace", o.RootNamespace}, {"namespace", o.Namespace},
		{"gateway", o.Gateway}, {"secret", o.Secret}, {"tls-secret", o.TLSSecret},
	} {
		if given.name != "" && !dnsName.MatchString(given.name) {
			return fmt.Errorf("--%s %q is not a Kubernetes name, which has small letters, digits and hyphens", given.flag, given.name)
		}
	}
	for _, host := range o.Hosts {
		if !routable(host) {
			return fmt.Errorf("--host %q is not a name such as llm.example.com or *.example.com, in small letters with no port", host)
		}
	}
	return nil
}

// checkKeys keeps keys out of application pods, and away from strangers.
func (m *mesh) checkKeys() error {
	c := m.config
	switch {
	case m.Mode == Sidecar && len(c.Variables()) > 0:
		return fmt.Errorf("%s names %s, but sidecars hold no keys, since every application's pod would; "+
			"use --mode egress, or leave out key_env, client_keys_env and password_env", c.Name, strings.Join(c.Variables(), ", "))
	case m.Mode == Sidecar && len(c.Credentials) > 0:
		return fmt.Errorf("%s names %s, but sidecars hold no credentials, since every application's pod would; use --mode egress", c.Name, slices.Sorted(maps.Keys(c.Credentials))[0])
	case c.Plan.Accounting.Spans:
		return fmt.Errorf("%s names otel, but in Istio a proxy's tracer is the mesh's to set; leave it out, and use a Telemetry resource", c.Name)
	case m.Mode != Egress && c.Plan.HasPrincipals():
		return fmt.Errorf("%s names a principal, but only an egress gateway sees the callers' certificates; use --mode egress", c.Name)
	case m.Mode == Ingress && c.Plan.HoldsKeys() && !c.Plan.Guarded():
		return fmt.Errorf("anyone who reaches the ingress gateway could spend the providers' keys; add client_keys_env to %s", c.Name)
	}
	return envoy.CheckCredentials(c)
}

// findHosts adds the hosts that applications in the mesh call. A service of the cluster keeps its own routing.
func (m *mesh) findHosts() error {
	hosts := slices.Clone(m.Hosts)
	if m.Mode != Ingress {
		var named []string
		for _, server := range m.config.Servers {
			named = append(named, strings.TrimSuffix(server.Host, "."))
		}
		for i := range m.config.Plan.Routes {
			named = append(named, m.config.Plan.Routes[i].Host)
		}
		hosts = append(hosts, slices.DeleteFunc(named, func(host string) bool { return !routable(host) || service(host) != "" })...)
	}
	if len(hosts) == 0 {
		return fmt.Errorf("%s names no outside host for applications to call; give one with --host", m.config.Name)
	}
	slices.Sort(hosts)
	m.Hosts = slices.Compact(hosts)
	return nil
}

// routable reports whether Istio can route by the host: a name with a dot, whose first label may be a star.
func routable(host string) bool {
	domain := strings.TrimPrefix(host, "*.")
	return dnsName.MatchString(domain) && strings.Contains(domain, ".") && net.ParseIP(domain) == nil
}
