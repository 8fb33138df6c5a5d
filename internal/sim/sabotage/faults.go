package main

import "github.com/outrigger-dev/outrigger/internal/sim"

// fault is a change to one file under internal/ that breaks a rule.
type fault struct {
	name          string
	rules         rules // the simulation must name one of them
	file          string
	sound, broken string
}

type rules = []sim.Rule

var faults = []fault{
	{"one attempt too many", rules{sim.Bill}, "policy/decide.go",
		"c.attempts >= c.rules.Retry.MaxAttempts || (c.may", "c.attempts > c.rules.Retry.MaxAttempts || (c.may"},
	{"no attempt is kept back", rules{sim.KeepBack}, "policy/view.go",
		"return spare >= 0", "return true"},
	{"a caller's mistake is retried", rules{sim.Classes}, "policy/call.go",
		"return Final", "return Kept"},
	{"a named wait is cut short", rules{sim.NamedWaits}, "policy/call.go",
		"return f.Wait + time", "return f.Wait*9/10 + time"},
	{"a named wait is stretched", rules{sim.Prompt}, "policy/call.go",
		"f.Wait/12+", "f.Wait/4+"},
	{"backoff passes its ceiling", rules{sim.Prompt}, "policy/call.go",
		"<<(n-1)", "<<n"},
	{"a later reply shortens a pause", rules{sim.Pauses}, "limiter/pause.go",
		"p.Until = max(p.Until, until)", "p.Until = until"},
	{"every call tests a parked target", rules{sim.Pauses}, "limiter/pause.go",
		"if due {", "if false {"},
	{"patience never runs out", rules{sim.Prompt}, "policy/view.go",
		"o.at.Sub(v.arrivedAt) <= v.rules.Retry.Patience && ", ""},
	{"waits are not added up", rules{sim.MaxWait}, "policy/decide.go",
		"c.waited += max", "c.waited = max"},
	{"any failure moves a call", rules{sim.Whitelist}, "policy/view.go",
		" && v.rules.FallbackOn.Has(cause)", ""},
	{"requests cost too little", rules{sim.Buckets}, "limiter/quota.go",
		"q.Requests.take(now, load.Calls)", "q.Requests.take(now, 0.98*load.Calls)"},
	{"tokens are refunded in full", rules{sim.Buckets}, "dispatch/permit.go",
		"o.Use.Input+o.Use.Output", "0"},
	{"a write ignores a lost race", rules{sim.Buckets, sim.Concurrent, sim.Breaker, sim.Pauses}, "store/store.go",
		"if e.shared.Set(e.key, e.encoded, e.version) {",
		"if e.shared.Set(e.key, e.encoded, e.version) || len(e.Value.Encode(nil)) > 0 {"},
	{"one attempt too many in flight", rules{sim.Concurrent}, "limiter/quota.go",
		">= q.MaxConcurrent", "> q.MaxConcurrent"},
	{"seats are not renewed", rules{sim.Concurrent}, "dispatch/queue.go",
		"if q.presence() != (limiter.Presence{}) {", "if false {"},
	{"last come, first served", rules{sim.Order}, "dispatch/queue.go",
		"claim.Since > w.claim.Since", "claim.Since < w.claim.Since"},
	{"low priority does not yield", rules{sim.Order}, "dispatch/call.go",
		"priority: terms.Priority,", ""},
	{"the breaker opens late", rules{sim.Breaker}, "breaker/breaker.go",
		">= rules.Threshold", "> rules.Threshold"},
	{"a brownout opens the breaker", rules{sim.Breaker}, "breaker/breaker.go",
		" && !b.couldBeLuck()", ""},
	{"a 429 counts against the breaker", rules{sim.Breaker}, "dispatch/permit.go",
		"o.Class.Outage()", "o.Class.Transient()"},
	{"old results count", rules{sim.Breaker}, "breaker/breaker.go",
		"Generation: b.Generation + 1, Open", "Generation: b.Generation, Open"},
	{"probes have no lease", rules{sim.Probes}, "breaker/breaker.go",
		"now < max(b.ResetAt, b.LeaseUntil)", "now < b.ResetAt"},
	{"urgent probes come too often", rules{sim.Probes}, "breaker/breaker.go",
		"UrgentEvery = time.Second", "UrgentEvery = time.Second / 2"},
	{"a cancelled probe keeps its lease", rules{sim.Prompt, sim.Whitelist}, "dispatch/permit.go",
		"\t\treturn b.Release(p.pass)\n", "\t\treturn false\n"},
	{"what may have run is repeated", rules{sim.Safe}, "policy/call.go",
		"c.mayHaveRun || f.MayHaveRun", "false"},
	{"a fallback's refusal hides the cause", rules{sim.LastError}, "policy/call.go",
		"return PassedOver", "c.cause = f.Class\nreturn PassedOver"},
	{"a waiting call spins", rules{sim.Ends}, "policy/decide.go",
		"impatientAt > now", "impatientAt > 0"},
	{"a call that ends keeps its place", rules{sim.Leaks, sim.Prompt}, "dispatch/call.go",
		"\t\tc.Leave(now)\n\t\treturn decision",
		"\t\tif decision.Action == policy.Send {\nc.Leave(now)\n}\nreturn decision"},
	{"a lost race keeps its permit", rules{sim.Leaks, sim.Prompt}, "dispatch/permit.go",
		"if h.quota != nil {", "if false {"},
	{"a breaker never closes", rules{sim.Breaker, sim.Heals}, "breaker/breaker.go",
		"\t\tb.Close()\n", "\t\tb.Release(pass)\n"},
	{"a slot is never given back", rules{sim.Leaks, sim.Prompt, sim.Whitelist}, "dispatch/permit.go",
		"if h.slot || (", "if ("},
	{"a parked target is never freed", rules{sim.Heals}, "dispatch/permit.go",
		"l.Free(&p.receipt)", ""},
}
