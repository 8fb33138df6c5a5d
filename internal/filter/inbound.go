package filter

import (
	"strconv"
	"strings"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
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
	a.headers, a.complete = a.stream.Headers(Request), end
	method, path := a.headers.Get(":method"), a.headers.Get(":path")
	if (path == "/healthz" || strings.HasPrefix(path, "/healthz?")) && (method == "GET" || method == "HEAD") {
		return a.answer(answer{status: 200, body: []byte("ok\n")})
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
	if end || a.call.upload {
		return a.begin()
	}
	return a.receive(a.declared)
}

// RequestBody is called with the size of all that Envoy holds of the body.
func (a *Attempt) RequestBody(size int, end bool) Flow {
	w := a.worker
	w.now = w.host.Now()
	a.heardAt, a.complete = w.now, end
	switch a.phase {
	case receiving:
		a.size = size
		if flow := a.receive(int64(size)); a.phase != receiving || !end {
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
	if c.attempt != nil { // Envoy has not yet said that the last attempt's stream is gone
		c.attempt.interrupted(c.attempt.phase >= sent)
	}
	if !c.finished {
		a.worker.timers.Stop(&c.expiry)
		a.call, c.attempt = c, a
	}
}

// open starts a call, and returns why it is refused, if it is.
func (a *Attempt) open(method, path string) *llm.Problem {
	g, h := a.gateway, a.headers
	c := &call{
		Gateway: g, id: h.Get(header.Call), requestID: header.Text(h.Get("x-request-id"), 128), began: a.worker.now, attempt: a,
		endpoint: endpoint.Locate(method, path, h), credentials: request.ReadCredentials(h, path, g.authHeaders),
	}
	a.call, a.worker.calls[c.id] = c, c
	if problem := g.guard.Check(h, c.credentials.Keys); problem != nil {
		return problem
	}
	var err error
	if c.wishes, err = request.ReadWishes(h); err != nil {
		return badRequest(err)
	}
	c.upload, c.compressed = isUpload(&c.endpoint, h), h.Encoded()
	return nil
}

// isUpload reports whether a request's body is nothing to read or keep. That of a WebSocket never ends.
func isUpload(e *endpoint.Endpoint, h header.List) bool {
	mediaType, _, _ := strings.Cut(strings.ToLower(h.Get("content-type")), ";")
	if strings.HasPrefix(mediaType, "multipart/") {
		return true
	}
	mayBeJSON := mediaType == "" || strings.HasSuffix(mediaType, "json") || mediaType == "application/x-www-form-urlencoded"
	return e.Kind == endpoint.Create && (!mayBeJSON || h.Get("upgrade") != "" || h.Get("x-goog-upload-command") != "")
}

// receive accepts a body of this size, or refuses it.
func (a *Attempt) receive(size int64) Flow {
	c := a.call
	switch {
	case size > c.plan.MaxBody && c.endpoint.Kind == endpoint.Create:
		c.upload = true
		return a.begin()
	case size > c.plan.MaxBody:
		return a.refuse(llm.Problem{
			Class: class.BadRequest, Status: 413,
			Message: "the request is larger than max_body, " + strconv.FormatInt(c.plan.MaxBody, 10) + " bytes",
		})
	case !c.reserve(size):
		return a.refuse(llm.Problem{
			Class: class.ServerError, Status: 503, Message: "the gateway holds as many requests as max_buffered allows; try again",
		})
	}
	if !a.complete {
		a.worker.ringBy(&a.timer, c.began.Add(c.plan.Policy.Timeouts.Total))
	}
	return Hold
}

// begin routes a request that has come in, and makes the first decision of this attempt.
func (a *Attempt) begin() Flow {
	if a.call.dispatch == nil {
		if problem := a.route(); problem != nil {
			return a.refuse(*problem)
		}
	}
	return a.decide()
}

func (a *Attempt) route() *llm.Problem {
	c := a.call
	var err error
	if c.summary, err = request.Read(a.requestBody()); err != nil {
		return badRequest(err)
	}
	if len(c.endpoint.Model) > request.MaxModel {
		return badRequest(request.ErrModel)
	}
	c.learn()
	var problem *llm.Problem
	if c.route, problem = c.match(c.endpoint.API, a.headers.Get(":authority"), c.model); problem != nil {
		return problem
	}
	deadline := min(c.firmDeadline(), c.sdkDeadline())
	c.dispatch = a.worker.dispatch.Begin(c.began, c.route.Route, c, scheduler.Terms{Deadline: deadline, Priority: c.wishes.Priority, Spent: a.passes})
	a.keyForCache()
	return nil
}

// requestBody reads the body from Envoy, at most once in a callback.
func (a *Attempt) requestBody() []byte {
	if a.body == nil && a.size > 0 && !a.call.upload {
		a.body = a.stream.Body(Request, 0, a.size)
	}
	return a.body
}
