package e2e

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// setup describes up to three providers and the route over them. Configuration keys are written in YAML's flow
// style, where $a, $b and $c are the providers' names, and $url and $port are a provider's own.
type setup struct {
	api                 plan.API  // of the client and the providers; OpenAI if not set
	a, b, c             fake.Step // nil: there is no such provider
	aWith, bWith, cWith string    // further keys of each provider; null takes a usual one out
	route               string    // further keys of the route, whose targets are $a, $b/backup and $c/third
	byHost              bool      // the route matches the scene's host, and so takes calls with no model
	aTLS                *tls.Certificate
	on                  *pool // common if not set
}

// refusal is the step of a provider that nothing listens for.
type refusal struct{ fake.Step }

var refuses = refusal{}

// apis are those that have an official Go SDK here.
var apis = []plan.API{plan.OpenAI, plan.Anthropic}

// scene is a setup come to life.
type scene struct {
	t       *testing.T
	name    string // the model that its calls ask for, and the start of its providers' names
	api     plan.API
	host    string // the Host header of its calls, if its route needs one
	a, b, c *fake.Provider
	route   harness.Map
	pool    *pool
	gateway *gateway
	sent    atomic.Int64 // requests to the gateway
}

// start is the first thing that a test does. It makes the test parallel, and returns when the gateway serves.
func start(t *testing.T, with setup) *scene {
	t.Helper()
	s := prepare(t, with)
	s.enter(t)
	return s
}

// table is start for subtests, which must all be known before the gateway starts.
type table struct {
	t        *testing.T
	subtests []func()
}

func (tb *table) add(name string, with setup, check func(t *testing.T, s *scene)) {
	s := prepare(tb.t, with)
	tb.subtests = append(tb.subtests, func() {
		tb.t.Run(name, func(t *testing.T) {
			s.enter(t)
			check(t, s)
		})
	})
}

func (tb *table) run() {
	tb.t.Parallel()
	for _, subtest := range tb.subtests {
		subtest()
	}
}

// label names a subtest.
func label(parts ...any) string {
	return strings.ReplaceAll(strings.TrimSpace(fmt.Sprintln(parts...)), " ", "_")
}

var scenes atomic.Int64

func prepare(t *testing.T, with setup) *scene {
	t.Helper()
	s := &scene{t: t, name: fmt.Sprintf("s%03d", scenes.Add(1)), api: cmp.Or(with.api, plan.OpenAI), pool: cmp.Or(with.on, common)}
	providers := harness.Map{}
	s.a = s.provider(providers, "a", with.a, with.aWith, with.aTLS)
	s.b = s.provider(providers, "b", with.b, with.bWith, nil)
	s.c = s.provider(providers, "c", with.c, with.cWith, nil)

	targets := []string{s.name + "-a", s.name + "-b/backup", s.name + "-c/third"}[:len(providers)]
	s.route = harness.Map{"model": s.name + "*", "targets": targets}
	if with.byHost {
		s.host = s.name + ".test"
		s.route = harness.Map{"host": s.host, "targets": targets}
	}
	maps.Copy(s.route, parse(t, os.Expand(with.route, func(side string) string { return s.name + "-" + side })))
	s.gateway = s.pool.join(t, providers, s.route)
	return s
}

// provider starts a fake, and adds its configuration to providers.
func (s *scene) provider(providers harness.Map, side string, step fake.Step, keys string, certificate *tls.Certificate) *fake.Provider {
	if step == nil {
		return nil
	}
	p := harness.Fake(s.t, fake.Options{Name: s.name + "-" + side, Step: step, TLS: certificate})
	url := p.URL()
	if _, down := step.(refusal); down {
		url = "http://" + harness.RefusingAddr(s.t)
	}
	_, port, _ := net.SplitHostPort(p.Addr())
	config := harness.Map{"api": string(s.api), "key_env": "KEY_" + strings.ToUpper(side)}
	maps.Copy(config, parse(s.t, strings.NewReplacer("$url", url, "$port", port).Replace(keys)))
	maps.DeleteFunc(config, func(_ string, value any) bool { return value == nil })
	if config["api"] == string(plan.OpenAI) {
		url += "/v1"
	}
	config["url"] = cmp.Or[any](config["url"], url)
	providers[p.Name()] = config
	return p
}

func (s *scene) enter(t *testing.T) {
	t.Helper()
	s.t = t
	t.Parallel()
	s.pool.await(t, s.gateway)
	t.Cleanup(func() {
		if t.Failed() {
			for _, line := range s.journal() {
				t.Log(line)
			}
		}
	})
}
