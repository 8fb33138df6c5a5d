package starter_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/cli/check"
	"github.com/outrigger-dev/outrigger/internal/cli/starter"
	"github.com/outrigger-dev/outrigger/internal/llm/vendors"
)

const secret = "sk-very-secret"

func file(set ...string) (text, summary string) {
	return starter.File(func(name string) string {
		if slices.Contains(set, name) {
			return secret
		}
		return ""
	})
}

func TestAnySetOfKeysGivesASoundFileWithNoKeyInIt(t *testing.T) {
	var all []string
	for _, v := range vendors.Known.Vendors {
		if v.KeyEnv != "" {
			all = append(all, v.KeyEnv)
		}
	}
	for choice := range 1 << len(all) {
		var set []string
		for i, name := range all {
			if choice>>i&1 == 1 {
				set = append(set, name)
			}
		}
		slices.Sort(set)
		text, summary := file(set...)
		c, err := config.Parse("init", []byte(text))
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		if warnings := check.Warnings(&c.Plan); len(warnings) > 0 || strings.Contains(text+summary, secret) || !slices.Equal(c.Variables(), set) {
			t.Fatalf("with %q, warnings %q:\n%s%s", set, warnings, text, summary)
		}
	}
}

func TestOneKeyBacksTheOtherVendorsSubscription(t *testing.T) {
	text, summary := file("OPENAI_API_KEY", "ANTHROPIC_BASE_URL")
	want := "routes:\n  - model: claude-*\n    targets: [anthropic, openai/" + vendors.Known.Vendors["openai"].StandIn + "]\n"
	if !strings.HasSuffix(text, want) || !strings.Contains(text, "anthropic: {}") || !strings.Contains(summary, "ANTHROPIC_BASE_URL is set") {
		t.Errorf("%s%s", text, summary)
	}
}
