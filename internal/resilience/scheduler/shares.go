package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// ShareRequest is a limiter.ShareRequest with the ID of its limits.
type ShareRequest struct {
	ID store.Fingerprint
	limiter.ShareRequest
}

// RequestShares marks each configured limit of one plan's routes and clients as shared with the fleet, and returns
// what to ask of the fleet for it.
func (w *Worker) RequestShares(now clock.Instant, routes []*Route) (requests []ShareRequest) {
	ask := func(q *configuredGate) {
		if q != nil && !slices.ContainsFunc(requests, func(a ShareRequest) bool { return a.ID == q.id }) {
			request := ShareRequest{ID: q.id}
			q.change(now, func(r *configuredRecord) { request.ShareRequest = r.State.RequestShare(now, r.Leases, q.limits) })
			requests = append(requests, request)
		}
	}
	for _, route := range routes {
		for i := range route.Targets {
			for _, q := range w.configuredGatesOf(&route.Targets[i], nil) {
				ask(q)
			}
		}
	}
	for i := 0; len(routes) > 0 && i < len(routes[0].clients); i++ {
		ask(w.clientGate(&routes[0].clients[i]))
	}
	return requests
}

// ApplyGrant applies the fleet's answer to one of this worker's requests.
func (w *Worker) ApplyGrant(now clock.Instant, id store.Fingerprint, grant limiter.Grant) {
	q := w.limits[id]
	q.change(now, func(r *configuredRecord) { r.State.ApplyGrant(now, grant, q.limits) })
}

// KeepShare notes that one of those requests got no answer.
func (w *Worker) KeepShare(now clock.Instant, id store.Fingerprint) {
	q := w.limits[id]
	q.change(now, func(r *configuredRecord) { r.State.KeepShare(now, q.limits) })
}
