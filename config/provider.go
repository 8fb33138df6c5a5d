package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

var providerName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)

// provider is one provider while it is being read.
type provider struct {
	plan.Provider
	account
	server      Server
	url, caFile string
	api         plan.API
	vendor      plan.Vendor // as stated
}

func (f *file) provider(name string) shape {
	p := provider{Provider: plan.Provider{Name: name}}
	return object(slices.Concat([]field{
		{"url", "The base URL that the provider's own SDK takes, path included.", line(&p.url, maxText)},
		{"api", "The API that it speaks. By default that of a well-known name or host, else openai.", choice(&p.api, string(plan.OpenAI), string(plan.Anthropic), string(plan.Gemini))},
		{"vendor", "Whose rules apply, where neither its name nor its host tells.", choice(&p.vendor, vendors.Known.Names()...)},
		{"speaks", "The formats of OpenAI's API that it serves. By default its vendor's, else both.", speaks(&p.Speaks)},
		{"auth_header", "The header that carries the key, where that is not the API's usual one.", p.authHeader()},
		{"headers", "Headers to set on every attempt. Never a key.", dictionary(maxHeaders, p.header)},
		caFileField(&p.caFile),
		f.priceField(&p.Price),
	}, f.authFields(&p), limitFields(&p.Limits), overrideFields(&p.Overrides))...).check(func(v value) {
		finishLimits(v, &p.Limits)
		f.finishProvider(v, &p)
	}).then(func(v value) {
		if !providerName.MatchString(name) || name == "cache" || name == "reply" {
			v.fail("a provider's name has up to 128 letters, digits, dots, dashes and underscores, and is not cache or reply")
		}
		// Even a faulty provider is listed, or each route that names it would be reported too.
		f.Plan.Providers, f.Servers = append(f.Plan.Providers, p.Provider), append(f.Servers, p.server)
	})
}

func (f *file) finishProvider(v value, p *provider) {
	if err := p.locate(); err != nil {
		v.at("url").fail("%v", err)
		return
	}
	if _, hasFormats := p.Base(plan.OpenAI); !hasFormats && v.has("speaks") {
		v.at("speaks").fail("names formats of OpenAI's API, but this provider speaks %s; remove it", p.Bases[0].API)
	}
	f.addRules(&p.Provider)
	f.authenticate(v, p)
	f.trust(v, &p.server, p.caFile)
	p.Cluster = p.server.cluster("provider")
	ip, err := netip.ParseAddr(cmp.Or(shorthands[p.server.Host], p.server.Host))
	if err == nil && (ip.IsLoopback() || ip == f.Listen.Addr()) && overlap(f.Listen, netip.AddrPortFrom(ip, p.server.Port)) {
		v.at("url").fail("is Outrigger's own listen address, so calls would go round in a circle; give the provider's")
	}
	if list := f.keyList(p.Key); list != nil {
		v.at("key_env").fail("is also %s, whose keys never go to a provider; use two variables", list.at.Key)
	}
}

// locate works out the server, the vendor and the APIs from the name, url and api.
func (p *provider) locate() error {
	if inCloud, err := p.locateInCloud(); inCloud {
		return err
	}
	named := plan.Vendor(strings.ToLower(p.Name))
	if !hasURL(named) || p.url != "" && p.api != "" {
		named = ""
	}
	named = cmp.Or(p.vendor, named)
	location, err := p.location(named)
	if err != nil {
		return err
	}
	u, server, err := parseURL(location, "http")
	if err != nil {
		return err
	}
	p.server = server
	p.Host = strings.TrimSuffix(server.Address(), fmt.Sprint(":", schemePorts[u.Scheme]))
	p.Vendor = cmp.Or(p.vendor, vendors.Known.At(p.Host), named)
	base := plan.Base{Path: strings.TrimRight(u.EscapedPath(), "/"), Query: u.RawQuery}
	base.API = cmp.Or(p.api, usualAPI(p.Vendor, base.Path))
	vendors.Known.Resolve(&p.Provider, base)
	return cmp.Or(checkNoKey(u), checkPath(base, vendors.Known.At(p.Host)))
}

