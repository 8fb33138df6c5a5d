package load

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/e2e/rig"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// Gateway is a running Outrigger, with a client that calls it.
type Gateway struct {
	*rig.Gateway
	Client *Client
	Envoy  Process
}

// KeyEnv is a variable that holds a provider's key in every Gateway.
const KeyEnv = "LOAD_KEY"

// Start runs `outrigger run`, and returns once it serves.
func Start(options rig.Options) (*Gateway, error) {
	options.Env = append(options.Env, KeyEnv+"=sk-gateway")
	gateway, err := rig.Start(options)
	if err != nil {
		return nil, err
	}
	pid, err := gateway.EnvoyPID()
	if err != nil {
		return nil, errors.Join(err, gateway.Stop())
	}
	return &Gateway{gateway, NewClient(gateway.URL()), Process(pid)}, nil
}

// Close has the gateway drain and end.
func (g *Gateway) Close() error {
	g.Client.Close()
	return g.Stop()
}

// Settle waits until the gateway holds nothing of past calls. It fails if that does not happen, or if the module
// has ever panicked or been restarted.
func (g *Gateway) Settle() error {
	time.Sleep(1500 * time.Millisecond) // gauges are up to a second old
	var err error
	rig.Eventually(30*time.Second, func() bool {
		err = g.leftovers()
		return err == nil
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, g.complaints())
	}
	return nil
}

// envoyZeros matches those of Envoy's own statistics that must be zero at rest.
const envoyZeros = `^(cluster\..*\.upstream_rq_active|http\.outrigger_.*\.downstream_rq_active|wasm\..*vm_reload.*)$`

func (g *Gateway) leftovers() error {
	scrape, err1 := g.Metrics()
	page, err2 := g.Admin("/stats?filter=" + url.QueryEscape(envoyZeros))
	errs := []error{err1, err2}
	for _, m := range []metrics.Metric{metrics.OpenAttempts, metrics.QueueDepth, metrics.Buffered, metrics.CallStates, metrics.Panics} {
		if scrape[metrics.Prefix+m.Name] == nil {
			errs = append(errs, fmt.Errorf("%s%s is not served", metrics.Prefix, m.Name))
		} else if value := scrape.Sum(m); value != 0 {
			errs = append(errs, fmt.Errorf("%s%s: %.0f", metrics.Prefix, m.Name, value))
		}
	}
	for line := range strings.Lines(page) {
		if line = strings.TrimSpace(line); !strings.HasSuffix(line, ": 0") {
			errs = append(errs, errors.New(line))
		}
	}
	return errors.Join(errs...)
}

// complaints returns the first lines of the log that speak of a crash.
func (g *Gateway) complaints() string {
	var text strings.Builder
	for line := range strings.Lines(g.Output()) {
		if text.Len() < 4*KB && (strings.Contains(line, "panic") || strings.Contains(line, "error: ") || strings.Contains(line, "critical: ")) {
			text.WriteString(line)
		}
	}
	return text.String()
}
