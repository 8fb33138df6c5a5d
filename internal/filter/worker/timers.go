package worker

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/timer"
)

// timersPerTick bounds a tick's work. Envoy nests the callbacks of local replies, and 300 overflow the stack.
const timersPerTick = 64

// Timers runs any number of timers on Envoy's one tick, and keeps the time of the current callback.
type Timers struct {
	Now clock.Instant // as of the last ReadClock
	Lag time.Duration // how late the tick has lately been, at worst: about one turn of Envoy's loop

	host     Host
	queue    timer.Queue
	epoch    time.Time // the date at instant zero
	period   time.Duration
	nextTick clock.Instant
	firing   bool
}

// ReadClock brings Now up to date, which costs a host call.
func (t *Timers) ReadClock() { t.Now = t.host.Now() }

// CoarseNow returns a time that is at most a second late, and costs no host call.
func (t *Timers) CoarseNow() clock.Instant { return t.nextTick }

// Date returns Now by the wall clock.
func (t *Timers) Date() time.Time { return t.epoch.Add(t.Now.Sub(0)) }

func (t *Timers) readDate() { t.epoch = t.host.Date().Add(-t.Now.Sub(0)) }

// Schedule makes sure that a timer fires at the given time or before.
func (t *Timers) Schedule(which *timer.Timer, at clock.Instant) {
	t.queue.Schedule(which, at)
	t.hurryTick(at)
}

// ScheduleNow fires a timer right after the current callback, without waiting for a tick.
func (t *Timers) ScheduleNow(which *timer.Timer) {
	if t.queue.Schedule(which, t.Now); !t.firing {
		t.host.Nudge()
	}
}

// Stop keeps a timer from firing.
func (t *Timers) Stop(which *timer.Timer) { t.queue.Stop(which) }

// Next returns when the earliest timer is due.
func (t *Timers) Next() clock.Instant { return t.queue.Next() }

// Tick fires the timers that are due, and sets the next tick for the next timer.
func (t *Timers) Tick() {
	t.fireDue()
	t.Lag = min(MaintainEvery, max(t.Lag, t.Now.Sub(t.nextTick)))
	t.nextTick = t.Now.Add(t.period)
	if t.untilNextTimer() != t.period {
		t.setTick()
	}
}

// Nudged fires the timers that could not wait for the tick.
func (t *Timers) Nudged() {
	t.fireDue()
	t.hurryTick(t.Next())
}

// Rearm asks for the tick again, as is needed when the host has moved it to another configuration.
func (t *Timers) Rearm() {
	t.ReadClock()
	t.setTick()
}

// fireDue leaves what it cannot do now to the next tick, so that Envoy gets to serve its sockets in between.
func (t *Timers) fireDue() {
	t.ReadClock()
	t.firing = true
	defer func() { t.firing = false }()
	for range timersPerTick {
		if !t.queue.Fire(t.Now) {
			return
		}
	}
}

// hurryTick brings the tick forward only if that is needed, since setting it restarts it.
func (t *Timers) hurryTick(at clock.Instant) {
	if !t.firing && max(at, t.Now) < t.nextTick.Add(-time.Millisecond) {
		t.setTick()
	}
}

func (t *Timers) untilNextTimer() time.Duration {
	wait := min(MaintainEvery, t.Next().Sub(t.Now))
	return max(time.Millisecond, (wait + time.Millisecond - 1).Truncate(time.Millisecond))
}

func (t *Timers) setTick() {
	t.period = t.untilNextTimer()
	t.nextTick = t.Now.Add(t.period)
	t.host.TickEvery(t.period)
}
