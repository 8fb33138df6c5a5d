// Package demo stages a short outage between two fake providers, and tells what really happened: to a client
// behind Outrigger, and to the same client on its own. It needs no key and no network.
package demo

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/outrigger-dev/outrigger/config"
	"github.com/outrigger-dev/outrigger/internal/cli/launch"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// The providers' names. The client speaks the primary's API, so the backup's answers are translated.
const primary, backup = "claude", "gpt"

// settings is the configuration that the demo shows and runs, less its own addresses.
const settings = `providers:
  claude: {api: anthropic, url: %s}
  gpt: {api: openai, url: %s/v1}
routes:
  - targets: [claude, gpt/gpt-5.5]
    breaker: {reset: 3s}
`

// interval lies between two calls. It is shorter than the wait of the 429, so that this act has just one call.
const interval = 900 * time.Millisecond

var answer = fake.Answer{Text: "Still afloat, thank you.", Gap: 50 * time.Millisecond}

// acts are what the primary does, and for how many calls.
var acts = []struct {
	news  string
	step  fake.Step
	calls int
}{
	{"is healthy", answer, 2},
	{"hits a rate limit", fake.Throttle(fake.Seconds, time.Second), 1},
	{"takes calls again", answer, 2},
	{"is overloaded: the outage begins", fake.Fail(class.Overloaded), 7},
	{"has recovered", answer, 6},
}

// Run plays the demo, which takes about twenty seconds, and writes it to out as it happens.
func Run(ctx context.Context, out io.Writer, color bool) error {
	first, err := fake.Start(fake.Options{Name: primary})
	if err != nil {
		return err
	}
	defer first.Close()
	second, err := fake.Start(fake.Options{Name: backup, Step: answer})
	if err != nil {
		return err
	}
	defer second.Close()

	file := fmt.Sprintf(settings, first.URL(), second.URL())
	c, err := config.Parse("the demo", []byte(file))
	if err == nil {
		err = launch.UseFreePorts(c)
	}
	if err != nil {
		return err
	}
	story := &story{out: out, color: color}
	story.introduce(file)
	gateway, err := launch.Start(ctx, c, launch.Options{Workers: 1, Journal: story.journal, Log: story.aside})
	if err != nil {
		return err
	}
	defer gateway.Stop()

	with := &client{name: "with Outrigger", url: launch.URL(c.Listen)}
	without := &client{name: "without", url: first.URL()}
	if err := play(ctx, story, first, with, without); err != nil {
		return err
	}
	story.conclude(tally(with, first, second), tally(without, first))
	return nil
}

// play has both clients make the same calls at the same moments, and returns when all have ended.
func play(ctx context.Context, story *story, provider *fake.Provider, with, without *client) error {
	var calls sync.WaitGroup
	story.begin()
	number := 0
	for _, act := range acts {
		provider.Play(act.step)
		story.act(primary + " " + act.news)
		for range act.calls {
			number++
			n := number
			calls.Go(func() { without.call(ctx, n) })
			calls.Go(func() { story.outcome(with.call(ctx, n)) })
			if err := sleep(ctx, interval); err != nil {
				story.end()
				calls.Wait()
				return err
			}
		}
	}
	calls.Wait()
	story.end()
	return ctx.Err()
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
