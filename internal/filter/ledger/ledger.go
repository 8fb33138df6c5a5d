// Package ledger prices what attempts use, and keeps the metrics of each client on each target.
package ledger

import (
	"cmp"
	"math"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// Charge is what one or more attempts have used.
type Charge struct {
	journal.Tokens
	Microdollars float64
	Priced       bool // a price was known for some of the tokens
	Unpriced     bool // no price was known for some of them
}

// NewCharge puts a price, which may be nil, on tokens. Of their cache writes, so many are kept for an hour.
func NewCharge(t journal.Tokens, keptAnHour int, p *plan.Price) Charge {
	if p == nil {
		return Charge{Tokens: t, Unpriced: true}
	}
	cost := float64(t.Input)*p.Input + float64(t.CacheRead)*p.CacheRead + float64(t.CacheWrite)*p.CacheWrite + float64(t.Output)*p.Output
	cost += float64(min(keptAnHour, t.CacheWrite)) * p.HourPremium
	return Charge{Tokens: t, Microdollars: cost, Priced: true}
}

// Add adds another attempt's charge.
func (c *Charge) Add(o Charge) {
	c.Input, c.CacheRead, c.CacheWrite, c.Output = c.Input+o.Input, c.CacheRead+o.CacheRead, c.CacheWrite+o.CacheWrite, c.Output+o.Output
	c.Microdollars += o.Microdollars
	c.Estimated, c.Priced, c.Unpriced = c.Estimated || o.Estimated, c.Priced || o.Priced, c.Unpriced || o.Unpriced
}

// Dollars returns the cost, or nil unless all of it is known.
func (c *Charge) Dollars() *float64 {
	if !c.Priced || c.Unpriced {
		return nil
	}
	return new(math.Round(c.Microdollars*1e3) / 1e9)
}

// Ledger holds the accounts of one configuration on one worker.
type Ledger struct {
	sink     metrics.Sink
	prices   plan.Prices
	accounts map[[2]string]*Account
	rescues  map[metrics.Rescue]*rescueSeries
}

type rescueSeries struct {
	calls metrics.Series
	cost  money
}

// New returns a ledger with no accounts.
func New(sink metrics.Sink, prices plan.Prices) *Ledger {
	l := &Ledger{sink: sink, prices: prices, accounts: map[[2]string]*Account{}, rescues: map[metrics.Rescue]*rescueSeries{}}
	for _, by := range metrics.Rescues {
		l.rescues[by] = &rescueSeries{metrics.Rescued.Series(sink, string(by)), money{series: metrics.RescuedCost.Series(sink, string(by))}}
	}
	return l
}

// Rescued counts a call that would have failed or hung, with all that it cost.
func (l *Ledger) Rescued(by metrics.Rescue, microdollars float64) {
	l.rescues[by].calls.Record(1)
	l.rescues[by].cost.add(microdollars)
}

// Account is one client's use of one target.
type Account struct {
	ledger *Ledger
	labels [2]string

	calls                                [metrics.Results]metrics.Series // each defined at its first use
	input, cacheRead, cacheWrite, output metrics.Series
	estimated, unpriced, duration        metrics.Series
	cost, retryCost                      money

	model     string // the latest whose list price was looked up
	listPrice *plan.ListPrice
}

// Account returns an account, whose series Envoy serves from its first use on. Both names come from the configuration,
// or are empty.
func (l *Ledger) Account(client, target string) *Account {
	labels := [2]string{cmp.Or(client, metrics.Unnamed), cmp.Or(target, metrics.NoTarget)}
	a := l.accounts[labels]
	if a != nil {
		return a
	}
	a = &Account{ledger: l, labels: labels}
	if l.accounts[labels] = a; target != "" {
		a.input, a.output = a.series(metrics.Tokens, "input"), a.series(metrics.Tokens, "output")
		a.cacheRead, a.cacheWrite = a.series(metrics.Tokens, "cache_read"), a.series(metrics.Tokens, "cache_write")
		a.estimated, a.unpriced, a.duration = a.series(metrics.Estimated), a.series(metrics.Unpriced), a.series(metrics.CallDuration)
		a.cost.series, a.retryCost.series = a.series(metrics.Cost), a.series(metrics.RetryCost)
	}
	return a
}

func (a *Account) series(m metrics.Metric, more ...string) metrics.Series {
	return m.Series(a.ledger.sink, append(a.labels[:], more...)...)
}

// ListPrice returns the vendor's price for a request with so many input tokens, or nil.
func (a *Account) ListPrice(vendor plan.Vendor, model string, input int) *plan.Price {
	if model != a.model {
		a.model, a.listPrice = model, a.ledger.prices.Find(vendor, model)
	}
	if a.listPrice == nil {
		return nil
	}
	return a.listPrice.For(input)
}

// Charge counts what one attempt has used.
func (a *Account) Charge(c Charge) {
	a.input.Add(c.Input)
	a.cacheRead.Add(c.CacheRead)
	a.cacheWrite.Add(c.CacheWrite)
	a.output.Add(c.Output)
	a.cost.add(c.Microdollars)
	if c.Estimated {
		a.estimated.Add(1)
	}
	if c.Unpriced {
		a.unpriced.Add(1)
	}
}

// Discarded counts the cost of an attempt, charged already, that failed or lost a race.
func (a *Account) Discarded(microdollars float64) { a.retryCost.add(microdollars) }

// Ended counts a call. Only one that a target served has a duration worth measuring.
func (a *Account) Ended(result metrics.Result, took time.Duration) {
	if a.calls[result] == (metrics.Series{}) {
		a.calls[result] = a.series(metrics.ClientCalls, result.String())
	}
	if a.calls[result].Record(1); result == metrics.Served || result == metrics.FellBack {
		a.duration.Record(took.Milliseconds())
	}
}

// money is a counter of whole microdollars. It carries the fractions over, since an embedding may cost less than one.
type money struct {
	series metrics.Series
	rest   float64
}

func (m *money) add(microdollars float64) {
	whole := math.Round(m.rest + microdollars)
	m.rest += microdollars - whole
	m.series.Add(int(whole))
}
