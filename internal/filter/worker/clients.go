package worker

import (
	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// clientGauge shows how many calls of one client wait.
type clientGauge struct {
	series  metrics.Series
	waiting sum[count]
}

type count struct{ calls int64 }

func (c count) Merge(o count) count { return count{c.calls + o.calls} }

// AddClients defines the gauges of those clients that are new.
func (g *Gauges) AddClients(clients []plan.Client) {
	for i := range clients {
		if name := clients[i].Name; g.clients[name] == nil {
			g.clients[name] = &clientGauge{metrics.ClientQueue.Series(g.host, name), newSum[count](g.host, "waiting", name)}
		}
	}
}

func (g *Gauges) publishClients(now clock.Instant, s *scheduler.Worker) {
	for name, c := range g.clients {
		if all, changed := c.waiting.update(now, g.worker, count{int64(s.Waiting(name))}); changed {
			c.series.Record(all.calls)
		}
	}
}
