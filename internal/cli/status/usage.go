package status

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"
	dto "github.com/prometheus/client_model/go"

	"github.com/outrigger-dev/outrigger/internal/core/metrics"
)

// Usage is what a client, a target or the whole Envoy has done since Envoy started.
type Usage struct {
	Calls     int `json:"calls"`  // that have ended; of a target, those that it answered or was the last to fail
	Served    int `json:"served"` // those that a target answered in full
	Throttled int `json:"throttled"`

	InputTokens      int `json:"input_tokens"` // not from the prompt cache
	CacheReadTokens  int `json:"cache_read_tokens"`
	CacheWriteTokens int `json:"cache_write_tokens"`
	OutputTokens     int `json:"output_tokens"`

	Cost      Microdollars `json:"cost_microdollars"`
	RetryCost Microdollars `json:"retry_cost_microdollars"` // the part of it for attempts that failed or lost a race
	Estimated int          `json:"estimated_attempts"`      // whose tokens the provider did not report in full
	Unpriced  int          `json:"unpriced_attempts"`       // whose cost is left out, since no price is known
}

// Client is the state of one client.
type Client struct {
	Name         string `json:"client"`
	Queue        int    `json:"queue"`
	SharePercent int    `json:"share_percent"` // of all clients' tokens, or with none, of their served calls
	Usage        Usage  `json:"usage"`
}

// Saved counts the calls that would have failed or hung, by what rescued them.
type Saved struct {
	Retry    int          `json:"retry"`
	Race     int          `json:"race"`
	Fallback int          `json:"fallback"`
	Cost     Microdollars `json:"cost_microdollars"` // of those calls, with all their attempts
}

// Microdollars are millionths of a dollar.
type Microdollars int

func (m Microdollars) String() string {
	if m > 0 && m < 100_000 {
		return fmt.Sprintf("$%.4f", float64(m)/1e6)
	}
	return fmt.Sprintf("$%.2f", float64(m)/1e6)
}

// Tokens returns the tokens of all kinds.
func (u Usage) Tokens() int {
	return u.InputTokens + u.CacheReadTokens + u.CacheWriteTokens + u.OutputTokens
}

// CostText returns the cost for people: "-" where no price is known, and with a mark where it is partial or estimated.
func (u Usage) CostText() string {
	switch {
	case u.Unpriced > 0 && u.Cost == 0:
		return "-"
	case u.Unpriced > 0:
		return ">" + u.Cost.String()
	case u.Estimated > 0:
		return "~" + u.Cost.String()
	}
	return u.Cost.String()
}

// Calls returns how many calls were rescued.
func (s Saved) Calls() int { return s.Retry + s.Race + s.Fallback }

// String returns one sentence, or "" if no call needed rescue.
func (s Saved) String() string {
	if s.Calls() == 0 {
		return ""
	}
	text := fmt.Sprintf("Calls rescued: %d (%d by a retry, %d by a race, %d by a fallback)", s.Calls(), s.Retry, s.Race, s.Fallback)
	if s.Cost > 0 {
		text += ", which cost " + s.Cost.String()
	}
	return text + "."
}

// usageColumns says what a sample of each metric adds to a usage.
var usageColumns = map[string]func(u *Usage, sample *dto.Metric){
	metrics.ClientCalls.Name: func(u *Usage, sample *dto.Metric) {
		u.Calls += value(sample)
		addTo(map[string]*int{
			metrics.Served.String(): &u.Served, metrics.FellBack.String(): &u.Served, metrics.Throttled.String(): &u.Throttled,
		}, sample, "result")
	},
	metrics.Tokens.Name: func(u *Usage, sample *dto.Metric) {
		addTo(map[string]*int{
			"input": &u.InputTokens, "cache_read": &u.CacheReadTokens, "cache_write": &u.CacheWriteTokens, "output": &u.OutputTokens,
		}, sample, "kind")
	},
	metrics.Cost.Name:      func(u *Usage, sample *dto.Metric) { u.Cost += Microdollars(value(sample)) },
	metrics.RetryCost.Name: func(u *Usage, sample *dto.Metric) { u.RetryCost += Microdollars(value(sample)) },
	metrics.Estimated.Name: func(u *Usage, sample *dto.Metric) { u.Estimated += value(sample) },
	metrics.Unpriced.Name:  func(u *Usage, sample *dto.Metric) { u.Unpriced += value(sample) },
}

// addTo adds a sample to the figure that one of its labels names, if there is one.
func addTo(figures map[string]*int, sample *dto.Metric, by string) {
	if figure := figures[label(sample, by)]; figure != nil {
		*figure += value(sample)
	}
}

func (r *Report) addUsage(families map[string]*dto.MetricFamily) {
	samples := func(name string) []*dto.Metric { return families[metrics.Prefix+name].GetMetric() }
	clients := map[string]*Client{}
	clientOf := func(sample *dto.Metric) *Client {
		name := label(sample, "client")
		if clients[name] == nil {
			clients[name] = &Client{Name: name}
		}
		return clients[name]
	}
	for name, add := range usageColumns {
		for _, sample := range samples(name) {
			add(&r.Total, sample)
			add(&clientOf(sample).Usage, sample)
			if i := slices.IndexFunc(r.Targets, func(t Target) bool { return t.Name == label(sample, "target") }); i >= 0 {
				add(&r.Targets[i].Usage, sample)
			}
		}
	}
	for _, sample := range samples(metrics.ClientQueue.Name) {
		clientOf(sample).Queue = value(sample)
	}
	for _, sample := range samples(metrics.Rescued.Name) {
		addTo(map[string]*int{
			string(metrics.ByRetry): &r.Saved.Retry, string(metrics.ByRace): &r.Saved.Race, string(metrics.ByFallback): &r.Saved.Fallback,
		}, sample, "kind")
	}
	for _, sample := range samples(metrics.RescuedCost.Name) {
		r.Saved.Cost += Microdollars(value(sample))
	}
	if len(clients) == 1 && clients[metrics.Unnamed] != nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(clients)) {
		c := clients[name]
		if part, whole := c.Usage.Tokens(), r.Total.Tokens(); whole > 0 {
			c.SharePercent = (100*part + whole/2) / whole
		} else if r.Total.Served > 0 {
			c.SharePercent = (100*c.Usage.Served + r.Total.Served/2) / r.Total.Served
		}
		r.Clients = append(r.Clients, *c)
	}
}

func (r Report) clients() string {
	if len(r.Clients) == 0 {
		return ""
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCLIENT\tCALLS\tTHROTTLED\tQUEUE\tSHARE\tTOKENS\tCOST")
	for _, c := range r.Clients {
		u := c.Usage
		fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d%%\t%s\t%s\n", c.Name, u.Calls, u.Throttled, c.Queue, c.SharePercent, humanize.Comma(int64(u.Tokens())), u.CostText())
	}
	_ = table.Flush() // a strings.Builder takes everything
	return text.String()
}

func (r Report) summary() string {
	u := r.Total
	if u.Calls == 0 {
		return ""
	}
	text := fmt.Sprintf("\nCalls served: %d of %d, with %s tokens", u.Served, u.Calls, humanize.Comma(int64(u.Tokens())))
	if u.Cost > 0 {
		text += " for " + u.CostText()
	}
	if u.RetryCost > 0 {
		text += ", of which " + u.RetryCost.String() + " went on attempts that failed or lost a race"
	}
	return strings.TrimRight(text+".\n"+r.Saved.String(), "\n") + "\n"
}
