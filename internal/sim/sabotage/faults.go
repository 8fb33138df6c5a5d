package main

import "github.com/outrigger-dev/outrigger/internal/sim"

// fault is a change to one file under internal/ that breaks a rule.
type fault struct {
	name          string
	rule          sim.Rule
	file          string
	sound, broken string
}

var faults = []fault{
	{"one attempt too many", sim.Bill, "policy/decide.go",
		"c.attempts >= c.rules.Retry.MaxAttempts || (c.may", "c.attempts > c.rules.Retry.MaxAttempts || (c.may"},
	{"no attempt is kept back", sim.KeepBack, "policy/view.go", "return spare >= 0", "return true"},
	{"a caller's mistake is retried", sim.Classes, "policy/call.go", "return Final", "return Kept"},
	{"a named wait is cut short", sim.NamedWaits, "policy/call.go", "return f.Wait + time", "return f.Wait*9/10 + time"},
	{"a named wait is stretched", sim.Prompt, "policy/call.go", "f.Wait/12+", "f.Wait/4+"},
	{"backoff passes its ceiling", sim.Prompt, "policy/call.go", "<<(n-1)", "<<n"},
	{"a later reply shortens a pause", sim.Pauses, "limiter/pause.go", "p.Until = max(p.Until, until)", "p.Until = until"},
	{"every call tests a parked target", sim.Pauses, "limiter/pause.go", "if due {", "if false {"},
	{"patience never runs out", sim.Prompt, "policy/view.go", "o.at.Sub(v.arrivedAt) <= v.rules.Retry.Patience && ", ""},
	{"waits are not added up", sim.MaxWait, "policy/decide.go", "c.waited += max", "c.waited = max"},
	{"any failure moves a call", sim.Whitelist, "policy/view.go", " && v.rules.FallbackOn.Has(cause)", ""},
	{"requests cost too little", sim.Buckets, "limiter/quota.go", "q.Requests.take(now, load.Calls)", "q.Requests.take(now, 0.98*load.Calls)"},
	{"tokens are refunded in full", sim.Buckets, "dispatch/permit.go", "o.Use.Input+o.Use.Output", "0"},
	{"a write ignores a lost race", sim.Buckets, "store/store.go", "if e.shared.Set(e.key, e.encoded, e.version) {",
		"if e.shared.Set(e.key, e.encoded, e.version) || len(e.Value.Encode(nil)) > 0 {"},
	{"one attempt too many in flight", sim.Concurrent, "limiter/quota.go", ">= q.MaxConcurrent", "> q.MaxConcurrent"},
	{"seats are not renewed", sim.Concurrent, "dispatch/queue.go", "if q.presence() != (limiter.Presence{}) {", "if false {"},
	{"last come, first served", sim.Order, "dispatch/queue.go", "claim.Since > w.claim.Since", "claim.Since < w.claim.Since"},
	{"low priority does not yield", sim.Order, "dispatch/call.go", "priority: terms.Priority,", ""},
	{"the breaker opens late", sim.Breaker, "breaker/breaker.go", ">= rules.Threshold", "> rules.Threshold"},
	{"a brownout opens the breaker", sim.Breaker, "breaker/breaker.go", " && !b.couldBeLuck()", ""},
	{"a 429 counts against the breaker", sim.Breaker, "dispatch/permit.go", "o.Class.Outage()", "o.Class.Transient()"},
	{"old results count", sim.Breaker, "breaker/breaker.go", "Generation: b.Generation + 1, Open", "Generation: b.Generation, Open"},
	{"probes have no lease", sim.Probes, "breaker/breaker.go", "now < max(b.ResetAt, b.LeaseUntil)", "now < b.ResetAt"},
	{"urgent probes come too often", sim.Probes, "breaker/breaker.go", "UrgentEvery = time.Second", "UrgentEvery = time.Second / 2"},
	{"a cancelled probe keeps its lease", sim.Prompt, "dispatch/permit.go", "\t\treturn b.Release(p.pass)\n", "\t\treturn false\n"},
	{"what may have run is repeated", sim.Safe, "policy/call.go", "c.mayHaveRun || f.MayHaveRun", "false"},
	{"a fallback's refusal hides the cause", sim.LastError, "policy/call.go", "return PassedOver", "c.cause = f.Class\nreturn PassedOver"},
	{"a waiting call spins", sim.Ends, "policy/decide.go", "impatientAt > now", "impatientAt > 0"},
	{"a call that ends keeps its place", sim.Leaks, "dispatch/call.go", "\t\tc.Leave(now)\n\t\treturn decision",
		"\t\tif decision.Action == policy.Send {\nc.Leave(now)\n}\nreturn decision"},
	{"a lost race keeps its permit", sim.Leaks, "dispatch/permit.go", "if h.quota != nil {", "if false {"},
	{"a parked target is never freed", sim.Heals, "dispatch/permit.go", "l.Free(&p.receipt)", "l.Pause.TestAt++"},
}
