package config

import (
	"slices"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
)

var (
	usualFallbacks = []class.Class{
		class.RateLimited, class.Overloaded, class.ServerError, class.Timeout, class.Connection,
		class.QuotaExhausted, class.TooLargeForLimit, class.Unavailable,
	}
	allowedFallbacks = append(slices.Clone(usualFallbacks), class.ContextLength, class.ContentFilter, class.Auth, class.NotFound)

	defaultPolicy = plan.Policy{
		Retry:      plan.Retry{MaxAttempts: 4, Base: 500 * time.Millisecond, Max: 30 * time.Second, Patience: 2 * time.Second, MaxWait: time.Minute},
		Timeouts:   plan.Timeouts{FirstToken: 10 * time.Minute, Attempt: 10 * time.Minute, Total: 15 * time.Minute, Idle: 5 * time.Minute},
		Breaker:    plan.Breaker{Threshold: 5, Reset: 30 * time.Second},
		FallbackOn: class.SetOf(usualFallbacks...),
	}
)

// policyFields are the keys that stand at the top level or on a route.
func policyFields(p *plan.Policy, moreTimeouts ...field) []field {
	const instant = time.Millisecond
	return []field{
		{"retry", "How often a call is tried, and how long it waits.", object(
			field{"max_attempts", "The most attempts of one call, over all its targets together.", count(&p.Retry.MaxAttempts, plan.MaxAttempts)},
			field{"base", "The longest first backoff. It doubles with each retry.", duration(&p.Retry.Base, instant)},
			field{"max", "The longest backoff.", duration(&p.Retry.Max, instant)},
			field{"patience", "How long a call stays with one target while another is ready.", duration(&p.Retry.Patience, 0)},
			field{"max_wait", "All waits of one call together.", duration(&p.Retry.MaxWait, 0)},
			field{"wait_out", "How long a call waits for an outage to pass instead of failing. By default it does not.", duration(&p.Retry.WaitOut, 0)},
		)},
		{"timeouts", "How long silence may last. No timer cuts a flowing stream.", object(append(moreTimeouts,
			field{"first_token", "Until a stream's first token, if another target is ready.", duration(&p.Timeouts.FirstToken, instant)},
			field{"attempt", "One attempt, until the answer starts.", duration(&p.Timeouts.Attempt, instant)},
			field{"total", "The whole call, until the answer starts.", duration(&p.Timeouts.Total, instant)},
			field{"idle", "Silence after the answer has started.", duration(&p.Timeouts.Idle, instant)},
		)...)},
		{"breaker", "When a failing target is left alone.", object(
			field{"threshold", "The failures in a row that open the breaker.", count(&p.Breaker.Threshold, maxThreshold)},
			field{"reset", "How long it stays open before a probe.", duration(&p.Breaker.Reset, instant)},
		)},
		{"hedge", "When a silent attempt is raced by the next target: auto, off or a duration.", hedge(&p.Hedge)},
		{"fallback_on", "The classes of failure that may move a call to the next target.", fallbackOn(&p.FallbackOn)},
		{"hold", "How long a stream is held back, so that a failure is retried unseen.", hold(&p.HoldComplete)},
	}
}

func fallbackOn(set *class.Set) shape {
	names := make([]string, len(allowedFallbacks))
	for i, c := range allowedFallbacks {
		names[i] = c.String()
	}
	var given class.Set
	member := scalar(schema{"enum": names}, func(v value, name string) {
		switch c, err := class.Parse(name); {
		case err != nil:
			v.fail("%s is not a class of failure; %s", quote(name), suggest(name, names))
		case !slices.Contains(allowedFallbacks, c):
			v.fail("%s may not cause a fallback, which would hide a mistake that needs mending; remove it", c)
		default:
			given |= class.SetOf(c)
		}
	})
	return list(class.Count, func() shape { return member }).then(func(v value) {
		if *set = given; isNull(v.node) {
			v.fail("has no value; write [] for no fallback at all, or remove it for the default")
		}
	})
}

func hedge(h *plan.Hedge) shape {
	words := map[string]plan.Hedge{"auto": {}, "off": {Off: true}, "false": {Off: true}} // YAML tools rewrite off as false
	var after time.Duration
	stated := duration(&after, time.Millisecond)
	return scalar(schema{"anyOf": []schema{{"enum": []any{"auto", "off", false}}, stated.schema}, "default": "auto"}, func(v value, text string) {
		word, known := words[text]
		switch {
		case known:
			*h = word
		case strings.ContainsAny(text, "0123456789"):
			stated.read(v)
			*h = plan.Hedge{After: after}
		default:
			v.fail("%s is not known; write auto, off, or a duration such as 20s", quote(text))
		}
	})
}

func hold(complete *bool) shape {
	var until string
	return choice(&until, "first_token", "complete").then(func(value) { *complete = until == "complete" })
}

// limitFields are the keys that stand on a provider or a target. finishLimits must follow them.
func limitFields(l *plan.Limits) []field {
	return []field{
		{"rpm", "Requests a minute. Without it, the limit is learned.", count(&l.RPM, maxRequests)},
		{"burst", "Requests that may leave at once. By default a tenth of rpm, at least 1.", count(&l.Burst, maxRequests)},
		{"tpm", "Tokens a minute. Without it, the limit is learned.", count(&l.TPM, maxTokens)},
		{"max_concurrent", "Attempts under way at once.", count(&l.MaxConcurrent, maxRequests)},
	}
}

func finishLimits(v value, l *plan.Limits) {
	switch {
	case l.RPM == 0 && l.Burst != 0:
		v.at("burst").fail("has no effect without rpm; add rpm, or remove it")
	case l.RPM != 0 && l.Burst == 0:
		l.Burst = max(l.RPM/10, 1)
	}
}
