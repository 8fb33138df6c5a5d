package limiter_test

import (
	"fmt"
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// limit is one thing that a modelled provider enforces. Times are in seconds.
type limit struct {
	on      limiter.Dimension
	rate    float64 // a second
	depth   float64 // it holds this many seconds of its rate
	fixed   bool    // it fills at once every depth seconds, and not in between
	spent   float64 // the share that is gone at the start
	reports float64 // its limit header speaks of this many seconds; zero: it has no headers

	level, at, used float64
}

func (l limit) String() string {
	what := [...]string{"requests", "tokens", "input", "output"}[l.on]
	if l.fixed {
		what += " in windows"
	}
	return fmt.Sprint(l.depth, " s of ", what)
}

func (l *limit) size() float64 { return l.rate * l.depth }

func (l *limit) advance(t float64) {
	if !l.fixed {
		l.level = min(l.size(), l.level+l.rate*(t-l.at))
	} else if math.Floor(t/l.depth) > math.Floor(l.at/l.depth) {
		l.level = l.size()
	}
	l.at = t
}

// until returns how long it takes to hold the given amount.
func (l *limit) until(amount float64) float64 {
	switch {
	case l.level >= amount-1e-9:
		return 0
	case l.fixed:
		return l.depth - math.Mod(l.at, l.depth)
	}
	return (amount - l.level) / l.rate
}

// waitStyle is how a provider names the wait with a 429.
type waitStyle uint8

const (
	noWait waitStyle = iota
	exactWait
	wholeSeconds
	climbingWait // 2, 4, 8, 16 s while refusals come within ten seconds of the last wait's end
)

// provider is a model of a provider's limits. The first is the one that binds.
type provider struct {
	limits  []limit
	waits   waitStyle
	rounds  bool // remaining tokens to a thousand, and resets to a second
	noReset bool
	atReply bool    // it reads its buckets when it replies, not when it admits
	ban     float64 // for this long from banAt it refuses everything

	penalty, penaltyEnds float64
}

const banAt = 10

// cost is what one request takes of each dimension.
type cost [limiter.Dimensions]float64

// admit charges a request to every limit or to none. Output is charged as it is generated, by spend.
func (p *provider) admit(t float64, c cost) (admitted bool, wait time.Duration) {
	if left := banAt + p.ban - t; t >= banAt && left > 0 {
		return false, p.name(t, left)
	}
	c[limiter.OutputTokens] = 1
	var longest float64
	for i := range p.limits {
		p.limits[i].advance(t)
		longest = max(longest, p.limits[i].until(c[p.limits[i].on]))
	}
	if longest > 0 {
		return false, p.name(t, longest)
	}
	p.spend(t, c)
	return true, 0
}

func (p *provider) spend(t float64, c cost) {
	for i := range p.limits {
		l := &p.limits[i]
		l.advance(t)
		l.level -= c[l.on]
		l.used += c[l.on]
	}
}

func (p *provider) name(t, wait float64) time.Duration {
	switch p.waits {
	case noWait:
		wait = 0
	case exactWait:
	case wholeSeconds:
		wait = math.Ceil(wait)
	case climbingWait:
		if t > p.penaltyEnds+10 {
			p.penalty = 1
		}
		if t >= p.penaltyEnds {
			p.penalty = min(16, max(2, 2*p.penalty))
			p.penaltyEnds = t + p.penalty
		}
		wait = p.penalty
	}
	return clock.Seconds(wait)
}

func (p *provider) headers(t float64) (readings limiter.Readings) {
	for i := range p.limits {
		l := &p.limits[i]
		if l.advance(t); l.reports == 0 {
			continue
		}
		remaining, reset := math.Floor(max(0, l.level)+1e-9), l.until(l.size())
		if p.rounds {
			reset = math.Ceil(t+reset) - math.Floor(t)
			if l.on != limiter.Requests {
				remaining = 1000 * math.Round(remaining/1000)
			}
		}
		if p.noReset {
			reset = 0
		}
		readings[l.on] = limiter.Reading{Limit: math.Round(l.rate * l.reports), Remaining: remaining, Reset: clock.Seconds(reset)}
	}
	return readings
}
