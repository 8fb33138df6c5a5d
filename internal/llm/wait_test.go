package llm_test

import (
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/chat"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

const (
	none = -1
	ms   = time.Millisecond
	// The provider's clock is a minute behind ours.
	date = "date: Mon, 01 Mar 2027 08:59:00 GMT | "
)

func retryInfo(delay, message string) string {
	return `{"error":{"message":` + llm.Quote(message) + `,"details":[{"retryDelay":` + llm.Quote(delay) + `}]}}`
}

func TestWaits(t *testing.T) {
	for _, c := range []struct {
		head, body   string
		wait, margin time.Duration
		text         string
	}{
		{"retry-after: 9 | x-ms-retry-after-ms: 80 | retry-after-ms: 70.2", "", 71 * ms, 0, "70.2"},
		{"retry-after: 9 | x-ms-retry-after-ms: 80 | retry-after-ms: soon", "", 80 * ms, 0, "80"},
		{"retry-after: 1.1", saying("Try again in 5s"), 1100 * ms, 0, "1.1"},
		{"retry-after: 0", "", 0, 0, "0"},
		{"retry-after: 99999999999999999999", "", 87600 * time.Hour, 0, "99999999999999999999"},
		{"retry-after: -1 | retry-after-ms: NaN | x-ms-retry-after-ms: Inf | x-ratelimit-reset: 0x10", "", none, 0, ""},
		{"retry-after: Mon, 01 Mar 2027 09:00:05 GMT", "", 5000 * ms, 0, "Mon, 01 Mar 2027 09:00:05 GMT"},
		{date + "retry-after: Monday, 01-Mar-27 08:59:05 GMT", "", 5000 * ms, 0, "Monday, 01-Mar-27 08:59:05 GMT"},
		{"retry-after: Mon Mar  1 08:00:00 2027", "", 0, 0, "Mon Mar  1 08:00:00 2027"},

		{"", retryInfo("7s", ""), 7000 * ms, time.Second, "7s"},
		{"", retryInfo("7s", "Please retry in 7.2504s."), 7000 * ms, 251 * ms, "7s"},
		{"", retryInfo("0s", "Please retry in 310.5ms."), 0, 311 * ms, "0s"},
		{"", retryInfo("7.0001s", ""), 7001 * ms, 0, "7.0001s"},

		{"", saying("Please try again in 1h2m3.5s. Thanks."), 3723500 * ms, 0, "1h2m3.5s"},
		{"", saying("Try again in a while, or retry after 1 minute 5 seconds."), 65000 * ms, 0, "1 minute 5 seconds"},
		{"", saying("Retry in 250µs"), ms, 0, "250µs"},
		{"", saying("Try again in 3 steps"), none, 0, ""},

		{"x-ratelimit-remaining-requests: 0 | x-ratelimit-reset-requests: 2s | x-ratelimit-remaining-tokens: 0 | x-ratelimit-reset-tokens: 3", "", 3000 * ms, 0, "3"},
		{"x-ratelimit-remaining-project-tokens: 0 | x-ratelimit-reset-project-tokens: 20ms | x-ratelimit-reset: 9", "", 20 * ms, 0, "20ms"},
		{"x-ratelimit-remaining-requests: -1 | x-ratelimit-reset-requests: 0 | x-ratelimit-remaining-tokens: 1 | x-ratelimit-reset-tokens: 1s", "", none, 0, ""},
		{date + "anthropic-ratelimit-output-tokens-remaining: 0 | anthropic-ratelimit-output-tokens-reset: 2027-03-01T09:59:04+01:00", "", 4000 * ms, 0, "2027-03-01T09:59:04+01:00"},

		{"x-ratelimit-reset: 1803891606", "", 6000 * ms, 0, "1803891606"},
		{"", `{"error":{"metadata":{"headers":{"X-RateLimit-Reset":"1803891600250"}}}}`, 250 * ms, 0, "1803891600250"},
		{"x-amz-retry-after: 40", "", 40 * ms, 0, "40"},
		{"", `{"cloudflare_error":true,"retry_after":30}`, 30000 * ms, 0, "30"},
	} {
		v := classify(chat.Protocol, 429, c.head, c.body)
		if v.HasWait != (c.wait != none) || v.Wait != max(c.wait, 0) || v.Margin != c.margin || v.WaitText != c.text {
			t.Errorf("%s %s: got %+v, want %v + %v", c.head, c.body, v, c.wait, c.margin)
		}
	}
}

// FuzzWaits puts one text wherever a wait or a limit can stand, and so reaches every parser.
func FuzzWaits(f *testing.F) {
	for _, seed := range []string{
		"17", "0.5", "1e308", "-3", "2m59.56s", "36s", "9 days", "1803891600250", "2027-03-01T09:00:04Z",
		"Mon, 01 Mar 2027 09:00:05 GMT", "9999999999999h9999999999999h",
	} {
		f.Add(seed, "Mon, 01 Mar 2027 08:59:00 GMT")
	}
	f.Fuzz(func(t *testing.T, text, date string) {
		for _, place := range [][2]string{
			{"retry-after-ms: " + text, ""},
			{"retry-after: " + text, ""},
			{"x-ratelimit-reset: " + text, ""},
			{"x-ratelimit-limit-tokens: 9 | x-ratelimit-remaining-tokens: 0 | x-ratelimit-reset-tokens: " + text, ""},
			{"x-ratelimit-limit-tokens: " + text + " | x-ratelimit-remaining-tokens: " + date, ""},
			{"", retryInfo(text, "retry in "+date)},
			{"", saying("try again in " + text)},
		} {
			head := place[0] + " | date: " + date
			v := classify(chat.Protocol, 429, head, place[1])
			if v.Wait < 0 || v.Wait > 87600*time.Hour || v.Wait%ms != 0 || v.Margin < 0 || v.Margin > time.Second {
				t.Errorf("%q: %+v", place, v)
			}
			r := llm.Limits(headers(head), now)[limiter.Tokens]
			if sane := r.Remaining >= 0 && r.Remaining <= r.Limit && r.Limit <= 1e15 && r.Reset >= 0; !sane {
				t.Errorf("%q: %+v", place, r)
			}
		}
	})
}

func TestLimits(t *testing.T) {
	const tokens = "x-ratelimit-limit-tokens: 900 | x-ratelimit-remaining-tokens: 800 | "
	for head, want := range map[string]limiter.Readings{
		tokens + "x-ratelimit-reset-tokens: 1m2s | x-ratelimit-limit-requests: 60 | x-ratelimit-remaining-requests: 0 | x-ratelimit-reset-requests: 7": {
			limiter.Requests: {Limit: 60, Reset: 7 * time.Second},
			limiter.Tokens:   {Limit: 900, Remaining: 800, Reset: 62 * time.Second},
		},
		tokens + "x-ratelimit-limit-project-tokens: 100 | x-ratelimit-remaining-project-tokens: 50":     {limiter.Tokens: {Limit: 100, Remaining: 50}},
		tokens + "x-ratelimit-limit-project-tokens: 999 | x-ratelimit-remaining-project-tokens: 990":    {limiter.Tokens: {Limit: 900, Remaining: 800}},
		"x-ratelimit-limit-req-minute: 6 | x-ratelimit-remaining-req-minute: 7":                         {limiter.Requests: {Limit: 6, Remaining: 6}},
		"x-ratelimit-limit-tokens-minute: 6 | x-ratelimit-remaining-tokens-minute: 5":                   {limiter.Tokens: {Limit: 6, Remaining: 5}},
		"x-ratelimit-limit-tokens: -1 | x-ratelimit-remaining-tokens: -1 | x-ratelimit-reset-tokens: 0": {},
		"x-ratelimit-limit-tokens: 9 | x-ratelimit-remaining-requests: 9 | anthropic-ratelimit-: 1":     {},
		"x-ratelimit-limit-tokens: lots | x-ratelimit-remaining-tokens: 9":                              {},
		date + "anthropic-ratelimit-tokens-limit: 30 | anthropic-ratelimit-tokens-remaining: 3 | " +
			"anthropic-ratelimit-input-tokens-limit: 20 | anthropic-ratelimit-input-tokens-remaining: 2 | " +
			"anthropic-ratelimit-input-tokens-reset: 2027-03-01T08:59:09Z | " +
			"anthropic-ratelimit-output-tokens-limit: 10 | anthropic-ratelimit-output-tokens-remaining: 1": {
			limiter.InputTokens:  {Limit: 20, Remaining: 2, Reset: 9 * time.Second},
			limiter.OutputTokens: {Limit: 10, Remaining: 1},
		},
	} {
		var got limiter.Readings
		h := headers(head)
		if allocs := testing.AllocsPerRun(5, func() { got = llm.Limits(h, now) }); got != want || allocs != 0 {
			t.Errorf("%s: got %+v with %v allocations, want %+v", head, got, allocs, want)
		}
	}
}
