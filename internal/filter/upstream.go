package filter

import (
	"slices"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/reply"
	"github.com/outrigger-dev/outrigger/internal/filter/routing"
	"github.com/outrigger-dev/outrigger/internal/filter/worker"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/cache"
)

// upstream is the provider's side of an attempt, from sending the request to settling its permit.
type upstream struct {
	call     *call
	intake   *intake
	target   *routing.Target
	label    string // provider/model
	outbound *routing.Outbound
	permit   *scheduler.Permit // nil once it is settled
	reply    reply.Reply
	readings limiter.Readings // of the reply's rate limit headers, until the limiter has them

	sentAt, headersAt, progressAt clock.Instant

	reservation worker.Reservation // of the reply that Envoy holds
	kept        int                // bytes of the reply in the VM

	blameless bool // its end says nothing of the provider's health
	replaced  bool // by another attempt, for its slow first token
	postponed bool // its reply commits as soon as the router allows

	rescue metrics.Rescue // for the bill, should it commit
}

// open takes the reply's headers.
func (u *upstream) open(from *conn, end bool) reply.Step {
	c, g, r := u.call, u.call.gateway, &u.reply
	h := from.Headers(Response)
	reused := strings.ContainsAny(h.Get(header.ConnectionAge), "0123456789")
	r.Headers, r.Now = slices.DeleteFunc(h, func(field [2]string) bool { return header.IsInternal(field[0]) }), g.Date()
	status, _ := strconv.Atoi(r.Headers.Get(":status"))
	if status >= 400 {
		if details := from.Details(); details != "via_upstream" {
			r.Result = connectionFailure(details, reused)
			return reply.Step{Action: reply.Fail}
		}
	}
	u.headersAt, u.progressAt, u.readings = g.Now, g.Now, llm.Limits(r.Headers, r.Now)
	r.FailOnRefusal = c.movesOnRefusal(u.target)
	if len(c.running) > 1 {
		defer c.reviewRivals()
	}
	return r.Open(status, from, end)
}

// read takes a piece of the reply.
func (u *upstream) read(size int, end bool) reply.Step {
	g, r, hadToken := u.call.gateway, &u.reply, u.reply.HasToken()
	// Reading the clock would cost a host call for each event, and idle can afford to come a second late.
	now := g.CoarseNow()
	if !u.call.decided || !hadToken || end || u.timeouts().Idle < 10*worker.MaintainEvery {
		g.ReadClock()
		now = g.Now
	}
	step := r.Read(size, end)
	if step.Progress || (!hadToken && r.IsEvents()) { // before the first token, keep-alives show that the call waits its turn
		u.progressAt = now
	}
	if !hadToken && r.HasToken() {
		u.target.FirstToken.Record(now.Sub(u.sentAt).Milliseconds())
		u.call.bill.firstTokenAt = now
	}
	if !hadToken && r.ShowsLife() && u.permit != nil {
		u.logBreaker(u.permit.Alive(now))
	}
	return step
}

// keepHolding takes room for the reply so far, and reports whether there is any.
func (u *upstream) keepHolding() bool {
	size := u.reply.Size
	fits := size <= reply.MaxError || (size <= plan.MaxHeldReply && u.reservation.Grow(int64(size)))
	return fits && u.call.gateway.Memory.Keep(&u.kept, u.reply.Kept())
}

// keepRelaying takes room for the unfinished event of a committed stream, and reports whether there is any.
func (u *upstream) keepRelaying() bool {
	memory := u.call.gateway.Memory
	if memory.Keep(&u.kept, u.reply.Kept()) {
		return true
	}
	u.reply.StopRecording()
	return memory.Keep(&u.kept, u.reply.Kept()) || u.kept <= reply.MaxError
}

func (u *upstream) releaseMemory() {
	u.reservation.Release()
	u.call.gateway.Memory.Keep(&u.kept, 0)
}

