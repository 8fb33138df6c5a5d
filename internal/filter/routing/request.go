package routing

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/filter/access"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/llm/translate"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Request is what is known of a client's request.
type Request struct {
	Headers  header.List
	Endpoint endpoint.Endpoint
	Options  request.ClientOptions
	Body     Body

	// These are known once Route has read the body.
	Model   string
	Streams bool
	Summary request.Summary

	// Translations are kept from one attempt to the next, for as long as the call has room for them.
	Translations translate.Memo

	table             *Table
	caller            access.Caller
	credentials       request.Credentials
	traits            *llm.Traits     // nil until they are needed, which on a healthy call is never
	identity          breaker.Request // zero until it is needed
	guessing, guessed bool
}

// Open reads a request's headers, and returns why it is refused, if it is.
func (r *Request) Open(t *Table, h header.List) *llm.Problem {
	path := h.Get(":path")
	*r = Request{
		Headers: h, Endpoint: endpoint.Locate(h.Get(":method"), path, h, t.basePaths...),
		table: t, credentials: request.ReadCredentials(h, path, t.authHeaders),
	}
	if problem := r.admit(); problem != nil {
		return problem
	}
	if r.Endpoint.PrefersHTTP(h) {
		return &llm.Problem{Class: class.BadRequest, Status: 426, Message: "use HTTP in place of a WebSocket, so that failed calls can be retried"}
	}
	var err error
	if r.Options, err = request.ReadClientOptions(h); err != nil {
		return badRequest(err.Error())
	}
	r.Body = newBody(&r.Endpoint, h, t.Plan.MaxBody)
	return nil
}

// Route reads the attached body, and returns the targets of the request's route, or why it is refused.
func (r *Request) Route() (*Candidates, *llm.Problem) {
	if problem := r.summarize(); problem != nil {
		return nil, problem
	}
	if problem := r.checkModel(); problem != nil {
		return nil, problem
	}
	if checker, checks := r.Endpoint.Protocol.(llm.HistoryChecker); checks && r.Summary.MayReferToReply() {
		if problem, found := checker.UnstoredReference(r.Body.bytes()); found {
			return nil, &problem
		}
	}
	route, problem := r.table.match(r)
	if problem != nil {
		return nil, problem
	}
	return &Candidates{Route: route, request: r, issuer: issuer(r, route)}, nil
}

var errNoModel = errors.New("the body is not a whole JSON object, or a form that names one within max_body")

func (r *Request) summarize() *llm.Problem {
	var err error
	if body := r.Body.bytes(); r.Body.Form {
		r.Summary, err = request.ReadForm(r.Headers.Get("content-type"), body)
	} else if r.Summary, err = request.Read(body); err == nil {
		err = r.expandCarriers()
	}
	switch {
	case errors.Is(r.Body.unreadable, request.ErrTooLarge):
		return r.TooLarge()
	case len(r.Endpoint.Model) > request.MaxModel:
		return badRequest(request.ErrModel.Error())
	case err != nil && !errors.Is(err, request.ErrBoundary):
		return badRequest(err.Error())
	}
	if whole := r.Summary.Readable() || (r.Body.Form && !r.Body.Upload); r.Body.buffer.Len() > 0 && (!whole || err != nil) {
		r.Body.unreadable = cmp.Or(r.Body.unreadable, err, errNoModel)
	}
	r.Model, r.Streams = cmp.Or(r.Endpoint.Model, r.Summary.Model), r.Summary.Stream || r.Endpoint.Streams
	return nil
}

// Size returns the length of the attached body as it came or once it is decoded, whichever is more.
func (r *Request) Size() int64 { return int64(max(r.Body.buffer.Len(), len(r.Body.bytes()))) }

// Plain returns the attached request as a first pass would bring it, decompressed.
func (r *Request) Plain() (header.List, []byte) {
	h := slices.Clone(r.Headers)
	for _, name := range []string{"content-encoding", "content-length", header.AttemptCount, header.Standby} {
		h.Delete(name)
	}
	return h, r.Body.bytes()
}

// TooLarge is the refusal of a request beyond max_body.
func (r *Request) TooLarge() *llm.Problem {
	limit := strconv.FormatInt(r.table.Plan.MaxBody, 10)
	return &llm.Problem{Class: class.BadRequest, Status: 413, Message: "the request is larger than max_body, " + limit + " bytes"}
}

func badRequest(message string) *llm.Problem {
	return &llm.Problem{Class: class.BadRequest, Status: 400, Message: message}
}

// UsesModel reports whether the request runs a model, unlike one that reads or changes an account's files and jobs.
func (r *Request) UsesModel() bool {
	return r.Endpoint.Kind != llm.Create && r.Endpoint.Kind != llm.Read
}

// Caller tells clients apart by their names, or else by their keys and certificates. A client in the middle of a
// rotation has two keys, and its failures must not pass for those of two callers.
func (r *Request) Caller() breaker.Caller {
	if name := r.ClientName(); name != "" {
		return breaker.Caller(scheduler.ClientID(name))
	}
	id := store.FingerprintOf(r.Headers.Get("x-forwarded-client-cert")).With(r.credentials.Account)
	for _, key := range r.credentials.Keys {
		id = id.With(key)
	}
	return breaker.Caller(id)
}

// inspect returns what the attached body says about repeating the request, moving it, or answering it with prose.
func (r *Request) inspect() *llm.Traits {
	switch {
	case r.Inspected():
	case r.guessing:
		r.guessed = true
		return &llm.Traits{AccountState: true, HasSideEffects: true, NeedsStructure: true}
	default:
		r.Inspect()
	}
	return r.traits
}

// Inspect reads the traits of the attached body.
func (r *Request) Inspect() {
	var traits llm.Traits
	if r.Summary.Readable() {
		traits = r.Summary.Inspect(r.Body.bytes(), &r.Endpoint)
	} else if !r.Body.Form { // nothing shows that it may move, or that it is no background job
		traits.AccountState, traits.HasSideEffects = true, r.Body.encoding != "" && r.Endpoint.Background
	}
	traits.AccountState = traits.AccountState || r.Endpoint.OwnModel
	traits.HasSideEffects = traits.HasSideEffects || r.Endpoint.Kind == llm.Create
	r.traits = &traits
}

// Inspected reports whether the request's traits are known.
func (r *Request) Inspected() bool { return r.traits != nil }

// Guess sets whether a question that needs an inspection gets the most cautious answer in its place. It reports whether
// one has since the last Guess.
func (r *Request) Guess(on bool) (guessed bool) {
	guessed, r.guessing, r.guessed = r.guessed, on, false
	return guessed
}

// Guessed reports whether an answer has been guessed since the last Guess.
func (r *Request) Guessed() bool { return r.guessed }

// ForgetTranslations frees the translations that the request keeps.
func (r *Request) ForgetTranslations() { r.Translations = translate.Memo{} }

// Repeatable reports whether the attached request may be sent again although it may have run.
func (r *Request) Repeatable() bool { return !r.Body.Upload && !r.inspect().HasSideEffects }

// KnownToAct reports whether the request has side effects, as far as is known without its body.
func (r *Request) KnownToAct() bool {
	return r.Endpoint.Kind == llm.Create || (r.traits != nil && r.traits.HasSideEffects)
}

// speaksAPI reports whether the provider has the request's API, in whatever format.
func (r *Request) speaksAPI(p *plan.Provider) bool {
	_, found := p.Base(r.Endpoint.API)
	return found
}
