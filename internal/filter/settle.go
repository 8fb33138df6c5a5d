package filter

import (
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// settle gives back the attempt's permit, with what it used and what it showed of its target.
func (a *Attempt) settle(v llm.Classification, counted metrics.Series) {
	if a.permit == nil {
		return
	}
	outcome := scheduler.Outcome{Class: v.Class, Blameless: a.blameless, RequestOnly: v.RequestOnly, Wait: v.Wait + v.Margin, Readings: a.readings, Use: a.use(v)}
	a.announce(a.permit.End(a.worker.now, &outcome))
	a.permit = nil
	counted.Record(1)
	if a.usage.Input > 0 {
		a.series().input.Record(int64(a.usage.Input))
	}
	if a.usage.Output > 0 {
		a.series().output.Record(int64(a.usage.Output))
	}
}

// parks reports whether a refusal may park the call's target. Calls on files and jobs share one lane, and a job
// that was refused must not keep its owner from reading or cancelling the others.
func (c *call) parks() bool {
	return c.endpoint.Kind != llm.Create && c.endpoint.Kind != llm.Read
}

func (a *Attempt) use(v llm.Classification) limiter.Usage {
	counting, input := a.call.route.Targets[a.target].Server.Counting, a.permit.Reserved().Input
	output := a.held / request.BytesPerToken
	if a.relay != nil {
		a.usage, output = a.relay.Stream.Usage(), a.relay.Stream.Events()
	}
	switch {
	case input == 0, v.Code == codeUnreachable:
		return limiter.Usage{}
	case a.status >= 400, v.Class != class.OK && v.Class != class.Timeout && output == 0 && a.usage.Input == 0:
		return request.UsedByRefusal(counting, input)
	}
	return request.Used(counting, a.usage, input, output)
}

// hear passes on the limits in the reply's headers now, since its end may be minutes away.
func (a *Attempt) hear() {
	if a.permit != nil {
		a.permit.ObserveHeaders(a.worker.now, &a.readings)
		a.readings = limiter.Readings{}
	}
}

func (a *Attempt) announce(shift scheduler.Shift) {
	switch shift {
	case scheduler.Opened:
		a.worker.log(journal.Line{Event: journal.BreakerOpened, Target: a.call.name(a.target)})
	case scheduler.Closed:
		a.worker.log(journal.Line{Event: journal.BreakerClosed, Target: a.call.name(a.target)})
	case scheduler.Steady:
	}
}

// endCancelled settles an attempt whose client has hung up.
func (a *Attempt) endCancelled() {
	if a.permit != nil {
		a.blameless = !a.complete || !a.permit.Hung(a.worker.now)
		a.settle(llm.Classification{Class: class.Timeout}, a.series().cancelled)
	}
}

// endCommitted ends the attempt and its call, after the commit.
func (a *Attempt) endCommitted(cut bool) {
	c := a.call
	v, complete := a.verdict, a.ended
	if a.relay != nil {
		v, _ = a.relay.Failure()
		complete = a.relay.Stream.Finished()
	}
	if v.Class == class.OK && !complete && cut {
		v = a.cutVerdict()
	}

	result := metrics.Served
	switch {
	case v.Class == class.OK && !complete:
		result = metrics.Cancelled
		a.endCancelled()
	case a.permit == nil: // it was settled as the call's last failure
		result = metrics.Rejected
	case v.Class == class.Timeout && a.mayBeUnread():
		result = metrics.Broken
		line := c.line(journal.Stalled, a.target)
		line.Reason = "the client stopped reading, or the provider stopped sending"
		a.worker.log(line)
		a.endCancelled()
	case v.Class != class.OK && v.Class != class.ContentFilter:
		result = metrics.Broken
		v = a.concerning(v)
		a.report(v)
		c.say(journal.GiveUp, "", nil)
	case c.route.Targets[a.target].Stage > 0:
		result = metrics.FellBack
		a.series().fallbacks.Record(1)
	}
	if v.Class == class.OK && complete && a.relay != nil {
		a.remember(a.out)
	}
	a.settle(v, a.series().attempts[v.Class])
	c.unlink(a)
	c.finish(result)
	a.out = nil
	a.stop()
}
