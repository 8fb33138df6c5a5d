package e2e

import (
	"flag"
	"maps"
	"os"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so many more than one for each core can run at once. A -parallel flag still wins.
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// The keys in every gateway's environment, and the one that clients send.
const (
	keyA, keyB, keyC = "sk-secret-of-a", "sk-secret-of-b", "sk-secret-of-c"
	clientKey        = "sk-secret-of-the-client"
	otherClientKey   = "sk-secret-of-another-client"
)

var environment = []string{
	"KEY_A=" + keyA, "KEY_B=" + keyB, "KEY_C=" + keyC, "CLIENT_KEYS=" + clientKey + "," + otherClientKey,
}

// Short backoffs and long patience make the count of attempts the same on every run.
const steadyRetries = "retry: {base: 10ms, patience: 30s}"

// The gateways that tests share.
var (
	common  = &pool{settings: steadyRetries}
	guarded = &pool{settings: steadyRetries + ", client_keys_env: CLIENT_KEYS, max_body: 1MiB"}
	// racing is apart, since the shortest hedge sets how often the whole gateway prepares for a race.
	racing = &pool{settings: steadyRetries + ", hedge: 1s"}
	// private is for tests that fill, read or change a whole gateway.
	private = &pool{settings: "max_body: 1MiB, max_buffered: 4MiB", inTurn: &sync.Mutex{}}
	// roomy is private with the default limits.
	roomy = &pool{settings: steadyRetries, inTurn: &sync.Mutex{}}
)

// pool gathers the scenes that share a gateway.
type pool struct {
	settings string      // top-level keys, in YAML's flow style
	inTurn   *sync.Mutex // if set, its scenes run one at a time

	mu      sync.Mutex
	filling *gateway
}

// gateway starts when its first scene runs, and stops when its last has ended.
type gateway struct {
	*harness.Gateway

	providers harness.Map
	routes    []harness.Map
	scenes    int
	once      sync.Once
	err       error
}

// join adds a scene's providers and route to the pool's next gateway.
func (p *pool) join(t *testing.T, providers, route harness.Map) *gateway {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.filling == nil {
		p.filling = &gateway{providers: harness.Map{}}
	}
	g := p.filling
	maps.Copy(g.providers, providers)
	g.routes = append(g.routes, route)
	g.scenes++
	t.Cleanup(func() {
		p.mu.Lock()
		g.scenes--
		last := g.scenes == 0
		p.mu.Unlock()
		if last && g.Gateway != nil {
			harness.Check(t, g.Stop())
		}
	})
	return g
}

// config returns the file of one of the pool's gateways.
func (p *pool) config(t *testing.T, g *gateway) harness.Map {
	t.Helper()
	config := parse(t, p.settings)
	config["providers"], config["routes"] = g.providers, g.routes
	return config
}

// await returns once the gateway serves, and it is the test's turn.
func (p *pool) await(t *testing.T, g *gateway) {
	t.Helper()
	g.once.Do(func() {
		p.mu.Lock()
		p.filling = nil
		p.mu.Unlock()
		g.Gateway, g.err = harness.Launch(harness.Options{Config: p.config(t, g), Env: environment})
	})
	if g.err != nil {
		t.Fatal(g.err)
	}
	if p.inTurn != nil {
		p.inTurn.Lock()
		t.Cleanup(p.inTurn.Unlock)
	}
}

// parse reads the inside of a YAML map in flow style.
func parse(t *testing.T, keys string) harness.Map {
	t.Helper()
	parsed := harness.Map{}
	if err := yaml.Unmarshal([]byte("{"+keys+"}"), &parsed); err != nil {
		t.Fatalf("%s: %v", keys, err)
	}
	return parsed
}
