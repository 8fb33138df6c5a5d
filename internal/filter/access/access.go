// Package access decides who may call the gateway, which client a caller is, and what that client may ask for.
package access

import (
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Guard holds a plan's rules of access.
type Guard struct {
	plan  *plan.Plan
	keys  keyring
	hosts []string // globs
}

// NewGuard takes the clients' keys from get, whose answers may change. A secret that holds none lets nobody in.
func NewGuard(p *plan.Plan, get func(plan.Secret) string) *Guard {
	g := &Guard{plan: p, keys: keyring{get: get, sources: []keySource{{secret: p.Access.ClientKeys}}}}
	for i := range p.Clients {
		g.keys.sources = append(g.keys.sources, keySource{secret: p.Clients[i].Key, client: &p.Clients[i]})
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

// Admit returns who has made a request with these headers and keys, or why it is refused.
func (g *Guard) Admit(now clock.Instant, h header.List, keys []string) (Caller, *llm.Problem) {
	switch {
	case g.plan.Guarded():
		return g.identify(now, h, keys)
	case !g.plan.Access.LocalOnly:
	case !g.knows(Hostname(h.Get(":authority"))):
		return Caller{}, forbidden("the configuration does not name this Host")
	case fromElsewhere(h):
		return Caller{}, forbidden("web pages of other origins may not call it")
	}
	return Caller{}, nil
}

// identify goes by a key before an identity, since one workload may act for several clients.
func (g *Guard) identify(now clock.Instant, h header.List, keys []string) (Caller, *llm.Problem) {
	source, own := g.keys.find(now, keys)
	switch {
	case source != nil:
		return Caller{source.client, own}, nil
	case len(own) > 0:
		return Caller{}, &llm.Problem{Class: class.Auth, Status: 401, Message: "the API key belongs to two of this gateway's clients, and so to neither"}
	}
	identity := strings.TrimPrefix(h.Get(header.Principal), "spiffe://")
	for i := 0; identity != "" && i < len(g.plan.Clients); i++ {
		if client := &g.plan.Clients[i]; plan.Match(client.Principal, identity) {
			return Caller{Client: client}, nil
		}
	}
	return Caller{}, &llm.Problem{Class: class.Auth, Status: 401, Message: "the API key is not one of this gateway's client keys"}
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
