// Package launch runs Envoy with the module through func-e: it starts, reloads, drains and stops it.
package launch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
	"github.com/outrigger-dev/outrigger/internal/cli/credential"
	"github.com/outrigger-dev/outrigger/internal/cli/embedded"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

// Options say how Envoy runs. Its environment, and so the keys, are those of this process.
type Options struct {
	Workers int                // zero: one for each core
	Journal func(journal.Line) // gets the module's log; may be nil
	Log     func(string)       // gets Envoy's own warnings and errors, and word of a download; may be nil
}

// Gateway is a running Envoy. Reload and Drain must not overlap; Stop may be called at any time, and must be.
type Gateway struct {
	config  *config.Config
	dir     string // all files of this run
	admin   admin
	retired []retiredCluster
	keeper  *credential.Keeper
	secrets *http.Server // gives the module what the keeper has

	kill context.CancelFunc
	done chan struct{}
	err  error // why Envoy ended; set before done is closed
}

// Start returns once the gateway serves. It uses the Envoy at ENVOY_PATH, or else a pinned version that func-e
// downloads. The context bounds only the start.
func Start(ctx context.Context, c *config.Config, options Options) (*Gateway, error) {
	if err := errors.Join(c.CheckVariables(), c.CheckFiles()); err != nil {
		return nil, err
	}
	if err := checkPort("listen", c.Listen); err != nil {
		return nil, err
	}
	if err := checkPort("admin", c.Admin); err != nil {
		return nil, err
	}
	c, err := c.WithEnvironment(os.Getenv)
	if err != nil {
		return nil, err
	}
	dir, err := makeDir()
	if err != nil {
		return nil, err
	}
	g := &Gateway{config: c, dir: dir, admin: admin(URL(c.Admin)), done: make(chan struct{})}
	output := &output{Options: options}
	g.keeper = &credential.Keeper{AWSFile: g.path(awsFile), Log: func(line journal.Line) { output.take(line.String()) }}
	if err := errors.Join(g.writeFiles(), g.serveSecrets(ctx), checkVersion(ctx, dir, options.Log)); err != nil {
		g.stopSecrets()
		os.RemoveAll(dir)
		return nil, err
	}
	g.spawn(output)
	if err := g.awaitReady(ctx); err != nil {
		g.Stop()
		return nil, fmt.Errorf("could not start Envoy: %w%s", err, output.startupLog())
	}
	output.started()
	return g, nil
}

// URL returns how this machine reaches an address that Envoy listens on.
func URL(address netip.AddrPort) string {
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	return "http://" + address.String()
}

// checkPort finds a busy port before Envoy does, which would silently share it with another Envoy.
func checkPort(key string, address netip.AddrPort) error {
	listener, err := net.Listen("tcp", address.String())
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%s is already in use; stop what listens there, or set %s to another address", address, key)
	case err != nil:
		return fmt.Errorf("%w; set %s to another address", err, key)
	}
	return listener.Close()
}

func (g *Gateway) writeFiles() error {
	code, err := embedded.Bytes()
	if err != nil {
		return err
	}
	bootstrap, listener := envoy.Reloadable(g.config, g.dir)
	errs := []error{
		os.WriteFile(g.path(moduleFile), code, 0o600),
		os.Mkdir(filepath.Dir(g.path(awsFile)), 0o700),
		os.WriteFile(g.path(awsFile), []byte("[default]\n"), 0o600),
		g.write(bootstrapFile, bootstrap),
		g.write(envoy.ListenerFeed.File, envoy.ListenerFeed.Content(listener)),
	}
	for _, u := range g.updates(g.config) {
		errs = append(errs, g.write(u.feed.File, u.feed.Content(u.resources...)))
	}
	return errors.Join(errs...)
}

func (g *Gateway) spawn(output *output) {
	args := []string{
		"--config-path", g.path(bootstrapFile), "--disable-hot-restart",
		"--log-level", "warn", "--log-format", logFormat,
		// A drain tells clients at once to connect anew, and lasts as long as its calls.
		"--drain-strategy", "immediate", "--drain-time-s", "604800",
	}
	if output.Workers > 0 {
		args = append(args, "--concurrency", strconv.Itoa(output.Workers))
	}
	ctx, kill := context.WithCancel(context.Background())
	g.kill = kill
	go func() {
		defer close(g.done)
		defer os.RemoveAll(g.dir)
		defer g.stopSecrets()
		err := runShielded(ctx, g.dir, args, output)
		if ctx.Err() == nil {
			g.err = errors.New("the Envoy process ended")
			if err != nil {
				g.err = fmt.Errorf("the Envoy process ended (%w)", err)
			}
		}
	}()
}

func (g *Gateway) awaitReady(ctx context.Context) error {
	return g.await(ctx, patience, func(ctx context.Context) (bool, error) {
		stats, err := g.admin.stats(ctx, `\.update_(rejected|failure)$`)
		for _, feed := range feeds {
			if stats.refusals(feed) > 0 {
				return false, refusal(feed)
			}
		}
		return err == nil && answers(ctx, string(g.admin)+"/ready") && answers(ctx, URL(g.config.Listen)+"/healthz"), nil
	})
}

// Drain stops taking calls, and returns once those under way have been answered in full, or the context ends.
func (g *Gateway) Drain(ctx context.Context) error {
	if err := g.publish(ctx, update{feed: envoy.ListenerFeed}); err != nil {
		return err
	}
	// Envoy counts the last bytes on a closing connection only once the client reads again, and does not tell
	// such a connection from an idle one. So connections that seem idle get a moment to show otherwise.
	const moment = 500 * time.Millisecond
	lastBusy := time.Now()
	return g.await(ctx, forever, func(ctx context.Context) (bool, error) {
		const prefix = "http." + envoy.CallsName + ".downstream_"
		stats, err := g.admin.stats(ctx, "^"+prefix)
		if err != nil || stats[prefix+"rq_active"] > 0 || stats[prefix+"cx_tx_bytes_buffered"] > 0 {
			lastBusy = time.Now()
		}
		return err == nil && stats[prefix+"cx_active"] == 0 || time.Since(lastBusy) > moment, nil
	})
}

// Stop ends Envoy at once, and returns when it is gone and its log has been handed over.
func (g *Gateway) Stop() {
	g.kill()
	<-g.done
}

// Done is closed when Envoy has ended.
func (g *Gateway) Done() <-chan struct{} { return g.done }

// Err waits for Envoy to end and says why it did. It is nil if Stop was the cause.
func (g *Gateway) Err() error {
	<-g.done
	return g.err
}
