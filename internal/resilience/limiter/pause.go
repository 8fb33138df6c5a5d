package limiter

import (
	"time"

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
func (p *Pause) Park(now clock.Instant) { p.Parked, p.TestAt = true, now.Add(TestEvery) }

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
