package limiter

import (
	"math"
	"slices"

	"github.com/outrigger-dev/outrigger/internal/core/clock"
	"github.com/outrigger-dev/outrigger/internal/state/lease"
)

// Clients share a gate by self-clocked fair queueing. A call's turn comes when its client has been credited with its
// cost over its weight, and each call that leaves credits every other client that waits. So nothing is kept of a client
// that does not wait, and a call that leaves the queue unsent costs its client nothing.

// Client is whom a gate's capacity is shared among.
type Client struct {
	ID     uint64
	Weight int // zero counts as 1
}

// Resource is what a gate may be short of.
type Resource uint8

// The resources.
const (
	inCalls Resource = iota
	inTokens
	inInput
)

func (r Resource) of(l Load) float64 { return [...]float64{l.Calls, l.Tokens, l.Input}[r] }

// Credit is how far a waiting client has come towards its next turn.
type Credit struct {
	Amount float64 // for each unit of its weight
	In     Resource
}

// backlog is the calls of one client and priority that wait in all workers together.
type backlog struct {
	Client
	QueueSummary
}

func (b *backlog) weight() float64 { return float64(max(1, b.Weight)) }

func (b *backlog) credit(scarce Resource) float64 {
	if b.Credit.In != scarce {
		return 0
	}
	return b.Credit.Amount
}

// need returns the credit that the client lacks to send so much.
func (b *backlog) need(scarce Resource, amount float64) float64 {
	return amount/b.weight() - b.credit(scarce)
}

// before returns the calls of the backlog whose turn comes before that of a call with this need, which began then.
func (b *backlog) before(scarce Resource, need float64, since clock.Instant) Load {
	lead := need - b.need(scarce, scarce.of(b.Head))
	if lead < 0 || (lead == 0 && b.HeadSince >= since) {
		return Load{}
	}
	rest := b.All.Plus(b.Head, -1)
	if rest.Calls < 1 || lead*b.weight() > scarce.of(rest) {
		return b.All
	}
	calls := math.Ceil(rest.Calls*lead*b.weight()/max(slack, scarce.of(rest))) - 1 // of average size, and not one that ties
	return b.Head.Plus(rest, max(0, calls)/rest.Calls)
}

// backlogs returns the backlog of the claim's own client, which may be empty, and the others of its priority.
func backlogs(queues Queues, claim Claim) (own backlog, others []backlog) {
	own.Client = claim.Client
	for i := range queues {
		q := &queues[i].Value
		part, b := q.ByPriority[claim.Priority], &own
		if part.All.Calls == 0 {
			continue
		}
		if q.Client.ID != own.ID {
			at := slices.IndexFunc(others, func(other backlog) bool { return other.ID == q.Client.ID })
			if at < 0 {
				at, others = len(others), append(others, backlog{})
			}
			b = &others[at]
		}
		all := b.All.Plus(part.All, 1)
		if b.All.Calls == 0 || part.HeadSince < b.HeadSince {
			*b = backlog{q.Client, part}
		}
		b.All = all
	}
	return own, others
}

// ahead returns what must be served before the claim: every call of a higher priority, the earlier calls of its own
// client, and what the other clients are due by then. That also keeps small calls from eating what a large one is
// saving up.
func ahead(queues Queues, claim Claim, scarce Resource) Load {
	var higher, earlier Load
	for i := range queues {
		for priority, summary := range queues[i].Value.ByPriority {
			switch {
			case summary.All.Calls == 0 || Priority(priority) > claim.Priority:
			case Priority(priority) < claim.Priority:
				higher = higher.Plus(summary.All, 1)
			case queues[i].Value.Client.ID != claim.Client.ID:
			case !claim.Queued && summary.HeadSince <= claim.Since: // a newcomer waits behind whole queues
				earlier = earlier.Plus(summary.All, 1)
			case summary.HeadSince < claim.Since:
				earlier = earlier.Plus(summary.Head, 1)
			}
		}
	}
	sum := higher.Plus(earlier, 1)
	own, others := backlogs(queues, claim)
	need := own.need(scarce, scarce.of(earlier)+scarce.of(claim.Load))
	for i := range others {
		sum = sum.Plus(others[i].before(scarce, need, claim.Since), 1)
	}
	return sum
}

// charge settles the clients' credits for a claim that gets its permit.
func charge(queues Queues, claim Claim, scarce Resource) {
	own, others := backlogs(queues, claim)
	need := own.need(scarce, scarce.of(claim.Load))
	setCredit(queues, own.ID, claim.Priority, Credit{max(0, -need), scarce})
	for i := range others {
		b := &others[i] // it cannot save up for calls that it has yet to make
		setCredit(queues, b.ID, claim.Priority, Credit{min(b.credit(scarce)+max(0, need), scarce.of(b.All)/b.weight()), scarce})
	}
}

func setCredit(queues Queues, client uint64, priority Priority, credit Credit) {
	for i := range queues {
		if q := &queues[i].Value; q.Client.ID == client && q.ByPriority[priority].All.Calls > 0 {
			q.ByPriority[priority].Credit = credit
		}
	}
}

// Publish replaces what one worker holds of one client at a gate. The client keeps its credit while any of its calls wait.
func Publish(queues *Queues, worker lease.Holder, mine WorkerQueue, now clock.Instant) {
	for i := range *queues {
		q := &(*queues)[i].Value
		for priority := range q.ByPriority {
			if q.Client.ID == mine.Client.ID && q.ByPriority[priority].All.Calls > 0 && mine.ByPriority[priority].All.Calls > 0 {
				mine.ByPriority[priority].Credit = q.ByPriority[priority].Credit
			}
		}
	}
	holder := worker ^ lease.Holder(mine.Client.ID)
	if mine == (WorkerQueue{Client: mine.Client}) {
		mine = WorkerQueue{}
	}
	queues.Put(holder, mine, now)
}

// Charge is due just before Take, so that the clients that go on waiting are credited.
func (c *ConfiguredLimits) Charge(now clock.Instant, queues Queues, claim Claim) {
	charge(queues, claim, c.scarce(now, queues))
}

// Charge is due just before Take, so that the clients that go on waiting are credited.
func (l *LearnedLimits) Charge(now clock.Instant, queues Queues, claim Claim) {
	claim.Load = l.Metered(claim)
	charge(queues, claim, l.scarce(now, queues))
}

// scarce returns tokens if there are too few for the first call of every queue, and else calls.
func (c *ConfiguredLimits) scarce(now clock.Instant, queues Queues) Resource {
	if c.Tokens.lacks(now, firstCalls(queues).Tokens) {
		return inTokens
	}
	return inCalls
}

func (l *LearnedLimits) scarce(now clock.Instant, queues Queues) Resource {
	switch costs := l.costs(firstCalls(queues)); {
	case l.Meters[Tokens].lacks(now, costs[Tokens]):
		return inTokens
	case l.Meters[InputTokens].lacks(now, costs[InputTokens]):
		return inInput
	}
	return inCalls
}

func (b *Bucket) lacks(now clock.Instant, cost float64) bool {
	return b.Rate != 0 && b.levelAt(now) < cost
}

func firstCalls(queues Queues) (sum Load) {
	for i := range queues {
		for _, summary := range queues[i].Value.ByPriority {
			sum = sum.Plus(summary.Head, 1)
		}
	}
	return sum
}
