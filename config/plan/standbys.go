package plan

import (
	"cmp"
	"time"
)

// StandbyInterval returns how often the outer router sends the filter a copy of a request that has no reply yet, or
// zero if no call could use one. The filter cannot start an attempt, so a race needs such a standby. Each costs a copy
// of the body, so they come no more often than the earliest race needs.
func (p *Plan) StandbyInterval() time.Duration {
	const auto = 5 * time.Second // half the time of a call with a short timeout
	var earliest time.Duration
	for i := range p.Routes {
		r := &p.Routes[i]
		if len(r.Stages) == 1 && len(r.Stages[0]) == 1 {
			continue
		}
		race := r.Policy.Timeouts.FirstToken
		if !r.Policy.Hedge.Off {
			race = min(race, cmp.Or(r.Policy.Hedge.After, auto))
		}
		earliest = min(race, cmp.Or(earliest, race))
	}
	// A reply may have to wait for a standby, which therefore comes just before a client's round timeout, and not on it.
	return earliest - (earliest / 100).Truncate(time.Millisecond)
}
