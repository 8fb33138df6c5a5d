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

//go:embed exchange.lua
var script string

// keyPrefix holds the version of what is stored. The braces put every key in one slot of a Redis Cluster.
const keyPrefix = "outrigger:{v1}:"

// message is what one exchange tells Redis. exchange.lua describes its form and that of the answer.
type message struct {
	envoy uint64
	lease time.Duration
	place float64
	news  []scheduler.News
	asks  []scheduler.Ask
}

// answer is what Redis says back.
type answer struct {
	size   int
	place  float64
	grants []limiter.Grant
	news   []scheduler.News
}

func (m *message) command(now clock.Instant) []string {
	args := []string{"EVAL", script, strconv.Itoa(2 + 4*len(m.asks)), keyPrefix + "roster", keyPrefix + "news"}
	for _, ask := range m.asks {
		for _, kind := range [...]string{"ledger:", "roster:", "token-line:", "slot-line:"} {
			args = append(args, keyPrefix+kind+ask.ID.String())
		}
	}
	args = append(args, strconv.FormatUint(m.envoy, 16))
	args = appendNumbers(args, float64(m.lease.Milliseconds()), m.place, scheduler.MaxNews, float64(len(m.news)))
	for _, n := range m.news {
		configured := byte('0')
		if n.Configured {
			configured++
		}
		args = append(args, string([]byte{'a' + byte(n.What), 'a' + byte(n.Cause), configured})+n.ID.String())
		args = appendNumbers(args, n.Until.Sub(now).Seconds()*1000)
	}
	for _, ask := range m.asks {
		s := ask.Slots
		args = appendNumbers(args, ask.Held, ask.Demand, ask.Stock[0], ask.Stock[1], ask.Refill[0], ask.Refill[1], ask.Stuck,
			float64(s.Limit), float64(s.Held), float64(s.Needed), float64(s.Away), ask.Waited.Seconds()*1000)
	}
	return args
}

func appendNumbers(args []string, values ...float64) []string {
	for _, value := range values {
		args = append(args, strconv.FormatFloat(value, 'f', -1, 64))
	}
	return args
}

var errAnswer = errors.New("the script's answer cannot be read")

func readAnswer(now clock.Instant, text string, quotas int) (answer, error) {
	w := words{rest: strings.Fields(text)}
	a := answer{size: int(w.number(1, 1e6)), place: w.number(0, math.MaxInt64)}
	for range quotas {
		a.grants = append(a.grants, limiter.Grant{
			Part: w.number(1e-12, 1.001), Prospect: w.number(0, 1), Stock: [2]float64{w.number(-2, 2), w.number(-2, 2)},
			Slots: int64(w.number(0, 1<<53)),
		})
	}
	for len(w.rest) > 0 && !w.bad {
		until := now.Add(clock.Seconds(w.number(0, math.MaxInt64) / 1000))
		if news, known := readNews(w.next(), until); known {
			a.news = append(a.news, news)
		}
	}
	if w.bad {
		return answer{}, errAnswer
	}
	return a, nil
}

func readNews(word string, until clock.Instant) (scheduler.News, bool) {
	if len(word) < 4 {
		return scheduler.News{}, false
	}
	id, err := strconv.ParseUint(word[3:], 16, 64)
	news := scheduler.News{
		What: scheduler.Happening(word[0] - 'a'), Cause: class.Class(word[1] - 'a'), Configured: word[2] == '1',
		ID: store.Fingerprint(id), Until: until,
	}
	return news, err == nil && news.What < scheduler.Happenings && news.Cause < class.Count
}

// words reads an answer from the front, and remembers whether anything was amiss.
type words struct {
	rest []string
	bad  bool
}

func (w *words) next() (word string) {
	if len(w.rest) > 0 {
		word, w.rest = w.rest[0], w.rest[1:]
	}
	return word
}

func (w *words) number(least, most float64) float64 {
	n, err := strconv.ParseFloat(w.next(), 64)
	w.bad = w.bad || err != nil || !(least <= n && n <= most)
	return n
}
