package filter

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
)

// Many clients cannot read a reply until they have sent their request, so the rest of a refused one is read and
// thrown away, within these bounds.
const (
	drainTime  = 10 * time.Second
	drainQuiet = 500 * time.Millisecond
	// The outer router keeps a copy meanwhile, so all of them together may be this many times max_buffered, which
	// is about what the accepted ones cost.
	drainFactor = 3
	leastDrain  = 256 << 20
)

// stallTime is how long a request may send nothing. Meanwhile it holds room that others may need.
const stallTime = 25 * time.Second

var stalledRequest = llm.Problem{
	Class: class.Timeout, Status: 408, Message: "the request stopped arriving, or did not arrive within timeouts.total",
}

func (a *Attempt) arrivalDeadline() clock.Instant {
	return min(a.heardAt.Add(stallTime), a.call.began.Add(a.call.plan.Policy.Timeouts.Total))
}

func badRequest(err error) *llm.Problem {
	return &llm.Problem{Class: class.BadRequest, Status: 400, Message: err.Error()}
}

// refuse turns a call away before any route.
func (a *Attempt) refuse(p llm.Problem) Flow {
	w, c := a.worker, a.call
	a.refusal, a.body = c.problem(p), nil
	if p.Status == 503 {
		a.refusal.headers.Add("retry-after", "1")
	}
	c.unlink(a)
	c.finish(metrics.Refused)
	a.drainSize = c.plan.MaxBody // past about this much the outer router keeps nothing
	if a.declared > 0 {
		a.drainSize = min(a.drainSize, a.declared)
	}
	room := max(leastDrain, drainFactor*c.plan.MaxBuffered)
	if a.complete || a.headers.Get("upgrade") != "" || !w.draining.Take(w.now, a.drainSize, room) {
		return a.answer(a.refusal)
	}
	a.enter(draining)
	a.heardAt, a.drainEnd = w.now, w.now.Add(drainTime)
	a.inboundAlarm()
	return Hold
}

func (a *Attempt) inboundAlarm() {
	if a.phase == receiving && a.worker.now < a.arrivalDeadline() {
		a.worker.ringBy(&a.timer, a.arrivalDeadline())
	} else if a.phase == receiving {
		a.complete = true
		a.refuse(stalledRequest)
	} else if at := min(a.drainEnd, a.heardAt.Add(drainQuiet)); at > a.worker.now {
		a.worker.ringBy(&a.timer, at)
	} else {
		a.answer(a.refusal)
	}
}
