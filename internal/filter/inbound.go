package filter

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// inbound is the request as this attempt has it.
type inbound struct {
	headers  header.List
	size     int   // of the body that Envoy holds
	declared int64 // content-length, or 0
	complete bool
	body     []byte // during one callback, if it was read
	passes   int    // how often the outer router has sent it before

	refusal   answer
	drainSize int64
	drainEnd  clock.Instant
	heardAt   clock.Instant // when the latest bytes came
}

// RequestHeaders is the first callback.
func (a *Attempt) RequestHeaders(end bool) Flow {
	w := a.worker
	w.now = w.host.Now()
	a.headers, a.complete, a.heardAt = a.stream.Headers(Request), end, w.now
	method, path := a.headers.Get(":method"), a.headers.Get(":path")
	if (path == "/healthz" || strings.HasPrefix(path, "/healthz?")) && (method == "GET" || method == "HEAD") {
		return a.answer(a.gateway.health())
	}
	a.declared, _ = strconv.ParseInt(a.headers.Get("content-length"), 10, 64)
	if count, _ := strconv.Atoi(a.headers.Get(header.AttemptCount)); count > 1 {
		a.passes = count - 1
		a.rejoin(w.calls[a.headers.Get(header.Call)])
	}
	if a.call == nil {
		if problem := a.open(method, path); problem != nil {
			return a.refuse(*problem)
		}
	}
	if end || (a.call.upload && !a.call.form) {
		return a.begin()
	}
	return a.receive()
}

// RequestBody is called with the size of all that Envoy holds of the body.
func (a *Attempt) RequestBody(size int, end bool) Flow {
	w := a.worker
	w.now = w.host.Now()
	a.heardAt, a.complete = w.now, end
	switch a.phase {
	case receiving:
		a.size = size
		if flow := a.receive(); a.phase != receiving || !end {
			return flow
		}
		return a.begin()
	case draining:
		a.stream.Splice(Request, size, nil)
		if end {
			return a.answer(a.refusal)
		}
		return Hold
	case waiting:
		return Throttle // an upload
	case standby, superseded, discarded:
		if a.call.upload && a.sentAt == 0 { // it is never sent twice
			a.stream.Splice(Request, size, nil)
		}
		return Hold
	default:
		if a.sentAt == 0 {
			return Hold // it was answered here
		}
		return Continue
	}
}

// RequestTrailers ends a request whose last body callback did not.
func (a *Attempt) RequestTrailers() Flow {
	if flow := a.RequestBody(a.size, true); flow != Continue {
		return Hold
	}
	return Continue
}

// rejoin continues the call of an earlier attempt, if its state is still here.
func (a *Attempt) rejoin(c *call) {
	if c == nil {
		return
	}
	if !a.isStandby() && c.spare == nil && len(c.running) > 0 && c.running[len(c.running)-1].passes+1 == a.passes {
		c.running[len(c.running)-1].interrupted(true) // Envoy has not yet said that its stream is gone
	}
	if !c.finished {
		a.worker.timers.Stop(&c.expiry)
		a.call = c
	}
}

func (a *Attempt) isStandby() bool { return a.headers.Get(header.Standby) == "true" }

// open starts a call, and returns why it is refused, if it is.
func (a *Attempt) open(method, path string) *llm.Problem {
	g, h := a.gateway, a.headers
	c := &call{
		Gateway: g, id: h.Get(header.Call), requestID: header.Text(h.Get("x-request-id"), 128), began: a.worker.now, orphan: a.isStandby(),
		endpoint: endpoint.Locate(method, path, h, g.bases...), credentials: request.ReadCredentials(h, path, g.authHeaders),
	}
	a.call, a.worker.calls[c.id] = c, c
	if problem := g.guard.Check(h, c.credentials.Keys); problem != nil {
		return problem
	}
	var err error
	if c.options, err = request.ReadClientOptions(h); err != nil {
		return badRequest(err)
	}
	c.form = strings.HasPrefix(strings.ToLower(h.Get("content-type")), "multipart/")
	if c.upload = isUpload(&c.endpoint, h); c.upload {
		c.form = false
	} else if h.Encoded() {
		c.encoding = h.Get("content-encoding")
	}
	return nil
}

// isUpload reports whether a request's body is nothing to read or keep. That of a WebSocket never ends.
func isUpload(e *endpoint.Endpoint, h header.List) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(h.Get("content-type")), ";")
	if strings.HasPrefix(mediaType, "multipart/") { // any other form may name a model
		path, _, _ := strings.Cut(h.Get(":path"), "?")
		return e.Kind == llm.Create && (strings.HasSuffix(path, "/files") || strings.Contains(path, "/upload"))
	}
	mayBeJSON := mediaType == "" || strings.HasSuffix(mediaType, "json") || mediaType == "application/x-www-form-urlencoded"
	return e.Kind == llm.Create && (!mayBeJSON || h.Get("upgrade") != "" || e.IsUpload(h))
}

