package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/core/header"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
	"github.com/outrigger-dev/outrigger/internal/testkit/harness"
)

// The providers' names. Each signs its answers.
const (
	primary = "primary"
	backup  = "backup"
)

// ticket comes before a call's number in its last question. By that the providers know the call.
const ticket = "ticket-"

// call is what one client asks and what befalls it. All but the counts follow from the seed and its number.
type call struct {
	number      int
	lane        lane
	policy      policy
	team        team
	revoked     bool // its key is one that the team has given up
	size, words int
	stream      bool
	held        bool // it asks for hold: complete
	fault       fault
	once        bool // only the first attempt meets the fault
	timing
	// received, if set, has the primary wait after each token until the client has it.
	received chan struct{}

	primaryHits, backupHits atomic.Int32
	retried                 atomic.Bool           // by its client
	badKey                  atomic.Pointer[error] // why a provider refused one of its attempts
}

type timing struct {
	takes  time.Duration // for the primary's answer to begin
	thinks bool          // that time passes after the headers, with keep-alives
	hangUp time.Duration // if not zero, when the client leaves
}

// settledIn is the number of the call from which one caller misbehaves. By then the others have been served.
const settledIn = 500

// revokedEvery is how many calls there are to one with a revoked key.
const revokedEvery = 200

// newCall returns the call with that number, which takes no longer than slowest.
func newCall(o Options, number int, slowest time.Duration) *call {
	dice := rand.New(rand.NewPCG(o.Seed, uint64(number)))
	oneIn := func(n int) bool { return dice.IntN(n) == 0 }
	c := &call{
		number: number, lane: lanes[dice.IntN(len(lanes))], team: behaved[number%len(behaved)], size: sizes[0], words: 3 + dice.IntN(30),
		stream: oneIn(2), held: oneIn(10), fault: healthy, once: oneIn(3),
	}
	for i := 1; i < len(sizes) && oneIn(o.Rarity); i++ {
		c.size = sizes[i]
	}
	if oneIn(o.Rarity * o.Rarity * o.Rarity) {
		c.words = 1000
	}
	if c.team.hangsUp && oneIn(10) {
		c.hangUp = time.Microsecond << dice.IntN(21)
	}
	switch {
	case inRush(number):
		c.lane, c.policy = lanes[0], scarce
		return c
	case number%revokedEvery == 0:
		c.team, c.revoked = behaved[dice.IntN(len(behaved))], true
		c.hangUp = 0
		return c
	}
	if oneIn(10) {
		c.lane, c.policy = lanes[0], defaultBreaker
		if number >= settledIn && oneIn(4) {
			c.team, c.fault, c.once, c.hangUp = rogue, poison, false, 0
		}
	} else if f := faults[dice.IntN(len(faults))]; !oneIn(3) && c.suits(f) {
		c.fault = f
	}
	// A race would change the outcome of a fault that is final, so only calls that must be served are slow.
	if c.fault.then == served && !c.fault.stalls && oneIn(2*o.Rarity) {
		// One in n takes over n seconds. Long ones must be few, since Envoy sends each a standby every second.
		c.takes, c.thinks = time.Duration(min(float64(slowest), float64(time.Second)/dice.Float64())), oneIn(2)
	}
	switch { // keep-alives may come too seldom for the short timeouts, so a call that thinks keeps the usual ones
	case c.policy == usual && (c.takes > 0 && !c.thinks || c.fault.stalls && c.expected() == served) && oneIn(2):
		c.policy = quickRaces
	case c.fault.stalls:
		c.policy = shortTimeouts
	}
	// A cut is always paced: its reset can overtake the tokens before it.
	if c.expected() == broken && (oneIn(2) || c.fault.breaks == fake.Cut) {
		c.received = make(chan struct{}, c.words)
	}
	return c
}

// lingers reports whether the call takes seconds. Its client begins the next one meanwhile.
func (c *call) lingers() bool { return c.takes > 0 || c.fault.stalls || c.policy == scarce }

