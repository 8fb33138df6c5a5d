package scheduler

import (
	"strings"
	"testing"
	"time"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/core/class"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
)

// Each step is a caller's letter and what becomes of its call: a dot is an answer, ? goes on running, x is a refusal
// that may be about the request, and ! one that is about the key. A caller's + calls another model, and is answered.
func TestWhatARefusalOfTheGatewaysKeyMeans(t *testing.T) {
	for _, c := range []struct {
		name, steps string
		class       class.Class
		requestOnly bool
	}{
		{"a key that never worked", "a!", class.Auth, false},
		{"a key that has worked", "a. a!", class.Unavailable, false},
		{"a key that has worked on another model", "a+ a!", class.Unavailable, false},
		{"a model that the key may not use", "a+ ax ax", class.Auth, true},
		{"one refusal", "a. ax", class.Unavailable, true},
		{"two in a row", "a. ax ax", class.Unavailable, false},
		{"two in a row from the start", "ax ax", class.Auth, false},
		{"an answer between them", "a. ax a. ax", class.Unavailable, true},
		{"one caller's, while another is served", "b. ax ax ax", class.Unavailable, true},
		{"two callers'", "b. ax bx", class.Unavailable, false},
		{"an attempt may yet be answered", "a. a? ax ax", class.Unavailable, true},
		{"but it is not waited for for ever", "a. a? ax wait ax", class.Unavailable, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, unlimited)
			r.plan.Providers[0].Key = "KEY"
			r.setRoute([]plan.Target{{Weight: 1}})
			var got Outcome
			for i, step := range strings.Fields(c.steps) {
				a := ask{from: breaker.Caller(step[0])}
				switch step[1:] {
				case ".":
					r.call(i%2, a).succeeds()
				case "+":
					r.call(i%2, ask{model: "other"}).succeeds()
				case "?":
					r.call(i%2, a)
				case "x", "!":
					refused := r.call(i%2, a).sends(0)
					got.Class, got.RequestOnly = refused.permit.ClassifyRefusal(r.tick(), step[1] == '!')
					refused.ends(got)
				default:
					r.runTo(answerWait + time.Second)
				}
			}
			if got.Class != c.class || got.RequestOnly != c.requestOnly {
				t.Errorf("got %v with RequestOnly %t", got.Class, got.RequestOnly)
			}
		})
	}
}