// location returns the provider's url, or else that of the preset that it is named after.
func (p *provider) location(named plan.Vendor) (string, error) {
	switch known := vendor(named); {
	case p.url != "":
		return p.url, nil
	case named == "":
		return "", fmt.Errorf("needs a url, or a well-known name; %s", suggest(p.Name, vendors.Known.Presets()))
	case !hasURL(named):
		return "", fmt.Errorf("needs a url, since %s has no one address", named)
	case p.api == "" || p.api == known.API:
		return known.URL, nil
	case known.Also[p.api] != "":
		return known.URL + known.Also[p.api], nil
	default:
		return "", fmt.Errorf("%s speaks the %s API at its usual address; remove api, or add the url where it speaks %s", named, known.API, p.api)
	}
}

func checkNoKey(u *url.URL) error {
	if u.User != nil {
		return errors.New("holds a user or a password, and " + useKeyEnv)
	}
	for name, contents := range u.Query() {
		if isCredential(name, contents[0]) {
			return errors.New("holds a key, and " + useKeyEnv)
		}
	}
	return nil
}

// checkPath refuses a path under which no call could be served.
func checkPath(base plan.Base, host plan.Vendor) error {
	for _, tail := range vendors.Known.APIs[base.API].Surplus {
		if strings.HasSuffix(base.Path, tail) {
			return fmt.Errorf("must be the base URL, to which the %s SDK adds the rest; remove %s", base.API, tail)
		}
	}
	if known := vendor(host); base.Path == "" && base.API == known.API && known.Base().Path != "" {
		return fmt.Errorf("lacks the path under which %s serves its API; add %s", host, known.Base().Path)
	}
	return nil
}

func (p *provider) authHeader() shape {
	return line(&p.AuthHeader, maxName).check(func(v value) {
		if keyPrefix.MatchString(p.AuthHeader) {
			v.fail("takes a header's name, such as api-key; %s", useKeyEnv)
		} else if err := checkHeaderName(p.AuthHeader); err != nil {
			v.fail("%v", err)
		}
		p.AuthHeader = strings.ToLower(p.AuthHeader)
	})
}

func (p *provider) header(name string) shape {
	name = strings.ToLower(name)
	var content string
	return line(&content, maxText).with(schema{"type": []string{"string", "number", "boolean"}}).check(func(v value) {
		switch err := checkHeaderName(name); {
		case err != nil:
			v.fail("%v", err)
		case name == p.AuthHeader || isCredential(name, content):
			v.fail("carries a key, and %s, with auth_header if its header is not the usual one", useKeyEnv)
		case strings.Contains(content, "${"):
			v.fail("variables are not expanded here; write the value out, or use key_env and auth_header for a key")
		case slices.ContainsFunc(p.Headers, func(h [2]string) bool { return h[0] == name }):
			v.fail("is given twice, as case does not matter in a header's name; keep one")
		default:
			p.Headers = append(p.Headers, [2]string{name, content})
		}
	})
}

// managedHeader matches the headers that steer Envoy, frame the request, or are the filter's to set.
var managedHeader = regexp.MustCompile(`(?i)^(x-envoy-.*|x-outrigger-.*|host|connection|proxy-connection|keep-alive|upgrade|te|trailer|expect|transfer-encoding|content-length|content-encoding|accept-encoding)$`)

func checkHeaderName(name string) error {
	switch {
	case !httpguts.ValidHeaderFieldName(name) || len(name) > maxName:
		return errors.New("is not a header's name; use letters, digits and dashes")
	case managedHeader.MatchString(name):
		return errors.New("names a header that only Envoy and Outrigger may set; remove it")
	}
	return nil
}
