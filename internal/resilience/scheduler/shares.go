package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Ask is a limiter.Ask for one quota.
type Ask struct {
	ID store.Fingerprint
	limiter.Ask
}

// Asks returns what to ask of the fleet for each quota of the routes.
func (w *Worker) Asks(now clock.Instant, routes []*Route) (asks []Ask) {
	for _, route := range routes {
		for i := range route.Targets {
			for _, q := range w.quotasOf(&route.Targets[i], nil) {
				if slices.ContainsFunc(asks, func(a Ask) bool { return a.ID == q.id }) {
					continue
				}
				ask := Ask{ID: q.id}
				q.change(now, func(r *quotaRecord) { ask.Ask = r.State.Ask(now, r.Seats, q.limits) })
				asks = append(asks, ask)
			}
		}
	}
	return asks
}

// Grant takes up the fleet's answer to an Ask of this worker.
func (w *Worker) Grant(now clock.Instant, id store.Fingerprint, grant limiter.Grant) {
	q := w.quotas[id]
	q.change(now, func(r *quotaRecord) { r.State.Grant(now, grant, q.limits) })
}

// KeepShare tells a quota that the fleet is out of reach.
func (w *Worker) KeepShare(now clock.Instant, id store.Fingerprint) {
	q := w.quotas[id]
	q.change(now, func(r *quotaRecord) { r.State.KeepShare(now, q.limits) })
}
