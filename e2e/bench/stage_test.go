//go:build bench

package bench

import (
	"strings"
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// The ways to the provider that are compared.
const (
	alone           = iota // one listener and the stock router
	floor                  // Outrigger's two listeners with no filter
	outrigger              // a healthy call
	skipping               // a call whose first target's breaker is open
	translated             // a call whose only target speaks Messages
	other                  // a healthy call through the build that -against names
	otherTranslated        // a translated call through that build
	subjects
)

// subject is one of those ways. It has no client if it is not measured.
type subject struct {
	client *harness.Client
	envoy  harness.PID
	model  string
	target string // that must serve each call at the first attempt; empty without the filter
}

// stage is the provider and the Envoys in front of it, each with one worker.
type stage struct {
	t        *testing.T
	subjects [subjects]subject
	// received lets the provider send a stream's next event. So each is a read of its own, and one that is
	// held back stalls the call.
	received chan struct{}
}

const events = 200

var answer = strings.Repeat("word ", events-1) + "end"

func newStage(t *testing.T) *stage {
	s := &stage{t: t, received: make(chan struct{}, events)}
	// The usage is small, so that the largest calls stay below the largest tpm.
	provider := harness.Fake(t, fake.Options{Forget: true, Step: fake.Answer{Text: answer, Gate: s.received, Usage: fake.Usage{Input: 250}}})
	config := fullRoutes(provider, harness.Fake(t, fake.Options{Forget: true, Step: fake.Fail(class.ServerError)}))
	stock := startStock(t, provider)
	s.subjects[alone], s.subjects[floor] = stock[alone], stock[floor]
	g := s.start(config, "", outrigger, translated)
	if wanted(healthyPart) {
		s.subjects[skipping] = subject{g.Client, g.Envoy, "gpt-4", "backup/gpt-5-mini"}
		opensBreaker := harness.NewConversation(harness.Chat, harness.KB).Ask(s.subjects[skipping].model, "Hello?", false)
		harness.Check(t, g.Client.Do(t.Context(), opensBreaker, nil).Err)
	} else {
		s.subjects[floor] = subject{}
	}
	if *against != "" {
		s.start(config, *against, other, otherTranslated)
	}
	return s
}

// start starts a build as the given two subjects.
func (s *stage) start(config harness.Map, build string, healthy, translating int) *harness.Gateway {
	g := harness.Start(s.t, harness.Options{Config: config, Workers: 1, Binary: build})
	if wanted(healthyPart) {
		s.subjects[healthy] = subject{g.Client, g.Envoy, "gpt-5", "primary/gpt-5"}
	}
	if wanted(translatedPart) {
		s.subjects[translating] = subject{g.Client, g.Envoy, "claude", "foreign/claude"}
	}
	return g
}

func fullRoutes(provider, dead *fake.Provider) harness.Map {
	limited := func(p *fake.Provider) harness.Map {
		return harness.Map{"url": p.URL() + "/v1", "api": "openai", "key_env": harness.KeyEnv, "rpm": 10_000_000, "tpm": 2_000_000_000}
	}
	foreign := limited(provider)
	foreign["api"], foreign["url"] = "anthropic", provider.URL()
	return harness.Map{
		"providers": harness.Map{"primary": limited(provider), "backup": limited(provider), "dead": limited(dead), "foreign": foreign},
		"breaker":   harness.Map{"threshold": 1, "reset": "24h"},
		"routes": []harness.Map{
			{"model": "gpt-4*", "targets": []string{"dead", "backup/gpt-5-mini"}},
			{"model": "gpt-5*", "targets": []string{"primary", "backup/gpt-5-mini"}},
			{"model": "claude", "targets": []string{"foreign"}},
		},
	}
}
