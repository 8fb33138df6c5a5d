package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"net/http"
	"net/url"
	"time"

	"github.com/outrigger-dev/outrigger/envoy"
)

const (
	pollInterval = 25 * time.Millisecond
	// patience is how long Envoy gets to start or to take an update. Loading the module takes seconds.
	patience = 3 * time.Minute
	forever  = time.Duration(math.MaxInt64)
)

// local reaches our own Envoy, never through a proxy, and leaves no connection open.
var local = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// admin is the URL of Envoy's admin port.
type admin string

// stats are counters and gauges by name.
type stats map[string]int64

func get(ctx context.Context, address string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	return local.Do(request)
}

func answers(ctx context.Context, address string) bool {
	reply, err := get(ctx, address)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// stats returns the statistics whose names match a regular expression.
func (a admin) stats(ctx context.Context, filter string) (stats, error) {
	reply, err := get(ctx, string(a)+"/stats?format=json&usedonly&filter="+url.QueryEscape(filter))
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	var page struct {
		Stats []struct {
			Name  string
			Value json.RawMessage // not always a number
		}
	}
	if err := json.NewDecoder(reply.Body).Decode(&page); err != nil {
		return nil, err
	}
	found := stats{}
	for _, stat := range page.Stats {
		if n, err := json.Number(stat.Value).Int64(); err == nil {
			found[stat.Name] = n
		}
	}
	return found, nil
}

func (s stats) successes(feed envoy.Feed) int64 { return s[feed.Stats+"update_success"] }

func (s stats) refusals(feed envoy.Feed) int64 {
	return s[feed.Stats+"update_rejected"] + s[feed.Stats+"update_failure"]
}

// await polls until the condition holds or fails, Envoy ends, or time is up.
func (g *Gateway) await(ctx context.Context, limit time.Duration, condition func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errors.New("it did not answer in "+limit.String()))
	defer cancel()
	for {
		if holds, err := condition(ctx); holds || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-g.done:
			return cmp.Or(g.err, context.Canceled)
		case <-time.After(pollInterval):
		}
	}
}
