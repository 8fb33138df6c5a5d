package routing

import (
	"strings"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// Client returns the request's client, or nil if it has no name.
func (r *Request) Client() *plan.Client { return r.caller.Client }

// ClientName returns the name of the request's client, or "" if it has none.
func (r *Request) ClientName() string { return r.caller.Name() }

// Priority returns the lower of what the request asks for and what its client has.
func (r *Request) Priority() limiter.Priority {
	if client := r.Client(); client != nil && client.Low {
		return limiter.Low
	}
	return r.Options.Priority
}

// admit finds who has made the request, and returns why it is refused, if its headers show that.
func (r *Request) admit() (refusal *llm.Problem) {
	if r.caller, refusal = r.table.guard.Admit(r.table.Worker.Now, r.Headers, r.credentials.Keys); refusal != nil {
		return refusal
	}
	return r.caller.CheckEndpoint(&r.Endpoint)
}

// checkModel checks the model of the body as well as that of the path, since a provider may go by either. A
// WebSocket may name its model later, where the filter does not look.
func (r *Request) checkModel() *llm.Problem {
	if r.Client() == nil {
		return nil
	}
	return r.caller.CheckModels(r.UsesModel() || r.Headers.Get("upgrade") != "", r.Endpoint.Model, strings.TrimPrefix(r.Summary.Model, "models/"))
}
