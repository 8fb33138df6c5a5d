package filter

import (
	"strconv"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/core/metrics"
	"github.com/outrigger-dev/outrigger/internal/filter/budget"
	"github.com/outrigger-dev/outrigger/internal/filter/cache"
	"github.com/outrigger-dev/outrigger/internal/filter/timer"
	"github.com/outrigger-dev/outrigger/internal/llm"
	"github.com/outrigger-dev/outrigger/internal/llm/endpoint"
	"github.com/outrigger-dev/outrigger/internal/llm/request"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
)

// restTime is how long a call outlives a failed attempt. The next comes within milliseconds, unless the client
// has hung up, and Envoy does not say which.
const restTime = 5 * time.Second

// call is one client request, through all of its attempts.
type call struct {
	*Gateway
	id         string
	requestID  string
	began      clock.Instant
	running    []*Attempt // sent and not ended, oldest first
	spare      *Attempt   // the stream that holds the request for the next attempt, if there is one
	expiry     timer.Timer
	committed  bool
	finished   bool
	orphan     bool          // its state was lost while an attempt may still be under way
	stale      bool          // it has met a dead pooled connection
	waitedFrom clock.Instant // zero unless it waits

	endpoint    endpoint.Endpoint
	credentials request.Credentials
	options     request.ClientOptions
	upload      bool           // its body streams through, once
	form        bool           // its body is multipart
	encoding    string         // of its body, if that is compressed
	unreadable  error          // why its body cannot be read
	room        *budget.Budget // of the target that its body is charged to
	buffered    int64          // its share of max_buffered

	// Set once the request has been read.
	route    *route
	dispatch *scheduler.Call
	summary  request.Summary
	cacheKey *cache.Key // nil unless its answer is cached
	subject

	trail   trail
	failure *failure      // the error that the client gets if nothing better comes
	final   *answer       // the error that it gets in any case, if Envoy lost that to a cut
	unsaid  *journal.Line // a failed attempt, waiting to be logged with what comes next
}

// Ring ends a call whose next attempt never came.
func (c *call) Ring(clock.Instant) { c.finish(metrics.Cancelled) }

// finish ends the call, and frees all that it holds.
func (c *call) finish(result metrics.Result) {
	if c.finished {
		return
	}
	w := c.worker
	c.finished = true
	c.discardStreams(nil)
	if w.calls[c.id] == c {
		delete(w.calls, c.id)
	}
	w.timers.Stop(&c.expiry)
	c.releaseRequest()
	if c.dispatch == nil {
		if result == metrics.Refused {
			c.refused.Record(1)
		}
		return
	}
	c.dispatch.Leave(w.now)
	c.say(journal.Cancelled, "", nil)
	c.route.calls[result].Record(1)
}

// reserve counts a request of this size against max_buffered, and reports whether it fits.
func (c *call) reserve(size int64) bool {
	if size > c.buffered {
		if !c.worker.budget.Take(c.worker.now, size-c.buffered, c.plan.MaxBuffered) {
			return false
		}
		c.buffered = size
	}
	return true
}

// releaseRequest frees what was needed only for another attempt.
func (c *call) releaseRequest() {
	c.worker.budget.Release(c.worker.now, c.buffered)
	c.chargeTo(nil)
	c.buffered, c.failure = 0, nil
}

// HasRoom implements scheduler.Request.
func (c *call) HasRoom(target int) bool {
	room := c.route.extras[target].room
	return room == c.room || room.Fits(c.worker.now, c.buffered, c.roomLimit())
}

// roomLimit is what the calls of one target may hold, so that one that hangs leaves room for the others.
func (c *call) roomLimit() int64 { return c.plan.MaxBuffered / 4 * 3 }

// chargeTo moves the request's bytes to a target's share of max_buffered, or with nil to none.
func (c *call) chargeTo(room *budget.Budget) {
	if room == c.room {
		return
	}
	if c.room != nil {
		c.room.Release(c.worker.now, c.buffered)
	}
	if c.room = room; room != nil {
		room.Add(c.worker.now, c.buffered, c.roomLimit())
	}
}

// say logs the latest failed attempt, now that it is known what follows it.
func (c *call) say(next journal.Next, to string, delay *int64) {
	if line := c.unsaid; line != nil {
		line.Next, line.To, line.DelayMS = next, to, delay
		c.unsaid = nil
		c.worker.log(*line)
	}
}

func (c *call) line(event journal.Event, target int) journal.Line {
	return journal.Line{Event: event, RequestID: c.requestID, Route: c.route.Name, Target: c.name(target)}
}

// name returns a target as provider/model, fit for a header or the log.
func (c *call) name(target int) string {
	t := &c.route.Targets[target]
	if c.pinned(target) == "" && c.model != "" {
		return t.Server.Name + "/" + header.Text(c.model, 128)
	}
	return t.Label
}

// stamp adds the headers that tell the client how its call went.
func (c *call) stamp(h *header.List, target string) {
	if target != "" {
		h.Add(header.Target, target)
	}
	h.Add(header.Attempts, strconv.Itoa(c.dispatch.Attempts()))
	if len(c.trail) > 0 {
		h.Add(header.Trail, c.trail.String())
	}
}

// problem writes an error of Outrigger's own in the client's format.
func (c *call) problem(p llm.Problem) answer {
	p.Message = "Outrigger: " + p.Message
	return c.written(p)
}

func (c *call) written(p llm.Problem) answer {
	status, body := c.endpoint.Protocol.Error(p)
	return answer{status, header.List{{"content-type", "application/json"}}, body}
}
