package sim

// Rule names something that the simulation holds the product to.
type Rule string

// The rules.
const (
	Bill       Rule = "attempts are bounded"
	KeepBack   Rule = "an attempt is kept for each fallback"
	Classes    Rule = "the class decides"
	NamedWaits Rule = "named waits are kept"
	Pauses     Rule = "pauses hold every call"
	Prompt     Rule = "no call waits or fails needlessly"
	MaxWait    Rule = "waits fit max_wait and the deadline"
	Whitelist  Rule = "only fallback_on moves a call"
	Buckets    Rule = "buckets are never overdrawn"
	Concurrent Rule = "max_concurrent holds"
	Order      Rule = "first come, first served"
	Breaker    Rule = "the breaker opens when it should"
	Probes     Rule = "only probes pass an open breaker"
	Safe       Rule = "only what is safe is repeated or moved"
	LastError  Rule = "the client gets the last error"
	Ends       Rule = "every call ends once"
	Leaks      Rule = "nothing leaks"
	Heals      Rule = "every target recovers"
)

// Event is a kind of thing that happens in a run.
type Event uint8

// The events.
const (
	Calls Event = iota
	Served
	FellBack
	GaveUp
	Cancelled
	Attempts
	Queued
	Abandoned
	Openings
	Probed
	Tests
	Races
	Deaths
	Steps

	events = iota
)

// Tally counts the events of a run. It shows that the rules had something to hold against.
type Tally [events]int

func (e Event) String() string {
	return [events]string{
		"calls", "served", "served by a fallback", "given up", "cancelled", "attempts", "waits in line",
		"abandoned streams", "breakers opened", "probes", "tests of a pause", "races", "dead workers", "clock steps",
	}[e]
}
