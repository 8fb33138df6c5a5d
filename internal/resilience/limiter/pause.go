package limiter

import (
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
)

// TestEvery is how often one passing call tests a parked target, or one that is paused for longer than this.
// Someone may have paid the bill, and providers name waits far longer than they mean.
const TestEvery = time.Minute

// Pause keeps every call away from a target: until a time that the provider named, or, parked, until a test succeeds.
// The zero value holds nobody back.
type Pause struct {
	Until  clock.Instant
	Parked bool
	Cause  class.Class   // if Parked: why
	TestAt clock.Instant // zero: the pause is too short for tests
}

// Holds reports whether the pause is in force.
func (p *Pause) Holds(now clock.Instant) bool { return p.Parked || now < p.Until }

// Extend lengthens the pause, and never shortens it.
func (p *Pause) Extend(now, until clock.Instant) {
	if !p.Holds(now) {
		*p = Pause{}
	}
	p.Until = max(p.Until, until)
	if p.TestAt == 0 && p.Until.Sub(now) > TestEvery {
		p.TestAt = now.Add(TestEvery)
	}
}

// Park holds the target until a test succeeds.
func (p *Pause) Park(now clock.Instant, cause class.Class) {
	p.Parked, p.Cause, p.TestAt = true, cause, now.Add(TestEvery)
}

// UrgentAt returns when a call with no other target may test a parked one. With no gateway it would be sent, so it
// always may, except that one test a second is enough to notice that a bill has been paid.
func (p *Pause) UrgentAt() clock.Instant {
	if p.Cause == class.QuotaExhausted {
		return p.TestAt.Add(time.Second - TestEvery)
	}
	return 0
}

// Hasten makes a test due now for such a call, if it may have one.
func (p *Pause) Hasten(now clock.Instant) {
	if p.Parked && now >= p.UrgentAt() {
		p.TestAt = now
	}
}

func (p *Pause) testDue(now clock.Instant) bool {
	return p.TestAt != 0 && p.TestAt <= now && p.Holds(now)
}

func (p *Pause) takeTest(now clock.Instant) bool {
	due := p.testDue(now)
	if due {
		p.TestAt = now.Add(TestEvery)
	}
	return due
}
