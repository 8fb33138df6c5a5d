package sim

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
)

// site is one model of one provider: how it behaves, and the books that are kept on it.
type site struct {
	plan.Target
	model     string
	direct    *route // to it alone
	latency   time.Duration
	allowance int // requests a minute for each key, which it enforces and tells of in headers; zero for no limit
	spell     spell

	gates   []*gate
	keys    []key
	circuit circuit
}

// spell is a stretch of time in which a share of a site's attempts meet one fault.
type spell struct {
	until clock.Instant
	share float64
	fault reply
}

// reply is what a provider does with one attempt.
type reply struct {
	class    class.Class
	after    time.Duration // until its first token or its error
	wait     time.Duration // that it names
	unsent   bool          // the connection was refused
	breaks   bool          // the failure comes after the first token
	readings limiter.Readings
}

// answer decides what a site does with an attempt that reaches it now.
func (w *world) answer(s *site, k *key) reply {
	if w.now >= s.spell.until {
		s.spell = w.anySpell()
	}
	var r reply
	switch roll := w.dice.Float64(); {
	case w.healed:
	case roll < s.spell.share:
		r = s.spell.fault
		r.wait = time.Duration(float64(r.wait) * (0.2 + w.dice.Float64()))
	case roll > 0.99:
		r.class = pick(w.dice, class.BadRequest, class.ContextLength, class.ContentFilter, class.TooLargeForLimit, class.ServerError)
	}
	r.after += between(w.dice, s.latency/10, s.latency)
	if s.allowance > 0 && !r.unsent {
		k.meter(w.now, float64(s.allowance), &r)
	}
	return r
}

func (w *world) anySpell() spell {
	s := spell{until: w.now.Add(between(w.dice, time.Second, 40*time.Second)), share: pick(w.dice, 1, 1, 0.1, 0.3, 0.7)}
	switch w.dice.IntN(24) {
	case 0, 1, 2:
		s.fault = reply{class: pick(w.dice, class.Overloaded, class.ServerError, class.Connection)}
	case 3:
		s.fault = reply{class: class.Connection, unsent: true}
	case 4:
		s.fault = reply{class: class.Overloaded, wait: pick(w.dice, time.Second, 5*time.Second)}
	case 5:
		s.fault = reply{class: class.ServerError, breaks: true}
	case 6:
		s.fault = reply{after: pick(w.dice, 6*time.Second, time.Hour)}
	case 7, 8:
		s.fault = reply{class: class.RateLimited, wait: oneOf(w.dice, time.Second, 0, 1, 1, 3, 20, 200)}
	case 9:
		s.fault = reply{class: pick(w.dice, class.QuotaExhausted, class.Auth)}
	default:
		s.share = 0
	}
	return s
}

// meter charges a request to the provider's own bucket, and refuses it if that is empty.
func (k *key) meter(now clock.Instant, perMinute float64, r *reply) {
	rate := perMinute / 60
	k.drawn, k.drawnAt = max(0, k.drawn-rate*now.Sub(k.drawnAt).Seconds()), now
	if k.drawn+1 > perMinute {
		*r = reply{class: class.RateLimited, after: time.Millisecond, wait: clock.Seconds(1 / rate)}
	} else {
		k.drawn++
	}
	r.readings[limiter.Requests] = limiter.Reading{
		Limit: perMinute, Remaining: float64(int(perMinute - k.drawn)), Reset: clock.Seconds(k.drawn / rate),
	}
	k.learned = true
}
