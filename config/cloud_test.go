package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
)

func TestCloudPresets(t *testing.T) {
	const google = "/v1/projects/acme/locations/"
	for entry, want := range map[string]string{ // its first base, key and signature
		"bedrock: {region: us-east-1}":                                          "bedrock-runtime.us-east-1.amazonaws.com/anthropic aws:default {us-east-1 bedrock}",
		"bedrock: {region: us-east-1, key_env: K}":                              "bedrock-runtime.us-east-1.amazonaws.com/anthropic K { }",
		"bedrock: {region: eu-west-3, auth: client, api: openai}":               "bedrock-runtime.eu-west-3.amazonaws.com/openai/v1  { }",
		"a: {url: 'https://bedrock-mantle.eu-west-3.api.aws'}":                  "bedrock-mantle.eu-west-3.api.aws/anthropic aws:default {eu-west-3 bedrock-mantle}",
		"a: {url: 'https://bedrock-mantle.eu-west-3.api.aws/v1'}":               "bedrock-mantle.eu-west-3.api.aws/v1 aws:default {eu-west-3 bedrock-mantle}",
		"a: {url: 'https://bedrock-runtime.us-west-2.amazonaws.com/openai/v1'}": "bedrock-runtime.us-west-2.amazonaws.com/openai/v1 aws:default {us-west-2 bedrock}",
		"vertex: {project: acme, region: global}":                               "aiplatform.googleapis.com" + google + "global/publishers/anthropic google:default { }",
		"vertex: {project: acme, region: eu}":                                   "aiplatform.eu.rep.googleapis.com" + google + "eu/publishers/anthropic google:default { }",
		"a: {vendor: vertex, project: acme, region: us-east5, key_file: /k}":    "us-east5-aiplatform.googleapis.com" + google + "us-east5/publishers/anthropic file:/k { }",
		"vertex: {url: 'https://private.test', project: acme, region: us}":      "private.test" + google + "us/publishers/anthropic google:default { }",
		"foundry: {resource: acme, key_env: K}":                                 "acme.services.ai.azure.com/anthropic K { }",
	} {
		c, err := config.Parse("f", []byte("providers: {"+entry+"}"))
		if err != nil {
			t.Errorf("%s: %v", entry, err)
			continue
		}
		p := c.Plan.Providers[0]
		if got := fmt.Sprint(p.Host, p.Bases[0].Path, " ", p.Key, " ", c.Servers[0].Signing); got != want {
			t.Errorf("%s:\n got %s\nwant %s", entry, got, want)
		}
	}
}

func TestCloudMistakes(t *testing.T) {
	for file, want := range map[string]string{
		"providers: {bedrock: {}}":                                             "needs a region",
		"providers: {vertex: {region: global}}":                                "needs a project",
		"providers: {bedrock: {region: a/b}}":                                  "is not a name",
		"providers: {openai: {region: us-east-1}}":                             "has no effect",
		"providers: {openai: {auth: aws}}":                                     "needs a region",
		"providers: {openai: {auth: google, key_env: K}}":                      "takes the place of a key",
		"providers: {openai: {key_env: K, key_file: /k}}":                      "a second source",
		"providers: {openai: {key_file: sk-hidden}}":                           "looks like a key",
		"providers: {openai: {oauth: {token_url: 'https://a', client_id: b}}}": "needs one of secret_env",
		"{providers: {bedrock: {region: us-east-1}}, listen: '0.0.0.0:1'}":     "could spend",
		"{providers: {openai: {}}, proxy: 'http://a:hidden@proxy:1'}":          "holds a password",
		"{providers: {openai: {}}, proxy: 'http://a@proxy:1'}":                 "needs both",
	} {
		if _, err := config.Parse("f", []byte(file)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s: got %v, want %q", file, err, want)
		}
	}
}

func TestWhatTheProxyCarries(t *testing.T) {
	const providers = `providers: {a: {url: "https://a.test"}, b: {url: "https://x.b.test"}, c: {url: "https://localhost:1"}, d: {url: "http://d.test"}}`
	for _, tc := range []struct{ proxy, httpsProxy, noProxy, want string }{
		{"", "", "", ""},
		{"", "user:pass@proxy.test:3128", "", "ab"},
		{"", "http://proxy.test", ".b.test", "a"},
		{"proxy: http://proxy.test", "", "", "abc"},
		{"proxy: {url: 'http://proxy.test', no_proxy: [a.test]}", "", "127.0.0.0/8", "b"},
		{"proxy: http://proxy.test", "", "*", ""},
	} {
		c, err := config.Parse("f", []byte(providers+"\n"+tc.proxy))
		if err == nil {
			c, err = c.WithEnvironment(func(name string) string {
				return map[string]string{"HTTPS_PROXY": tc.httpsProxy, "no_proxy": tc.noProxy}[name]
			})
		}
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for i, server := range c.Servers {
			if c.Proxy.Carries(server) {
				got += c.Plan.Providers[i].Name
			}
		}
		if login := c.Plan.Proxy; got != tc.want || strings.Contains(tc.httpsProxy, "@") != (c.Credentials[login.Password].Value == "pass") {
			t.Errorf("%+v: it carries %q, with the login %v", tc, got, login)
		}
	}
}