// commit returns the headers that go to the client. Start is what has been read of the body.
func (u *upstream) commit(start []byte) header.List {
	c, r := u.call, &u.reply
	routing.NoteIssuer(c.candidates, u.outbound, start)
	r.Commit()
	c.bill.status, c.bill.rescue = r.Status, u.rescue
	if u.outbound.Exchange != nil {
		translate.ReplyHeaders(&r.Headers, c.request.Endpoint.API)
	}
	if u.permit != nil {
		c.log.lastStep(u.label, r.Result.Class)
		if !r.Ended { // its end may be minutes away
			u.permit.ObserveHeaders(c.gateway.Now, &u.readings)
			u.readings = limiter.Readings{}
		}
	}
	c.stamp(&r.Headers, u.label)
	u.reservation.Release()
	u.keepRelaying() // if there is no room, the next piece ends the stream
	u.progressAt = c.gateway.Now
	return r.Headers
}

// fail settles an attempt that has failed before the commit, and tells the policy. Body is the reply's, if it was read.
func (u *upstream) fail(body []byte) (*failure, policy.Disposition) {
	c, r := u.call, &u.reply
	v := u.scope(r.Result)
	stale := v.Code == codeStale || v.Code == codeRotated
	u.blameless, c.newConnections = u.blameless || stale, c.newConnections || stale
	u.settleFailed(v)
	c.bill.discarded()
	refused := v.Code == codeUnreachable || r.Status == 429 || (r.Status >= 400 && !v.Class.Outage())
	disposition := c.schedule.Fail(c.gateway.Now, u.outbound.Target, policy.Failure{
		Class: v.Class, Wait: v.Wait + v.Margin, HasWait: v.HasWait, MayHaveRun: !refused,
		UnknownID: v.UnknownID, Repairable: v.Sealed && u.outbound.Exchange == nil && c.candidates.NoteRefusedSeals(u.outbound.Target),
		NoRetry: v.NoRetry, Stale: stale, GatewayKey: u.target.Server.HoldsKey(),
	})
	return c.noteFailure(u, v, body, disposition), disposition
}

// scope adds to a failure what only the gateway knows: whose key was refused, who named the model, and so whether
// the failure concerns other calls.
func (u *upstream) scope(v llm.Classification) llm.Classification {
	c, usesModel := u.call, u.call.request.UsesModel()
	switch {
	case v.Class == class.Auth && (v.KeyRefused || v.Status == 401) && u.outbound.Key != "" && c.gateway.Secrets.Refused(u.target.Server.Key, u.outbound.Key):
		v.Class, v.Code = class.Connection, codeRotated
	case v.RequestOnly:
	case v.Class == class.Auth && u.target.Server.HoldsKey() && (v.KeyRefused || usesModel):
		v.Class, v.RequestOnly = u.permit.ClassifyRefusal(c.gateway.Now, v.KeyRefused)
	case v.Class == class.Auth:
		v.RequestOnly = true
	case v.UnknownModel && u.target.NamesModel() && c.candidates.Pinned(u.outbound.Target) != "" && c.request.Model != "" && usesModel:
		v.Class = class.Unavailable
	case v.Class == class.RateLimited, v.Class == class.Overloaded:
		v.RequestOnly = c.request.Summary.OwnTier()
	}
	// Calls on files and jobs park nothing: a job that was refused must not keep its owner from cancelling the others.
	v.RequestOnly = v.RequestOnly || (!usesModel && !v.Class.Transient())
	return v
}

// cutResult is the failure of a reply that its provider broke off.
func (u *upstream) cutResult() llm.Classification {
	switch r := &u.reply; {
	case r.Status == 0:
		return connectionFailure("reset", false)
	case r.Status >= 400:
		v, _ := r.Classify(r.Status, nil)
		return v
	}
	return llm.Classification{Class: class.ServerError, Status: 502, Message: "The provider broke off its reply."}
}

