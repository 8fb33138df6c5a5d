package filter

import (
	"bytes"
	"slices"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
)

// maxKeptError is the largest error body that a call keeps. Of a larger one it keeps the message.
const maxKeptError = 16 << 10

// codeUnreachable marks a failure in which the request never left Envoy.
const codeUnreachable = "provider_unreachable"

const unreachedMessage = "The connection to the provider failed: "

// failure is a failed attempt's reply, in the client's format. Envoy throws the original away with the attempt.
type failure struct {
	answer
	class   class.Class
	retryAt clock.Instant // the end of the wait that it named, or zero
}

// unreached is the failure behind a reply that Envoy made itself.
func unreached(details string) llm.Classification {
	cause := strings.TrimSuffix(details[strings.IndexByte(details, '{')+1:], "}") // as in reset{connection_failure|its_reason}
	cause = strings.NewReplacer("_", " ", "|", ": ").Replace(header.Text(cause, 300))
	v := llm.Classification{Class: class.Connection, Status: 502, Message: unreachedMessage + cause}
	for _, sign := range [...]string{"connection_failure", "connection_timeout", "overflow", "no_healthy_upstream", "cluster_not_found"} {
		if strings.Contains(details, sign) {
			v.Code = codeUnreachable
		}
	}
	return v
}

// cutVerdict is the failure of a reply that its provider broke off.
func (a *Attempt) cutVerdict() llm.Classification {
	switch {
	case a.status == 0:
		return unreached("reset")
	case a.status >= 400:
		v, _ := a.classifier().Classify(a.status, nil)
		return v
	}
	return llm.Classification{Class: class.ServerError, Status: 502, Message: "The provider broke off its reply."}
}

// refusedInProse reports whether a failure is a well-formed answer that a content filter ended.
func (a *Attempt) refusedInProse(v llm.Classification) bool {
	return v.Class == class.ContentFilter && a.status < 400 && !v.SDKReadable
}

// movesOnRefusal reports whether such an answer counts as a failure: if the route says so, and the call did not
// come here because another target was failing.
func (a *Attempt) movesOnRefusal() bool {
	c := a.call
	return c.route.Policy.FallbackOn.Has(class.ContentFilter) && a.held <= maxKeptError &&
		((c.failure == nil && c.route.Targets[a.target].Stage == 0) || (c.failure != nil && c.failure.class == class.ContentFilter))
}

// failOrKeep handles a reply that is no success. If it is final, the caller commits it as it is.
func (a *Attempt) failOrKeep(v llm.Classification, body []byte) (flow Flow, final bool) {
	if a.refusedInProse(v) && !a.movesOnRefusal() {
		return Continue, true
	}
	f, disposition := a.record(v, body)
	if disposition == policy.Final && a.exchange == nil {
		a.call.say(journal.GiveUp, "", nil)
		a.call.decideFor(a)
		return Continue, true
	}
	return a.sendFailure(f, disposition), false
}

// fail ends an attempt that has no reply worth passing on.
func (a *Attempt) fail(v llm.Classification) Flow { return a.sendFailure(a.record(v, nil)) }

// sendFailure asks Envoy for the next attempt, which has the request's body and so can decide. The reply that
// asks must also do as the last word, since Envoy may have no retry left.
func (a *Attempt) sendFailure(f *failure, disposition policy.Disposition) Flow {
	c := a.call
	reply := c.lastWord(f, c.name(a.target), 0)
	if disposition == policy.Final {
		return a.end(reply, metrics.Rejected)
	}
	if c.upload {
		return a.end(reply, metrics.Failed)
	}
	reply.headers.Add(header.Retry, "1")
	defer c.goOn()
	return a.answer(reply)
}

