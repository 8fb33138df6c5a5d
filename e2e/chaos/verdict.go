package chaos

import (
	"errors"
	"fmt"

	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// verdict returns the wrong replies and metrics, and each way in which the run was too mild to prove anything.
func (t *Tally) verdict(scrape harness.Metrics) error {
	var errs []error
	for _, f := range everyFault {
		errs = append(errs, t.complaints[f.name]...)
	}
	for _, team := range teams {
		errs = append(errs, t.accounts[team].audit(team, scrape))
	}
	if h, l := t.accounts[heavy], t.accounts[light]; h.queued == 0 || l.meanWait()-h.meanWait() < leastLead {
		errs = append(errs, fmt.Errorf("at the scarce limit, team heavy waited %s and light %s; want it %s ahead", h.meanWait(), l.meanWait(), leastLead))
	}
	if t.restarts > 2 && t.rejoined == 0 {
		errs = append(errs, errors.New("the gateway never went back to Redis"))
	}
	return errors.Join(append(errs, t.gaps()...)...)
}

// gaps returns what the run should have put to the test, and did not.
func (t *Tally) gaps() (errs []error) {
	for _, f := range everyFault {
		if t.played[f.name] == 0 {
			errs = append(errs, fmt.Errorf("no call met the fault %s", f.name))
		}
	}
	for _, l := range lanes {
		for _, provider := range []string{primary, backup} {
			if t.answered[l.provider(provider)] == 0 {
				errs = append(errs, fmt.Errorf("%s served no call", l.provider(provider)))
			}
		}
	}
	if t.lateRefusals == 0 || t.lateAttempts == 0 {
		errs = append(errs, fmt.Errorf("after the first keys were revoked, %d calls tried one and %d went to the backup; want some of each", t.lateRefusals, t.lateAttempts))
	}
	if t.spared > t.calls/10 {
		errs = append(errs, fmt.Errorf("%d of %d calls went past the primary without trying it", t.spared, t.calls))
	}
	if t.races == 0 || t.retried == 0 {
		errs = append(errs, fmt.Errorf("%d calls were raced and %d retried by their clients; want some of each", t.races, t.retried))
	}
	return errs
}

// everyFault is all that a call can meet.
var everyFault = append([]fault{healthy, poison}, faults...)
