package rig

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// Admin returns a page of the admin port, such as /config_dump.
func (g *Gateway) Admin(path string) (string, error) { return get("http://" + g.AdminAddr + path) }

// Metrics is one scrape, by the name of each family.
type Metrics map[string]*dto.MetricFamily

// Metrics scrapes Outrigger's metrics: all, or only those given. Gauges are up to a second old.
func (g *Gateway) Metrics(only ...metrics.Metric) (Metrics, error) {
	var names []string
	for _, metric := range only {
		names = append(names, metric.Name+"$")
	}
	page, err := g.Admin("/stats/prometheus?filter=" + url.QueryEscape(cmp.Or(strings.Join(names, "|"), metrics.Prefix)))
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(page))
}

// Sum adds up the series of a metric that have all the given labels, each written as name=value.
// A histogram gives its count.
func (m Metrics) Sum(metric metrics.Metric, labels ...string) float64 {
	var sum float64
	for _, series := range m[metrics.Prefix+metric.Name].GetMetric() {
		matches := 0
		for _, label := range series.GetLabel() {
			if slices.Contains(labels, label.GetName()+"="+label.GetValue()) {
				matches++
			}
		}
		if matches == len(labels) {
			sum += series.GetCounter().GetValue() + series.GetGauge().GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

var client = &http.Client{Timeout: Patience, Transport: &http.Transport{DisableKeepAlives: true}}

func get(address string) (string, error) {
	response, err := client.Get(address)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", address, response.Status, body)
	}
	return string(body), err
}
