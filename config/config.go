// Package config reads the file that users write. It fills in every default, refuses what cannot work, and
// yields the plan for the module beside the facts that only the host needs.
package config

import (
	"crypto/sha256"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// Config is a checked configuration.
type Config struct {
	Name           string // the file's path, as errors show it
	Listen, Admin  netip.AddrPort
	ConnectTimeout time.Duration
	Servers        []Server  // Servers[i] is where Plan.Providers[i] is reached
	Redis          *Server   // set exactly where Plan.Redis is
	Collector      Collector // zero without otel
	Proxy          *Proxy
	Plan           plan.Plan
	Credentials    map[plan.Secret]Credential // one for each of Plan.Secrets

	variables []mention // of environment variables
	keyLists  []keyList
	caFiles   []mention
}

// Server is something that Envoy connects to.
type Server struct {
	Host    string // a DNS name in lower case, or an IP address without brackets
	Port    uint16
	TLS     bool
	CAFile  string // an absolute path; empty: the system's roots
	Signing Signing
}

// Address returns host:port.
func (s Server) Address() string { return net.JoinHostPort(s.Host, strconv.Itoa(int(s.Port))) }

// IsIP reports whether Host is an address and not a name.
func (s Server) IsIP() bool { return net.ParseIP(s.Host) != nil }

// cluster returns Envoy's name for the server. It follows from the server alone, so that providers on one server
// share connections, and a reload never points an old name at another host.
func (s Server) cluster(role string) string {
	digest := sha256.Sum256(fmt.Append(nil, s))
	host := strings.NewReplacer(".", "_", ":", "_").Replace(s.Host) // Envoy's statistics split names at dots
	return fmt.Sprintf("outrigger-%s-%s-%x", role, host, digest[:4])
}

// Load reads the file at path. What is wrong with its content comes back as Problems.
func Load(path string) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	return Parse(path, data)
}

// Parse reads a configuration. The name stands in errors, and a relative ca_file starts from its folder.
// Parse looks at neither files nor variables, which may exist only where Envoy runs: see CheckFiles and
// CheckVariables. The error is always of type Problems.
func Parse(name string, data []byte) (*Config, error) {
	f := newFile(name)
	if root, ok := f.source.document(data); ok {
		f.shape().read(root)
	}
	if err := f.source.problems.orNil(); err != nil {
		return nil, err
	}
	return &f.Config, nil
}

// Default returns the configuration that applies with no file: OpenAI and Anthropic, with the client's own key.
func Default() *Config {
	c, err := Parse("the built-in default", []byte("providers: {openai: {}, anthropic: {}}"))
	if err != nil {
		panic(err)
	}
	return c
}

// Variables returns the names of the environment variables that the module reads, sorted.
func (c *Config) Variables() []string {
	names := make([]string, len(c.variables))
	for i, variable := range c.variables {
		names[i] = variable.name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Policies returns every policy in force: that of calls with no route, then each route's.
func (c *Config) Policies() []plan.Policy {
	policies := []plan.Policy{c.Plan.Policy}
	for i := range c.Plan.Routes {
		policies = append(policies, c.Plan.Routes[i].Policy)
	}
	return policies
}
