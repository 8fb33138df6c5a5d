package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/envoy"
)

const (
	moduleFile    = "outrigger.wasm"
	awsFile       = "aws/credentials" // in a folder of its own, since Envoy reads it whenever anything is renamed there
	bootstrapFile = "bootstrap.json"
)

var feeds = []envoy.Feed{envoy.ClustersFeed, envoy.CallRoutesFeed, envoy.AttemptRoutesFeed, envoy.FilterFeed, envoy.ListenerFeed}

// update is the next content of a feed.
type update struct {
	feed      envoy.Feed
	resources []envoy.Object
}

// retiredCluster belongs to an earlier configuration, whose calls may still make attempts on it.
type retiredCluster struct {
	cluster envoy.Object
	until   time.Time
}

// Reload has Envoy take another configuration. Calls under way go on, and breakers and buckets stay.
// On an error the old configuration holds.
func (g *Gateway) Reload(ctx context.Context, next *config.Config) error {
	if next.Listen != g.config.Listen || next.Admin != g.config.Admin {
		return fmt.Errorf("%s: a change of listen or admin needs a restart", next.Name)
	}
	if next.Collector != g.config.Collector {
		return fmt.Errorf("%s: a change of otel needs a restart", next.Name)
	}
	if err := errors.Join(next.CheckVariables(), next.CheckFiles()); err != nil {
		return err
	}
	next, err := next.WithEnvironment(os.Getenv)
	if err != nil {
		return err
	}
	defer func() { g.keeper.Retain(g.config) }()
	if err := g.introduceSecrets(ctx, next); err != nil {
		return err
	}
	g.retireClusters(time.Now())
	if err := g.publish(ctx, g.updates(next)...); err != nil {
		return errors.Join(err, g.publish(ctx, g.updates(g.config)...))
	}
	g.config = next
	return nil
}

// retireClusters keeps the present clusters for as long as a call can last, and forgets those whose time is up.
func (g *Gateway) retireClusters(now time.Time) {
	g.retired = slices.DeleteFunc(g.retired, func(r retiredCluster) bool { return r.until.Before(now) })
	for _, cluster := range g.clusters(g.config) {
		g.retired = append(g.retired, retiredCluster{cluster, now.Add(envoy.LongestSilence(g.config))})
	}
}

func (g *Gateway) clusters(c *config.Config) []envoy.Object {
	paths := envoy.Paths{SystemRoots: envoy.SystemRoots(), AWSCredentials: g.path(awsFile)}
	return slices.Concat(envoy.Clusters(c, paths), envoy.ProxyClusters(c, paths.SystemRoots), []envoy.Object{envoy.SecretsSocket(g.path(secretsSocket))})
}

// updates returns a configuration's feeds in the order in which to publish them: the plan comes last, when all
// that it names exists.
func (g *Gateway) updates(c *config.Config) []update {
	clusters := g.clusters(c)
	for _, r := range slices.Backward(g.retired) {
		if !slices.ContainsFunc(clusters, func(kept envoy.Object) bool { return kept["name"] == r.cluster["name"] }) {
			clusters = append(clusters, r.cluster)
		}
	}
	return []update{
		{envoy.ClustersFeed, clusters},
		{envoy.CallRoutesFeed, []envoy.Object{envoy.CallRoutes(c)}},
		{envoy.AttemptRoutesFeed, []envoy.Object{envoy.AttemptRoutes(c)}},
		g.filterUpdate(c),
	}
}

// publish writes each feed that has changed, and waits for Envoy to have taken it.
func (g *Gateway) publish(ctx context.Context, updates ...update) error {
	const warming = "cluster_manager.warming_clusters"
	for _, u := range updates {
		content := u.feed.Content(u.resources...)
		if old, err := os.ReadFile(g.path(u.feed.File)); err == nil && bytes.Equal(old, encode(content)) {
			continue
		}
		filter := "^" + u.feed.Stats + "|" + warming
		before, err := g.admin.stats(ctx, filter)
		if err != nil {
			return err
		}
		if err := g.write(u.feed.File, content); err != nil {
			return err
		}
		err = g.await(ctx, patience, func(ctx context.Context) (bool, error) {
			now, err := g.admin.stats(ctx, filter)
			if now.refusals(u.feed) > before.refusals(u.feed) {
				return false, refusal(u.feed)
			}
			return err == nil && now.successes(u.feed) > before.successes(u.feed) && now[warming] == 0, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func refusal(feed envoy.Feed) error {
	return fmt.Errorf("the configuration of the %s was refused by Envoy", strings.TrimSuffix(feed.File, ".json"))
}

func (g *Gateway) path(name string) string { return filepath.Join(g.dir, name) }

// write replaces a file by renaming, which is what Envoy watches for.
func (g *Gateway) write(name string, content envoy.Object) error {
	draft := g.path(name + ".draft")
	if err := os.WriteFile(draft, encode(content), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, g.path(name))
}

func encode(content envoy.Object) []byte {
	text, _ := json.Marshal(content) // maps, strings and numbers always marshal
	return text
}
