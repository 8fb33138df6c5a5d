package scheduler

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// Providers keep a prompt for five minutes, or for an hour if asked.
const (
	shortestCacheLife = 5 * time.Minute
	longestCacheLife  = time.Hour
)

// cacheRead is what a provider has lately read of one conversation from its prompt cache.
type cacheRead struct {
	Tokens float64       // on the latest turn, in the measure of the estimates
	HitAt  clock.Instant // of the latest turn on which it read any
}

func (r *cacheRead) Decode(data []byte, _ clock.Instant)   { store.Take(data, r) }
func (r *cacheRead) Encode(dst []byte) []byte              { return store.Append(dst, r) }
func (r *cacheRead) KeepUntil(clock.Instant) clock.Instant { return r.HitAt.Add(longestCacheLife) }

// cacheReads returns the record of the call's conversation, or nil where no configured limit gains by cache reads.
func (c *Call) cacheReads(s *targetState, d Demand) *store.Entry[*cacheRead] {
	if !d.CacheReadsFree || c.configuredTPM(s) == 0 {
		return nil
	}
	place := store.Slot("reads", slots, s.learned.id.Mix(c.request.Conversation()))
	return store.Open(c.worker.shared, place, &cacheRead{})
}

// reservation returns the load to take a permit for, which leaves out what the provider should find in its cache.
// A conversation that is still too large, but may be cached, reserves the whole limit: its turns only grow, so
// refusing one would end it.
func (c *Call) reservation(s *targetState, d Demand) limiter.Load {
	load, reads := d.Load, c.cacheReads(s, d)
	if reads == nil {
		return load
	}
	read := reads.Read(c.now)
	if c.now < read.HitAt.Add(shortestCacheLife) && read.Tokens <= load.Input {
		load.Tokens -= read.Tokens
	}
	tpm, output := c.configuredTPM(s), d.Load.Tokens-d.Load.Input
	if load.Tokens > tpm && output < tpm && (read.HitAt != 0 || c.request.ReusesCache()) {
		load.Tokens = tpm
	}
	return load
}

// settleCaching notes what the provider read from its cache. If it has reported nothing, the input's estimate
// stands in for the use, and is cut as the reservation was.
func (p *Permit) settleCaching(now clock.Instant, use *limiter.Usage) {
	if p.cacheReads == nil {
		return
	}
	if !use.Reported && use.FreeInput == 0 {
		if use.Input == p.receipt.Load.Input {
			use.Input -= p.discount
		}
		return
	}
	p.cacheReads.Update(now, func(r *cacheRead) bool {
		if r.Tokens = 0; use.FreeInput > 0 {
			*r = cacheRead{p.receipt.Load.Input * use.FreeInput / (use.FreeInput + use.Input), p.receipt.At}
		}
		return r.HitAt != 0
	})
}

// configuredTPM returns the lowest tpm that is configured for the target or the client, or zero.
func (c *Call) configuredTPM(s *targetState) (tpm float64) {
	for _, q := range c.gates(s) {
		tpm = limiter.Tighter(tpm, float64(q.limits.TPM))
	}
	return tpm
}
