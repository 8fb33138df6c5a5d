package fleet

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const password = "a password\twith $ and *3 in it"

// entry returns a provider's part of the configuration.
func entry(p *fake.Provider, limits harness.Map) harness.Map {
	keys := harness.Entry(p, limits)
	keys["key_env"] = harness.KeyEnv
	return keys
}

type envoy struct {
	*harness.Gateway
	client openai.Client
}

func startEnvoys(t *testing.T, count int, config harness.Map) []*envoy {
	t.Helper()
	envoys, errs := make([]*envoy, count), make([]error, count)
	var started sync.WaitGroup
	for i := range envoys {
		started.Go(func() {
			var g *harness.Gateway
			if g, errs[i] = harness.Launch(harness.Options{Config: config, Env: []string{"REDIS_PASSWORD=" + password}}); errs[i] != nil {
				return
			}
			pool := &http.Transport{MaxIdleConnsPerHost: 256}
			envoys[i] = &envoy{g, openai.NewClient(option.WithBaseURL(g.URL()+"/v1"), option.WithAPIKey("unused"),
				option.WithMaxRetries(0), option.WithHTTPClient(&http.Client{Transport: pool}))}
			t.Cleanup(func() {
				pool.CloseIdleConnections()
				if err := g.Stop(); err != nil {
					t.Error(err)
				}
			})
		})
	}
	started.Wait()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
	return envoys
}

// ask returns the text of the answer.
func (e *envoy) ask(ctx context.Context, model string) (string, error) {
	answer, err := e.client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{
		Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")},
	})
	if err != nil {
		return "", err
	}
	return answer.Choices[0].Message.Content, nil
}

func (e *envoy) wantAnswer(t *testing.T, model string, from *fake.Provider) {
	t.Helper()
	if text, err := e.ask(t.Context(), model); text != fake.Greeting(from.Name()) {
		t.Fatalf("got %q (%v), want the answer of %s", text, err, from.Name())
	}
}

func (e *envoy) awaitMetric(t *testing.T, metric metrics.Metric, want func(float64) bool, labels ...string) {
	t.Helper()
	var got float64
	if !harness.Eventually(30*time.Second, func() bool {
		all, err := e.Metrics()
		got = all.Sum(metric, labels...)
		return err == nil && want(got)
	}) {
		t.Fatalf("%s%v stays at %v\n%s", metric.Name, labels, got, e.Output())
	}
}

func (e *envoy) awaitRedis(t *testing.T, up float64) {
	t.Helper()
	e.awaitMetric(t, metrics.RedisUp, func(v float64) bool { return v == up })
}

// awaitLog returns the lines of one event, once there is one.
func (e *envoy) awaitLog(t *testing.T, event journal.Event) (lines []journal.Line) {
	t.Helper()
	if !harness.Eventually(30*time.Second, func() bool {
		for _, line := range e.Journal() {
			if line.Event == event {
				lines = append(lines, line)
			}
		}
		return lines != nil
	}) {
		t.Fatalf("no %s was logged\n%s", event, e.Output())
	}
	return lines
}

// press keeps a number of calls open on each Envoy until the returned function is called, which waits for them.
func press(t *testing.T, envoys []*envoy, model string, callers ...int) (stop func()) {
	t.Helper()
	done := make(chan struct{})
	var running sync.WaitGroup
	for i, e := range envoys {
		for range callers[i] {
			running.Go(func() {
				for {
					select {
					case <-done:
						return
					default:
					}
					if _, err := e.ask(t.Context(), model); err != nil {
						t.Errorf("a call was lost: %v", err)
						return
					}
				}
			})
		}
	}
	return func() {
		close(done)
		running.Wait()
	}
}

// use waits until a provider has had the attempts that rpm allows in a span, and returns their rate as a percentage of rpm.
func use(p *fake.Provider, rpm int, span time.Duration) float64 {
	before, began := p.Count(), time.Now()
	harness.Eventually(span+30*time.Second, func() bool { return float64(p.Count()-before) >= float64(rpm)*span.Minutes() })
	return 100 * float64(p.Count()-before) / (float64(rpm) * time.Since(began).Minutes())
}