// finish settles a committed attempt, and returns the result of its call.
func (u *upstream) finish(cut bool) metrics.Result {
	c, r, v := u.call, &u.reply, u.reply.Result
	if x := u.outbound.Exchange; x != nil {
		x.ListMessages(c.request.RememberMessage)
	}
	if v.Class == class.OK && !r.Complete() && cut {
		v = u.cutResult()
	}
	switch {
	case u.permit == nil: // it was settled as the call's last failure
		return metrics.Rejected
	case v.Class == class.OK && !r.Complete():
		u.cancel()
		return metrics.Cancelled
	case v.Class == class.Timeout && u.mayBeUnread():
		c.log.event(journal.Stalled, u.label, "", "the client stopped reading, or the provider stopped sending")
		u.cancel()
		return metrics.Broken
	case v.Class != class.OK && v.Class != class.ContentFilter:
		u.settleFailed(u.scope(v))
		c.log.next(journal.GiveUp, "", nil)
		return metrics.Broken
	}
	if body := r.Recorded(); body != nil {
		c.resorts.Remember(cache.Answer{ContentType: r.Headers.Get("content-type"), Body: body})
	}
	if u.settle(v, u.target.Attempts[v.Class]); u.target.Stage == 0 {
		return metrics.Served
	}
	u.target.Fallbacks.Record(1)
	return metrics.FellBack
}

// lose settles an attempt that another of its call has beaten. Only one that was overdue has failed.
func (u *upstream) lose(winner *upstream) {
	if u.permit.Overdue() {
		u.settleFailed(timedOut("Another target answered first."))
		u.call.log.next(journal.Fallback, winner.label, nil)
	} else {
		u.blameless = true
		u.settle(llm.Classification{}, u.target.Cancelled)
	}
	u.call.bill.discarded()
}

// cancel settles an attempt whose client has gone, if it was sent and is not settled yet.
func (u *upstream) cancel() {
	if u != nil && u.permit != nil {
		u.blameless = !u.hung()
		u.settle(llm.Classification{Class: class.Timeout}, u.target.Cancelled)
	}
}

// hung reports whether the provider is to blame if the call ends now.
func (u *upstream) hung() bool {
	return u.permit != nil && u.intake.complete && !u.mayBeUnread() && u.permit.Hung(u.call.gateway.Now)
}

func (u *upstream) settleFailed(v llm.Classification) {
	v.Message = string(u.reply.Redact([]byte(v.Message)))
	u.call.log.failed(u.outbound.Target, u.label, u.call.schedule.Attempts(), u.reply.Status, v)
	u.settle(v, u.target.Attempts[v.Class])
}

// settle gives back the permit, with what the attempt used and what it showed of its target.
func (u *upstream) settle(v llm.Classification, counter metrics.Series) {
	usage, outputEstimate := u.reply.Usage()
	outcome := scheduler.Outcome{Class: v.Class, Blameless: u.blameless, RequestOnly: v.RequestOnly, Wait: v.Wait + v.Margin, Readings: u.readings}
	switch counting, input := u.target.Server.Counting, u.permit.Reserved().Input; {
	case input == 0, v.Code == codeUnreachable:
	case u.reply.Status >= 400, v.Class != class.OK && v.Class != class.Timeout && outputEstimate == 0 && usage.Input == 0:
		outcome.Use = request.UsedByRefusal(counting, input)
	default:
		outcome.Use = request.Used(counting, usage, input, outputEstimate)
	}
	u.charge(v)
	if v.Class == class.OK && !u.blameless {
		u.call.gateway.Secrets.Worked(u.target.Server.Key, u.outbound.Key)
	}
	permit := u.permit
	u.permit = nil
	u.logBreaker(permit.End(u.call.gateway.Now, &outcome))
	counter.Record(1)
}

func (u *upstream) logBreaker(shift scheduler.Shift) {
	switch shift {
	case scheduler.Opened:
		u.call.gateway.Log(journal.Line{Event: journal.BreakerOpened, Target: u.label})
	case scheduler.Closed:
		u.call.gateway.Log(journal.Line{Event: journal.BreakerClosed, Target: u.label})
	case scheduler.Steady:
	}
}
