package scheduler

import "github.com/outrigger-dev/outrigger/internal/core/class"

// State says in a few words what kept the call from an eligible target at its latest decision.
func (c *Call) State(target int) string {
	switch a := (situation{c}).Availability(target); {
	case a.Down && a.Why.Outage():
		return "breaker open"
	case a.Down:
		return "parked (" + a.Why.String() + ")"
	case a.ReadyAt > c.now && a.Why == class.Overloaded:
		return "no room in max_buffered"
	case a.ReadyAt > c.now:
		return a.Why.String()
	case a.Stalled:
		return "it has just timed out"
	}
	return "no attempt was left for it"
}
