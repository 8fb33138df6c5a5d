package main

import (
	"testing"

	"github.com/outrigger-dev/outrigger/internal/core/journal"
)

func TestDescribe(t *testing.T) {
	for want, line := range map[string]journal.Line{
		"attempt 1 on a/m failed: rate_limited (429), asked to wait 2; retrying in 2.1s [r1]": {
			Event: journal.AttemptFailed, RequestID: "r1", Attempt: 1, Target: "a/m", Status: 429, Class: "rate_limited",
			Wait: "2", DelayMS: new(int64(2100)), Next: journal.Retry,
		},
		"attempt 3 on a failed: connection; falling back to b/m": {
			Event: journal.AttemptFailed, Attempt: 3, Target: "a", Class: "connection", DelayMS: new(int64(0)), Next: journal.Fallback, To: "b/m",
		},
		"b was passed over: n above 1":    {Event: journal.PassedOver, Target: "b", Reason: "n above 1"},
		"the breaker of a?[2J? opened":    {Event: journal.BreakerOpened, Target: "a\x1b[2J\n"},
		"Redis is out of reach: no reply": {Event: journal.RedisLost, Reason: "no reply"},
	} {
		if got := describe(line); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}
