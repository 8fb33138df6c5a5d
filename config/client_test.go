package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/config/plan"
)

func TestClientsAndPricesReachThePlan(t *testing.T) {
	c, err := config.Parse("f", []byte(`
listen: 0.0.0.0:1
providers: {openai: {key_env: K, price: {input: 2, output: "8", cache_read: 0}}}
clients:
  batch: {key_env: B, weight: 3, priority: low, rpm: 20, models: [gpt-*], account: true}
  agents: {principal: "spiffe://cluster.local/ns/agents/*"}`))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, "clients", c.Plan.Clients, []plan.Client{
		{Name: "batch", Key: "B", Weight: 3, Low: true, Limits: plan.Limits{RPM: 20, Burst: 2}, Models: []string{"gpt-*"}, Account: true},
		{Name: "agents", Principal: "cluster.local/ns/agents/*", Weight: 1},
	})
	expect(t, "price", *c.Plan.Providers[0].Price, plan.Price{Input: 2, Output: 8, CacheWrite: 2})
}

func TestBadClientsAndPricesAreRefusedWithTheirLine(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key")
	if err := os.WriteFile(keyFile, []byte("sk-same\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("A", "sk-old, sk-same")
	t.Setenv("B", "sk-same")
	const clients = "providers: {openai: {}}\nclients:\n  a: {key_env: A, principal: mesh/*}\n  "
	const price = "providers:\n  openai:\n\n    price: "
	for text, want := range map[string]string{
		clients + "b: {key_env: A}":                                        "same keys as clients.a",
		clients + "b: {key_env: B}":                                        "also in clients.a",
		clients + "b: {key_file: " + keyFile + "}":                         "also in clients.a",
		clients + "b: {weight: 2}":                                         "needs key_env",
		clients + "b: {principal: mesh/b}":                                 "narrower",
		clients + "b: {principal: x, models: []}":                          "is empty",
		clients + "b: {principal: x, account: yes}":                        "neither true nor false",
		clients + "unnamed: {principal: x}":                                "a client's name",
		"clients: {a: {key_env: A}}\nproviders:\n\n  openai: {key_env: A}": "never go to a provider",
		price + "{input: $3, output: 1}":                                   "not a price",
		price + "{input: NaN, output: 1}":                                  "not a price",
		price + "{input: 1, output: -1}":                                   "not a price",
		price + "{input: 1}":                                               "needs both",
	} {
		c, err := config.Parse("f", []byte(text))
		if err == nil {
			err = c.CheckVariables()
		}
		if err == nil || !strings.HasPrefix(err.Error(), "f:4") || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "sk-") {
			t.Errorf("%s\ngot %v, want %q at line 4", text, err, want)
		}
	}
}
