// Package worker is what the calls on one Envoy thread share: its timers, its byte budgets and its gauges.
package worker

import (
	"math/rand/v2"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/fleet"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/secret"
)

// MaintainEvery is how often a worker renews its leases and publishes its gauges.
const MaintainEvery = time.Second

// Host is Envoy, as one worker sees it.
type Host interface {
	fleet.Host
	metrics.Sink
	Date() time.Time
	Getenv(name string) string
	// TickEvery asks for Timers.Tick after each period, counted from now.
	TickEvery(period time.Duration)
	// Nudge asks for Timers.Nudged as soon as Envoy is through with the current event.
	Nudge()
}

// Worker is the state of one VM. It outlives reloads of the configuration.
type Worker struct {
	Timers
	Host      Host
	Rand      *rand.Rand
	Scheduler *scheduler.Worker
	Memory    *Memory
	Lane      Lane
	Gauges    *Gauges
	Secrets   *Secrets

	Streams, Calls, Waiting int64 // how many are open

	routes      []*scheduler.Route // of the newest configuration
	maintenance timer.Timer
	fleet       fleetSync
}

// New returns a worker with no configuration yet.
func New(host Host, rng *rand.Rand) *Worker {
	w := &Worker{Timers: Timers{host: host, nextTick: clock.Never}, Host: host, Rand: rng, Scheduler: scheduler.NewWorker(host, rng)}
	w.Memory, w.Gauges = newMemory(host, w.Scheduler.ID()), newGauges(host, w.Scheduler.ID())
	w.Secrets = &Secrets{Store: secret.NewStore(host), timers: &w.Timers}
	w.Lane.timers, w.maintenance.Handler = &w.Timers, w
	return w
}

// Serve makes these routes the ones that the gauges show, and joins the fleet that redis names, if it is not nil.
func (w *Worker) Serve(routes []*scheduler.Route, redis *plan.Redis) {
	w.routes = routes
	w.ReadClock()
	w.readDate()
	w.queue.Schedule(&w.maintenance, w.Now)
	w.Stop(&w.fleet.timer)
	w.Scheduler.JoinFleet(redis != nil)
	if redis != nil {
		link := fleet.Join(w.Host, redis, w.Secrets.Get, w.Scheduler, routes)
		w.fleet = fleetSync{timers: &w.Timers, link: link, up: metrics.RedisUp.Series(w.Host), timer: timer.Timer{Handler: &w.fleet}}
		w.queue.Schedule(&w.fleet.timer, w.Now)
	}
}

// OnTimer does the maintenance of each second.
func (w *Worker) OnTimer(now clock.Instant) {
	w.Schedule(&w.maintenance, now.Add(MaintainEvery))
	w.readDate()
	w.Lag /= 2
	w.Scheduler.Maintain(now)
	w.Memory.renew(now)
	w.Gauges.publishClients(now, w.Scheduler)
	w.Gauges.publish(now, w.Scheduler.Snapshot(now, w.routes), totals{w.Streams, w.Calls, w.Memory.Buffered.Held()})
}

// Log writes a line to Envoy's log.
func (w *Worker) Log(line journal.Line) { w.Host.Log(line.String()) }

// fleetSync gives the link to Redis its turns.
type fleetSync struct {
	timers *Timers
	link   *fleet.Syncer
	up     metrics.Series
	timer  timer.Timer
}

func (f *fleetSync) OnTimer(now clock.Instant) {
	f.timers.Schedule(&f.timer, f.link.Poll(now))
	if f.link.Up(now) {
		f.up.Record(1)
	} else {
		f.up.Record(0)
	}
}
