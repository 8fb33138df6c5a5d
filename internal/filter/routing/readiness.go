package routing

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

const (
	// A route is sampled at most once a second, and after a larger request less often, so that translating samples takes
	// the same small share of a worker's time whatever their size.
	sampleEvery   = time.Second
	samplePerByte = 50 * time.Microsecond
	// maxSample keeps a sample from holding up the worker's streams.
	maxSample = 1 << 20
	// logEvery is how often the same reason is logged for a target.
	logEvery = 10 * time.Minute
)

// readiness is what samples have shown of one fallback.
type readiness struct {
	blocked  metrics.Series
	reason   string
	loggedAt clock.Instant
}

// CheckReadiness now and then prepares the attached request for each fallback, and sends nothing, so that one that
// could not take it is known before an outage.
func CheckReadiness(c *Candidates) {
	r, w := c.request, c.request.table.Worker
	size := r.Body.buffer.Len()
	if len(c.Stages) == 1 || w.Now < c.nextSample || r.Endpoint.Kind != llm.Generate || size > maxSample {
		return
	}
	c.nextSample = w.Now.Add(sampleEvery + time.Duration(size)*samplePerByte)
	defer r.ForgetTranslations() // a healthy call has no use for them
	for target := len(c.Stages[0]); target < len(c.Targets); target++ {
		reason := c.WhyNot(target)
		if reason == "" {
			if _, err := Prepare(c, target); err != nil {
				reason = err.Error()
			}
		}
		if t := &c.Targets[target].readiness; reason != "" {
			t.blocked.Record(1)
			if reason != t.reason || w.Now.Sub(t.loggedAt) >= logEvery {
				t.reason, t.loggedAt = reason, w.Now
				w.Log(journal.Line{Event: journal.CannotFallBack, Route: c.Name, Target: c.Label(target), Reason: reason})
			}
		}
	}
}
