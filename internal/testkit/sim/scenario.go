// Package sim plays scenarios in virtual time: once through the real scheduler, policy, breaker and limiter, and once
// with the clients calling the primary provider directly.
//
// Both plays have the same arrivals, and a call's nth attempt on a provider draws the same luck in both, so a
// difference in the calls served is the gateway's doing. Each decision is also audited against what users are promised.
package sim

import (
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
)

// Scenario is one route, the behaviour of its providers, and who calls it.
type Scenario struct {
	Seed      uint64
	Duration  time.Duration // in which calls arrive
	Policy    plan.Policy
	Providers []Provider // in the route's order
	Callers   []Caller
	// Crashes kills workers and freezes the machine now and then.
	Crashes bool
}

// Provider is a target and how it behaves.
type Provider struct {
	Fastest, Slowest time.Duration // for an answer; times between are spread evenly on a log scale
	Opening          Opening
	Faults           []Fault
	RPM              int // that it enforces and tells of in headers

	Limits     plan.Limits // that the configuration states
	Equal      bool        // it shares a stage with the provider before it
	ClientKeys bool        // the gateway holds no key for it
}

// Opening is how a provider's streams begin.
type Opening uint8

// The openings.
const (
	Tokens   Opening = iota // the first token comes after a tenth of the answer's time
	Thinking                // a thinking block opens at once, and stays silent until the answer
	Pings                   // a 200 and keep-alives until the answer
	Silence                 // not even headers until the answer
)

// Hang is the Delay of an attempt that is never answered.
const Hang = 24 * time.Hour

// Fault is what a share of the attempts meet for a time.
type Fault struct {
	From, Until time.Duration // a zero Until is the scenario's end and beyond
	Share       float64       // zero is all
	Stale       int           // instead of the rest: this many of the gateway's pooled connections are dead

	Class       class.Class   // OK for an answer that is only late
	Delay       time.Duration // until the error or the answer
	Wait        time.Duration // that the error names
	Unsent      bool          // the connection is refused
	Midway      bool          // the failure comes after the first token
	RequestOnly bool          // the refusal says that it is about this request
	KeyRefused  bool          // the refusal says that it is about the key
}

// Caller is a source of calls, which arrive at random.
type Caller struct {
	Client
	Rate        float64       // calls a second
	From, Until time.Duration // a zero Until is the scenario's end
	Key         int
	Streams     float64 // the share of its calls that do
	Fault       *Fault  // what the primary does to its requests, however healthy it is

	Creates     bool // its calls must not run twice
	LowPriority bool
	Named       *plan.Client // nil: its Key stands for it
	Size        float64      // of its calls, in times the usual tokens; zero is 1
}

// Client is a retry loop for transient failures. It obeys Retry-After and x-should-retry.
type Client struct {
	Retries    int
	MaxBackoff time.Duration
	Timeout    time.Duration // for the first byte of each try
	Announces  bool          // it tells its timeout, and numbers its retries
}

// The usual clients.
var (
	SDK        = Client{Retries: 2, MaxBackoff: 8 * time.Second, Timeout: 10 * time.Minute, Announces: true}
	ClaudeCode = Client{Retries: 10, MaxBackoff: 32 * time.Second, Timeout: 10 * time.Minute, Announces: true}
	Plain      = Client{Timeout: 10 * time.Minute}
)

// Result is what happened in one play. Times count from its start.
type Result struct {
	Calls    []*Call
	Openings []time.Duration // of the primary's breaker
	// Events counts what the audit's rules are about, to show that they had something to hold against.
	Events map[string]int
}

// Call is one call of a client, through all of its own retries.
type Call struct {
	Caller   int
	At, Took time.Duration
	SentAt   time.Duration // of the gateway's latest attempt
	Served   bool
	Provider int               // that served it
	Raced    bool              // while calls still arrived: after that a target answers nothing, which lifts the budget for races
	Attempts [maxProviders]int // that reached each provider
}

const maxProviders = 4
