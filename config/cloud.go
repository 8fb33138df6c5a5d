package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

// The values of auth.
const (
	authAWS    = "aws"
	authGoogle = "google"
	authClient = "client"
)

// Signing is the scope of a server's AWS signatures. The zero value is no signing.
type Signing struct{ Region, Service string }

// account is where a provider is in its cloud, and how it proves who it is.
type account struct {
	vendors.Place
	auth string
}

var (
	placeName = regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]{0,99}$`)
	awsRegion = regexp.MustCompile(`(?:^|\.)([a-z]{2,4}(?:-[a-z]+)+-\d+)\.`)
)

func (a *account) fields() []field {
	name := func(text *string) shape {
		return line(text, maxName).check(func(v value) {
			if !placeName.MatchString(*text) {
				v.fail("%s is not a name in small letters, digits and dashes", quote(*text))
			}
		})
	}
	return []field{
		{"auth", "aws signs with the standard AWS chain, google uses Application Default Credentials, client passes on the client's key.", choice(&a.auth, authAWS, authGoogle, authClient)},
		{"region", "The region of bedrock or vertex, and of any provider with auth: aws.", name(&a.Region)},
		{"project", "The Google Cloud project of vertex.", name(&a.Project)},
		{"resource", "The Azure resource of foundry: the first part of its host.", name(&a.Resource)},
	}
}

// locateInCloud is locate for a cloud, which serves several APIs below one root. It reports false for any other
// provider, and for a url that is not such a root or one of its APIs.
func (p *provider) locateInCloud() (bool, error) {
	name := p.vendor
	if named := plan.Vendor(strings.ToLower(p.Name)); name == "" && vendor(named).Cloud != nil && (p.url == "" || p.api == "") {
		name = named
	}
	if u, _, err := parseURL(p.url, "http"); name == "" && err == nil {
		name = vendors.Known.At(u.Host)
	}
	cloud := vendor(name).Cloud
	if cloud == nil {
		return false, nil
	}
	location := p.url
	if location == "" {
		var err error
		if location, err = cloud.URL(p.Place); err != nil {
			return true, err
		}
	}
	u, server, err := parseURL(location, "http")
	if err != nil {
		return true, err
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	root, first, known := cloud.Root(path)
	switch {
	case path == "":
		if root, err = p.Fill(cloud.Path); err != nil {
			return true, err
		}
	case !known || p.api != "":
		return false, nil
	}
	p.server, p.Vendor = server, name
	p.Host = strings.TrimSuffix(server.Address(), fmt.Sprint(":", schemePorts[u.Scheme]))
	vendors.Known.ResolveCloud(&p.Provider, root, u.RawQuery, first)
	if p.api != "" {
		base, speaks := p.Base(p.api)
		if !speaks {
			return true, fmt.Errorf("%s does not speak the %s API; remove api", name, p.api)
		}
		base.Models, base.Except = nil, nil
		p.Bases = []plan.Base{base}
	}
	return true, checkNoKey(u)
}

// authenticate gives a located provider the credentials that its auth, or its cloud's usual one, asks for.
func (f *file) authenticate(v value, p *provider) {
	cloud := cmp.Or(vendor(p.Vendor).Cloud, &vendors.Cloud{})
	if p.auth != "" && p.Key != "" {
		v.at("auth").fail("takes the place of a key; remove it, or key_env, key_file and oauth")
		return
	}
	if p.Key == "" {
		p.auth = cmp.Or(p.auth, cloud.Auth)
	}
	for key, used := range map[string]bool{"region": cloud.Uses("region") || p.auth == authAWS, "project": cloud.Uses("project"), "resource": cloud.Uses("resource")} {
		if !used && v.has(key) {
			v.at(key).fail("has no effect on this provider; remove it, or name its cloud in vendor")
		}
	}
	switch p.auth {
	case authGoogle:
		p.Key = f.addCredential(v.at("auth"), "default", Credential{Kind: GoogleToken})
	case authAWS:
		signing, err := p.signing()
		if err != nil {
			v.at("auth").fail("%v", err)
			return
		}
		p.server.Signing, p.Signed = signing, true
		p.Key = f.addCredential(v.at("auth"), "default", Credential{Kind: AWSChain, Region: signing.Region})
	}
	if p.Key.Issued() && p.AuthHeader == "" { // a token goes where OAuth has it, whatever header the API has for keys
		for i := range p.Bases {
			p.Bases[i].Auth = plan.Auth{Header: "authorization", Prefix: "Bearer "}
		}
	}
}

func (p *provider) signing() (Signing, error) {
	s := Signing{Region: p.Region, Service: "bedrock"}
	if found := awsRegion.FindStringSubmatch(p.server.Host); found != nil {
		if s.Region = cmp.Or(s.Region, found[1]); s.Region != found[1] {
			return s, fmt.Errorf("the url is in %s, but region is %s; remove region", found[1], s.Region)
		}
	}
	labels := strings.Split(p.server.Host, ".")
	for _, service := range []string{"bedrock-mantle", "aws-external-anthropic", "execute-api", "sagemaker"} {
		if slices.Contains(labels, service) {
			s.Service = service
		}
	}
	if s.Region == "" {
		return s, errors.New("a signature needs a region; add one, as in region: us-east-1")
	}
	return s, nil
}

// WithoutHost returns the configuration for an Envoy that `outrigger run` does not look after. That Envoy finds AWS
// credentials by itself, so the module hears nothing of them.
func (c *Config) WithoutHost() *Config {
	own, isAWS := *c, func(name plan.Secret) bool { return c.Credentials[name].Kind == AWSChain }
	own.Plan.Secrets, own.Plan.Providers = slices.DeleteFunc(slices.Clone(c.Plan.Secrets), isAWS), slices.Clone(c.Plan.Providers)
	for i := range own.Plan.Providers {
		if p := &own.Plan.Providers[i]; isAWS(p.Key) {
			p.Key = ""
		}
	}
	return &own
}
