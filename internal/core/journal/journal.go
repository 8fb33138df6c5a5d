// Package journal is the format of Outrigger's log: one JSON object a line, with no key and no prompt in it.
package journal

import "encoding/json"

// Event says what a line reports.
type Event string

// The events.
const (
	CallEnded        Event = "call"
	AttemptFailed    Event = "attempt_failed"
	PassedOver       Event = "passed_over"       // a target could not take the call; see Reason
	Raced            Event = "raced"             // an attempt is silent, so To is asked as well
	Stalled          Event = "stalled"           // a long reply stopped, at the provider or at the client
	KeyUnset         Event = "key_unset"         // Reason names variables that hold nothing
	CredentialFailed Event = "credential_failed" // Reason names it and the cause; its last value holds while it lasts
	CredentialBack   Event = "credential_back"
	BreakerOpened    Event = "breaker_opened"
	BreakerClosed    Event = "breaker_closed"
	RedisLost        Event = "redis_lost"
	RedisBack        Event = "redis_back"
	Panic            Event = "panic"
	CannotFallBack   Event = "cannot_fall_back" // a sample of healthy calls shows that a fallback could not take them
)

// Line is one line of the log. Every line starts with Start.
type Line struct {
	Event     Event  `json:"outrigger"`
	RequestID string `json:"request_id,omitempty"`
	Client    string `json:"client,omitempty"`
	Route     string `json:"route,omitempty"`
	Attempt   int    `json:"attempt,omitempty"`
	Target    string `json:"target,omitempty"`
	Status    int    `json:"status,omitempty"` // absent where the provider sent none
	Class     string `json:"class,omitempty"`
	Wait      string `json:"wait,omitempty"`     // the provider's wait as it was sent
	DelayMS   *int64 `json:"delay_ms,omitempty"` // the wait that the call chose
	Next      Next   `json:"next,omitempty"`
	To        string `json:"to,omitempty"` // the target of the next attempt
	Reason    string `json:"reason,omitempty"`
	*Call            // only in a CallEnded line
}

// Call sums up a call that has ended. Its tokens and its cost are those of all its attempts.
type Call struct {
	Result       string `json:"result"`
	Attempts     int    `json:"attempts"`
	MS           int64  `json:"ms"`
	FirstTokenMS *int64 `json:"first_token_ms,omitempty"` // of a stream
	Tokens
	CostUSD   *float64 `json:"cost_usd,omitempty"` // absent where a price is not known
	RescuedBy string   `json:"rescued_by,omitempty"`
	Skipped   int      `json:"skipped,omitempty"` // the client's refused calls before this one that got no line
}

// Tokens are tokens by kind, as they are billed. No kind includes another.
type Tokens struct {
	Input      int  `json:"input_tokens"`
	CacheRead  int  `json:"cache_read_tokens"`
	CacheWrite int  `json:"cache_write_tokens"`
	Output     int  `json:"output_tokens"`
	Estimated  bool `json:"estimated,omitempty"` // the provider did not report all of them
}

// Start is how every line begins, for finding it behind Envoy's own prefix.
const Start = `{"outrigger":`

// Next is what a call does after a failed attempt.
type Next string

// The next steps.
const (
	Retry     Next = "retry"
	Fallback  Next = "fallback"
	Race      Next = "race" // another attempt is still under way
	Cache     Next = "cache"
	Reply     Next = "reply"
	GiveUp    Next = "give_up"
	Cancelled Next = "cancelled"
)

// String returns the line as JSON.
func (l Line) String() string {
	text, _ := json.Marshal(l) // strings and numbers always marshal
	return string(text)
}
