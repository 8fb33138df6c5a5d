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

	longestSync = 2 * Timeout            // a MOVED, and the request that follows it
	minInterval = 250 * time.Millisecond // between two syncs of one Envoy
	maxInterval = 2 * time.Second
	perEnvoy    = 5 * time.Millisecond // of interval for each Envoy, so that Redis sees 200 syncs a second
	lostAfter   = 2                    // failures in a row

	soleOwner = 1 // an Envoy has one fleet record, so any fingerprint will do
)

// Host is what the sync needs of Envoy.
type Host interface {
	store.Shared
	// Post sends bytes to a cluster, and later calls done with all that came back within Timeout, or with nil.
	// The authority picks the server where the cluster has none of its own.
	Post(cluster, authority string, request []byte, done func(reply []byte))
	Now() clock.Instant
	Log(line string)
}

// Syncer is one worker's side of the sync. The workers of an Envoy take turns.
type Syncer struct {
	host    Host
	redis   *plan.Redis
	secrets func(plan.Secret) string
	worker  *scheduler.Worker
	routes  []*scheduler.Route
	state   *store.Entry[*record]

	// node is the Redis Cluster node to ask, or "" for the configured server. After a failure it swaps with otherNode,
	// so that syncing survives the loss of either.
	node, otherNode string
}

// state is what the workers of one Envoy know of the fleet.
type state struct {
	Envoy    uint64 // its ID in Redis
	NextAt   clock.Instant
	Size     int64   // Envoys in the fleet
	Cursor   float64 // the score, in Redis's sorted set of events, of the last one read
	Failures int64   // in a row
}

type record = store.Plain[state, struct{}]

// Join adds a worker to the fleet, for the limits of the given routes.
func Join(host Host, redis *plan.Redis, secrets func(plan.Secret) string, worker *scheduler.Worker, routes []*scheduler.Route) *Syncer {
	keep := func(*state, clock.Instant) time.Duration { return time.Hour }
	worker.RequestShares(host.Now(), routes) // only to mark the limits as shared, so that calls wait for the first grant
	return &Syncer{
		host: host, redis: redis, secrets: secrets, worker: worker, routes: routes,
		state: store.Open(host, store.Own("fleet", soleOwner), &record{Keep: keep}),
	}
}

func (s *Syncer) password() string { return s.secrets(s.redis.Password) }

// Up reports whether Redis answers.
func (s *Syncer) Up(now clock.Instant) bool {
	st := &s.state.Read(now).State
	return st.Size > 0 && st.Failures < lostAfter
}

// Poll starts a sync if one is due and no other worker has, and returns when to poll again.
func (s *Syncer) Poll(now clock.Instant) clock.Instant {
	mine := s.state.Update(now, func(r *record) bool {
		if now < r.State.NextAt {
			return false
		}
		if r.State.Envoy == 0 {
			r.State.Envoy = uint64(s.worker.ID())
		}
		r.State.NextAt = now.Add(longestSync + minInterval) // in case this worker dies before the reply
		return true
	})
	st := s.state.Value.State
	if mine {
		s.send(now, &syncRequest{
			envoy: st.Envoy, lease: st.lease(), cursor: st.Cursor,
			events: s.worker.TakeEvents(now), shares: s.worker.RequestShares(now, s.routes),
		})
	}
	return min(max(st.NextAt, now.Add(time.Millisecond)), now.Add(st.interval()))
}

func (st *state) interval() time.Duration {
	return min(maxInterval, max(minInterval, time.Duration(st.Size)*perEnvoy))
}

// lease is how long Redis keeps this Envoy's share without word from it: enough for a slow sync and two missed ones.
func (st *state) lease() time.Duration { return longestSync + 3*st.interval() }

// send uses a connection of its own, which QUIT closes: that is how Envoy knows that the reply is whole.
func (s *Syncer) send(sentAt clock.Instant, req *syncRequest) {
	var commands [][]string
	if s.redis.User != "" {
		commands = append(commands, []string{"AUTH", s.redis.User, s.password()})
	} else if s.password() != "" {
		commands = append(commands, []string{"AUTH", s.password()})
	}
	if s.redis.Database != 0 {
		commands = append(commands, []string{"SELECT", strconv.Itoa(s.redis.Database)})
	}
	commands = append(commands, req.command(sentAt))
	var request []byte
	for _, command := range commands {
		request = redis.Append(request, command...)
	}

	s.call(redis.Append(request, "QUIT"), len(commands), true, func(text string, err error) {
		now := s.host.Now()
		var reply syncReply
		if err == nil {
			reply, err = parseReply(now, text, len(req.shares))
		}
		if err == nil {
			s.apply(now, req, &reply)
		} else {
			s.keepShares(now, req)
		}
		s.finish(now, sentAt, &reply, err)
	})
}

var errNoAnswer = errors.New("no answer")

// call sends some commands. If one fails, done gets its error; otherwise it gets the last command's reply. One MOVED is
// followed. ASK is an error like any other: while a slot migrates, no node runs a script that has several keys in it.
func (s *Syncer) call(request []byte, commands int, follow bool, done func(string, error)) {
	cluster, authority := s.redis.Cluster, "redis"
	if s.node != "" {
		cluster, authority = cluster+redis.NodesSuffix, s.node
	}
	s.host.Post(cluster, authority, request, func(replies []byte) {
		var text string
		var err error
		if replies == nil {
			err = errNoAnswer
		}
		for i := 0; i < commands && err == nil; i++ {
			text, replies, err = redis.Read(replies)
		}
		if node := redis.MovedTo(err); node != "" {
			if s.node, s.otherNode = node, ""; follow {
				s.call(request, commands, false, done)
				return
			}
		} else if err != nil {
			s.node, s.otherNode = s.otherNode, s.node
		}
		done(text, err)
	})
}

func (s *Syncer) apply(now clock.Instant, req *syncRequest, reply *syncReply) {
	for i, grant := range reply.grants {
		s.worker.ApplyGrant(now, req.shares[i].ID, grant)
	}
	for _, event := range reply.events {
		s.worker.ApplyEvent(now, event)
	}
}

func (s *Syncer) keepShares(now clock.Instant, req *syncRequest) {
	for _, share := range req.shares {
		s.worker.KeepShare(now, share.ID)
	}
	s.worker.QueueEvents(now, req.events...) // the next sync tries them again
}

// finish schedules the next sync, and logs one line when Redis is lost and one when it is back.
func (s *Syncer) finish(now, sentAt clock.Instant, reply *syncReply, err error) {
	var before int64
	s.state.Update(now, func(r *record) bool {
		st := &r.State
		before = st.Failures
		if st.Failures++; err == nil {
			st.Size, st.Cursor, st.Failures = int64(reply.size), reply.cursor, 0
		}
		st.NextAt = sentAt.Add(st.interval())
		return true
	})
	switch {
	case err == nil && before >= lostAfter:
		s.host.Log(journal.Line{Event: journal.RedisBack}.String())
	case err != nil && before == lostAfter-1:
		reason := err.Error()
		if s.password() != "" {
			reason = strings.ReplaceAll(reason, s.password(), "***")
		}
		s.host.Log(journal.Line{Event: journal.RedisLost, Reason: header.Text(reason, 200)}.String())
	}
}