// record settles a failed attempt, and tells the policy.
func (a *Attempt) record(v llm.Classification, body []byte) (*failure, policy.Disposition) {
	w, c := a.worker, a.call
	v.Message = string(a.redact([]byte(v.Message)))
	for i, field := range a.replyHeaders {
		a.replyHeaders[i][1] = string(a.redact([]byte(field[1])))
	}
	v = a.concerning(v)
	a.report(v)
	a.settle(v, a.series().attempts[v.Class])
	c.trail = append(c.trail, step{target: c.name(a.target), result: v.Class.String()})

	refused := v.Code == codeUnreachable || a.status == 429 || (a.status >= 400 && !v.Class.Outage())
	disposition := c.dispatch.Fail(w.now, a.target, policy.Failure{
		Class: v.Class, Wait: v.Wait + v.Margin, HasWait: v.HasWait,
		MayHaveRun: !refused, UnknownID: v.UnknownID, NoRetry: v.NoRetry, Stale: a.stale,
		GatewayKey: c.route.Targets[a.target].Server.KeyEnv != "",
	})
	if v.UnknownID && disposition != policy.Final {
		c.strangers, c.sought = append(c.strangers, a.target), c.sought || disposition == policy.Kept
	}
	f := &failure{answer: a.inClientFormat(v, body), class: v.Class}
	if v.HasWait {
		f.retryAt = w.now.Add(v.Wait)
	}
	if disposition == policy.Kept {
		c.failure = f
	}
	if v.Class == class.QuotaExhausted && !v.RequestOnly {
		c.keepParkingError(a.target, v, f.answer)
	}
	return f, disposition
}

// concerning adds to a failure what only the gateway knows: whose key was refused, who named the model, and so
// whether the failure concerns other calls.
func (a *Attempt) concerning(v llm.Classification) llm.Classification {
	c, t := a.call, &a.call.route.Targets[a.target]
	switch {
	case v.RequestOnly:
	case v.Class == class.Auth && t.Server.KeyEnv != "" && (v.KeyRefused || c.parks()):
		v.Class, v.RequestOnly = a.permit.ClassifyRefusal(a.worker.now, v.KeyRefused)
	case v.Class == class.Auth:
		v.RequestOnly = true
	case v.UnknownModel && c.pinned(a.target) != "" && c.model != "" && c.parks():
		v.Class = class.Unavailable
	case v.Class == class.RateLimited, v.Class == class.Overloaded:
		v.RequestOnly = c.summary.OwnTier()
	}
	if !v.Class.Transient() && !c.parks() {
		v.RequestOnly = true
	}
	return v
}

// report prepares the attempt's line in the log. It holds nothing of the provider's message, which may quote a prompt.
func (a *Attempt) report(v llm.Classification) {
	line := a.call.line(journal.AttemptFailed, a.target)
	line.Attempt, line.Status, line.Class, line.Wait = a.call.dispatch.Attempts(), a.status, v.Class.String(), header.Text(v.WaitText, 64)
	switch {
	case v.Class == class.Connection && a.status == 0:
		line.Reason = strings.TrimPrefix(v.Message, unreachedMessage)
	case v.Class == class.Unavailable && v.UnknownModel:
		line.Reason = "the provider does not know the target's model"
	case v.KeyRefused:
		line.Reason = "the provider refuses the key"
	case v.Class == class.Unavailable:
		line.Reason = "the provider refuses the gateway"
	}
	a.call.say(journal.Race, "", nil) // a rival's line may still be waiting
	a.call.unsaid = &line
}

// inClientFormat returns the provider's error as it is if the client's SDK can read it, and else writes it anew.
func (a *Attempt) inClientFormat(v llm.Classification, body []byte) answer {
	h := slices.DeleteFunc(slices.Clone(a.replyHeaders), func(field [2]string) bool {
		name := field[0]
		return name[0] == ':' || strings.HasPrefix(name, "content-") || name == "transfer-encoding" || name == "connection"
	})
	if a.exchange != nil {
		translate.ReplyHeaders(&h, a.call.endpoint.API)
	}
	made := a.call.written(v.Problem())
	switch {
	case len(body) == 0 || len(body) > maxKeptError:
	case a.refusedInProse(v), v.UnknownID && a.status >= 400 && a.exchange == nil: // answers that may yet go as they are
		made = answer{a.status, header.List{{"content-type", a.replyHeaders.Get("content-type")}}, bytes.Clone(a.redact(body))}
	case v.SDKReadable && a.exchange == nil && a.relay == nil:
		made.status, made.body = v.Status, bytes.Clone(a.redact(body))
	}
	made.headers = append(made.headers, h...)
	return made
}

// redact takes the gateway's key out of an error that quotes it.
func (a *Attempt) redact(text []byte) []byte {
	const shortestKey = 8
	key := []byte(a.call.route.Targets[a.target].Key)
	if len(key) < shortestKey || !bytes.Contains(text, key) {
		return text
	}
	return bytes.ReplaceAll(text, key, []byte("***"))
}
