package check_test

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/cli/check"
)

func parse(t *testing.T, text string) *config.Config {
	t.Helper()
	c, err := config.Parse("o.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestWarnings(t *testing.T) {
	const providers = `
providers:
  openai: {key_env: K}
  anthropic: {key_env: K}
  gemini: {key_env: K}
  groq: {}
  ollama: {}
  azure: {url: "https://a.openai.azure.com/openai/v1", key_env: K}
  native: {url: "http://proxy", api: gemini}
routes: `
	for routes, want := range map[string]string{
		"[{targets: [anthropic, openai/gpt-5.5, gemini/flash, ollama/llama]}]":      "",
		"[{targets: [openai, azure, cache]}]":                                       "",
		"[{targets: [groq, groq/small]}]":                                           "",
		"[{targets: [gemini, native]}]":                                             "",
		"[{model: 'a?', targets: [openai]}, {model: a*, targets: [openai]}]":        "",
		"[{model: '*', targets: [openai]}, {targets: [openai]}]":                    "",
		"[{model: a*, host: h, targets: [openai]}, {model: ab, targets: [openai]}]": "",

		"[{targets: [anthropic, openai]}]":                                   "route *: openai can never serve: it speaks another API and names no model",
		"[{targets: [openai, native/flash]}]":                                "native/flash can never serve: it speaks only the gemini API",
		"[{targets: [anthropic, openai/gpt-5]}]":                             "openai retired on 2026-12-11",
		"[{targets: [openai, gemini]}]":                                      "gemini will be asked for a model of openai",
		"[{targets: [openai, groq/llama]}]":                                  "it has no key_env, and the client's key goes only to openai",
		"[{targets: [groq]}]\nclient_keys_env: C":                            "a key of client_keys_env goes to no provider",
		"[{targets: [openai, azure], fallback_on: []}]":                      "azure can never serve: fallback_on is empty",
		"[{targets: [openai, azure, ollama/x], retry: {max_attempts: 2}}]":   "ollama/x gets no attempt",
		"[{model: a*, targets: [openai]}, {model: ab*c, targets: [openai]}]": "route ab*c is never used, since route a* comes first",
		"[{targets: [openai]}, {host: h, targets: [openai]}]":                "route *@h is never used",
	} {
		got := check.Warnings(&parse(t, providers+routes).Plan)
		if len(got) != min(len(want), 1) || !strings.Contains(strings.Join(got, ""), want) {
			t.Errorf("%s\n got %q\nwant %q", routes, got, want)
		}
	}
}
