package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// gate is the books on the stated limits of a provider or a target.
type gate struct {
	plan.Limits
	requests, tokens bucket
	inFlight         int
	line             line
}

func newGates(l plan.Limits) []*gate {
	if l == (plan.Limits{}) {
		return nil
	}
	return []*gate{{
		Limits:   l,
		requests: bucket{rate: float64(l.RPM) / 60, size: float64(l.Burst)},
		tokens:   bucket{rate: float64(l.TPM) / 60, size: float64(l.TPM)},
	}}
}

// admit books an attempt, and checks that there was room for it and that it took nobody's turn.
func (g *gate) admit(w *world, c *call) {
	g.inFlight++
	g.requests.spend(w, 1)
	g.tokens.spend(w, c.tokens)
	w.require(g.requests.has(w.now, 0, blur), Buckets, "more requests went out than rpm and burst allow")
	// An overrun that raced with the attempt may have been charged after its permit was taken.
	w.require(g.tokens.has(w.now, -w.overrun, blur), Buckets, "more tokens went out than tpm allows")
	if c.sawLapse {
		return
	}
	w.require(g.MaxConcurrent == 0 || g.inFlight <= g.MaxConcurrent, Concurrent, "too many attempts are in flight")

	// A call that has other gates to pass may be standing at one of those.
	if first := g.line.before(c); first != nil && !w.raced() && len(first.waitsAt.gates) == 1 && first.key(first.waitsAt).plain(w.now) {
		w.require(g.hasRoom(w.now, first.tokens, blur), Order, "a call took the permit that one before it was waiting for")
	}
}

// hasRoom reports whether a call could pass, with the buckets as they are a little later or, if grace is
// negative, earlier.
func (g *gate) hasRoom(now clock.Instant, tokens float64, grace time.Duration) bool {
	return g.requests.has(now, 1, grace) && g.tokens.has(now, tokens, grace) && (g.MaxConcurrent == 0 || g.inFlight < g.MaxConcurrent)
}

func (g *gate) tooSmallFor(tokens float64) bool { return g.TPM > 0 && tokens > float64(g.TPM) }

// surelyOpen reports whether nothing at the gate could hold the call back.
func (g *gate) surelyOpen(w *world, c *call) bool {
	alone := len(g.line) == 0 || (len(g.line) == 1 && g.line[0] == c && len(c.route.sites) == 1)
	return alone && w.now > max(w.deadUntil, g.tokens.doubtUntil) && !g.tooSmallFor(c.tokens) && g.hasRoom(w.now, c.tokens, -10*blur)
}

// bucket counts what has been spent and not yet earned back.
type bucket struct {
	rate, size float64
	debt       float64
	at         clock.Instant
	doubtUntil clock.Instant // the real bucket may hold less until then
}

// spend books a cost, or a refund. In a race, a refund that overflows may truly have come after the next cost.
func (b *bucket) spend(w *world, cost float64) {
	overflow := min(0, b.debt)
	b.debt, b.at = max(0, b.debt-b.rate*w.now.Sub(b.at).Seconds()), w.now
	if w.raced() && overflow < 0 {
		b.debt, b.doubtUntil = overflow, w.now.Add(2*time.Minute)
	}
	b.debt += cost
}

func (b *bucket) has(now clock.Instant, cost float64, grace time.Duration) bool {
	return b.rate == 0 || b.debt-b.rate*(now.Sub(b.at)+grace).Seconds()+cost <= b.size
}

// line is waiting calls, in the order in which they should be served.
type line []*call

func byTurn(a, b *call) int {
	return cmp.Or(cmp.Compare(a.priority, b.priority), cmp.Compare(a.since, b.since))
}

func (l *line) join(c *call) {
	i, _ := slices.BinarySearchFunc(*l, c, byTurn)
	*l = slices.Insert(*l, i, c)
}

func (l *line) leave(c *call) {
	i := slices.Index(*l, c)
	*l = slices.Delete(*l, i, i+1)
}

// before returns the head of the line, if its turn comes before the call's.
func (l *line) before(c *call) *call {
	if len(*l) > 0 && byTurn((*l)[0], c) < 0 {
		return (*l)[0]
	}
	return nil
}
