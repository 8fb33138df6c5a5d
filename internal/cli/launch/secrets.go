package launch

import (
	"context"
	"net"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
)

const (
	secretsSocket = "secrets"
	// firstFetch is how long a start or a reload waits for an issuer. After that its target is unavailable for now.
	firstFetch = 5 * time.Second
)

// makeDir returns a folder that only this user can enter, with a path short enough for a socket.
func makeDir() (string, error) {
	const longest = 64
	if len(os.TempDir()) > longest {
		return os.MkdirTemp("/tmp", "outrigger-")
	}
	return os.MkdirTemp("", "outrigger-")
}

// serveSecrets answers the module's requests for credentials, until stopSecrets.
func (g *Gateway) serveSecrets(ctx context.Context) error {
	listener, err := net.Listen("unix", g.path(secretsSocket))
	if err != nil {
		return err
	}
	g.secrets = &http.Server{Handler: g.keeper, ReadHeaderTimeout: patience}
	go func() { _ = g.secrets.Serve(listener) }() // it ends with Close
	g.addSecrets(ctx, g.config)
	return nil
}

func (g *Gateway) stopSecrets() {
	if g.keeper.Close(); g.secrets != nil {
		g.secrets.Close()
	}
}

func (g *Gateway) addSecrets(ctx context.Context, c *config.Config) {
	ctx, cancel := context.WithTimeout(ctx, firstFetch)
	defer cancel()
	g.keeper.Add(ctx, c)
}

// introduceSecrets has the module fetch the new credentials of the next configuration before any call needs them.
func (g *Gateway) introduceSecrets(ctx context.Context, next *config.Config) error {
	g.addSecrets(ctx, next)
	both := *g.config
	both.Plan.Secrets = slices.Clone(both.Plan.Secrets)
	for _, name := range next.Plan.Secrets {
		if !slices.Contains(both.Plan.Secrets, name) {
			both.Plan.Secrets = append(both.Plan.Secrets, name)
		}
	}
	if err := g.publish(ctx, g.filterUpdate(&both)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, firstFetch)
	defer cancel()
	g.keeper.AwaitServed(ctx, next)
	return nil
}

// filterUpdate gives the module all variables there are: others would take a new VM, which knows nothing of the calls
// under way.
func (g *Gateway) filterUpdate(c *config.Config) update {
	return update{envoy.FilterFeed, []envoy.Object{envoy.Filter(c, envoy.LocalCode(g.path(moduleFile)), config.Nameable())}}
}
