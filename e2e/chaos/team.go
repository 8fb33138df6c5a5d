package chaos

import (
	"fmt"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// team is one of the gateway's clients.
type team struct {
	name   string
	weight int
	// A call that hangs up may never reach the filter. So only some teams' do, and the others' counts are exact.
	hangsUp bool
}

var (
	heavy = team{name: "heavy", weight: 4}
	light = team{name: "light", weight: 1}
	// unnamed has the keys of client_keys_file. Callers whom the gateway refuses count as its calls too.
	unnamed = team{name: metrics.Unnamed, hangsUp: true}
	// rogue is the caller who misbehaves.
	rogue = team{name: "rogue", weight: 1}

	// behaved are the teams that take turns to make all other calls.
	behaved = []team{heavy, {name: "hasty", weight: 2, hangsUp: true}, light, unnamed}
	teams   = append([]team{rogue}, behaved...)
)

// Now and then the teams rush at a limit, with more calls at once than it admits in seconds.
const (
	rushEvery, rushSize = 4000, 64 // calls
	scarceRPM           = 1200
	// leastLead is how much sooner than light's calls heavy's must end in a rush. Their weights make that over
	// a second, and a queue that ignored them a tenth.
	leastLead = 400 * time.Millisecond
)

func inRush(number int) bool { return number >= settledIn && (number-settledIn)%rushEvery < rushSize }

// account is what one team has sent, and seen come of it.
type account struct {
	requests       int // a client's own retry is another call to the gateway
	served, hungUp int
	queued         int           // calls that the scarce limit let through
	waited         time.Duration // by all of those
}

func (a *account) meanWait() time.Duration { return a.waited / time.Duration(max(1, a.queued)) }

// audit compares the account with the gateway's metrics. A call that hung up may be missing there, or have been served.
func (a *account) audit(t team, scrape harness.Metrics) error {
	client := "client=" + t.name
	ended := func(r metrics.Result) int { return int(scrape.Sum(metrics.ClientCalls, client, "result="+r.String())) }
	calls, served := int(scrape.Sum(metrics.ClientCalls, client)), ended(metrics.Served)+ended(metrics.FellBack)
	switch {
	case a.served == 0:
		return fmt.Errorf("no call of team %s was served", t.name)
	case calls > a.requests || calls < a.requests-a.hungUp || served < a.served || served > a.served+a.hungUp:
		return fmt.Errorf("team %s sent %d calls, of which %d were served and %d hung up; the metrics have %d, and %d served",
			t.name, a.requests, a.served, a.hungUp, calls, served)
	}
	return nil
}
