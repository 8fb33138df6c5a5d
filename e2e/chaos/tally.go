package chaos

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// examples is how many wrong replies are described for each fault.
const examples = 3

// Tally counts what happened in a storm.
type Tally struct {
	reloads, restarts, rotations int
	rejoined                     int // how often the gateway said that Redis was back
	races                        int
	took                         time.Duration

	mu                          sync.Mutex
	calls, attempts, translated int
	spared                      int // went to the backup with no attempt on the primary
	byBackup, hungUp, wrong     int
	slow, retried               int
	lateRefusals, lateAttempts  int            // of revoked keys, and on the backup, once the keyring was renewed
	ended                       [outcomes]int  // as they should
	answered                    map[string]int // by the provider's name in the configuration
	accounts                    map[team]*account
	played                      map[string]int // by fault
	complaints                  map[string][]error
}

func newTally() *Tally {
	t := &Tally{answered: map[string]int{}, accounts: map[team]*account{}, played: map[string]int{}, complaints: map[string][]error{}}
	for _, team := range teams {
		t.accounts[team] = &account{}
	}
	return t
}

func (t *Tally) add(c *call, reply harness.Reply, renewed bool, wrong error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	onPrimary, onBackup := int(c.primaryHits.Load()), int(c.backupHits.Load())
	t.calls++
	t.attempts += onPrimary + onBackup
	if c.takes > 0 {
		t.slow++
	}
	if c.retried.Load() {
		t.retried++
	}
	if onPrimary > 0 {
		t.played[c.fault.name]++
	} else if onBackup > 0 {
		t.spared++
	}
	if onPrimary > 0 && c.lane.primary != c.lane.client || onBackup > 0 && c.lane.backup != c.lane.client {
		t.translated++
	}
	t.book(c, reply)
	switch {
	case wrong != nil:
		t.complain(c, reply, wrong)
	case c.hungUp(reply):
		t.hungUp++
	case reply.Err == nil && answeredBy(reply) == backup:
		t.byBackup++
	case reply.Err == nil:
		t.ended[served]++
	default:
		t.ended[c.expected()]++
	}
	if reply.Err == nil {
		provider, _, _ := strings.Cut(reply.Header.Get(header.Target), "/")
		t.answered[provider]++
	}
	if renewed && c.revoked {
		t.lateRefusals++
	} else if renewed && onBackup > 0 {
		t.lateAttempts++
	}
}

// book enters a call in the account of the team that the gateway should take it for.
func (t *Tally) book(c *call, reply harness.Reply) {
	a := t.accounts[c.team]
	if c.revoked {
		a = t.accounts[unnamed]
	}
	if a.requests++; c.retried.Load() {
		a.requests++
	}
	switch {
	case c.hungUp(reply):
		a.hungUp++
	case reply.Err == nil:
		if a.served++; c.policy == scarce && c.backupHits.Load() == 0 {
			a.queued, a.waited = a.queued+1, a.waited+reply.Took
		}
	}
}

func (t *Tally) complain(c *call, reply harness.Reply, wrong error) {
	t.wrong++
	if known := t.complaints[c.fault.name]; len(known) < examples {
		t.complaints[c.fault.name] = append(known, fmt.Errorf("%s, after %s with status %d, trail %q and %d words: %w",
			c, reply.Took.Round(time.Millisecond), reply.Status, reply.Header.Get(header.Trail), len(strings.Fields(reply.Text)), wrong))
	}
}

func (t *Tally) String() string {
	return fmt.Sprintf(`%d calls and %d attempts in %s (%.0f calls a second), with %d reloads, %d rotations and %d restarts of Redis (rejoined %d times)
%8d served by the primary
%8d served by the backup (%d without trying the primary)
%8d ended in an error, after a fault that followed their first token
%8d got the primary's 4xx
%8d were refused for a revoked key
%8d hung up
%8d wrong
%d calls were translated, %d slow, %d raced and %d retried by their clients, and %d met one of %d faults
%d queued for the scarce limit, where weight %d waited %s and weight %d %s`,
		t.calls, t.attempts, t.took.Round(time.Second), float64(t.calls)/t.took.Seconds(), t.reloads, t.rotations, t.restarts, t.rejoined,
		t.ended[served], t.byBackup, t.spared, t.ended[broken], t.ended[rejected], t.ended[refused], t.hungUp, t.wrong,
		t.translated, t.slow, t.races, t.retried, t.faulted(), len(faults),
		t.queued(), heavy.weight, t.accounts[heavy].meanWait().Round(time.Millisecond), light.weight, t.accounts[light].meanWait().Round(time.Millisecond))
}

func (t *Tally) queued() (calls int) {
	for _, a := range t.accounts {
		calls += a.queued
	}
	return calls
}

func (t *Tally) faulted() (calls int) {
	for _, f := range faults {
		calls += t.played[f.name]
	}
	return calls
}
