package fleet

import (
	_ "embed"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/resilience/limiter"
	"github.com/outrigger-dev/outrigger/internal/resilience/scheduler"
	"github.com/outrigger-dev/outrigger/internal/state/store"
)

//go:embed sync.lua
var script string

// keyPrefix holds the version of what is stored. The braces put every key in one slot of a Redis Cluster.
// Envoys of different releases share limits as long as the prefix and the key names below stay the same.
const keyPrefix = "outrigger:{v1}:"

// syncRequest is what one sync tells Redis. sync.lua describes its form and that of the reply.
type syncRequest struct {
	envoy  uint64
	lease  time.Duration
	cursor float64
	events []scheduler.Event
	shares []scheduler.ShareRequest
}

// syncReply is what Redis says back.
type syncReply struct {
	size   int
	cursor float64
	grants []limiter.Grant
	events []scheduler.Event
}

func (r *syncRequest) command(now clock.Instant) []string {
	args := []string{"EVAL", script, strconv.Itoa(2 + 4*len(r.shares)), keyPrefix + "roster", keyPrefix + "news"}
	for _, share := range r.shares {
		for _, kind := range [...]string{"ledger:", "roster:", "token-line:", "slot-line:"} {
			args = append(args, keyPrefix+kind+share.ID.String())
		}
	}
	args = append(args, strconv.FormatUint(r.envoy, 16))
	args = appendNumbers(args, float64(r.lease.Milliseconds()), r.cursor, scheduler.MaxEvents, float64(len(r.events)))
	for _, event := range r.events {
		configured := byte('0')
		if event.Configured {
			configured++
		}
		args = append(args, string([]byte{'a' + byte(event.Kind), 'a' + byte(event.Cause), configured})+event.ID.String())
		args = appendNumbers(args, event.Until.Sub(now).Seconds()*1000)
	}
	for _, share := range r.shares {
		s := share.Slots
		args = appendNumbers(args, share.Held, share.Demand, share.Permits[0], share.Permits[1], share.Refill[0], share.Refill[1], share.BlockedTokens,
			float64(s.Limit), float64(s.Held), float64(s.Needed), float64(s.Elsewhere), share.Waited.Seconds()*1000)
	}
	return args
}

func appendNumbers(args []string, values ...float64) []string {
	for _, value := range values {
		args = append(args, strconv.FormatFloat(value, 'f', -1, 64))
	}
	return args
}

var errBadReply = errors.New("the script's answer cannot be read")

func parseReply(now clock.Instant, text string, shares int) (syncReply, error) {
	w := wordReader{rest: strings.Fields(text)}
	reply := syncReply{size: int(w.number(1, 1e6)), cursor: w.number(0, math.MaxInt64)}
	for range shares {
		reply.grants = append(reply.grants, limiter.Grant{
			Part: w.number(1e-12, 1.001), Attainable: w.number(0, 1), Permits: [2]float64{w.number(-2, 2), w.number(-2, 2)},
			Slots: int64(w.number(0, 1<<53)),
		})
	}
	for len(w.rest) > 0 && !w.bad {
		until := now.Add(clock.Seconds(w.number(0, math.MaxInt64) / 1000))
		if event, known := parseEvent(w.next(), until); known {
			reply.events = append(reply.events, event)
		}
	}
	if w.bad {
		return syncReply{}, errBadReply
	}
	return reply, nil
}

func parseEvent(word string, until clock.Instant) (scheduler.Event, bool) {
	if len(word) < 4 {
		return scheduler.Event{}, false
	}
	id, err := strconv.ParseUint(word[3:], 16, 64)
	event := scheduler.Event{
		Kind: scheduler.EventKind(word[0] - 'a'), Cause: class.Class(word[1] - 'a'), Configured: word[2] == '1',
		ID: store.Fingerprint(id), Until: until,
	}
	return event, err == nil && event.Kind < scheduler.EventKinds && event.Cause < class.Count
}

// wordReader reads a reply word by word, and remembers whether any was invalid.
type wordReader struct {
	rest []string
	bad  bool
}

func (w *wordReader) next() (word string) {
	if len(w.rest) > 0 {
		word, w.rest = w.rest[0], w.rest[1:]
	}
	return word
}

func (w *wordReader) number(least, most float64) float64 {
	n, err := strconv.ParseFloat(w.next(), 64)
	w.bad = w.bad || err != nil || !(least <= n && n <= most)
	return n
}
