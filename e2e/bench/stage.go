//go:build bench

package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/e2e/load"
	"github.com/outrigger-dev/outrigger/e2e/rig"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// The ways to the provider that are compared.
const (
	alone     = iota // one listener and the stock router
	floor            // Outrigger's two listeners with no filter
	outrigger        // a healthy call
	skipping         // a call whose first target's breaker is open
	subjects
)

// subject is one of those ways.
type subject struct {
	client *load.Client
	envoy  load.Process
	model  string
	target string // that must serve each call at the first attempt; empty without the filter
}

// stage is the provider and the Envoys in front of it, each with one worker.
type stage struct {
	subjects [subjects]subject
	config   rig.Map
	// received lets the provider send a stream's next event. So each is a read of its own, and one that is
	// held back stalls the call.
	received chan struct{}
	closers  []func() error
}

const events = 200

var answer = strings.Repeat("word ", events-1) + "end"

func (s *stage) open() error {
	s.received = make(chan struct{}, events)
	// The usage is small, so that the largest calls stay below the largest tpm.
	provider, err := s.provider(fake.Answer{Text: answer, Gate: s.received, Usage: fake.Usage{Input: 250}})
	if err != nil {
		return err
	}
	dead, err := s.provider(fake.Fail(class.ServerError))
	if err != nil {
		return err
	}
	s.config = fullRoutes(provider, dead)
	if err := s.openStock(provider); err != nil {
		return err
	}
	g, err := s.gateway(1)
	if err != nil {
		return err
	}
	s.subjects[outrigger] = subject{g.Client, g.Envoy, "gpt-5", "primary/gpt-5"}
	s.subjects[skipping] = subject{g.Client, g.Envoy, "gpt-4", "backup/gpt-5-mini"}
	opensBreaker := load.NewConversation(load.Chat, load.KB).Ask(s.subjects[skipping].model, "Hello?", false)
	return g.Client.Do(context.Background(), opensBreaker, nil).Err
}

func fullRoutes(provider, dead *fake.Provider) rig.Map {
	limited := func(p *fake.Provider) rig.Map {
		return rig.Map{"url": p.URL() + "/v1", "api": "openai", "key_env": load.KeyEnv, "rpm": 10_000_000, "tpm": 2_000_000_000}
	}
	return rig.Map{
		"providers": rig.Map{"primary": limited(provider), "backup": limited(provider), "dead": limited(dead)},
		"breaker":   rig.Map{"threshold": 1, "reset": "24h"},
		"routes": []rig.Map{
			{"model": "gpt-4*", "targets": []string{"dead", "backup/gpt-5-mini"}},
			{"model": "gpt-5*", "targets": []string{"primary", "backup/gpt-5-mini"}},
		},
	}
}

func (s *stage) provider(step fake.Step) (*fake.Provider, error) {
	p, err := fake.Start(fake.Options{Step: step, Forget: true})
	if err == nil {
		s.closers = append(s.closers, func() error { p.Close(); return nil })
	}
	return p, err
}

func (s *stage) gateway(workers int) (*load.Gateway, error) {
	g, err := load.Start(rig.Options{Config: s.config, Workers: workers})
	if err == nil {
		s.closers = append(s.closers, g.Close)
	}
	return g, err
}

func (s *stage) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}
