package chaos

import (
	"net/http"
	"time"

	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/testkit/fake"
)

// outcome is what a client must see.
type outcome uint8

const (
	served   outcome = iota // the whole answer
	broken                  // the start of the answer, and then an error
	rejected                // the primary's own 4xx
	refused                 // the gateway's 401

	outcomes = iota
)

// fault is one way for the primary to treat a call.
type fault struct {
	name   string
	step   func(good fake.Answer) fake.Step
	then   outcome
	breaks fake.Fault // how it ends a 200, if it does

	spreads bool // the backup fails too, until the client tries again
	stalls  bool // only a timeout ends it
	pauses  bool // the gateway holds it against the key, and keeps later calls with that key away
}

var down = fake.Fail(class.ServerError)

// poison is the fault of the caller who misbehaves.
var poison = fault{name: "poison", step: always(down)}

var healthy = fault{name: "none", step: func(good fake.Answer) fake.Step { return good }}

// faults is every way of failing that the fake provider knows.
var faults = func() []fault {
	all := []fault{
		{name: "no_headers", step: always(fake.Hang), stalls: true},
		{name: "outage_of_both", step: always(down), spreads: true},
		{name: "proxy_page", step: always(fake.HTML(http.StatusBadGateway))},
		{name: "empty_200", step: always(fake.Raw(http.StatusOK, "application/json", ""))},
		{name: "web_page_200", step: always(fake.HTML(http.StatusOK))},
		{name: "empty_object_200", step: always(fake.Raw(http.StatusOK, "application/json", "{}"))},
		{name: "stale_connection", step: func(good fake.Answer) fake.Step { return fake.Stale(0, good) }},
		{name: "gzipped_error", step: always(fake.Gzipped(fake.Fail(class.Overloaded)))},
		{name: "trickled_error", step: always(fake.Trickled(16, fake.Fail(class.ServerError)))},
		{name: "error_with_trailer", step: always(fake.WithTrailer(fake.Fail(class.ServerError), "X-Done", "1"))},
		{name: "empty_bucket", step: emptyBucket, pauses: true},
		{name: "trickled_answer", step: func(good fake.Answer) fake.Step { return fake.Trickled(40+len(good.Text), good) }},
	}
	// Unavailable is left out: it would park the primary for every caller.
	for c := class.RateLimited; c < class.Unavailable; c++ {
		f := fault{name: c.String(), step: always(fake.Fail(c)), pauses: c == class.RateLimited || c == class.QuotaExhausted || c == class.Auth}
		if !c.Transient() && c != class.QuotaExhausted && c != class.TooLargeForLimit {
			f.then = rejected
		}
		all = append(all, f)
	}
	for _, form := range fake.WaitForms {
		all = append(all, fault{name: "wait_" + string(form), step: always(fake.Throttle(form, 20*time.Millisecond)), pauses: true})
	}
	for _, f := range fake.Faults {
		stalls := f == fake.Pings || f == fake.Silence
		all = append(all,
			fault{name: f.String() + "_before_token", step: breakOff(f, 0), breaks: f, stalls: stalls},
			fault{name: f.String() + "_after_token", step: breakOff(f, 2), breaks: f, stalls: stalls, then: broken})
	}
	return all
}()

func always(step fake.Step) func(fake.Answer) fake.Step {
	return func(fake.Answer) fake.Step { return step }
}

func breakOff(f fake.Fault, after int) func(fake.Answer) fake.Step {
	return func(a fake.Answer) fake.Step {
		a.Fault, a.After = f, after
		return a
	}
}

func emptyBucket(good fake.Answer) fake.Step {
	return fake.Meter(fake.Limits{RPM: 600, Spent: 1, Headers: fake.OpenAIHeaders}, good)
}
