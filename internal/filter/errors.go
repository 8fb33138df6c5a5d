package filter

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/reply"
	"github.com/outrigger-dev/outrigger/internal/filter/routing"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// longestSleep is the longest wait that an SDK is left to sleep through. Some would sleep for a day.
const longestSleep = time.Minute

// The codes of the failures that Envoy reports itself.
const (
	codeUnreachable = "provider_unreachable" // the request never left Envoy
	codeStale       = "stale_connection"     // a connection from the pool was reset
)

// codeRotated marks the refusal of a key that is being replaced. The other key is tried at once.
const codeRotated = "key_rotated"

const connectionFailed = "The connection to the provider failed: "

// connectionFailure reads Envoy's details of its own reply, such as reset{connection_failure|its_reason}.
func connectionFailure(details string, reused bool) llm.Classification {
	cause := strings.TrimSuffix(details[strings.IndexByte(details, '{')+1:], "}")
	cause = strings.NewReplacer("_", " ", "|", ": ").Replace(header.Text(cause, 300))
	v := llm.Classification{Class: class.Connection, Status: 502, Message: connectionFailed + cause}
	unsent := []string{"connection_failure", "connection_timeout", "overflow", "no_healthy_upstream", "cluster_not_found"}
	if slices.ContainsFunc(unsent, func(sign string) bool { return strings.Contains(details, sign) }) {
		v.Code = codeUnreachable
	} else if reused {
		v.Code = codeStale
	}
	return v
}

// failure is a failed attempt's reply, in the client's format. Envoy throws the original away with the attempt.
type failure struct {
	localReply
	class   class.Class
	retryAt clock.Instant // the end of the wait that it named, or zero
}

// movesOnRefusal reports whether an answer that a content filter ended counts as a failure: if the route says so, and
// the call did not come to this target because another was failing.
func (c *call) movesOnRefusal(target *routing.Target) bool {
	return c.candidates.Policy.FallbackOn.Has(class.ContentFilter) &&
		((c.failure == nil && target.Stage == 0) || (c.failure != nil && c.failure.class == class.ContentFilter))
}

// noteFailure keeps what the call needs of a failed attempt, and returns it.
func (c *call) noteFailure(u *upstream, v llm.Classification, body []byte, disposition policy.Disposition) *failure {
	v.Message = string(u.reply.Redact([]byte(v.Message)))
	f := &failure{localReply: c.inClientFormat(u, v, body), class: v.Class}
	if v.HasWait {
		f.retryAt = c.gateway.Now.Add(v.Wait)
	}
	if disposition == policy.Kept {
		c.failure = f
	}
	if v.UnknownID && disposition != policy.Final {
		c.candidates.NoteUnknownID(u.outbound.Target, disposition == policy.Kept)
	}
	if v.Class == class.QuotaExhausted && !v.RequestOnly {
		record, _ := json.Marshal(quotaError{v.Problem(), c.request.Endpoint.API, f.status, f.body}) // plain fields always marshal
		c.quotaErrorEntry(u.outbound.Target).Update(c.gateway.Now, func(b *store.Blob) bool {
			b.Expires, b.Bytes = c.gateway.Now.Add(time.Hour), record
			return true
		})
	}
	return f
}

// inClientFormat returns the provider's error as it is if the client's SDK can read it, and else writes it anew.
func (c *call) inClientFormat(u *upstream, v llm.Classification, body []byte) localReply {
	r := &u.reply
	h := slices.DeleteFunc(slices.Clone(r.RedactedHeaders()), func(field [2]string) bool {
		name := field[0]
		return name[0] == ':' || strings.HasPrefix(name, "content-") || name == "transfer-encoding" || name == "connection"
	})
	translated := r.Outbound.Exchange != nil
	if translated {
		translate.ReplyHeaders(&h, c.request.Endpoint.API)
	}
	made := c.writeError(v.Problem())
	switch {
	case len(body) == 0 || len(body) > reply.MaxKeptError:
	case r.RefusedInProse(), v.UnknownID && r.Status >= 400 && !translated: // replies that may yet go as they are
		made = localReply{r.Status, header.List{{"content-type", r.Headers.Get("content-type")}}, bytes.Clone(body)}
	case u.needsRewording(v.Class):
	case v.SDKReadable && !translated && !r.IsEvents():
		made.status, made.body = v.Status, bytes.Clone(body)
	}
	made.headers = append(made.headers, h...)
	return made
}

