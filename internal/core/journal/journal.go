// Package journal is the format of Outrigger's log: one JSON object a line, with no key and no prompt in it.
package journal

import "encoding/json"

// Event says what a line reports.
type Event string

// The events.
const (
	AttemptFailed Event = "attempt_failed"
	PassedOver    Event = "passed_over" // a target could not take the call; see Reason
	Raced         Event = "raced"       // an attempt is silent, so To is asked as well
	Stalled       Event = "stalled"     // a long reply stopped, at the provider or at the client
	KeyUnset      Event = "key_unset"   // Reason names variables that hold nothing
	BreakerOpened Event = "breaker_opened"
	BreakerClosed Event = "breaker_closed"
	RedisLost     Event = "redis_lost"
	RedisBack     Event = "redis_back"
	Panic         Event = "panic"
)

// Line is one line of the log. Every line starts with Start.
type Line struct {
	Event     Event  `json:"outrigger"`
	RequestID string `json:"request_id,omitempty"`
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
