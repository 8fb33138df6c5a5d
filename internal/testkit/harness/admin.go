package harness

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// Admin returns a page of the admin port, such as /config_dump.
func (g *Gateway) Admin(path string) (string, error) {
	reply := Get("http://" + g.AdminAddr + path)
	return reply.Body, reply.Err
}

// MemoryInUse returns Envoy's resident memory in MB, less its heap's free pages. Compiling the module leaves tens of
// MB of those, in which a small load would hide.
func (g *Gateway) MemoryInUse() (float64, error) {
	resident := g.Envoy.Memory()
	heap, err := g.Admin("/memory")
	return resident - (gjson.Get(heap, "pageheap_free").Float()+gjson.Get(heap, "total_thread_cache").Float())/MB, err
}

// Metrics is one scrape, by the name of each family.
type Metrics map[string]*dto.MetricFamily

// Metrics scrapes Outrigger's metrics: all, or only those given, less their series that were never written.
// Gauges are up to a second old.
func (g *Gateway) Metrics(only ...metrics.Metric) (Metrics, error) {
	var names []string
	for _, metric := range only {
		names = append(names, metric.Name+"$")
	}
	path := "/stats/prometheus?filter=" + metrics.Prefix
	if only != nil { // on a gateway with hundreds of providers, this is many times cheaper
		path = "/stats/prometheus?usedonly&filter=" + url.QueryEscape(strings.Join(names, "|"))
	}
	// Envoy serves one scrape at a time, so tests that poll at once share it.
	page, err, _ := g.scrapes.Do(path, func() (any, error) { return g.Admin(path) })
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(strings.NewReader(page.(string)))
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

// Settle waits until the gateway holds nothing of past calls. It fails if that does not happen, or if the module
// has ever panicked or been restarted.
func (g *Gateway) Settle() error {
	time.Sleep(1500 * time.Millisecond) // gauges are up to a second old
	var err error
	Eventually(30*time.Second, func() bool {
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