// receive accepts what has come of the body, or refuses it. Only bytes that have arrived take room.
func (a *Attempt) receive() Flow {
	c, size := a.call, int64(a.size)
	switch {
	case c.committed || c.finished:
		return a.discard()
	case c.form && size > c.plan.MaxBody, !c.form && max(size, a.declared) > c.plan.MaxBody && c.endpoint.Kind == llm.Create:
		c.upload, c.encoding = true, ""
		return a.begin()
	case !c.form && max(size, a.declared) > c.plan.MaxBody:
		return a.refuse(c.tooLarge())
	case !c.reserve(size):
		return a.refuse(noRoom)
	}
	if !a.complete && a.passes == 0 {
		a.worker.ringBy(&a.timer, a.arrivalDeadline())
	}
	return Hold
}

var noRoom = llm.Problem{Class: class.ServerError, Status: 503, Message: "the gateway holds as many requests as max_buffered allows; try again"}

func (c *call) tooLarge() llm.Problem {
	return llm.Problem{
		Class: class.BadRequest, Status: 413,
		Message: "the request is larger than max_body, " + strconv.FormatInt(c.plan.MaxBody, 10) + " bytes",
	}
}

// begin takes up a request that has come in.
func (a *Attempt) begin() Flow {
	c := a.call
	if c.committed || c.finished {
		return a.discard()
	}
	c.adopt(a)
	if c.orphan && a.worker.now < c.began.Add(orphanWait) {
		return a.standBy(c.began.Add(orphanWait))
	}
	return a.proceed()
}

// proceed routes the call if that is still to do, and makes its next decision.
func (a *Attempt) proceed() Flow {
	if a.call.dispatch == nil {
		if problem := a.route(); problem != nil {
			return a.refuse(*problem)
		}
	}
	return a.decide()
}

func (a *Attempt) route() *llm.Problem {
	c := a.call
	if problem := a.summarize(); problem != nil {
		return problem
	}
	c.learn()
	var problem *llm.Problem
	if c.route, problem = c.match(a.headers.Get(":authority")); problem != nil {
		return problem
	}
	terms := scheduler.Terms{
		Terms:    policy.Terms{Deadline: min(c.firmDeadline(), c.sdkDeadline()), Spent: a.passes},
		Caller:   a.caller(),
		Priority: c.options.Priority, Streams: c.streams,
	}
	if c.orphan {
		terms.Spent = 1 // the other passes were standbys
	}
	retries, _ := strconv.Atoi(a.headers.Get("x-stainless-retry-count"))
	terms.ClientRetry = retries > 0
	c.dispatch = a.worker.dispatch.Begin(c.began, c.route.Route, c, terms)
	a.keyForCache()
	return nil
}

// caller tells clients apart by their keys, and in a mesh by their certificates.
func (a *Attempt) caller() breaker.Caller {
	id := store.FingerprintOf(a.headers.Get("x-forwarded-client-cert")).With(a.call.credentials.Account)
	for _, key := range a.call.credentials.Keys {
		id = id.With(key)
	}
	return breaker.Caller(id)
}

var errNoModel = errors.New("the body is not a whole JSON object, or a form that names one within max_body")

func (a *Attempt) summarize() *llm.Problem {
	c := a.call
	body := a.requestBody()
	switch {
	case errors.Is(c.unreadable, request.ErrTooLarge):
		return new(c.tooLarge())
	case !c.upload && !c.reserve(int64(len(body))):
		return &noRoom
	case len(c.endpoint.Model) > request.MaxModel:
		return badRequest(request.ErrModel)
	}
	var err error
	if c.form {
		c.summary, err = request.ReadForm(a.headers.Get("content-type"), body)
	} else {
		c.summary, err = request.Read(body)
	}
	if err != nil && !errors.Is(err, request.ErrBoundary) {
		return badRequest(err)
	}
	if whole := c.summary.Readable() || (c.form && !c.upload); a.size > 0 && (!whole || err != nil) {
		c.unreadable = cmp.Or(c.unreadable, err, errNoModel)
	}
	return nil
}

// requestBody reads the body from Envoy and decompresses it, at most once in a callback.
func (a *Attempt) requestBody() []byte {
	c := a.call
	if a.body == nil && a.size > 0 && (!c.upload || c.form) {
		a.body = a.stream.Body(Request, 0, a.size)
		if c.encoding != "" {
			a.body, c.unreadable = request.Decompress(c.encoding, a.body, c.plan.MaxBody)
		}
	}
	return a.body
}