// needsRewording reports whether a failure is an overflow at another vendor than the one whose API the client speaks.
// Agents compact a conversation only when they read their own vendor's words.
func (u *upstream) needsRewording(failure class.Class) bool {
	vendor := u.target.Server.Vendor
	return failure == class.ContextLength && vendor != "" && string(vendor) != string(u.call.request.Endpoint.API)
}

func (c *call) writeError(p llm.Problem) localReply {
	status, body := c.request.Endpoint.WriteError(p)
	return localReply{status, header.List{{"content-type", "application/json"}}, body}
}

// ownError writes an error of Outrigger's own in the client's format.
func (c *call) ownError(p llm.Problem) localReply {
	p.Message = "Outrigger: " + p.Message
	return c.writeError(p)
}

// stamp adds the headers that tell the client how its call went.
func (c *call) stamp(h *header.List, target string) {
	if target != "" {
		h.Add(header.Target, target)
	}
	h.Add(header.Attempts, strconv.Itoa(c.schedule.Attempts()))
	if len(c.log.trail) > 0 {
		h.Add(header.Trail, c.log.trailText())
	}
}

// clientError returns a failure as the client gets it. RetryAt, unless zero, is when a new call could be served.
func (c *call) clientError(f *failure, target string, retryAt clock.Instant) localReply {
	r := localReply{f.status, slices.Clone(f.headers), f.body}
	c.stamp(&r.headers, target)
	if retryAt == 0 {
		retryAt = f.retryAt
	}
	wait := max(0, retryAt.Sub(c.gateway.Now))
	if retryAt != 0 {
		r.headers.Delete("x-ms-retry-after-ms")
		r.headers.Set("retry-after", strconv.FormatInt(int64((wait+time.Second-1)/time.Second), 10))
		r.headers.Set("retry-after-ms", strconv.FormatInt(int64((wait+time.Millisecond-1)/time.Millisecond), 10))
	}
	unsafe := c.schedule.MayHaveRun() && c.request.KnownToAct()
	useless := f.class == class.QuotaExhausted || f.class == class.TooLargeForLimit || wait > longestSleep
	if unsafe || useless {
		r.headers.Set("x-should-retry", "false")
	}
	return r
}

// giveUp returns the reply of a call that no target will serve: a last resort, or else an error.
func (c *call) giveUp(d policy.Decision) (localReply, metrics.Result) {
	if c.candidates.Policy.FallbackOn.Has(d.Why) {
		if resort := c.resorts.Find(); resort != nil {
			r := localReply{200, header.List{{"content-type", resort.ContentType}, {"cache-control", "no-store"}}, resort.Body}
			c.log.next(resort.Name, "", nil)
			c.stamp(&r.headers, string(resort.Name))
			return r, resort.Result
		}
	}
	f, target := c.failure, ""
	if d.Target != policy.NoTarget {
		target = c.candidates.Label(d.Target)
	}
	if !d.Replay {
		f = c.unserved(d, target)
	}
	if c.candidates.Policy.FallbackOn.Has(d.Why) && len(c.candidates.Targets) > 1 {
		c.noteSkipped(len(c.candidates.Stages))
		f.body = withMoreMessage(f.body, c.outcomes(d.Target))
	}
	if c.schedule.MayHaveRun() {
		c.request.Repeatable() // this reads the body, which tells clientError whether a retry is unsafe
	}
	return c.clientError(f, target, d.At), metrics.Failed
}

// noteSkipped says why the call has left out each target before the given stage that it has no word on yet. Targets
// in front of its primary are no news on a healthy call.
func (c *call) noteSkipped(stage int) {
	pastPrimary := c.schedule.Attempts() > 1 || stage == len(c.candidates.Stages)
	for target := 0; target < len(c.candidates.Targets) && c.candidates.Targets[target].Stage < stage; target++ {
		if _, noted := c.log.outcomes[target]; noted || c.schedule.AttemptsOn(target) > 0 {
			pastPrimary = true
		} else if reason := c.candidates.WhyNot(target); reason != "" && pastPrimary {
			c.log.passedOver(target, c.candidates.Label(target), reason)
		} else if reason == "" {
			pastPrimary = true
			c.log.skipped(target, c.candidates.Label(target), c.schedule.State(target))
		}
	}
}

// outcomes tells what became of each target. The one whose error the client gets has had its say.
func (c *call) outcomes(speaker int) string {
	const longest = 500
	parts := make([]string, len(c.candidates.Targets))
	for target := range parts {
		outcome := c.log.outcomes[target]
		if target == speaker && c.schedule.AttemptsOn(target) > 0 {
			outcome, _, _ = strings.Cut(outcome, ":")
		}
		parts[target] = c.candidates.Label(target) + ": " + strings.ToValidUTF8(outcome[:min(len(outcome), longest)], "")
	}
	return " [Outrigger: no target served the call. " + strings.Join(parts, " | ") + "]"
}

