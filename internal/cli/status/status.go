// Package status reads the state of every target from a running Envoy's metrics.
package status

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// Report is the state of one Envoy.
type Report struct {
	Targets []Target `json:"targets"`           // by name
	Clients []Client `json:"clients,omitempty"` // by name; absent where none has a name
	Total   Usage    `json:"total,omitzero"`
	Saved   Saved    `json:"saved,omitzero"`
	RedisUp *bool    `json:"redis_up,omitempty"` // absent where no Redis is configured
}

// Target is the state of one target. Where clients pick its model or key, it is the worst of those used lately.
type Target struct {
	Name            string  `json:"target"`
	Breaker         Breaker `json:"breaker"`
	PauseSeconds    int     `json:"pause_seconds"`
	Parked          bool    `json:"parked"`
	Unavailable     bool    `json:"unavailable"`      // it refuses the gateway or its key
	HeadroomPercent int     `json:"headroom_percent"` // 100 where no limit is known
	Queue           int     `json:"queue"`
	Attempts        int     `json:"attempts"`                  // since Envoy started
	Retries         int     `json:"retries"`                   // the attempts that repeated one on this target
	AttemptsPerCall float64 `json:"attempts_per_call"`         // 0 before the first attempt
	Blocked         int     `json:"fallback_blocked,omitzero"` // sampled calls that could not have fallen back to it
	Usage           Usage   `json:"usage,omitzero"`
}

// Breaker is the state of a breaker.
type Breaker string

// The states.
const (
	Closed  Breaker = "closed"
	Probing Breaker = "probing"
	Open    Breaker = "open"
)

// columns says what a sample of each metric adds to its target.
var columns = map[string]func(t *Target, value int){
	metrics.BreakerState.Name: func(t *Target, value int) {
		t.Breaker = map[int]Breaker{0: Closed, 1: Probing, 2: Open}[value]
	},
	metrics.Pause.Name:           func(t *Target, value int) { t.PauseSeconds = value },
	metrics.Parked.Name:          func(t *Target, value int) { t.Parked = value != 0 },
	metrics.Unavailable.Name:     func(t *Target, value int) { t.Unavailable = value != 0 },
	metrics.Headroom.Name:        func(t *Target, value int) { t.HeadroomPercent = value },
	metrics.QueueDepth.Name:      func(t *Target, value int) { t.Queue = value },
	metrics.Attempts.Name:        func(t *Target, value int) { t.Attempts += value },
	metrics.FallbackBlocked.Name: func(t *Target, value int) { t.Blocked += value },
	metrics.Retries.Name:         func(t *Target, value int) { t.Retries += value },
}

// Read asks the Envoy whose admin port is at address, a host and a port.
func Read(ctx context.Context, address string) (Report, error) {
	families, err := scrape(ctx, address)
	if err != nil {
		return Report{}, err
	}
	report := Report{Targets: targets(families)}
	if len(report.Targets) == 0 {
		return Report{}, fmt.Errorf("%s serves no %s metrics with a target label: the filter has not loaded, "+
			"or Envoy lacks the stats_tags (in Istio, extraStatTags) of docs/deploying.md", address, metrics.Prefix)
	}
	report.addUsage(families)
	for _, sample := range families[metrics.Prefix+metrics.RedisUp.Name].GetMetric() {
		report.RedisUp = new(value(sample) != 0)
	}
	return report, nil
}

// scrape returns Outrigger's metrics by name, as Prometheus would see them at an admin port.
func scrape(ctx context.Context, address string) (map[string]*dto.MetricFamily, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+"/stats/prometheus?filter="+metrics.Prefix, nil)
	if err != nil {
		return nil, fmt.Errorf("%q is not a host and a port: %w", address, err)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, fmt.Errorf("no answer from an admin port at %s; is Outrigger running? (%w)", address, err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s; is it the admin port?", address, reply.Status)
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("%s did not answer with Prometheus metrics; is it the admin port? (%w)", address, err)
	}
	return families, nil
}

func targets(families map[string]*dto.MetricFamily) []Target {
	byName := map[string]Target{}
	for metric, add := range columns {
		for _, sample := range families[metrics.Prefix+metric].GetMetric() {
			if name := label(sample, "target"); name != "" {
				target := cmp.Or(byName[name], Target{Name: name, Breaker: Closed, HeadroomPercent: 100})
				add(&target, value(sample))
				byName[name] = target
			}
		}
	}
	var all []Target
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		target := byName[name]
		if calls := target.Attempts - target.Retries; calls > 0 {
			target.AttemptsPerCall = float64(target.Attempts) / float64(calls)
		}
		all = append(all, target)
	}
	return all
}

func label(sample *dto.Metric, name string) string {
	for _, pair := range sample.GetLabel() {
		if pair.GetName() == name {
			return pair.GetValue()
		}
	}
	return ""
}

// value reads a counter or a gauge. Envoy's are whole numbers.
func value(sample *dto.Metric) int {
	return int(sample.GetCounter().GetValue() + sample.GetGauge().GetValue())
}
