//go:build pacing

package pacing

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

var length = flag.Duration("length", time.Minute, "how long calls are offered")

const (
	perSecond = 10 // calls that every limit comes to
	rpm       = 60 * perSecond
	meanSize  = 1000 // tokens
	tpm       = rpm * meanSize
	latency   = 300 * time.Millisecond
	// A full bucket would serve twice its rate for a whole minute, and nothing would be measured.
	nearlySpent = 0.97
)

// scenario is a provider with one limit.
type scenario struct {
	name string
	fake.Limits
}

var scenarios = []scenario{
	{"requests, OpenAI's headers", fake.Limits{RPM: rpm, Spent: nearlySpent, Headers: fake.OpenAIHeaders}},
	{"requests, a second's burst, OpenAI's headers", fake.Limits{RPM: rpm, Burst: perSecond, Headers: fake.OpenAIHeaders}},
	{"tokens, OpenAI's headers", fake.Limits{TPM: tpm, Spent: nearlySpent, Headers: fake.OpenAIHeaders}},
	{"tokens, Anthropic's headers", fake.Limits{TPM: tpm, Spent: nearlySpent, Headers: fake.AnthropicHeaders}},
	{"requests, no headers", fake.Limits{RPM: rpm, Spent: nearlySpent}},
	{"requests, a second's burst, no headers", fake.Limits{RPM: rpm, Burst: perSecond}},
	{"tokens, no headers", fake.Limits{TPM: tpm, Spent: nearlySpent}},
}

// bar returns the least percent of the limit to use, and the most percent of attempts to draw a 429.
func (s scenario) bar() (use, refused float64) {
	if s.Headers == fake.NoHeaders {
		return 85, 5
	}
	return 95, 1
}

// allowed returns all that the provider's bucket can give in a run.
func (s scenario) allowed() float64 {
	perMinute := float64(s.RPM + s.TPM)
	size := perMinute
	if s.Burst > 0 {
		size = float64(s.Burst)
	}
	return size*(1-s.Spent) + perMinute*length.Minutes()
}

// figures are the result of a run, in percent.
type figures struct{ use, refused, failed float64 }

func TestTwiceTheLimit(t *testing.T) {
	through, direct := make([]figures, len(scenarios)), make([]figures, len(scenarios))
	behind, providers, routes := make([]*fake.Provider, len(scenarios)), harness.Map{}, []harness.Map{}
	for i, s := range scenarios {
		behind[i] = s.serve(t)
		providers[model(i)] = harness.Entry(behind[i], nil)
		routes = append(routes, harness.Map{"model": model(i), "targets": []string{model(i)}})
	}
	gateway := harness.Start(t, harness.Options{Config: harness.Map{"providers": providers, "routes": routes}})

	noRetries := option.WithMaxRetries(0)
	var runs sync.WaitGroup
	for i, s := range scenarios {
		bare := s.serve(t)
		runs.Go(func() { through[i] = s.measure(t.Context(), behind[i], gateway.URL(), model(i), noRetries) })
		runs.Go(func() { direct[i] = s.measure(t.Context(), bare, bare.URL(), model(i)) })
	}
	runs.Wait()

	report(through, direct)
	for i, s := range scenarios {
		if use, refused := s.bar(); through[i].use < use || through[i].refused > refused {
			t.Errorf("%s: want at least %v%% of the limit used, and at most %v%% of attempts refused", s.name, use, refused)
		}
	}
}

func model(scenario int) string { return fmt.Sprint("model-", scenario) }

func (s scenario) serve(t *testing.T) *fake.Provider {
	t.Helper()
	provider := harness.Provider(t, s.name, nil)
	provider.Play(fake.Meter(s.Limits, fake.Delay(latency, fake.OK)))
	return provider
}

// measure offers calls at url, and sums up what reached the provider in that time.
func (s scenario) measure(ctx context.Context, p *fake.Provider, url, model string, options ...option.RequestOption) figures {
	client := openai.NewClient(append(options, option.WithBaseURL(url+"/v1"), option.WithAPIKey("unused"))...)
	failed := offer(ctx, client, model)

	hits := p.Hits()
	var attempts, refused, used float64
	for _, hit := range hits {
		if hit.At.Sub(hits[0].At) > *length {
			break
		}
		attempts++
		switch {
		case hit.Status == http.StatusTooManyRequests:
			refused++
		case s.TPM > 0:
			used += float64(len(hit.Body) / 4)
		default:
			used++
		}
	}
	return figures{use: 100 * used / s.allowed(), refused: 100 * refused / attempts, failed: failed}
}

// offer starts calls of mixed sizes at twice the limit, and returns the percent that ended in an error.
// Calls that still wait at the end are cancelled, and have not failed.
func offer(ctx context.Context, client openai.Client, model string) float64 {
	ctx, cancel := context.WithTimeout(ctx, *length+time.Second)
	defer cancel()
	var calls sync.WaitGroup
	var failed atomic.Int64
	began, total := time.Now(), int(2*perSecond*length.Seconds())
	for n := range total {
		time.Sleep(time.Until(began.Add(time.Duration(n) * time.Second / (2 * perSecond))))
		prompt := strings.Repeat("tok ", meanSize/2+n*617%meanSize)
		calls.Go(func() {
			_, err := client.Chat.Completions.New(ctx, openai.ChatCompletionNewParams{
				Model: model, Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
			})
			if err != nil && ctx.Err() == nil {
				failed.Add(1)
			}
		})
	}
	calls.Wait()
	return 100 * float64(failed.Load()) / float64(total)
}

func report(through, direct []figures) {
	fmt.Printf("%d calls a second against a limit of %d, for %v, with nothing configured\n\n", 2*perSecond, perSecond, *length)
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tOutrigger\t\t\tSDK retries alone\t\t")
	fmt.Fprintln(table, "Provider\tlimit used\t429s\tcalls failed\tlimit used\t429s\tcalls failed")
	for i, s := range scenarios {
		fmt.Fprint(table, s.name)
		for _, f := range []figures{through[i], direct[i]} {
			fmt.Fprintf(table, "\t%.1f%%\t%.1f%%\t%.1f%%", f.use, f.refused, f.failed)
		}
		fmt.Fprintln(table)
	}
	table.Flush()
}
