package config

import (
	"encoding/json"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
)

const (
	leastFile      = "the least that works is providers: {openai: {}}"
	defaultMaxBody = 32 << 20
)

// file is a configuration while it is being read.
type file struct {
	Config
	source *source
}

func newFile(name string) *file {
	return &file{source: &source{name: name}, Config: Config{
		Name:           name,
		Listen:         netip.MustParseAddrPort("127.0.0.1:8787"),
		Admin:          netip.MustParseAddrPort("127.0.0.1:8788"),
		ConnectTimeout: 5 * time.Second,
		Plan:           plan.Plan{Policy: defaultPolicy, MaxBody: defaultMaxBody, MaxBuffered: 512 << 20},
	}}
}

// Schema returns the JSON Schema of the file, for editors.
func Schema() []byte {
	describe := newFile("").shape().with(schema{
		"$schema":           "http://json-schema.org/draft-07/schema#",
		"title":             "Outrigger configuration",
		"type":              "object",
		"required":          []string{"providers"},
		"patternProperties": schema{asideKey.String(): schema{}},
	}).schema
	text, _ := json.MarshalIndent(describe, "", "  ") // maps, strings and numbers always marshal
	return append(text, '\n')
}

// shape is the top level. Routes come last, as they start from the policy and name the providers.
func (f *file) shape() shape {
	connect := field{"connect", "To open a connection to a provider, TLS included.", duration(&f.ConnectTimeout, time.Millisecond)}
	return object(slices.Concat(
		[]field{
			{"listen", "The address where clients call.", address(&f.Listen)},
			{"admin", "The address of Envoy's admin port, which serves metrics and is read-only.", address(&f.Admin)},
			{"max_body", "The largest request body. Uploads stream through whatever their size.", size(&f.Plan.MaxBody, maxMaxBody)},
			{"max_buffered", "All request bodies that one Envoy holds at once.", size(&f.Plan.MaxBuffered, maxMaxBuffered)},
			{"proxy", "An HTTP proxy for every https connection. By default, under run, that of HTTPS_PROXY.", f.proxy()},
			{"redis", "Shares limits, pauses and open breakers among all Envoys that name the same Redis.", f.redis()},
			f.logField(),
			f.otelField(),
		},
		f.accessFields(),
		policyFields(&f.Plan.Policy, connect),
		[]field{
			{"providers", "Accounts on servers, by name. A well-known name needs no url.", dictionary(maxProviders, f.provider)},
			{"routes", "Which calls go where. The first match wins.", list(maxRoutes, f.route)},
		},
	)...).check(f.needProviders).then(f.checkAccess).then(f.checkSizes).then(f.addListPrices)
}

func (f *file) needProviders(root value) {
	if len(f.Plan.Providers) == 0 {
		root.at("providers").fail("no providers are named; %s", leastFile)
	}
}

// checkAccess keeps a gateway that holds keys from serving strangers.
func (f *file) checkAccess(root value) {
	access, loopback := &f.Plan.Access, f.Listen.Addr().IsLoopback()
	access.LocalOnly = loopback && !f.Plan.Guarded()
	if f.Plan.HoldsKeys() && !loopback && !f.Plan.Guarded() {
		root.at("listen").fail("anyone who reaches %s could spend the providers' keys; add client_keys_env or clients, or listen on 127.0.0.1", f.Listen)
	}
	if overlap(f.Listen, f.Admin) {
		at := root.at("admin")
		if at == root {
			at = root.at("listen")
		}
		at.fail("listen and admin both use port %d; give each its own", f.Listen.Port())
	}
}

func (f *file) checkSizes(root value) {
	switch {
	case f.Plan.MaxBody <= f.Plan.MaxBuffered:
	case !root.has("max_body"):
		f.Plan.MaxBody = f.Plan.MaxBuffered
	default:
		root.at("max_body").fail("is more than max_buffered, so such a request could never be held; lower it, or raise max_buffered")
	}
}

func overlap(a, b netip.AddrPort) bool {
	return a.Port() == b.Port() && (a.Addr() == b.Addr() || a.Addr().IsUnspecified() || b.Addr().IsUnspecified())
}

// address is an IP address and a port to listen on.
func address(a *netip.AddrPort) shape {
	return scalar(schema{"type": "string", "default": a.String()}, func(v value, text string) {
		if port, err := strconv.ParseUint(text, 10, 16); err == nil {
			v.fail("needs an address too; write 127.0.0.1:%d", port)
			return
		}
		if host, port, err := net.SplitHostPort(text); err == nil && shorthands[host] != "" {
			text = net.JoinHostPort(shorthands[host], port)
		}
		parsed, err := netip.ParseAddrPort(text)
		if err != nil || parsed.Port() == 0 || parsed.Addr().Zone() != "" {
			v.fail(`%s is not an IP address with a port from 1 to 65535; write it as %s or "[::1]:%d"`, quote(text), a, a.Port())
			return
		}
		*a = netip.AddrPortFrom(parsed.Addr().Unmap(), parsed.Port())
	})
}

var shorthands = map[string]string{"": "0.0.0.0", "localhost": "127.0.0.1"}
