package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// wantPace wants the primary's requests since began to have fitted a bucket.
func (s *scene) wantPace(began time.Time, rpm, burst int) {
	s.t.Helper()
	for i, hit := range s.a.Hits() {
		if earliest := time.Duration(i+1-burst) * time.Minute / time.Duration(rpm); hit.At.Sub(began) < earliest {
			s.t.Fatalf("request %d came after %v, want %v at the earliest", i+1, hit.At.Sub(began), earliest)
		}
	}
}

// prompts returns what the primary was asked, in order.
func (s *scene) prompts() []string {
	var prompts []string
	for _, hit := range s.a.Hits() {
		prompts = append(prompts, hit.JSON("messages.0.content").Str)
	}
	return prompts
}

// untilQueued waits until so many calls are waiting for the primary.
func (s *scene) untilQueued(n int) {
	s.t.Helper()
	s.wantCount(float64(n), metrics.QueueDepth, "target="+s.a.Name())
}

func TestCallsQueueForOneBucketAcrossWorkers(t *testing.T) {
	tests := table{t: t}
	for name, with := range map[string]setup{
		"provider":      {a: fake.OK, aWith: "rpm: 300, burst: 4"},
		"target":        {a: fake.OK, route: "targets: [{provider: $a, rpm: 300, burst: 4}]"},
		"both":          {a: fake.OK, aWith: "rpm: 300, burst: 4", route: "targets: [{provider: $a, rpm: 6000}]"},
		"with_retries":  {a: fake.Times(8, down, fake.OK), aWith: "rpm: 300, burst: 4", route: "retry: {max_attempts: 9}, " + steadyBreaker},
		"clients_keyed": {a: fake.OK, aWith: "rpm: 300, burst: 4, key_env: null"},
	} {
		tests.add(name, with, func(_ *testing.T, s *scene) {
			began := time.Now()
			s.together(20, ask{}).from(s.a)
			s.wantPace(began, 300, 4)
		})
	}
	tests.run()
}

func TestAProvidersLimitSpansItsModels(t *testing.T) {
	s := start(t, setup{a: fake.OK, aWith: "rpm: 1, burst: 2", b: fake.OK})
	for i, server := range []*fake.Provider{s.a, s.a, s.b} {
		s.call(ask{fields: object{"model": fmt.Sprint(s.name, "-model-", i)}}).from(server)
	}
}

func TestTheBurstGoesAtOnceAndTheRestSpillsOver(t *testing.T) {
	s := start(t, setup{a: fake.OK, aWith: "rpm: 1, burst: 5", b: fake.OK})
	s.together(16, ask{}).ok()
	s.wantHits(5, 11)
}

func TestAQueueBeyondMaxWaitIsRefusedWithTheTrueWait(t *testing.T) {
	s := start(t, setup{a: fake.OK, aWith: "rpm: 1", route: "retry: {max_wait: 20s}"})
	s.call(ask{}).from(s.a)
	s.call(ask{}).fails(http.StatusTooManyRequests).promptly().retryAfter(30, 61)
	s.wantHits(1)
}

func TestTheQueueIsFirstComeFirstServed(t *testing.T) {
	gate, open := newGate()
	s := start(t, setup{a: fake.Gated(gate, fake.OK), aWith: "max_concurrent: 1"})
	order := []string{"first", "second", "third", "fourth", "fifth", "sixth"}
	var calls []func() replies
	for ahead, prompt := range order {
		calls = append(calls, s.begin(1, ask{prompt: prompt}))
		s.untilHits(s.a, 1)
		s.untilQueued(ahead)
	}
	open()
	for _, call := range calls {
		call().from(s.a)
	}
	equal(t, "the order", fmt.Sprint(s.prompts()), fmt.Sprint(order))
}

func TestACancelledCallGivesBackItsPlace(t *testing.T) {
	// With a permit every 20 s, the third in the queue would have to wait for too long.
	s := start(t, setup{a: fake.OK, aWith: "rpm: 3, burst: 1", route: "retry: {max_wait: 40s}"})
	s.call(ask{}).from(s.a)
	hangUp, now := newGate()
	queued := s.begin(2, ask{hangUp: hangUp})
	s.untilQueued(2)
	now()
	queued()
	s.untilQueued(0)
	s.call(ask{}).from(s.a)
	s.wantHits(2)
}

func TestLowPriorityYields(t *testing.T) {
	s := start(t, setup{a: fake.OK, aWith: "rpm: 120, burst: 1"})
	began := time.Now()
	batch := s.begin(14, ask{prompt: "batch", headers: map[string]string{header.Priority: "low"}})
	s.untilHits(s.a, 2)
	s.call(ask{prompt: "urgent"}).from(s.a)
	batch().from(s.a)
	s.wantPace(began, 120, 1)
	if place := slices.Index(s.prompts(), "urgent"); place > 8 {
		t.Errorf("the urgent call was request %d of 15", place+1)
	}
}

func TestMaxConcurrent(t *testing.T) {
	tests := table{t: t}
	streaming, finish := newGate()
	tests.add("holds_to_the_end_of_a_stream", setup{a: fake.Answer{Gate: streaming}, aWith: "max_concurrent: 3"}, func(t *testing.T, s *scene) {
		result := s.begin(12, streamed)
		s.untilHits(s.a, 3)
		time.Sleep(watch)
		finish()
		result().from(s.a)
		equal(t, "the most requests at once", s.a.Peak(), 3)
	})
	tests.add("failures_give_their_place_back", setup{a: fake.Sequence(down, fake.Reset, fake.OK), aWith: "max_concurrent: 1"}, func(_ *testing.T, s *scene) {
		s.inTurn(2, ask{}).from(s.a)
	})
	tests.add("cancels_give_their_place_back", setup{a: fake.Times(2, fake.Hang, fake.OK), aWith: "max_concurrent: 2"}, func(_ *testing.T, s *scene) {
		s.abandon(2, ask{})
		s.call(ask{}).from(s.a).promptly()
	})
	gate, open := newGate()
	tests.add("spills_over", setup{
		a: fake.Gated(gate, fake.OK), aWith: "max_concurrent: 2", b: fake.OK, route: "retry: {patience: 200ms}",
	}, func(_ *testing.T, s *scene) {
		calls := s.begin(6, ask{})
		s.untilHits(s.b, 4)
		open()
		calls().ok()
		s.wantHits(2, 4)
	})
	tests.run()
}
