// Package fleet shares limits, pauses and open breakers among all Envoys that name the same Redis.
//
// No call talks to Redis. A few times a second one worker reports this Envoy's demand and gets back its share
// of each limit, which the local buckets then enforce. If Redis is gone, the last share simply stays.
package fleet

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/core/journal"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/redis"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

const (
	// Timeout is how long Redis has to answer.
	Timeout = time.Second

	quickest = 250 * time.Millisecond // between two exchanges of one Envoy
	slowest  = 2 * time.Second
	perEnvoy = 5 * time.Millisecond // between the two, so that Redis sees 200 exchanges a second
	lostFrom = 2                    // failures in a row
)

// Host is what the exchange needs of Envoy.
type Host interface {
	store.Shared
	// Post sends bytes to a cluster, and later calls done with all that came back within Timeout, or with nil.
	// The authority picks the server where the cluster has none of its own.
	Post(cluster, authority string, request []byte, done func(reply []byte))
	Now() clock.Instant
	Log(line string)
}

// Link is one worker's side of the exchange. The workers of an Envoy take turns.
type Link struct {
	host     Host
	redis    *plan.Redis
	password string
	worker   *scheduler.Worker
	routes   []*scheduler.Route
	state    *store.Entry[*record]

	// node is the Redis Cluster node to ask, or "" for the configured server. After a failure it swaps with otherNode,
	// so that the link survives the loss of either.
	node, otherNode string
}

// state is what the workers of one Envoy know of the fleet.
type state struct {
	Envoy    uint64 // its name there
	NextAt   clock.Instant
	Size     int64
	Place    float64 // in the news
	Failures int64   // in a row
}

type record = store.Plain[state, struct{}]

// Join links a worker to the fleet, for the limits of the given routes.
func Join(host Host, redis *plan.Redis, password string, worker *scheduler.Worker, routes []*scheduler.Route) *Link {
	keep := func(*state, clock.Instant) time.Duration { return time.Hour }
	worker.Asks(host.Now(), routes) // from now on the limits wait for their share
	return &Link{
		host: host, redis: redis, password: password, worker: worker, routes: routes,
		state: store.Open(host, store.Own("fleet", 1), &record{Keep: keep}),
	}
}

// Up reports whether Redis answers.
func (l *Link) Up(now clock.Instant) bool {
	s := &l.state.Read(now).State
	return s.Size > 0 && s.Failures < lostFrom
}

// Poll starts an exchange if one is due and no other worker has, and returns when to poll again.
func (l *Link) Poll(now clock.Instant) clock.Instant {
	mine := l.state.Update(now, func(r *record) bool {
		if now < r.State.NextAt {
			return false
		}
		if r.State.Envoy == 0 {
			r.State.Envoy = uint64(l.worker.ID())
		}
		r.State.NextAt = now.Add(Timeout + quickest) // unless this worker lives to say otherwise
		return true
	})
	s := l.state.Value.State
	if mine {
		l.send(now, &message{
			envoy: s.Envoy, lease: 2*Timeout + 3*s.interval(), place: s.Place,
			news: l.worker.TakeNews(now), asks: l.worker.Asks(now, l.routes),
		})
	}
	return min(max(s.NextAt, now.Add(time.Millisecond)), now.Add(s.interval()))
}

func (s *state) interval() time.Duration {
	return min(slowest, max(quickest, time.Duration(s.Size)*perEnvoy))
}

// send uses a connection of its own, which QUIT closes: that is how Envoy knows that the reply is whole.
func (l *Link) send(sentAt clock.Instant, m *message) {
	var commands [][]string
	if l.redis.User != "" {
		commands = append(commands, []string{"AUTH", l.redis.User, l.password})
	} else if l.password != "" {
		commands = append(commands, []string{"AUTH", l.password})
	}
	if l.redis.Database != 0 {
		commands = append(commands, []string{"SELECT", strconv.Itoa(l.redis.Database)})
	}
	commands = append(commands, m.command(sentAt))
	var request []byte
	for _, command := range commands {
		request = redis.Append(request, command...)
	}

	l.call(redis.Append(request, "QUIT"), len(commands), true, func(text string, err error) {
		now := l.host.Now()
		var a answer
		if err == nil {
			a, err = readAnswer(now, text, len(m.asks))
		}
		if err == nil {
			l.adopt(now, m, &a)
		} else {
			l.manageWithout(now, m)
		}
		l.conclude(now, sentAt, &a, err)
	})
}

var errSilent = errors.New("no answer")

// call sends some commands, and passes on the reply to the last or the first error. It follows one MOVED. ASK is an
// error like any other: while a slot migrates, no node runs a script that has several keys in it.
func (l *Link) call(request []byte, commands int, follow bool, done func(string, error)) {
	cluster, authority := l.redis.Cluster, "redis"
	if l.node != "" {
		cluster, authority = cluster+redis.NodesSuffix, l.node
	}
	l.host.Post(cluster, authority, request, func(replies []byte) {
		var text string
		var err error
		if replies == nil {
			err = errSilent
		}
		for i := 0; i < commands && err == nil; i++ {
			text, replies, err = redis.Read(replies)
		}
		if node := redis.MovedTo(err); node != "" {
			if l.node, l.otherNode = node, ""; follow {
				l.call(request, commands, false, done)
				return
			}
		} else if err != nil {
			l.node, l.otherNode = l.otherNode, l.node
		}
		done(text, err)
	})
}

func (l *Link) adopt(now clock.Instant, m *message, a *answer) {
	for i, grant := range a.grants {
		l.worker.Grant(now, m.asks[i].ID, grant)
	}
	for _, news := range a.news {
		l.worker.Learn(now, news)
	}
}

func (l *Link) manageWithout(now clock.Instant, m *message) {
	for _, ask := range m.asks {
		l.worker.KeepShare(now, ask.ID)
	}
	l.worker.Tell(now, m.news...)
}

// conclude sets the next exchange, and logs one line when Redis is lost and one when it is back.
func (l *Link) conclude(now, sentAt clock.Instant, a *answer, err error) {
	var before int64
	l.state.Update(now, func(r *record) bool {
		s := &r.State
		before = s.Failures
		if s.Failures++; err == nil {
			s.Size, s.Place, s.Failures = int64(a.size), a.place, 0
		}
		s.NextAt = sentAt.Add(s.interval())
		return true
	})
	switch {
	case err == nil && before >= lostFrom:
		l.host.Log(journal.Line{Event: journal.RedisBack}.String())
	case err != nil && before == lostFrom-1:
		reason := err.Error()
		if l.password != "" {
			reason = strings.ReplaceAll(reason, l.password, "***")
		}
		l.host.Log(journal.Line{Event: journal.RedisLost, Reason: header.Text(reason, 200)}.String())
	}
}
