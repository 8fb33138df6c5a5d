package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// ShareRequest is a limiter.Ask for one quota.
type ShareRequest struct {
	ID store.Fingerprint
	limiter.ShareRequest
}

// ShareRequests returns what to ask of the fleet for each quota of the routes.
func (w *Worker) ShareRequests(now clock.Instant, routes []*Route) (requests []ShareRequest) {
	for _, route := range routes {
		for i := range route.Targets {
			for _, q := range w.configuredGatesOf(&route.Targets[i], nil) {
				if slices.ContainsFunc(requests, func(a ShareRequest) bool { return a.ID == q.id }) {
					continue
				}
				request := ShareRequest{ID: q.id}
				q.change(now, func(r *configuredRecord) { request.ShareRequest = r.State.RequestShare(now, r.Leases, q.limits) })
				requests = append(requests, request)
			}
		}
	}
	return requests
}

// ApplyGrant takes up the fleet's answer to an Ask of this worker.
func (w *Worker) ApplyGrant(now clock.Instant, id store.Fingerprint, grant limiter.Grant) {
	q := w.limits[id]
	q.change(now, func(r *configuredRecord) { r.State.ApplyGrant(now, grant, q.limits) })
}

// KeepShare tells a quota that the fleet is out of reach.
func (w *Worker) KeepShare(now clock.Instant, id store.Fingerprint) {
	q := w.limits[id]
	q.change(now, func(r *configuredRecord) { r.State.KeepShare(now, q.limits) })
}