// sizes are those of the requests.
var sizes = []int{harness.KB, 10 * harness.KB, 100 * harness.KB, 1500 * harness.KB}

func (c *call) suits(f fault) bool {
	if f.name == class.ContentFilter.String() {
		return c.lane.primary != harness.Gemini // Google has no such error
	}
	return !f.pauses || c.lane.takesClientKey()
}

func (c *call) expected() outcome {
	if c.revoked {
		return refused
	}
	if c.fault.then == broken && (!c.stream || c.held) {
		return served // nothing reaches the client before the end
	}
	return c.fault.then
}

func (c *call) String() string {
	return fmt.Sprintf("call %d (%s, team %s, %d KB, stream %t, held %t, paced %t, fault %s, once %t, takes %s, hang-up %s)",
		c.number, c.lane.model(c.policy), c.team.name, c.size/harness.KB, c.stream, c.held, c.received != nil, c.fault.name, c.once, c.takes, c.hangUp)
}

// make sends the call as the next turn of a conversation. Like an SDK, it tries again after an outage if it may.
func (c *call) make(client *harness.Client, conversation harness.Conversation, keys *keyring) harness.Reply {
	request := conversation.Ask(c.lane.model(c.policy), fmt.Sprint(ticket, c.number), c.stream)
	c.authorize(request.Header, keys)
	if c.held {
		request.Header.Set(header.Hold, "complete")
	}
	patience := time.Minute + c.takes
	if c.hangUp > 0 {
		patience = c.hangUp
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	onToken := func() {
		select {
		case c.received <- struct{}{}:
		default:
		}
	}
	reply := client.Do(ctx, request, onToken)
	if c.fault.spreads && reply.Status >= 500 && reply.Header.Get("X-Should-Retry") != "false" {
		c.retried.Store(true)
		c.authorize(request.Header, keys)
		request.Header.Set("X-Stainless-Retry-Count", "1")
		reply = client.Do(ctx, request, onToken)
	}
	return reply
}

// authorize sets the team's key and, for a primary that takes one, the call's own key to that provider.
func (c *call) authorize(h http.Header, keys *keyring) {
	vendor, key := vendors[c.lane.client], keys.current(c.team.name)
	if c.revoked {
		key = keys.revoked(c.team.name)
	}
	if c.lane.takesClientKey() {
		h.Set("Api-Key", key)
		key = c.ownKey()
	}
	h.Del("Authorization")
	h.Set(vendor.keyHeader, vendor.keyPrefix+key)
}

// ownKey is the call's alone if it will be paused.
func (c *call) ownKey() string {
	if c.fault.pauses {
		return fmt.Sprint(keyStart, "own-", c.number)
	}
	return keyStart + "own"
}

// answer returns the text that a provider owes this call, given the checksum of the request that it got.
func (c *call) answer(provider string, checksum uint32) string {
	words, dice := []string{provider}, rand.NewPCG(uint64(c.number), uint64(checksum))
	for len(words) < c.words {
		words = append(words, fmt.Sprintf("%xé", dice.Uint64()))
	}
	return strings.Join(words, " ")
}

// step returns how a provider meets the attempt with this body.
func (c *call) step(provider string, body []byte) fake.Step {
	if provider == backup {
		c.backupHits.Add(1)
		if c.fault.spreads && c.primaryHits.Load() > 0 && !c.retried.Load() {
			return down
		}
		return fake.Answer{Text: c.answer(backup, c.lane.backup.Checksum(body))}
	}
	good := fake.Answer{Text: c.answer(primary, c.lane.primary.Checksum(body)), Gate: c.received}
	fault := c.fault
	if c.primaryHits.Add(1) > 1 && c.once {
		fault = healthy
	}
	switch {
	case fault.name != healthy.name:
		return fault.step(good) // failures come fast
	case c.thinks:
		good.Think = c.takes
		return good
	}
	return fake.Delay(c.takes, good)
}
