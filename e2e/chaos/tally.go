package chaos

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// examples is how many wrong replies are described for each fault.
const examples = 3

// Tally counts what happened in a run.
type Tally struct {
	reloads, restarts int
	rejoined          int // how often the gateway said that Redis was back
	races             int
	took              time.Duration

	mu                          sync.Mutex
	calls, attempts, translated int
	spared                      int // went to the backup with no attempt on the primary
	byBackup, hungUp, wrong     int
	slow, retried               int
	ended                       [outcomes]int  // as they should
	played                      map[string]int // by fault
	complaints                  map[string][]error
}

func newTally() *Tally { return &Tally{played: map[string]int{}, complaints: map[string][]error{}} }

func (t *Tally) add(c *call, reply harness.Reply, wrong error) {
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
	switch {
	case wrong != nil:
		t.complain(c, reply, wrong)
	case c.hungUp(reply):
		t.hungUp++
	case reply.Err == nil && onBackup > 0:
		t.byBackup++
	case reply.Err == nil:
		t.ended[served]++
	default:
		t.ended[c.expected()]++
	}
}

func (t *Tally) complain(c *call, reply harness.Reply, wrong error) {
	t.wrong++
	if known := t.complaints[c.fault.name]; len(known) < examples {
		t.complaints[c.fault.name] = append(known, fmt.Errorf("%s, after %s with status %d, trail %q and %d words: %w",
			c, reply.Took.Round(time.Millisecond), reply.Status, reply.Header.Get(header.Trail), len(strings.Fields(reply.Text)), wrong))
	}
}

// verdict returns the wrong replies. A run that was too mild to prove anything fails too.
func (t *Tally) verdict() error {
	var errs []error
	for _, f := range append([]fault{healthy, poison}, faults...) {
		errs = append(errs, t.complaints[f.name]...)
		if t.played[f.name] == 0 {
			errs = append(errs, fmt.Errorf("no call met the fault %s", f.name))
		}
	}
	if t.spared > t.calls/10 {
		errs = append(errs, fmt.Errorf("%d of %d calls went past the primary without trying it", t.spared, t.calls))
	}
	if t.races == 0 || t.retried == 0 {
		errs = append(errs, fmt.Errorf("%d calls were raced and %d retried by their clients; want some of each", t.races, t.retried))
	}
	if t.restarts > 2 && t.rejoined == 0 {
		errs = append(errs, errors.New("the gateway never went back to Redis"))
	}
	return errors.Join(errs...)
}

func (t *Tally) String() string {
	return fmt.Sprintf(`%d calls and %d attempts in %s, with %d reloads and %d restarts of Redis (rejoined %d times)
%8d served by the primary
%8d served by the backup (%d without trying the primary)
%8d ended in an error, after a fault that followed their first token
%8d got the primary's 4xx
%8d hung up
%8d wrong
%d calls were translated, %d slow, %d raced and %d retried by their clients, and %d met one of %d faults`,
		t.calls, t.attempts, t.took.Round(time.Second), t.reloads, t.restarts, t.rejoined,
		t.ended[served], t.byBackup, t.spared, t.ended[broken], t.ended[rejected], t.hungUp, t.wrong,
		t.translated, t.slow, t.races, t.retried, t.faulted(), len(faults))
}

func (t *Tally) faulted() (calls int) {
	for _, f := range faults {
		calls += t.played[f.name]
	}
	return calls
}
