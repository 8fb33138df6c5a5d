package harness

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/singleflight"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// Map is a part of a configuration file.
type Map = map[string]any

// KeyEnv is a variable that holds a provider's key in every Gateway.
const KeyEnv = "PROVIDER_KEY"

// Entry returns the configuration of a fake that speaks OpenAI's API, with further keys.
func Entry(p *fake.Provider, more Map) Map {
	keys := Map{"api": "openai", "url": p.URL() + "/v1"}
	maps.Copy(keys, more)
	return keys
}

// Options describe a Gateway.
type Options struct {
	Config  Map      // the file, without listen and admin
	Env     []string // NAME=value, over the environment of the test; ENVOY_PATH picks another Envoy
	Workers int      // zero: two
	Binary  string   // another build of outrigger
}

// Gateway is a running `outrigger run`.
type Gateway struct {
	*Process

	Addr, AdminAddr string
	Envoy           PID
	Client          *Client

	file    string
	scrapes singleflight.Group
}

// Start runs a gateway for the length of the test, and returns once it serves.
func Start(t testing.TB, options Options) *Gateway {
	t.Helper()
	g, err := Launch(options)
	Check(t, err)
	t.Cleanup(func() {
		if err := g.Stop(); err != nil {
			t.Error(err)
		}
	})
	return g
}

// starting lets few gateways start at once. Each compiles the module, and many would take longer than Patience.
var starting = make(chan struct{}, max(2, runtime.GOMAXPROCS(0)))

// Launch is Start for a gateway that outlives the test which needs it first. The caller must Stop it.
func Launch(options Options) (*Gateway, error) {
	starting <- struct{}{}
	defer func() { <-starting }()
	dir := Must(os.MkdirTemp("", "outrigger-harness-"))
	g := &Gateway{Addr: FreeAddr(), AdminAddr: FreeAddr(), file: filepath.Join(dir, "outrigger.yaml")}
	err := g.write(options.Config)
	if err == nil {
		g.Process, err = spawn(Command("", append([]string{KeyEnv + "=sk-gateway"}, options.Env...),
			cmp.Or(options.Binary, Built("outrigger")), "run", "-c", g.file, "--workers", strconv.Itoa(cmp.Or(options.Workers, 2))))
	}
	if err == nil {
		err = g.awaitReady(func() bool { return Get(g.URL()+"/healthz").Status == http.StatusOK })
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	g.Envoy, g.Client = g.Child(), NewClient(g.URL())
	return g, nil
}

// URL returns where clients call: the base URL of Anthropic's SDKs. OpenAI's take it with /v1.
func (g *Gateway) URL() string { return "http://" + g.Addr }

// Reload writes a configuration that differs from the last, and returns once the gateway has taken or refused it.
func (g *Gateway) Reload(config Map) error {
	before := Must(g.stderr.Stat()).Size()
	said := func(text string) bool { return strings.Contains(readFrom(g.stderr, before), text) }
	if err := g.write(config); err != nil {
		return err
	}
	Eventually(Patience, func() bool { return said("Reloaded") || said("Not reloaded") })
	if !said("Reloaded") {
		return fmt.Errorf("the gateway did not reload:\n%s", readFrom(g.stderr, before))
	}
	return nil
}

func (g *Gateway) write(config Map) error {
	file := Map{"listen": g.Addr, "admin": g.AdminAddr}
	maps.Copy(file, config)
	if err := os.WriteFile(g.file+".new", Must(json.MarshalIndent(file, "", " ")), 0o600); err != nil {
		return err
	}
	return os.Rename(g.file+".new", g.file)
}

// Journal returns Outrigger's own log lines so far. They trail the replies that they speak of by a moment.
func (g *Gateway) Journal() []journal.Line {
	var lines []journal.Line
	for text := range strings.Lines(g.Stdout()) {
		var line journal.Line
		if json.Unmarshal([]byte(text), &line) == nil {
			lines = append(lines, line)
		}
	}
	return lines
}

// Stop has the gateway drain and end. It fails unless that goes well, Envoy is gone, and the filter never panicked.
func (g *Gateway) Stop() error {
	g.Client.Close()
	g.terminate(Patience)
	errs := []error{os.RemoveAll(filepath.Dir(g.file))}
	if status := g.Wait(); status != 0 {
		errs = append(errs, fmt.Errorf("outrigger ended with status %d", status))
	}
	if g.Envoy.Alive() {
		errs = append(errs, errors.New("outrigger left its Envoy behind"), syscall.Kill(int(g.Envoy), syscall.SIGKILL))
	}
	for _, line := range g.Journal() {
		if line.Event == journal.Panic {
			return errors.Join(append(errs, fmt.Errorf("the filter logged %s", line))...)
		}
	}
	return errors.Join(errs...)
}

// Envoy runs a bare Envoy with that many workers, and returns it and its admin address once it is ready.
func Envoy(t testing.TB, workers int, bootstrap Map, env ...string) (*Process, string) {
	t.Helper()
	admin := FreeAddr()
	bootstrap["admin"] = Map{"address": Socket(admin)}
	file := WriteFile(t, filepath.Join(t.TempDir(), "envoy.json"), Must(json.Marshal(bootstrap)))
	p := Run(t, Command("", env, EnvoyPath(), "--config-path", file, "--concurrency", strconv.Itoa(workers), "--disable-hot-restart"))
	Check(t, p.awaitReady(func() bool { return Get("http://"+admin+"/ready").Status == http.StatusOK }))
	return p, admin
}

// Socket returns an address in Envoy's form.
func Socket(addr string) Map {
	parsed := netip.MustParseAddrPort(addr)
	return Map{"socket_address": Map{"address": parsed.Addr().String(), "port_value": parsed.Port()}}
}
