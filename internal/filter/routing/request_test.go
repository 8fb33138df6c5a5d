package routing

import (
	"testing"

	"github.com/outrigger-dev/outrigger/config/plan"
	"github.com/outrigger-dev/outrigger/internal/resilience/breaker"
)

func TestANamedClientIsOneCallerWithAnyOfItsKeys(t *testing.T) {
	caller := func(client *plan.Client, key string) breaker.Caller {
		var r Request
		r.caller.Client, r.credentials.Account, r.credentials.Keys = client, key, []string{key}
		return r.Caller()
	}
	search, agents := &plan.Client{Name: "search"}, &plan.Client{Name: "agents"}
	if caller(search, "old") != caller(search, "new") {
		t.Error("a rotation made two callers of one client")
	}
	if caller(search, "placeholder") == caller(agents, "placeholder") {
		t.Error("two clients are one caller")
	}
	if caller(nil, "one") == caller(nil, "another") {
		t.Error("two keys with no name are one caller")
	}
}
