// Package filter is the life of each stream through the Wasm filter: read the request, wait for a permit, send it to
// a target, hold the reply until it proves good, then commit it or ask Envoy for another attempt.
//
// Envoy's outer router sends the original request again whenever a reply carries header.Retry, and also every few
// seconds while there is no reply. So one call is a series of streams, each an Attempt here, and the call's state waits
// in the Filter between them. docs/architecture.md has the state diagram.
package filter

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/ledger"
	"github.com/outrigger-dev/outrigger/internal/filter/routing"
	"github.com/outrigger-dev/outrigger/internal/filter/worker"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

// MaxWaiting is how many calls may wait in one worker.
const MaxWaiting = 5000

// Filter is the filter on one worker. It outlives reloads of the configuration.
type Filter struct {
	*worker.Worker
	calls   map[string]*call           // by header.Call
	scratch []byte                     // for relaying events
	ended   [1 << 15]store.Fingerprint // a ring of the latest calls to end, since a pass of one may still be on its way
	ends    uint64                     // how many have ended
}

// New returns a filter with no configuration yet.
func New(host worker.Host, rng *rand.Rand) *Filter {
	return &Filter{Worker: worker.New(host, rng), calls: map[string]*call{}}
}

func (f *Filter) noteEnded(callID string) {
	f.ended[f.ends%uint64(len(f.ended))] = store.FingerprintOf(callID)
	f.ends++
}

func (f *Filter) hasEnded(callID string) bool {
	return slices.Contains(f.ended[:], store.FingerprintOf(callID))
}

// Gateway is one configuration at work. A call stays with the one that it began under.
type Gateway struct {
	*Filter
	table    *routing.Table
	ledger   *ledger.Ledger
	refused  metrics.Series
	refusals refusalLog

	standbyInterval time.Duration
}

// Load puts a configuration to work. Its calls share the worker's state with those of earlier ones.
func (f *Filter) Load(p *plan.Plan) *Gateway {
	g := &Gateway{Filter: f, table: routing.NewTable(f.Worker, p), refused: metrics.Calls.Series(f.Host, routing.NoRoute, metrics.Refused.String())}
	g.ledger, g.refusals, g.standbyInterval = ledger.New(f.Host, p.Accounting.Prices), refusalLog{}, p.StandbyInterval()
	if g.table.Unset != "" {
		f.Log(journal.Line{Event: journal.KeyUnset, Reason: "no value in " + g.table.Unset})
	}
	return g
}

// health answers /healthz.
func (g *Gateway) health() localReply {
	if g.table.Unset != "" {
		return localReply{status: 503, body: []byte("no value in " + g.table.Unset + "\n")}
	}
	if pending := g.Secrets.Pending(); len(pending) > 0 {
		return localReply{status: 503, body: []byte("no value in " + pending[0] + "\n")}
	}
	return localReply{status: 200, body: []byte("ok\n")}
}

// ReportPanic logs and counts a panic. The runtime's own errors hold no input; any other value might.
func ReportPanic(host worker.Host, reason any) {
	line := journal.Line{Event: journal.Panic}
	if fault, isRuntime := reason.(runtime.Error); isRuntime {
		line.Reason = fault.Error()
	}
	metrics.Panics.Series(host).Record(1)
	host.Log(line.String())
}

// mayWait reports whether the worker has room for one more waiting call. Past MaxWaiting it keeps some for clients
// with few calls, or one client could fill it and shut the others out.
func (c *call) mayWait() bool {
	waiting := c.gateway.Waiting
	return waiting < MaxWaiting || (waiting < MaxWaiting+MaxWaiting/5 && c.schedule.ClientWaiting() <= MaxWaiting/100)
}
