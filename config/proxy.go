package config

import (
	"cmp"
	"errors"
	"maps"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/outrigger-dev/outrigger/config/plan"
)

// Proxy is an HTTP proxy that carries https connections in CONNECT tunnels.
type Proxy struct {
	Server
	NoProxy  string // what it does not carry, written as in NO_PROXY
	Loopback bool   // it carries loopback too, which one from HTTPS_PROXY does not
}

// Carries reports whether the connections to a server go through the proxy, which may be nil.
func (p *Proxy) Carries(s Server) bool {
	if p == nil || !s.TLS {
		return false
	}
	ip, err := netip.ParseAddr(cmp.Or(shorthands[s.Host], s.Host))
	if err == nil && ip.IsLoopback() { // which the library never sends through a proxy
		return p.Loopback && !slices.ContainsFunc(strings.Split(p.NoProxy, ","), func(entry string) bool {
			entry = strings.ToLower(strings.TrimSpace(entry))
			network, _ := netip.ParsePrefix(entry)
			return entry == "*" || entry == s.Host || entry == s.Address() || network.Contains(ip)
		})
	}
	rules := httpproxy.Config{HTTPSProxy: p.Address(), NoProxy: p.NoProxy}
	through, _ := rules.ProxyFunc()(&url.URL{Scheme: "https", Host: s.Address()})
	return through != nil
}

// proxy is a URL, or a map with one.
func (f *file) proxy() shape {
	var (
		location, caFile string
		noProxy          []string
		password         plan.Secret
	)
	short := line(&location, maxText)
	long := object(append([]field{
		{"url", "http://[user@]host:port, or https:// if the proxy itself speaks TLS.", short},
		{"no_proxy", "The hosts, domains and networks that it does not carry. Under run, NO_PROXY adds to them.", words(&noProxy, func(value, string) {})},
		caFileField(&caFile),
	}, f.secretFields("password", "the password", &password, false)...)...).requiring("url")

	return either(short, long).check(func(v value) {
		user, server, err := parseProxyURL(location)
		_, hasPassword := user.Password()
		switch {
		case err != nil:
			v.at("url").fail("%v", err)
		case hasPassword:
			v.at("url").fail("holds a password, and those are never in the file; write proxy: {url: URL, password_env: VARIABLE}")
		case (user.Username() == "") != (password == ""):
			v.fail("needs both a user in its url and password_env or password_file, or neither")
		default:
			f.trust(v, &server, caFile)
			f.Proxy = &Proxy{Server: server, NoProxy: strings.Join(noProxy, ","), Loopback: true}
			f.Plan.Proxy = plan.ProxyLogin{User: user.Username(), Password: password}
		}
	})
}

func parseProxyURL(location string) (*url.Userinfo, Server, error) {
	u, server, err := parseURL(location, "http")
	if err != nil {
		return nil, server, err
	}
	if strings.Trim(u.Path, "/") != "" || u.RawQuery != "" {
		return nil, server, errors.New("must end with the proxy's host and port")
	}
	return u.User, server, nil
}

// WithEnvironment returns the configuration with NO_PROXY applied, and HTTPS_PROXY if the file names no proxy.
func (c *Config) WithEnvironment(getenv func(string) string) (*Config, error) {
	own := *c
	location, noProxy := cmp.Or(getenv("HTTPS_PROXY"), getenv("https_proxy")), cmp.Or(getenv("NO_PROXY"), getenv("no_proxy"))
	switch {
	case c.Proxy != nil:
		own.Proxy = new(*c.Proxy)
		own.Proxy.NoProxy += "," + noProxy
	case location != "":
		if !strings.Contains(location, "://") {
			location = "http://" + location
		}
		user, server, err := parseProxyURL(location)
		if err != nil {
			return nil, errors.New("HTTPS_PROXY " + err.Error())
		}
		own.Proxy = &Proxy{Server: server, NoProxy: noProxy}
		if password, _ := user.Password(); user != nil {
			const name = plan.Secret(ProxyPassword + ":HTTPS_PROXY")
			own.Credentials = map[plan.Secret]Credential{name: {Kind: ProxyPassword, Value: password}}
			maps.Copy(own.Credentials, c.Credentials)
			own.Plan.Secrets, own.Plan.Proxy = append(slices.Clone(c.Plan.Secrets), name), plan.ProxyLogin{User: user.Username(), Password: name}
		}
	}
	return &own, nil
}
