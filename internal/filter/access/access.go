// Package access decides who may call the gateway.
package access

import (
	"crypto/subtle"
	"slices"
	"strings"
	"unicode"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Guard holds a plan's rules of access.
type Guard struct {
	plan.Access
	keys  []string
	hosts []string // globs
}

// NewGuard reads the client keys with getenv. If the variable is named but holds none, nobody gets in.
func NewGuard(p *plan.Plan, getenv func(string) string) *Guard {
	g := &Guard{Access: p.Access}
	if g.ClientKeysEnv != "" {
		g.keys = strings.FieldsFunc(getenv(g.ClientKeysEnv), func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	}
	for _, provider := range p.Providers {
		g.hosts = append(g.hosts, Hostname(provider.Host))
	}
	for _, route := range p.Routes {
		if route.Host != "" && route.Host != "*" { // a web page can make any name of its own point here
			g.hosts = append(g.hosts, route.Host)
		}
	}
	return g
}

// Check returns why a request with these headers and keys is refused, or nil.
func (g *Guard) Check(h header.List, keys []string) *llm.Problem {
	switch {
	case g.ClientKeysEnv != "" && !slices.ContainsFunc(keys, g.Owns):
		return &llm.Problem{Class: class.Auth, Status: 401, Message: "the API key is not one of this gateway's client keys"}
	case !g.LocalOnly:
		return nil
	case !g.knows(Hostname(h.Get(":authority"))):
		return forbidden("the configuration does not name this Host")
	case fromElsewhere(h):
		return forbidden("web pages of other origins may not call it")
	}
	return nil
}

// Owns reports whether key is one of the gateway's client keys, which no provider may see.
func (g *Guard) Owns(key string) bool {
	found := 0
	for _, own := range g.keys {
		found |= subtle.ConstantTimeCompare([]byte(own), []byte(key))
	}
	return found == 1
}

func forbidden(reason string) *llm.Problem {
	return &llm.Problem{Class: class.Auth, Status: 403, Message: "this gateway has no client_keys_env, so " + reason}
}

func (g *Guard) knows(host string) bool {
	return loopback(host) || slices.ContainsFunc(g.hosts, func(glob string) bool { return plan.Match(glob, host) })
}

// fromElsewhere spots a browser's request for a foreign page. A plain GET has no Origin, but says where it is from.
func fromElsewhere(h header.List) bool {
	origin := h.Get("origin")
	if origin == "" {
		return h.Get("sec-fetch-site") == "cross-site"
	}
	_, authority, _ := strings.Cut(origin, "://")
	return !loopback(Hostname(authority))
}

func loopback(host string) bool {
	return host == "localhost" || host == "[::1]" || (strings.HasPrefix(host, "127.") && strings.Trim(host, "0123456789.") == "")
}

// Hostname returns the host of an authority in lower case, without its port.
func Hostname(authority string) string {
	if colon := strings.LastIndexByte(authority, ':'); colon > strings.LastIndexByte(authority, ']') {
		authority = authority[:colon]
	}
	return strings.ToLower(authority)
}
