package limiter_test

import (
	"fmt"
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// bar is the least percent of the limit to use, and the most percent of attempts to draw a 429.
type bar struct{ use, refusals float64 }

var (
	withHeaders    = bar{95, 1}
	withoutHeaders = bar{85, 5}
)

// kind is a kind of provider, with a limit of one call a second.
type kind struct {
	name string
	trial
	slowest float64 // the lowest rate at which the bar is met; see TestHardProviders
}

func one(l limit, waits waitStyle) provider { return provider{limits: []limit{l}, waits: waits} }

func requests(depth, reports float64) limit { return limit{rate: 1, depth: depth, reports: reports} }

func tokens(on limiter.Dimension, depth, reports float64) limit {
	return limit{on: on, rate: meanSize, depth: depth, reports: reports}
}

func window(seconds, reports float64) limit {
	return limit{rate: 1, depth: seconds, reports: reports, fixed: true}
}

func (l limit) times(factor float64) limit {
	l.rate *= factor
	return l
}

func (l limit) nearlySpent() limit {
	l.spent = 0.97
	return l
}

func anthropic(binding, other limit) provider {
	return provider{limits: []limit{binding, other.times(5), requests(60, 60).times(5)}, waits: wholeSeconds, rounds: true}
}

func atReply(l limit) provider { return provider{limits: []limit{l}, waits: exactWait, atReply: true} }

// sliced reports a minute's requests, and enforces them in slices of some seconds.
func sliced(seconds float64) provider {
	return provider{limits: []limit{window(seconds, 0), minuteOfRequests}, waits: wholeSeconds}
}

// hold runs each kind at each rate, and holds the mean of a few seeds to the bar.
func hold(t *testing.T, b bar, seconds float64, rates []float64, kinds []kind) {
	t.Helper()
	for _, k := range kinds {
		t.Run(k.name, func(t *testing.T) {
			var row string
			for _, rate := range rates {
				if rate < k.slowest {
					continue
				}
				f := k.at(rate, seconds)
				row += fmt.Sprintf("  %v/s: %.1f%% %.2f%%", rate, f.use(), f.refusals())
				if f.use() < b.use || f.refusals() > b.refusals {
					t.Errorf("at %v a second: %.1f%% of the limit used and %.2f%% refused, want %v", rate, f.use(), f.refusals(), b)
				}
			}
			t.Log(row)
		})
	}
}

func (k kind) at(rate, seconds float64) (sum figures) {
	tr := k.trial
	tr.calls, tr.seconds, tr.limits = rate, seconds, nil
	for _, l := range k.limits {
		tr.limits = append(tr.limits, l.times(rate))
	}
	for seed := range uint64(max(1, min(4, 1000/(rate*seconds)))) {
		f := tr.run(seed)
		sum = figures{sum.attempts + f.attempts, sum.refused + f.refused, sum.used + f.used, sum.allowed + f.allowed}
	}
	return sum
}

var (
	minuteOfRequests = requests(60, 60)
	minuteOfTokens   = tokens(limiter.Tokens, 60, 60)
	minuteOfInput    = tokens(limiter.InputTokens, 60, 60)
	minuteOfOutput   = tokens(limiter.OutputTokens, 60, 60)
)

func TestLimitsAreLearnedFromHeaders(t *testing.T) {
	hold(t, withHeaders, 300, []float64{1, 3, 10}, []kind{
		{name: "a minute of requests", trial: trial{provider: one(minuteOfRequests, exactWait)}},
		{name: "a second of requests", trial: trial{provider: one(requests(1, 60), exactWait)}},
		{name: "a limit by the second", trial: trial{provider: one(requests(1, 1), exactWait)}},
		{name: "an hour of requests", trial: trial{provider: one(limit{rate: 1, depth: 3600, reports: 3600, spent: 0.999}, exactWait)}},
		{name: "no reset", trial: trial{provider: provider{limits: []limit{minuteOfTokens}, noReset: true}}},
		{name: "slow replies", trial: trial{provider: one(minuteOfRequests, exactWait), latency: 20}},
		{name: "slow replies, a second of requests", trial: trial{provider: one(requests(1, 60), exactWait), latency: 5}, slowest: 3},
		{name: "slow replies, read at the reply", trial: trial{provider: atReply(minuteOfRequests), latency: 10}},
		{name: "a minute of tokens", trial: trial{provider: one(minuteOfTokens, exactWait)}},
		{name: "a second of tokens", trial: trial{provider: one(tokens(limiter.Tokens, 1, 60), exactWait)}, slowest: 3},
		{name: "slow replies, three seconds of tokens", trial: trial{provider: one(tokens(limiter.Tokens, 3, 60), exactWait), latency: 10}, slowest: 3},
		{name: "estimates too low", trial: trial{provider: one(minuteOfTokens, exactWait), skew: 1.3}},
		{name: "estimates too high", trial: trial{provider: one(minuteOfTokens, exactWait), skew: 0.7}},
		{name: "estimates too low, slow replies", trial: trial{provider: one(minuteOfTokens, exactWait), skew: 1.3, latency: 10}},
		{name: "estimates too high, slow replies", trial: trial{provider: one(minuteOfTokens, exactWait), skew: 0.7, latency: 10}},
		{name: "estimates too low, read at the reply", trial: trial{provider: atReply(minuteOfTokens), skew: 1.3, latency: 10}, slowest: 3},
		{name: "windows of a minute", trial: trial{provider: one(window(60, 60), wholeSeconds)}, slowest: 3},
		{name: "windows of ten seconds", trial: trial{provider: one(window(10, 10), wholeSeconds)}},
		{name: "windows of a second", trial: trial{provider: one(window(1, 1), exactWait)}},
		{name: "Azure's slices of a second", trial: trial{provider: sliced(1)}, slowest: 3},
		{name: "Azure's slices of ten seconds", trial: trial{provider: sliced(10)}, slowest: 3},
		{name: "Anthropic's input", trial: trial{provider: anthropic(minuteOfInput, minuteOfOutput), latency: 5, skew: 1.3}},
		{name: "Anthropic's input, mostly cached", trial: trial{provider: anthropic(minuteOfInput.times(0.28), minuteOfOutput), latency: 5, cached: 0.8}},
		{name: "Anthropic's output", trial: trial{provider: anthropic(minuteOfOutput, minuteOfInput), latency: 10}},
		{name: "Anthropic's output, streamed", trial: trial{provider: anthropic(minuteOfOutput, minuteOfInput), latency: 10, streams: true}},
		{name: "raised", trial: trial{provider: one(minuteOfRequests, exactWait), changeAt: 100, change: 3}},
		{name: "lowered", trial: trial{provider: one(minuteOfRequests, exactWait), changeAt: 100, change: 0.5}},
	})
}

func TestHeadersHoldInShortRuns(t *testing.T) {
	hold(t, withHeaders, 25, []float64{5, 10, 50, 200}, []kind{
		{name: "a minute of requests", trial: trial{provider: one(minuteOfRequests.nearlySpent(), exactWait)}},
		{name: "a second of requests", trial: trial{provider: one(requests(1, 60), exactWait)}},
		{name: "slow connections", trial: trial{provider: one(minuteOfRequests.nearlySpent(), exactWait), connect: 0.2}},
		{name: "a minute of tokens", trial: trial{provider: one(minuteOfTokens.nearlySpent(), exactWait), skew: 1.3}},
		{name: "Anthropic's input", trial: trial{provider: anthropic(minuteOfInput.nearlySpent(), minuteOfOutput)}},
	})
}

// Finding the windows takes two pauses and a ramp, which weigh in so short a run.
func TestWindowsHoldAtHighRates(t *testing.T) {
	hold(t, bar{92, 1}, 60, []float64{100}, []kind{
		{name: "windows of a second", trial: trial{provider: one(window(1, 1), exactWait)}},
		{name: "Azure's slices of a second", trial: trial{provider: sliced(1)}},
	})
}

func TestLimitsAreLearnedWithoutHeaders(t *testing.T) {
	groq := provider{limits: []limit{requests(60, 0), requests(86_400, 86_400).times(0.33), minuteOfTokens.times(5)}, waits: wholeSeconds}
	hold(t, withoutHeaders, 300, []float64{1, 3, 10}, append(silentKinds(3, requests(60, 0), tokens(limiter.Tokens, 60, 0), requests(1, 0), window(1, 0)),
		kind{name: "windows of a minute", trial: trial{provider: one(window(60, 0), wholeSeconds)}},
		kind{name: "windows of ten seconds", trial: trial{provider: one(window(10, 0), wholeSeconds)}},
		kind{name: "windows of ten seconds, no wait", trial: trial{provider: one(window(10, 0), noWait)}, slowest: 10},
		kind{name: "slow replies", trial: trial{provider: one(requests(60, 0), wholeSeconds), latency: 20}},
		kind{name: "Groq's day, and its minute with no header", trial: trial{provider: groq}},
		kind{name: "climbing waits", trial: trial{provider: one(requests(60, 0), climbingWait)}},
		kind{name: "raised", trial: trial{provider: one(requests(1, 0), wholeSeconds), changeAt: 100, change: 3, settling: 60}},
		kind{name: "lowered", trial: trial{provider: one(requests(1, 0), noWait), changeAt: 100, change: 0.5}, slowest: 10},
	))
}

func TestNoHeadersHoldInShortRuns(t *testing.T) {
	kinds := silentKinds(10, requests(60, 0).nearlySpent(), tokens(limiter.Tokens, 60, 0).nearlySpent(), requests(1, 0))
	hold(t, withoutHeaders, 20, []float64{10, 50, 200}, kinds)
}

// A stray 429 says nothing of the limit, and neither does a calm after it.
func TestAStray429DoesNotSetTheRate(t *testing.T) {
	stray := func(waits waitStyle, seconds float64) provider {
		return provider{limits: []limit{requests(1, 0)}, waits: waits, ban: seconds}
	}
	hold(t, bar{75, 5}, 60, []float64{10, 50}, []kind{
		{name: "a surge after a calm", trial: trial{provider: stray(exactWait, 2), calm: 40}},
		{name: "nothing but 429s, no wait", trial: trial{provider: stray(noWait, 5), offered: 0.8}},
	})
}

// Calls come at 80% of the limit, in bursts that are larger than the provider's bucket.
func TestBurstsAreSmoothed(t *testing.T) {
	bursty := func(name string, l limit, connect float64) kind {
		return kind{name: name, trial: trial{provider: one(l, exactWait), offered: 0.8, batch: 10, connect: connect}}
	}
	hold(t, bar{75, 5}, 300, []float64{3, 10}, []kind{
		bursty("headers", requests(3, 60), 0),
		bursty("headers, slow connections", requests(3, 60), 0.2),
		bursty("headers, tokens, slow connections", tokens(limiter.Tokens, 3, 60), 0.2),
		{name: "headers, slow replies", trial: trial{provider: one(requests(3, 60), exactWait), offered: 0.8, batch: 10, latency: 10}},
		bursty("no headers", requests(3, 0), 0),
	})
}

// Calls come at 80% of the limit, and pile up behind one long pause. The figures are for the 15 s after it.
func TestTheCallsBehindAPauseDoNotLeaveAsAHerd(t *testing.T) {
	const ban = 20
	var kinds []kind
	for _, l := range []limit{requests(1, 0), requests(5, 0), window(1, 0), requests(1, 60)} {
		for _, oneWay := range []float64{0.015, 0.15} {
			p := provider{limits: []limit{l}, waits: exactWait, ban: ban}
			name := fmt.Sprint(l, ", headers ", l.reports > 0, ", a 429 takes ", 2*oneWay, " s")
			kinds = append(kinds, kind{name: name, trial: trial{provider: p, offered: 0.8, oneWay: oneWay}})
		}
	}
	hold(t, bar{70, 15}, banAt+ban+15, []float64{5, 10, 50}, kinds)
}

// silentKinds returns a provider for each limit and each way to name a wait.
func silentKinds(slowest float64, limits ...limit) (kinds []kind) {
	for waits, style := range []string{noWait: "no wait", exactWait: "exact waits", wholeSeconds: "whole seconds"} {
		for _, l := range limits {
			kinds = append(kinds, kind{fmt.Sprint(l, ", ", style), trial{provider: one(l, waitStyle(waits))}, slowest})
		}
	}
	return kinds
}

// Finding a limit takes a few 429s, which weigh more among few calls, and a provider that saves nothing up wastes
// each pause. docs/limits.md lists these providers.
func TestHardProviders(t *testing.T) {
	for _, miss := range []struct {
		name string
		trial
		rate, seconds float64
		bar
	}{
		{"no headers, tokens", trial{provider: one(tokens(limiter.Tokens, 60, 0), noWait)}, 1, 300, bar{95, 12}},
		{"no headers, a short run", trial{provider: one(requests(60, 0).nearlySpent(), noWait)}, 5, 20, bar{95, 6}},
		{"no headers, windows of a second, a short run", trial{provider: one(window(1, 0), wholeSeconds)}, 10, 20, bar{75, 8}},
		{"no headers, windows of a minute, no wait", trial{provider: one(window(60, 0), noWait)}, 3, 300, bar{95, 15}},
		{"no headers, windows of a minute, no wait, faster", trial{provider: one(window(60, 0), noWait)}, 10, 300, bar{95, 8}},
		{"no headers, no burst", trial{provider: one(requests(0.1, 0), wholeSeconds)}, 10, 300, bar{30, 5}},
		{"no headers, climbing waits, a second of requests", trial{provider: one(requests(1, 0), climbingWait)}, 3, 300, bar{65, 5}},
		{"slices of a second", trial{provider: sliced(1)}, 1, 300, bar{95, 1.5}},
		{"estimates too low, read at the reply", trial{provider: atReply(minuteOfTokens), skew: 1.3, latency: 10}, 1, 300, bar{95, 20}},
		{"slow replies, no burst", trial{provider: one(requests(1, 60), exactWait), latency: 5}, 1, 300, bar{80, 15}},
	} {
		hold(t, miss.bar, miss.seconds, []float64{miss.rate}, []kind{{name: miss.name, trial: miss.trial}})
	}
}

func TestAConfiguredLimitIsACeiling(t *testing.T) {
	tr := trial{provider: one(minuteOfRequests.times(20), exactWait), calls: 20, seconds: 60, stated: plan.Limits{RPM: 300, Burst: 5}}
	if f := tr.run(0); f.attempts < 300 || f.attempts > 305 {
		t.Errorf("%v attempts in a minute under rpm 300 and burst 5", f.attempts)
	}
}

func TestAConfiguredLimitIsNoFloor(t *testing.T) {
	tr := trial{provider: one(requests(1, 60).times(10), exactWait), calls: 10, seconds: 60, stated: plan.Limits{RPM: 6000, Burst: 600}}
	if f := tr.run(0); f.refusals() > withHeaders.refusals {
		t.Errorf("%.1f%% refused under an rpm of ten times the provider's", f.refusals())
	}
}