// withMoreMessage appends text to the message of an error in any format. Agents show their users nothing else.
func withMoreMessage(body []byte, text string) []byte {
	message := gjson.GetBytes(body, "error.message")
	if message.Type != gjson.String || !bytes.HasPrefix(body[message.Index:], []byte(message.Raw)) {
		return body
	}
	return slices.Concat(body[:message.Index], []byte(llm.Quote(message.Str+text)), body[message.Index+len(message.Raw):])
}

// queueFull is the error of a call that would have to wait in a worker that is full of waiting calls.
func (c *call) queueFull(d policy.Decision) localReply {
	p := llm.Problem{Class: class.RateLimited, Status: 429, Message: strconv.Itoa(MaxWaiting) + " calls are waiting already; try again later"}
	return c.clientError(&failure{localReply: c.ownError(p), class: p.Class}, "", d.At)
}

// unserved writes the error of a call that has no failure of its own to show.
func (c *call) unserved(d policy.Decision, target string) *failure {
	f, p, route := &failure{class: d.Why}, llm.Problem{Class: d.Why}, c.candidates.Name
	switch {
	case d.Why == class.QuotaExhausted:
		f.localReply = c.storedQuotaError(d.Target)
		return f
	case (d.Why == class.TooLargeForLimit || d.Why == class.RateLimited) && d.Target != policy.NoTarget && c.schedule.HeldByClient(d.Target):
		p.Message = "the limits of the client " + c.request.ClientName() + " do not allow this call in the time that it may wait"
	case d.Why == class.TooLargeForLimit:
		tokens := int(c.candidates.Demand(d.Target).Load.Tokens)
		p.Message = "the request needs about " + strconv.Itoa(tokens) + " tokens, more than the tpm of " + target + " allows in a minute"
	case d.Why == class.RateLimited:
		p.Status, p.Message = 429, target+" is at its rate limit for longer than this call may wait"
	case d.Why == class.Unavailable, d.Why == class.Auth:
		p.Class, p.Message = class.Unavailable, target+" refuses the gateway or its key, or no credential can be had for it; see the gateway's log"
	case d.Target != policy.NoTarget && !c.reservation.Fits(c.candidates.Targets[d.Target].Room):
		p.Class, p.Status, p.Message = class.ServerError, 503, "the calls that wait for "+target+" hold as much of max_buffered as one target may; try again"
		f.retryAt = c.gateway.Now.Add(time.Second)
	case d.Target != policy.NoTarget:
		p.Class, p.Status, p.Message = class.ServerError, 503, "the breaker of "+target+" is open after repeated failures ("+d.Why.String()+")"
	case d.Why == class.Timeout:
		p.Status, p.Message = 504, "the call's deadline passed before a provider was free"
	case d.Why == class.BadRequest && c.log.skipReason != "":
		p.Status, p.Message = 400, "no target of route "+route+" can take this request: "+c.log.skipReason
	case d.Why == class.BadRequest:
		p.Status, p.Message = 400, "no target of route "+route+" serves this endpoint of the "+string(c.request.Endpoint.API)+" API"
	default:
		p.Status, p.Message = 502, "an attempt failed, and the call cannot safely be sent again"
	}
	f.localReply = c.ownError(p)
	return f
}

// quotaError is the error that parked a target, kept in shared data for the calls that it turns away.
type quotaError struct {
	Problem llm.Problem
	API     plan.API // of Status and Body
	Status  int
	Body    []byte
}

func (c *call) quotaErrorEntry(target int) *store.Entry[*store.Blob] {
	const slots = 256
	return store.Open(c.gateway.Host, store.Slot("parking", slots, c.schedule.LimitsID(target)), &store.Blob{})
}

func (c *call) storedQuotaError(target int) localReply {
	var stored quotaError
	if json.Unmarshal(c.quotaErrorEntry(target).Read(c.gateway.Now).Bytes, &stored) != nil {
		return c.ownError(llm.Problem{Class: class.QuotaExhausted, Message: c.candidates.Label(target) + " has used up its quota"})
	}
	r := c.writeError(stored.Problem)
	if stored.API == c.request.Endpoint.API {
		r.status, r.body = stored.Status, stored.Body
	}
	return r
}
