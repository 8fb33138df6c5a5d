// Package chaos makes calls of every kind through a real Envoy while all but the fallback goes wrong: the primary
// fails in every way or takes its time, clients hang up or try again, one team misbehaves and the others rush at a
// limit, all keys are rotated, the configuration is reloaded and Redis restarts. It judges every reply.
package chaos

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

const (
	clients = 64
	// calm is the time between two reloads or rotations, and for which Redis is up or down.
	calm = 2 * time.Second
	// shortest is the time over which calls are spread if they are few, so that the last meet only rotated keys.
	shortest = (overlap + 3) * calm
)

// Options describe the calls of a Storm.
type Options struct {
	Seed    uint64        // decides what befalls each call
	Slowest time.Duration // slow answers take from a second to this
	// Rarity makes costly calls rare. Each size of request is this many times rarer than the last, and slow
	// answers and long ones follow suit.
	Rarity int
}

// Long returns the options of a storm of many calls, where even rare ones come by the hundred.
func Long(seed uint64, slowest time.Duration) Options {
	return Options{Seed: seed, Slowest: slowest, Rarity: 10}
}

// slowestBefore returns how long an answer may take with that many calls to go, so that a run does not end in
// minutes of waiting for its last few.
func (o Options) slowestBefore(calls int) time.Duration {
	const least, perCall = 3 * time.Second, 2 * time.Millisecond
	return time.Duration(min(float64(o.Slowest), float64(least)+float64(calls)*float64(perCall)))
}

// Storm is a gateway with two workers, its providers and its Redis.
type Storm struct {
	Gateway *harness.Gateway

	options         Options
	keys            *keyring
	primary, backup *fake.Provider
	redis           *harness.Redis
	conversations   map[topic]conversation
	calls           sync.Map // of those under way, by number
	tally           *Tally
}

type topic struct {
	api  *harness.API
	size int
}

type conversation struct {
	harness.Conversation
	checksum uint32
}

// Start runs them for the length of the test.
func Start(t testing.TB, options Options) *Storm {
	t.Helper()
	s := &Storm{options: options, keys: &keyring{dir: t.TempDir()}, conversations: map[topic]conversation{}, tally: newTally()}
	harness.Check(t, s.keys.write())
	for api := range vendors {
		for _, size := range sizes {
			c := harness.NewConversation(api, size)
			s.conversations[topic{api, size}] = conversation{c, api.Checksum(c.Ask("", "", false).Body)}
		}
	}
	s.primary, s.backup, s.redis = s.startProvider(t, primary), s.startProvider(t, backup), harness.StartRedis(t)
	s.Gateway = harness.Start(t, harness.Options{Config: s.config(0)})
	return s
}

func (s *Storm) startProvider(t testing.TB, name string) *fake.Provider {
	return harness.Fake(t, fake.Options{Name: name, Forget: true, Step: fake.Func(func(x *fake.Exchange) {
		_, rest, _ := bytes.Cut(x.Body, []byte(ticket))
		digits, _, _ := bytes.Cut(rest, []byte(`"`))
		number, err := strconv.Atoi(string(digits))
		if c, underWay := s.calls.Load(number); err != nil {
			fake.Status(http.StatusBadRequest, "the request has lost its last question").Play(x)
		} else if underWay {
			s.meet(name, c.(*call), x).Play(x)
		} else {
			fake.Hang.Play(x) // its client has left, so the gateway must too
		}
	})})
}

// meet returns how a provider answers an attempt. It refuses any key but the right one.
func (s *Storm) meet(provider string, c *call, x *fake.Exchange) fake.Step {
	accepted := s.keys.accepted(provider)
	if provider == primary && c.lane.takesClientKey() {
		accepted = []string{c.ownKey()}
	}
	if err := checkKey(x.Hit, c.lane.api(provider), accepted); err != nil {
		c.badKey.Store(new(fmt.Errorf("the %s %w", provider, err)))
		return fake.Fail(class.Auth)
	}
	return c.step(provider, x.Body)
}

// Run makes that many calls, or fewer if the context ends first, and waits for the gateway to come to rest.
// A later run goes on from there. The tally is that of all runs, and the error holds every broken promise.
func (s *Storm) Run(ctx context.Context, calls int) (*Tally, error) {
	tally, first, began := s.tally, s.tally.calls, time.Now()
	raging, stop := context.WithCancel(ctx)
	var upheavals errgroup.Group
	upheavals.Go(func() error {
		return repeat(raging, &tally.reloads, func() error { return s.Gateway.Reload(s.config(tally.reloads + 1)) })
	})
	upheavals.Go(func() error { return repeat(raging, &tally.restarts, s.crashRedis) })
	upheavals.Go(func() error { return repeat(raging, &tally.rotations, s.keys.rotate) })
	var lingering sync.WaitGroup
	harness.Loop(ctx, clients, calls, func(n int) {
		time.Sleep(time.Until(began.Add(shortest / time.Duration(calls) * time.Duration(n))))
		if c := newCall(s.options, first+n, s.options.slowestBefore(calls-n)); c.lingers() {
			lingering.Go(func() { s.play(c) })
		} else {
			s.play(c)
		}
	})
	lingering.Wait()
	tally.took += time.Since(began)
	stop()
	err := errors.Join(upheavals.Wait(), s.Gateway.Settle())
	tally.rejoined = 0
	for _, line := range s.Gateway.Journal() {
		if line.Event == journal.RedisBack {
			tally.rejoined++
		}
	}
	scrape, scrapeErr := s.Gateway.Metrics(metrics.Races, metrics.ClientCalls)
	tally.races = int(scrape.Sum(metrics.Races))
	if open := s.primary.Open() + s.backup.Open(); open > 0 {
		err = errors.Join(err, fmt.Errorf("the providers are still answering %d attempts", open))
	}
	return tally, errors.Join(tally.verdict(scrape), scrapeErr, err)
}

func (s *Storm) play(c *call) {
	s.calls.Store(c.number, c)
	defer s.calls.Delete(c.number)
	conversation := s.conversations[topic{c.lane.client, c.size}]
	renewed := s.keys.renewed()
	reply := c.make(s.Gateway.Client, conversation.Conversation, s.keys)
	s.tally.add(c, reply, renewed, c.judge(reply, conversation.checksum))
}

func (s *Storm) crashRedis() error {
	s.redis.Kill()
	time.Sleep(calm)
	return s.redis.Restart()
}

// repeat brings about an upheaval again and again, and counts them.
func repeat(ctx context.Context, count *int, upheaval func() error) error {
	for ; ; *count++ {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(calm):
		}
		if err := upheaval(); err != nil {
			return err
		}
	}
}
