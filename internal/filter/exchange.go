package filter

import (
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/fleet"
)

// exchange times a worker's turns with the fleet.
type exchange struct {
	worker *Worker
	link   *fleet.Syncer
	up     metrics.Series
	timer  timer.Timer
}

// follow joins the fleet that a configuration names, or leaves the one before.
func (e *exchange) follow(w *Worker, g *Gateway) {
	redis := g.plan.Redis
	w.timers.Stop(&e.timer)
	w.dispatch.JoinFleet(redis != nil)
	if redis != nil {
		link := fleet.Join(w.host, redis, w.host.Getenv(redis.PasswordEnv), w.dispatch, g.targets)
		*e = exchange{worker: w, link: link, up: metrics.RedisUp.Series(w.host), timer: timer.Timer{Ringer: e}}
		w.timers.RingBy(&e.timer, w.now)
	}
}

func (e *exchange) Ring(now clock.Instant) {
	e.worker.ringBy(&e.timer, e.link.Poll(now))
	if e.link.Up(now) {
		e.up.Record(1)
	} else {
		e.up.Record(0)
	}
}
