package scheduler

import (
	"slices"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/policy"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// maxUnnamed is how many clients may have calls waiting in one worker before further unnamed ones count as one. It
// bounds a gate's record, however many keys there are.
const maxUnnamed = 32

// ClientID identifies a named client.
func ClientID(name string) store.Fingerprint { return store.FingerprintOf("client").With(name) }

// client returns whose share the call draws on. That does not change while it waits.
func (c *Call) client() limiter.Client {
	id := uint64(c.terms.Caller)
	switch named := c.terms.Client; {
	case c.waiter != nil:
		return c.waiter.claim.Client
	case named != nil:
		return limiter.Client{ID: uint64(ClientID(named.Name)), Weight: named.Weight}
	case len(c.worker.waiting) >= maxUnnamed && c.worker.waiting[id] == 0:
		return limiter.Client{}
	}
	return limiter.Client{ID: id}
}

// clientGate returns the gate of a client's own limits, or nil.
func (w *Worker) clientGate(client *plan.Client) *configuredGate {
	if client == nil || client.Limits == (plan.Limits{}) {
		return nil
	}
	return w.configuredGate(ClientID(client.Name), client.Limits)
}

// gates returns the configured limits that the call must pass on a target: the target's, and then its client's.
func (c *Call) gates(s *targetState) []*configuredGate {
	if own := c.worker.clientGate(c.terms.Client); own != nil {
		return append(slices.Clip(s.limits), own)
	}
	return s.limits
}

// HeldByClient reports whether the limits of the call's own client keep it from a target.
func (c *Call) HeldByClient(target int) bool {
	own := c.worker.clientGate(c.terms.Client)
	if own == nil {
		return false
	}
	_, _, claim := c.approach(target)
	return own.exceededBy(claim) || own.readyAt(c.now, claim) > c.now
}

// reason returns why a call gives up. A target that is down is not why, if the client's own limits hold the call as long.
func (c *Call) reason(d policy.Decision) class.Class {
	if own := c.worker.clientGate(c.terms.Client); own != nil && !d.Replay && d.Target != policy.NoTarget && d.At > c.now {
		if _, _, claim := c.approach(d.Target); own.readyAt(c.now, claim) >= d.At {
			return class.RateLimited
		}
	}
	return d.Why
}

// ClientWaiting returns how many calls of this call's client wait in its worker.
func (c *Call) ClientWaiting() int { return c.worker.waiting[c.client().ID] }

// Waiting returns how many calls of a named client wait in this worker.
func (w *Worker) Waiting(client string) int { return w.waiting[uint64(ClientID(client))] }

func (w *Worker) countWaiting(client limiter.Client, change int) {
	if w.waiting[client.ID] += change; w.waiting[client.ID] == 0 {
		delete(w.waiting, client.ID)
	}
}
