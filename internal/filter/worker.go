package filter

import (
	"math/rand/v2"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/filter/budget"
	"github.com/outrigger-dev/outrigger/internal/filter/timer"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	// MaxWaiting is how many calls may wait in one worker.
	MaxWaiting = 5000
	// maxKept bounds the bytes that a worker keeps in the VM between callbacks. The VM dies at 1 GiB.
	maxKept = 128 << 20
	// ringsPerTick bounds a tick's work. Envoy nests the callbacks of local replies, and 300 overflow the stack.
	ringsPerTick = 64
	tendEvery    = time.Second
)

// Worker is the state of one VM. It outlives reloads of the configuration.
type Worker struct {
	host     Host
	dice     *rand.Rand
	dispatch *scheduler.Worker
	budget   *budget.Budget            // for max_buffered
	draining *budget.Budget            // for refused requests that are still coming in
	rooms    map[string]*budget.Budget // the targets' shares of max_buffered, by label
	gauges   *gauges
	gateway  *Gateway // the newest
	calls    map[string]*call
	exchange exchange

	timers  timer.Queue
	tending timer.Timer
	period  time.Duration
	tickAt  clock.Instant
	ringing bool

	now   clock.Instant // of the current callback
	epoch time.Time     // the date at instant zero

	open, waiting int64
	kept          int
	scratch       []byte
	openings      [256]store.Fingerprint // of recent conversations
}

// NewWorker returns a worker with no configuration yet.
func NewWorker(host Host, dice *rand.Rand) *Worker {
	w := &Worker{host: host, dice: dice, dispatch: scheduler.NewWorker(host, dice), calls: map[string]*call{}, rooms: map[string]*budget.Budget{}, tickAt: clock.Never}
	w.budget, w.draining = budget.New(host, "buffered", w.dispatch.ID()), budget.New(host, "draining", w.dispatch.ID())
	w.gauges = newGauges(host, w.dispatch.ID())
	w.tending.Ringer = w
	return w
}

func (w *Worker) roomOf(label string) *budget.Budget {
	if w.rooms[label] == nil {
		w.rooms[label] = budget.New(w.host, "target "+label, w.dispatch.ID())
	}
	return w.rooms[label]
}

// Tick rings the timers that are due, and sets the next tick for the next timer.
func (w *Worker) Tick() {
	w.ringDue()
	w.tickAt = w.now.Add(w.period)
	if period := w.untilNextTimer(); period != w.period {
		w.tickIn(period)
	}
}

// Nudged rings the timers that could not wait for the tick.
func (w *Worker) Nudged() {
	w.ringDue()
	w.hurryTick(w.timers.Next())
}

// ringDue leaves what it cannot do now to the next tick, so that Envoy gets to serve its sockets in between.
func (w *Worker) ringDue() {
	w.now, w.ringing = w.host.Now(), true
	defer func() { w.ringing = false }()
	for range ringsPerTick {
		if !w.timers.Ring(w.now) {
			return
		}
	}
}

// Ring does the housekeeping of each second.
func (w *Worker) Ring(now clock.Instant) {
	w.timers.RingBy(&w.tending, now.Add(tendEvery))
	w.epoch = w.host.Date().Add(-now.Sub(0))
	w.dispatch.Maintain(now)
	w.budget.Renew(now)
	w.draining.Renew(now)
	for _, room := range w.rooms {
		room.Renew(now)
	}
	w.gauges.publish(now, w.dispatch.Snapshot(now, w.gateway.targets), totals{w.open, int64(len(w.calls)), w.budget.Held()})
}

// Rearm asks for the tick again, as is needed when the host has moved it to another configuration.
func (w *Worker) Rearm() {
	w.now = w.host.Now()
	w.tickIn(w.untilNextTimer())
}

func (w *Worker) ringBy(t *timer.Timer, at clock.Instant) {
	w.timers.RingBy(t, at)
	w.hurryTick(at)
}

// hurryTick brings the tick forward only if that is needed, since setting it restarts it.
func (w *Worker) hurryTick(at clock.Instant) {
	if !w.ringing && max(at, w.now) < w.tickAt.Add(-time.Millisecond) {
		w.tickIn(w.untilNextTimer())
	}
}

// ringNow rings a timer without waiting for a tick.
func (w *Worker) ringNow(t *timer.Timer) {
	w.timers.RingBy(t, w.now)
	if !w.ringing {
		w.host.Nudge()
	}
}

func (w *Worker) untilNextTimer() time.Duration {
	wait := min(tendEvery, w.timers.Next().Sub(w.now))
	return max(time.Millisecond, (wait + time.Millisecond - 1).Truncate(time.Millisecond))
}

func (w *Worker) tickIn(period time.Duration) {
	w.period, w.tickAt = period, w.now.Add(period)
	w.host.TickEvery(period)
}

// keep changes the count of bytes kept in the VM at *mine to size, and reports whether the worker can afford them.
func (w *Worker) keep(mine *int, size int) bool {
	w.kept += size - *mine
	*mine = size
	return size == 0 || w.kept <= maxKept
}

func (w *Worker) date() time.Time { return w.epoch.Add(w.now.Sub(0)) }

func (w *Worker) log(line journal.Line) { w.host.Log(line.String()) }
